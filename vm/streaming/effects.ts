export interface StreamingEffects {
  model: [object, undefined];
}

export interface CheckpointEffects {
  checkpoint: [object, undefined];
}

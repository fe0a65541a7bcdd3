export interface BoxEffects {
  box: [object, number];
}

import type { ModelEffects } from '../models/effects.ts';

/** What the user has asked of every stream in a run. */
export interface StreamSettings {
  /** Nothing is shown before it is complete. */
  isOff?: boolean;
  showsJson?: boolean;
  showsToolResults?: boolean;
  /** The file that each event is appended to. */
  jsonPath?: string;
}

export interface StreamingEffects extends ModelEffects {
  streaming: [object, StreamSettings];
}

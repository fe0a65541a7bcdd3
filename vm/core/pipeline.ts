import { MlldError } from '../base/errors.ts';
import { MAX_RERUNS_OF_A_STAGE, MAX_RETRIES_IN_A_ROW } from '../base/limits.ts';
import { parseCsv } from '../values/builtins/parsers.ts';
import { arrayOf, objectOf } from '../values/containers.ts';
import type { LabelId, LabelTable } from '../values/labels/table.ts';
import { hasOwnText, parseIfJson, textOf } from '../values/text.ts';
import { dataOf, type Labelled, NULL, unlabelled, type Value, Wrapper } from '../values/value.ts';
import { Context } from './context.ts';

interface Attempt {
  output: Labelled;
  hint: Labelled;
}

/** A run of retries that one stage asks of the stage before it. */
interface Episode {
  asker: number;
  attempts: Attempt[];
  isOpen: boolean;
}

const NO_EPISODES: readonly Episode[] = [];

/** A running pipeline. Its stages are bytecode; this only remembers their outputs and retries. Stage 0 is the source. */
export class Pipeline extends Context {
  stage = 0;
  private readonly outputs: Value[] = [];
  private readonly outputLabels: LabelId[] = [];
  private episodes = NO_EPISODES;

  constructor(
    parent: Context,
    private format: Value,
  ) {
    super(parent);
  }

  /** Makes a closed pipeline as good as new. Its old outputs can stay, as only those of finished stages are read. */
  reopen(parent: Context, format: Value): Pipeline {
    this.inherit(parent);
    this.format = format;
    this.stage = this.inputLabel = 0;
    this.input = null;
    this.episodes = NO_EPISODES;
    return this;
  }

  /** Begins a stage, and makes the output of the one before it `@input`. */
  open(stage: number): void {
    this.stage = stage;
    this.holder = this;
    this.input = this.parsed(this.outputs[stage - 1]);
    this.inputLabel = this.outputLabels[stage - 1];
  }

  close(output: Value, label: LabelId): void {
    this.outputs[this.stage] = output;
    this.outputLabels[this.stage] = label;
    const episode = this.episodes === NO_EPISODES ? undefined : this.episodeAskedBy(this.stage);
    if (episode) episode.isOpen = false;
  }

  /** Notes that the current stage wants the one before it run again. */
  retry(value: Value, label: LabelId): void {
    const asker = this.stage;
    if (asker < 0)
      throw new MlldError('BAD_BYTECODE', 'A retry went back past the start of its pipeline', { fatal: true });
    const episode = this.episodeAskedBy(asker) ?? this.newEpisode(asker);
    let inAll = 0;
    for (const each of this.episodes) if (each.asker === asker) inAll += each.attempts.length;
    const limit = episode.attempts.length >= MAX_RETRIES_IN_A_ROW ? MAX_RETRIES_IN_A_ROW : MAX_RERUNS_OF_A_STAGE;
    if (inAll >= limit) {
      throw new MlldError(
        'RETRY_LIMIT',
        `Pipeline aborted: Stage ${asker} exceeded retry limit for stage ${asker - 1} (${limit} attempts; max ${limit}).`,
        { hint: 'Give up before the limit, with an arm such as: @mx.try < 3 => retry' },
      );
    }
    episode.attempts.push({ output: this.output(asker - 1), hint: value === undefined ? NULL : { value, label } });
    this.stage = asker - 1;
    if (this.stage === 0) this.holder = this.parent?.holder;
  }

  /** Until it is retried, a source belongs to the enclosing stage, if there is one. */
  get isInEffect(): boolean {
    if (this.stage > 0 || this.episodes !== NO_EPISODES) return true;
    // Of the pipelines around it, the outermost is in effect if no other is.
    let outer = this.parent;
    while (outer && !(outer instanceof Pipeline)) outer = outer.parent;
    return outer === undefined;
  }

  override metaOf(table: LabelTable, key: string): Labelled | undefined {
    if (!this.isInEffect) return undefined;
    switch (key) {
      case 'isPipeline':
        return unlabelled(true);
      case 'stage':
        return unlabelled(this.stage);
      case 'try':
        return unlabelled(this.attempts.length + 1);
      case 'input':
        return this.stage === 0 ? NULL : { value: this.input, label: this.inputLabel };
      case 'hint':
        return this.episodeAskedBy(this.stage + 1)?.attempts.at(-1)?.hint ?? NULL;
      case 'tries': {
        const describe = (attempt: Attempt, index: number): Labelled =>
          objectOf(table, Object.entries({ attempt: unlabelled(index + 1), result: unlabelled('retry'), ...attempt }));
        return arrayOf(table, this.attempts.map(describe));
      }
      default:
        return undefined;
    }
  }

  /** `@p` */
  view(table: LabelTable): Labelled {
    const finished = Math.max(this.stage - 1, 0);
    const outputsOf = (attempts: Attempt[]): Labelled =>
      arrayOf(
        table,
        attempts.map(({ output }) => output),
      );
    const all = arrayOf(
      table,
      this.episodes.map(({ attempts }) => outputsOf(attempts)),
    );
    const entries: [string, Labelled][] = [];
    for (let stage = 0; stage < this.stage; stage++) {
      entries.push([String(stage), this.output(stage)]);
      // Counting back stops short of the source.
      entries.push([String(stage - this.stage), stage === 0 ? unlabelled('') : this.output(stage)]);
    }
    return objectOf(table, [
      ...entries,
      ['length', unlabelled(finished)],
      ['stage', unlabelled(this.stage)],
      ['try', unlabelled(this.attempts.length + 1)],
      ['tries', this.attempts.length > 0 ? outputsOf(this.attempts) : all],
      ['retries', objectOf(table, [['all', all]])],
    ]);
  }

  /** The stage that asks and the stage that is asked share one count. */
  private get attempts(): Attempt[] {
    if (this.episodes === NO_EPISODES) return [];
    return (this.episodeAskedBy(this.stage) ?? this.episodeAskedBy(this.stage + 1))?.attempts ?? [];
  }

  private episodeAskedBy(stage: number): Episode | undefined {
    for (const episode of this.episodes) if (episode.isOpen && episode.asker === stage) return episode;
    return undefined;
  }

  private newEpisode(asker: number): Episode {
    const attempts: Attempt[] = [];
    const episode = { asker, attempts, isOpen: true };
    this.episodes = this.episodes === NO_EPISODES ? [episode] : [...this.episodes, episode];
    return episode;
  }

  private output(stage: number): Labelled {
    return { value: this.outputs[stage], label: this.outputLabels[stage] };
  }

  private parsed(output: Value): Value {
    if (this.format === null || this.format === 'json') {
      if (typeof output === 'string') return parseIfJson(output);
      if (!(output instanceof Wrapper) || typeof output.data !== 'string' || hasOwnText(output)) return output;
      const parsed = parseIfJson(output.data);
      return parsed === output.data ? output : new Wrapper(dataOf(parsed), output.data, output.origin);
    }
    const text = textOf(output);
    return this.format === 'csv' && typeof dataOf(output) === 'string'
      ? new Wrapper(parseCsv(text, false), text)
      : text;
  }
}

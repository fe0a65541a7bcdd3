// Answers a run's checkpoint requests: which earlier results it may use, and where its own go.
import { dirname, relative } from 'node:path';
import {
  type CallId,
  type CheckpointEffects,
  lineAndColumn,
  MlldError,
  type Place,
  type Reply,
  type Request,
  type StoredResult,
} from '../../../vm/index.ts';
import { findProjectRoot } from '../../base/files.ts';
import type { Later } from '../../base/later.ts';
import type { Program } from '../../host/modules/program.ts';
import { HeldLabels } from '../../host/security/held-labels.ts';
import { Earlier } from './earlier.ts';
import { CheckpointFolder, folderNamed, scriptNameOf } from './folder.ts';
import { type CallLog, type CallRecord, nameOfCall } from './log.ts';
import { FORMAT_VERSION, type Manifest } from './manifest.ts';
import { findTarget } from './target.ts';

export type CheckpointRequest = Request<keyof CheckpointEffects>;

export interface StoreOptions {
  program: Program;
  /** What to file them under, if not the script's own name. */
  name?: string;
  /** They belong to that name, whatever the script's path. */
  isByName?: boolean;
  /** The project that they belong to, if not the script's. */
  root?: string;
  /** Holds each script's folder, in place of the project's `.llm/checkpoints`. */
  parent?: string;
  /** '' for a bare `--resume`. */
  resume?: string;
  fork?: string;
  isFresh: boolean;
  /** Writes a line to standard error. */
  tell(line: string): void;
}

/** A step that is this quick has asked no model, and costs less to repeat than to sync. */
const QUICK_STEP_MS = 5;
const UNUSED_NOTE = 'note: an earlier run left checkpoints; --resume uses them, and --fresh deletes them';

export class CheckpointStore {
  private readonly log: CallLog;
  private readonly labels: HeldLabels;
  /** In the order that they are consulted. */
  private readonly sources: Earlier[] = [];
  /** Unset if the folder cannot be read. It is then not written to either, as it may be a later release's. */
  private readonly own: Earlier | undefined;
  private manifest: Manifest;
  private hasManifestOnDisk = false;
  private readonly reached: string[] = [];
  private restartsAt: string | undefined;
  private readonly startedAt = new Map<CallId, number>();
  /** Own entries that answered another occurrence: by their name, and by that occurrence's. */
  private readonly lent = new Map<string, { entry: CallRecord; to: CallId }>();
  private readonly borrowed = new Map<string, CallId>();
  private readonly told = new Set<string>();

  /** What a flag asks for is done or is an error. Otherwise, trouble with the files is only a warning. */
  constructor(private readonly options: StoreOptions) {
    const { program, name = scriptNameOf(program.path), isByName, parent, resume, fork, isFresh } = options;
    const root = options.root ?? findProjectRoot(dirname(program.path));
    const folder = new CheckpointFolder(root, name, parent, isByName ? undefined : program.path);
    this.log = folder.ownLog;
    this.labels = new HeldLabels(root, this.log.file, 'checkpoint');
    if (fork !== undefined) this.sources.push(this.openFork(folderNamed(fork, root, parent)));
    if (isFresh) folder.clear([this.log]);
    const openOwn = (): Earlier => new Earlier(folder, [this.log]);
    this.own = resume === undefined ? this.orWarn(openOwn) : openOwn();
    if (this.own) this.sources.push(this.own);
    const scriptPath = relative(root, program.path);
    const created = new Date().toISOString();
    this.manifest = { version: FORMAT_VERSION, scriptName: name, created };
    Object.assign(this.manifest, this.own?.manifest, { version: FORMAT_VERSION, scriptPath, since: created });
    if (fork !== undefined) this.manifest.forkedFrom = this.sources[0].folder.name;
    if (resume) this.dropFrom(resume);
    else if (this.own) this.orWarn(() => this.log.tidy());
  }

  answer(request: CheckpointRequest): Later<Reply<CheckpointRequest['kind']>> {
    if (request.kind === 'checkpointLookUp') return { result: this.lookUp(request) };
    if (request.kind === 'checkpointReach') this.reached.push(request.name);
    // A script that has stored nothing leaves no folder behind.
    if (!this.own || (request.kind === 'checkpointReach' && !this.own.folder.exists)) return undefined;
    return this.orWarn(() => {
      if (request.kind === 'checkpointStore') return this.store(request);
      if (request.kind === 'checkpointDrop') this.drop(request.ids);
      else this.saveManifest(request.kind === 'checkpointComplete' ? request : undefined);
      return void this.log.writer.sync();
    });
  }

  noteSecretReply({ file, source, offset }: Place): void {
    const { line, column } = lineAndColumn(source, offset);
    const site = `${relative(dirname(this.options.program.path), file)}#${line}:${column}`;
    const { secretReplies = [] } = this.manifest;
    if (secretReplies.includes(site)) return;
    this.manifest.secretReplies = [...secretReplies, site];
    if (this.own?.folder.exists) this.orWarn(() => this.saveManifest());
  }

  private openFork(other: CheckpointFolder): Earlier {
    const logs = other.logs.filter(({ file }) => file !== this.log.file);
    if (other.path === dirname(this.log.file) && logs.length === 0)
      throw new MlldError('CHECKPOINT', 'A script cannot fork its own checkpoints', { hint: 'Use --resume.' });
    const earlier = new Earlier(other, logs);
    if (!earlier.manifest) throw new MlldError('CHECKPOINT', `Cannot fork "${other.name}": it has no checkpoints`);
    return earlier;
  }

  private dropFrom(text: string): void {
    const { sources, log } = this;
    const own = this.own as Earlier;
    const manifests = sources.flatMap(({ manifest }) => manifest ?? []);
    const all = sources.flatMap(({ records }) => records);
    const { names, records } = findTarget(text, this.options.program.chunk, manifests, all);
    if (names.length === 0 && records.length === 0) this.tellOnce(`warning: no stored call matches ${text}`);
    [this.restartsAt] = names;
    if (sources[0] !== own) sources[0].forget(records);
    own.firstVersion.drop(own.forget(records));
    if (!own.folder.exists) return;
    this.goOnFrom(own);
    const states = Object.entries(this.manifest.checkpointStates ?? {});
    this.manifest.checkpointStates = Object.fromEntries(states.filter(([name]) => !names.includes(name)));
    log.rewrite(
      log.entries.filter((entry) => !own.isForgotten(entry)),
      this.manifest,
    );
  }

  private lookUp(request: Request<'checkpointLookUp'>): StoredResult | undefined {
    // This also covers the calls that were stored before the checkpoint was added to the script.
    const isRestarted = this.restartsAt !== undefined && this.reached.includes(this.restartsAt);
    for (const source of isRestarted ? [] : this.sources) {
      const result = this.isOpenTo(source, request) && source.has(request.id.key) && this.takeFrom(source, request);
      if (result) return result;
    }
    this.startedAt.set(request.id, Date.now());
    return undefined;
  }

  private isOpenTo(source: Earlier, { id, stage }: Request<'checkpointLookUp'>): boolean {
    if ((this.options.resume ?? this.options.fork) !== undefined) return true;
    if (stage.resume === 'auto')
      return !stage.hasCompletionTest || source.manifest?.checkpointStates?.[stage.name as string]?.complete === true;
    if (!this.told.has(UNUSED_NOTE) && source.has(id.key)) this.tellOnce(UNUSED_NOTE);
    return false;
  }

  private takeFrom(
    source: Earlier,
    { id, stage, call, isRetry, hasShared }: Request<'checkpointLookUp'>,
  ): StoredResult | undefined {
    const exact = source.exactly(id);
    const moved = exact || hasShared ? undefined : source.moved(id);
    const found = exact ?? moved ?? (hasShared || isRetry ? undefined : source.ofFirstVersion(id.key));
    if (!found) return undefined;
    const { record } = found;
    const hasExpired = stage.ttl !== null && Date.now() - Date.parse(record.ts) >= stage.ttl;
    if (hasExpired && this.options.resume === undefined) return undefined;
    if (source === this.own) this.goOnFrom(source);
    if (moved && source === this.own) {
      this.lent.set(nameOfCall(record), { entry: record, to: id });
      this.borrowed.set(nameOfCall(id), record);
    }
    if (record.fingerprint !== undefined && record.fingerprint !== call.fingerprint) {
      this.tellOnce(`warning: @${call.fn} has changed since its results were stored; --resume @${call.fn} drops them`);
    }
    return this.orWarn(found.read);
  }

  private goOnFrom({ manifest }: Earlier): void {
    if (this.manifest.since === manifest?.since) return;
    this.manifest.since = manifest?.since;
    if (this.hasManifestOnDisk) this.orWarn(() => this.saveManifest());
  }

  private store({ id, call, request, result, labels }: Request<'checkpointStore'>): Later<undefined> {
    if (!this.hasManifestOnDisk) this.saveManifest();
    const now = new Date();
    const durationMs = now.getTime() - (this.startedAt.get(id) ?? now.getTime());
    this.startedAt.delete(id);
    this.labels.add(result.workspaces.reduce((all, changes) => all.concat(changes?.labels ?? []), labels));
    // The entry that this one replaces now belongs to another call.
    const loan = this.lent.size > 0 && this.lent.get(nameOfCall(id));
    if (loan) {
      this.log.writer.write(JSON.stringify({ ...loan.entry, ...loan.to, isRepeated: true }));
      this.lent.delete(nameOfCall(id));
      this.borrowed.delete(nameOfCall(loan.to));
    }
    const line = JSON.stringify({ ...id, ...call, ts: now.toISOString(), durationMs, result });
    const { writer } = this.log;
    if (call.step !== undefined && durationMs < QUICK_STEP_MS) return void writer.write(line);
    writer.write(`${line.slice(0, -1)},"request":${request}}`);
    // With nothing running beside the call, there is nobody to share a sync with or to get on meanwhile.
    if (id.lane === '') return void writer.sync();
    return writer.syncSoon().catch((error) => this.warn(error)) as Promise<undefined>;
  }

  private drop(ids: CallId[]): void {
    for (const id of ids) {
      const { key, lane, turn } = this.borrowed.get(nameOfCall(id)) ?? id;
      this.log.writer.write(JSON.stringify({ key, lane, turn }));
    }
  }

  private saveManifest(ended?: Request<'checkpointComplete'>): void {
    const { manifest } = this;
    const places = Object.fromEntries(this.reached.map((name, place) => [name, place]));
    manifest.namedCheckpoints = { ...manifest.namedCheckpoints, ...places };
    if (ended) {
      const state = { complete: ended.complete, updatedAt: new Date().toISOString() };
      manifest.checkpointStates = { ...manifest.checkpointStates, [ended.name]: state };
    }
    this.log.writer.write(JSON.stringify(manifest));
    this.hasManifestOnDisk = true;
  }

  private orWarn<Result>(action: () => Result): Result | undefined {
    try {
      return action();
    } catch (error) {
      return this.warn(error);
    }
  }

  private warn(error: unknown): undefined {
    if (!(error instanceof MlldError)) throw error;
    this.tellOnce(`warning: checkpoints: ${error.message}`);
  }

  private tellOnce(line: string): void {
    if (!this.told.has(line)) this.options.tell(line);
    this.told.add(line);
  }
}

// One run of a machine from outside, with the machines that it calls.

import { MlldError } from '../base/errors.ts';
import { placeIn } from '../bytecode/chunk.ts';
import { BUILTIN_TOOLS, Globals, type MachineHeader } from '../bytecode/machines.ts';
import type { ImportSpec } from '../bytecode/operands.ts';
import type { Fiber, Routine } from '../core/fiber.ts';
import type { Imported } from '../core/host.ts';
import { type Closure, Module } from '../core/module.ts';
import { provisionsOf } from '../gate/credentials.ts';
import { importFile } from '../ops/imports/imports.ts';
import type { LabelId } from '../values/labels/table.ts';
import { type Labelled, NULL, unlabelled } from '../values/value.ts';
import type { ModelProvider, Setup } from './effects.ts';
import type { Settings } from './settings.ts';

const BY_NAME: ImportSpec = { from: 'reference', type: 'machine', names: [], params: null };

export class Machine {
  readonly header: MachineHeader;
  /** By name, each machine that it calls, or why that cannot be had. */
  readonly callees = new Map<string, Machine | MlldError>();

  constructor(readonly module: Module) {
    this.header = module.chunk.frontmatter as MachineHeader;
  }

  function(name: string): Closure | undefined {
    return this.module.cell(name)?.value as Closure | undefined;
  }

  get entry(): Closure {
    return this.function(Globals.entry) as Closure;
  }

  /** Itself, and every machine that its calls can lead to. */
  get family(): Machine[] {
    const found = new Set<Machine>([this]);
    for (const { callees } of found)
      for (const callee of callees.values()) if (callee instanceof Machine) found.add(callee);
    return [...found];
  }
}

export class MachineRun {
  readonly root: Machine;
  /** Set by `prepare`, if any of the machines needs it. */
  setup!: Setup;
  /** The labels of everything that the trace and the outcome may reveal. */
  seen: LabelId = 0;

  constructor(
    module: Module,
    readonly settings: Settings,
  ) {
    this.root = new Machine(module);
  }

  /** There is one whenever a state needs it. */
  get provider(): ModelProvider {
    return this.setup.provider as ModelProvider;
  }

  see({ table }: Fiber, label: LabelId): void {
    if (label !== 0) this.seen = table.join(this.seen, label);
  }

  /** Finds all that the run will need, so that nothing is paid for by a run that cannot finish. */
  *prepare(fiber: Fiber): Routine<void> {
    const { root } = this;
    const family = root.header.calls.length === 0 ? [root] : yield* this.findFamily(fiber);
    const generates = family.some(({ header }) => header.generates);
    const judges = family.some(({ header }) => header.judges);
    const isConfigured = ({ 0: name }: [string, number]): boolean =>
      name !== 'calc' && Object.hasOwn(BUILTIN_TOOLS, name) && !this.settings.tools?.has(name);
    if (!generates && !judges && !family.some(({ header }) => header.tools.some(isConfigured))) return;
    const { config = null, provider = null } = this.settings;
    const supplied = provisionsOf(fiber).credentials.map(({ as }) => as);
    this.setup = yield* fiber.ask({ kind: 'machineSetup', config, provider, generates, judges, supplied });
  }

  private *findFamily(fiber: Fiber): Routine<Machine[]> {
    const machines = new Map<string, Machine>().set(this.root.module.path, this.root);
    for (const machine of machines.values()) {
      for (const [name, at] of machine.header.calls) {
        const callee = name === machine.header.name ? machine : yield* this.find(fiber, machine, name, at, machines);
        machine.callees.set(name, callee);
      }
    }
    return [...machines.values()];
  }

  private *find(
    fiber: Fiber,
    { module: caller }: Machine,
    name: string,
    at: number,
    machines: Map<string, Machine>,
  ): Routine<Machine | MlldError> {
    let found: Machine | undefined;
    function* define(imported: Imported): Routine<Labelled> {
      const { path, chunk } = imported as Imported & { kind: 'module' };
      found = machines.get(path);
      if (found) return NULL;
      const module = Object.assign(new Module(chunk, path), { isImported: true });
      fiber.run.sources.set(path, chunk.source.text);
      yield* fiber.invoke(fiber.run.closure(module, chunk.functions[0]), []);
      machines.set(path, (found = new Machine(module)));
      return NULL;
    }
    try {
      this.see(fiber, (yield* importFile(fiber, unlabelled(name), BY_NAME, define, { from: caller.path })).label);
      return found as Machine;
    } catch (error) {
      if (!(error instanceof MlldError) || error.code !== 'MACHINE_NOT_FOUND') throw error;
      if (this.settings.isScripted) return error;
      error.trace = [placeIn(caller.chunk, caller.path, at)];
      error.isLocated = true;
      throw error;
    }
  }
}

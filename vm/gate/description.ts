// An operation in the words that guards, hooks and policies use for it. It is the same however the script wrote it.

import type { Dict } from '../base/data.ts';
import type { Fiber } from '../core/fiber.ts';
import type { Closure } from '../core/module.ts';
import type { OperationKind } from '../core/scope.ts';
import { isStreamed } from '../core/stream-options.ts';
import { framesOf } from '../core/unwind.ts';
import type { Operation, Reach } from './gate.ts';
import { commandLabels } from './policy/programs.ts';

export interface Description {
  /** `@mx.op` */
  view: Dict;
  /** What a trigger can name it by. */
  labels: string[];
  /** The labels of the functions that it happens inside. They count for policy, but their guards have fired already. */
  inherited: string[];
}

/** All that a description is made from, so that the flow analysis can give it too. */
export interface Particulars extends Pick<Operation, 'kind' | 'name'> {
  callee?: Pick<Closure, 'name' | 'labels' | 'toolNames' | 'prototype'>;
  reach?: Reach;
}

const TYPES: Readonly<Record<OperationKind, string>> = {
  call: 'exe',
  command: 'run',
  code: 'run',
  native: 'run',
  load: 'load',
  import: 'import',
  write: 'output',
  show: 'show',
  log: 'log',
  define: 'var',
  model: 'run',
  mcp: 'run',
  fetch: 'fetch',
  reply: 'run',
};

/** The operations that reach outside the script. */
export const ACTS: readonly OperationKind[] = ['command', 'code', 'native', 'model', 'write', 'mcp', 'fetch', 'reply'];

/** Prose is no operation of its own, so the call of its function stands for it. */
export const PROSE = 'op:prose';

const STREAMABLE: readonly OperationKind[] = ['command', 'code', 'model'];

function labelsOf({ kind, name, callee, reach }: Particulars): string[] {
  switch (kind) {
    case 'call': {
      if (!callee) return ['op:exe'];
      const { labels, toolNames, name: declared, prototype } = callee;
      const named = [...toolNames, declared].map((each) => `op:named:${each.toLowerCase()}`);
      return [...labels, ...named, 'op:exe', ...(prototype.body === 'prose' ? [PROSE] : [])];
    }
    case 'command':
      return ['op:cmd', ...(reach?.programs ?? []).flatMap(commandLabels), 'op:run'];
    case 'code':
      return [`op:${name}`, 'op:run'];
    case 'native':
      return ['op:node', 'op:run'];
    case 'model':
      return [`op:model:${name}`, `op:model:${reach?.provider ?? name}`, 'op:model', 'op:run'];
    case 'mcp':
      return [`op:mcp:${reach?.tool?.join(':')}`, 'op:mcp', 'op:run'];
    case 'reply':
      return ['op:reply', 'op:run'];
    case 'write':
      return [`op:${name}`, 'op:output'];
    default:
      return [`op:${TYPES[kind]}`, ...(name === 'output' ? ['op:output'] : [])];
  }
}

export function describe(
  fiber: Fiber,
  operation: Pick<Operation, 'kind' | 'name' | 'callee' | 'within'>,
  reach?: Reach,
): Description {
  const { kind, name, callee, within } = operation;
  const running = () => [within?.labels ?? [], ...framesOf(fiber).map(({ closure }) => closure.labels)].flat();
  return descriptionOf({ kind, name, callee, reach }, isStreamed(fiber), running);
}

/** `running` gives the labels of the functions that it happens inside. */
export function descriptionOf(particulars: Particulars, streams: boolean, running: () => string[]): Description {
  const { kind, name = null, callee, reach } = particulars;
  const labels = [...new Set(labelsOf(particulars)), ...(streams && STREAMABLE.includes(kind) ? ['op:stream'] : [])];
  const inherited = ACTS.includes(kind) ? [...new Set(running())] : [];
  const body =
    callee && !['exe', 'template', 'prose'].includes(callee.prototype.body) ? [`op:${callee.prototype.body}`] : [];
  const all = [...inherited, ...labels, ...body];
  const view: Dict = {
    type: kind === 'write' ? name : TYPES[kind],
    subtype: kind === 'call' ? null : kind,
    name,
    named: callee ? `op:named:${(callee.toolNames[0] ?? callee.name).toLowerCase()}` : null,
    labels: all,
    opLabels: all.filter((label) => label.startsWith('op:')),
    command: reach?.programs?.map((words) => words.join(' ')).join(' | ') ?? null,
    target: (reach?.writes ?? reach?.reads)?.[0] ?? null,
  };
  // A policy may also name a tool by its key alone.
  const keys = callee?.toolNames.filter((key) => !key.includes(':')) ?? [];
  return { view, labels, inherited: [...inherited, ...keys] };
}

/** For a message or the ledger, so it holds none of the script's data. */
export function titleOf({ kind, name }: Operation): string {
  switch (kind) {
    case 'call':
    case 'define':
      return `${TYPES[kind]} @${name}`;
    case 'command':
      return 'run cmd';
    case 'code':
      return `run ${name}`;
    case 'native':
      return 'run node';
    case 'model':
      return `model ${name}`;
    case 'mcp':
      return `mcp ${name}`;
    case 'reply':
      return `reply of ${name}`;
    case 'write':
      return String(name);
    default:
      return kind;
  }
}

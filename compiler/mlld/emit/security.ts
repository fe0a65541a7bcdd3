// Guards, hooks, policies, credentials, signatures and boxes.
import type { GuardSpec } from '../../../vm/bytecode/operands.ts';
import { Label } from '../../builder.ts';
import { syntaxError } from '../../errors.ts';
import { type Arm, literal, type Node, node } from '../ast.ts';
import { currentItem, innerOf } from './access.ts';
import { emitChosen, give, giveBlock, statement } from './control.ts';
import { define, emitFunction, requirementOf } from './declarations.ts';
import { optionsByName } from './effects.ts';
import type { Emitter } from './emitter.ts';
import { into, jumpIf, markerVariable, operand, operands } from './expressions.ts';
import { emitMapping, hidden } from './loops.ts';

const TIMINGS = ['before', 'after', 'always'];
const QUANTIFIERS = ['any', 'all', 'none'];

export function guardSpecOf({ role, words, prefix, body, at }: Node<'guard'>): GuardSpec {
  const isPrivileged = role === 'guard' && words[0] === 'privileged';
  const name = words.find((word) => word.startsWith('@'));
  const timing = words.find((word) => TIMINGS.includes(word));
  const [trigger, ...extra] = words.slice(Number(isPrivileged)).filter((word) => ![name, timing, 'for'].includes(word));
  if (trigger === undefined || extra.length > 0 || (timing === undefined && !words.includes('for'))) {
    throw syntaxError(`a ${role} needs a timing and one trigger`, at, `Write: ${role} @name before LABEL = when [ … ]`);
  }
  if (prefix && (prefix.kind !== 'literal' || role === 'guard'))
    throw syntaxError('only a hook takes a prefix, as plain text', prefix.at);
  const option = body.kind === 'with' ? optionsByName(body.options, ['privileged']).get('privileged') : undefined;
  return {
    role,
    name: name?.slice(1) ?? null,
    timing: (timing ?? 'before') as GuardSpec['timing'],
    trigger,
    prefix: prefix ? String(prefix.value) : null,
    isPrivileged: isPrivileged || (option?.kind === 'literal' && option.value === true),
  };
}

function emitGuard(outer: Emitter, guard: Node<'guard'>): void {
  const spec = guardSpecOf(guard);
  const body = guard.body.kind === 'with' ? guard.body.value : guard.body;
  const closure = emitFunction(outer, { name: spec.name ?? spec.role, body: spec.role, at: guard.at }, (e) => {
    e.role = spec.role;
    if (body.kind === 'block') giveBlock(e, body, ({ kind }) => kind === 'when' || kind === 'verdict', null);
    else give(e, body, true);
  });
  outer.emit(guard, 'Guard', closure, spec);
  // A guard can be exported like a variable, unless a variable has its name.
  if (spec.role === 'guard' && spec.name && !outer.unit.declared.has(spec.name))
    define(outer, guard, spec.name, closure);
}

function emitPolicy(e: Emitter, policy: Node<'policy'>): void {
  const { name, value } = policy;
  const isUnion = value.kind === 'call' && value.target.kind === 'word' && value.target.name === 'union';
  const dst = e.allocate();
  e.emit(policy, 'Policy', dst, name, operands(e, isUnion ? value.args : [value]));
  define(e, policy, name, dst);
}

export function emitSecurityDeclaration(e: Emitter, each: Node): void {
  if (each.kind === 'guard') emitGuard(e, each);
  else if (each.kind === 'policy') emitPolicy(e, each);
  else if (each.kind === 'auth') e.emit(each, 'Auth', each.name, operand(e, each.value));
  else if (each.kind === 'profiles') e.emit(each, 'Profiles', e.constant(requirementOf(each.value)));
  else if (each.kind === 'sign') {
    e.emit(
      each,
      'Sign',
      e.unit.chunk.global(each.name),
      operand(e, each.by ?? literal(each, null)),
      Number(each.isVerify ?? false),
    );
  }
}

export function emitVerdict(e: Emitter, verdict: Node<'verdict'>, dst: number): void {
  const { action, value, options = literal(verdict, null) } = verdict;
  if (options.kind === 'object') optionsByName(options.entries, ['addLabels', 'removeLabels', 'warning', 'tools']);
  if (value) into(e, value, dst);
  else e.emit(verdict, 'Undefined', dst);
  e.emit(verdict, 'Verdict', dst, action, dst, operand(e, options));
}

/** In a guard, `@input.any.…`, `.all` and `.none` ask the rest of the chain of each input. Gives false for any other chain. */
export function emitQuantified(e: Emitter, chain: Node, dst: number): boolean {
  let quantifier: string | undefined;
  const rebased = (link: Node): Node => {
    const inner = innerOf(link);
    if (!inner || !('target' in link)) return link;
    if (
      link.kind === 'field' &&
      inner.kind === 'variable' &&
      inner.name === 'input' &&
      QUANTIFIERS.includes(link.name)
    ) {
      quantifier = link.name;
      return currentItem(link);
    }
    const target = rebased(inner);
    const asksText = link.kind === 'field' && link.name === 'text' && target.kind === 'variable';
    return { ...link, target: asksText ? node('field', link, { target, name: 'mx' }) : target };
  };
  const test = rebased(chain);
  if (quantifier === undefined) return false;
  e.scope({}, () => {
    const inputs = e.allocate();
    e.emit(chain, 'Context', inputs, e.constant('inputs'));
    emitMapping(e, hidden(e, chain, inputs), node('not', chain, { value: test }), dst);
    e.emit(chain, 'Method', dst, dst, 'includes', [e.constant(quantifier === 'all')]);
    if (quantifier !== 'any') e.emit(chain, 'Not', dst, dst);
  });
  return true;
}

function mentionsDenied(pattern: Node | undefined): boolean {
  if (pattern?.kind === 'group') return mentionsDenied(pattern.value);
  if (pattern?.kind === 'binary') return mentionsDenied(pattern.left) || mentionsDenied(pattern.right);
  return pattern?.kind === 'marker' && pattern.name === 'denied';
}

/** Emits the arms of a `when`, and a handler that runs its `denied` arms if an operation among them is refused. */
export function withDeniedArms(
  e: Emitter,
  arms: Arm[],
  emitArms: () => void,
  emitAction: (action: Node) => void,
): void {
  const handlers = arms.filter(({ pattern }) => mentionsDenied(pattern));
  if (handlers.length === 0) {
    emitArms();
    return;
  }
  const [place] = handlers.map(({ action }) => action);
  const [handler, end] = [new Label(), new Label()];
  const range = e.range(emitArms);
  e.emit(place, 'Jump', end);
  e.scope({}, () => {
    const [denial, isHandled, yes] = [e.allocate(), e.allocate(), e.allocate()];
    const settled = new Label();
    e.handle('denied', range, denial, handler);
    e.fn.place(handler);
    e.emit(place, 'Move', isHandled, e.constant(false));
    e.emit(place, 'Move', yes, e.constant(true));
    e.declare(markerVariable('denied'), { register: yes });
    e.emit(place, 'Open', denial);
    e.inContext(place, denial, () => {
      for (const { pattern, action } of handlers) {
        const next = new Label();
        jumpIf(e, pattern as Node, false, next);
        e.emit(action, 'Recover', denial, yes);
        e.emit(action, 'Move', isHandled, yes);
        // Every arm that only reports runs. The first that does anything else settles it.
        if (action.kind === 'show' || action.kind === 'output') statement(e, action);
        else {
          e.scope({}, () => emitAction(action));
          e.emit(action, 'Jump', settled);
        }
        e.fn.place(next);
      }
      e.emit(place, 'Recover', denial, isHandled);
      e.fn.place(settled);
    });
  });
  e.fn.place(end);
}

/** As a statement, `dst` is undefined. As an expression, a box without `=>` gives its workspace. */
export function emitBox(e: Emitter, box: Node<'box'>, dst: number | undefined): void {
  const context = e.allocate();
  const [config, changes] = operands(e, [box.config ?? literal(box, null), box.changes ?? literal(box, null)]);
  e.emit(box, 'Box', context, config, changes);
  e.emit(box, 'Open', context);
  e.inContext(box, context, () => {
    if (dst === undefined) statement(e, box.body);
    else {
      emitChosen(e, box, dst, () => {
        statement(e, box.body);
        e.emit(box, 'Context', dst, e.constant('workspace'));
      });
    }
  });
}

export function emitFile(e: Emitter, file: Node<'file'>): void {
  const path = file.target.kind === 'load' ? file.target.path : file.target;
  const first = file.target.kind === 'load' && path.kind === 'template' ? path.parts[0] : undefined;
  const makesWorkspace = first?.kind === 'reference' && !e.lookUp(first.root) && !['root', 'base'].includes(first.root);
  if (makesWorkspace) e.emit(file, 'Workspace', e.unit.chunk.global(first.root));
  e.emit(file, 'File', operand(e, path), operand(e, file.value), file.form);
}

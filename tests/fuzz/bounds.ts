// Fibers that note every use of a register outside the frame that is running.
import { Op } from '../../vm/bytecode/layout.ts';
import { Fiber } from '../../vm/core/fiber.ts';

/** `given` are the slots above the frame that hold the arguments of the call being made. */
function isWithinBounds(fiber: Fiber, slot: number, isWrite: boolean, given: Set<number>): boolean {
  const frame = fiber.frames.findLast(({ routine }, depth) => depth <= fiber.depth && !routine);
  if (frame && slot >= frame.base && slot < frame.top) return true;
  // A routine may look for proven values in all the open frames.
  if (!isWrite && fiber.frame.routine && slot >= 0 && slot < fiber.frame.top) return true;
  // Arguments are put just above the caller's frame, before the callee's is opened there.
  const op = frame?.closure.code[frame.pc];
  const mayCall = fiber.frame.routine !== undefined || op === Op.Call || op === Op.Stage;
  if (isWrite && mayCall && slot >= fiber.frame.top && slot < fiber.labels.length) given.add(slot);
  return mayCall && given.has(slot);
}

export function boundedFibers(trespasses: Error[]): typeof Fiber {
  const bare = new WeakMap<object, object>();
  const given = new Set<number>();

  function watched<Registers extends object>(fiber: Fiber, registers: Registers): Registers {
    const note = (key: string | symbol, isWrite: boolean): void => {
      const isSlot = typeof key === 'string' && /^-?\d|^NaN|^undefined/.test(key);
      if (isSlot && !isWithinBounds(fiber, Number(key), isWrite, given))
        trespasses.push(new Error(`a register is ${isWrite ? 'written' : 'read'} from outside its frame`));
    };
    const proxy = new Proxy(registers, {
      get(target, key) {
        note(key, false);
        const found = Reflect.get(target, key);
        return typeof key === 'string' && typeof found === 'function' ? found.bind(target) : found;
      },
      set(target, key, value) {
        note(key, true);
        return Reflect.set(target, key, value);
      },
    });
    bare.set(proxy, registers);
    return proxy;
  }

  const watch = (fiber: Fiber): Fiber =>
    Object.assign(fiber, { values: watched(fiber, fiber.values), labels: watched(fiber, fiber.labels) });

  return class extends Fiber {
    constructor(...args: ConstructorParameters<typeof Fiber>) {
      super(...args);
      watch(this);
    }

    override push(...args: Parameters<Fiber['push']>): ReturnType<Fiber['push']> {
      given.clear();
      return super.push(...args);
    }

    override reserve(registers: number): void {
      if (registers <= this.labels.length) return;
      Object.assign(this, {
        values: bare.get(this.values) ?? this.values,
        labels: bare.get(this.labels) ?? this.labels,
      });
      super.reserve(registers);
      watch(this);
    }
  };
}

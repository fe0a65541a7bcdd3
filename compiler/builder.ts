// Puts a chunk together: constants, names, registers and jumps. It knows nothing of any source language.

import type {
  Chunk,
  Constant,
  Dependency,
  Handler,
  Note,
  Prototype,
  Remark,
  SecretLines,
  Source,
} from '../vm/bytecode/chunk.ts';
import type { Dialect } from '../vm/bytecode/dialects.ts';
import { OPERANDS, Op } from '../vm/bytecode/layout.ts';
import type { OPCODES, OpName } from '../vm/bytecode/opcodes.ts';
import { noteUses, soleReads } from './notes.ts';
import { optimise } from './peephole.ts';

/** A place in the code that jumps can name before it is known. */
export class Label {
  /** Tells it from an instruction. */
  readonly name = undefined;
  readonly isRemoved = false;
  /** Its place among its function's items, and then in the code. */
  index = -1;
  pc = -1;
}

/** A register if it is zero or more, otherwise a constant. */
export type Operand = number;

interface OperandTypes {
  srcs: Operand[];
  target: Label;
  name: string;
  spec: Constant;
}

type Arguments<Kinds> = {
  -readonly [At in keyof Kinds]: Kinds[At] extends keyof OperandTypes ? OperandTypes[Kinds[At]] : number;
};

export type OperandsOf<Name extends OpName> = Arguments<(typeof OPCODES)[Name]['operands']> & unknown[];

export interface Instruction {
  name: OpName;
  operands: unknown[];
  at: number;
  isRemoved: boolean;
  note?: Note;
}

export type Item = Instruction | Label;

export type LabelledHandler = Omit<Handler, 'start' | 'end' | 'target'> & { start: Label; end: Label; target: Label };

export type Signature = Pick<
  Prototype,
  | 'name'
  | 'params'
  | 'types'
  | 'labels'
  | 'body'
  | 'description'
  | 'controlArgs'
  | 'sourceArgs'
  | 'isKept'
  | 'fingerprint'
  | 'replies'
  | 'attaches'
  | 'coerces'
  | 'display'
  | 'block'
  | 'at'
>;

interface Jump {
  at: number;
  label: Label;
}

export class FunctionBuilder {
  readonly items: Item[] = [];
  readonly handlers: LabelledHandler[] = [];
  readonly remarks: { start: Label; end: Label; text: string }[] = [];
  /** Registers are a stack: [0, top) are in use. */
  top: number;
  registers: number;
  steersLoops = false;

  constructor(
    readonly signature: Signature,
    readonly index: number,
  ) {
    this.top = this.registers = signature.params.length;
  }

  allocate(): number {
    this.registers = Math.max(this.registers, this.top + 1);
    return this.top++;
  }

  emit<Name extends OpName>(at: number, name: Name, operands: OperandsOf<Name>): Instruction {
    const instruction = { name, operands, at, isRemoved: false, note: undefined };
    this.items.push(instruction);
    return instruction;
  }

  place(label = new Label()): Label {
    this.items.push(label);
    return label;
  }
}

export class ChunkBuilder {
  readonly dependencies: Dependency[] = [];
  exports: Chunk['exports'] = null;
  frontmatter: Constant = null;
  exactFrontmatter: string | undefined;
  dialect: Dialect;
  resume: string | null = null;
  readonly checkpoints: string[] = [];
  usesJavaScript = false;
  usesDocument = false;
  secrets: SecretLines[] = [];
  private readonly functions: FunctionBuilder[] = [];
  private readonly constants: Constant[] = [];
  private readonly scalars = new Map<Constant, number>();
  private readonly globals = new Map<string, number>();

  constructor(
    readonly source: Source,
    readonly optimises: boolean,
  ) {
    this.dialect = source.dialect ?? 'vm';
  }

  constant(value: Constant): Operand {
    const known = this.scalars.get(value);
    if (known !== undefined) return ~known;
    // JSON has no negative zero.
    this.scalars.set(value, this.constants.push(value === 0 ? 0 : value) - 1);
    return ~(this.constants.length - 1);
  }

  global(name: string): number {
    if (!this.globals.has(name)) this.globals.set(name, this.globals.size);
    return this.globals.get(name) as number;
  }

  addFunction(signature: Signature): FunctionBuilder {
    const builder = new FunctionBuilder(signature, this.functions.length);
    this.functions.push(builder);
    return builder;
  }

  finish(): Chunk {
    const code: number[] = [];
    const positions: number[] = [];
    const functions = this.functions.map((builder) => this.assemble(builder, code, positions));
    const { source, constants, exports, frontmatter, dependencies, resume, checkpoints, usesJavaScript, usesDocument } =
      this;
    const tables = { constants, globals: [...this.globals.keys()], functions, exports, frontmatter, dependencies };
    return {
      source,
      dialect: this.dialect,
      code: new Int32Array(code),
      positions: new Int32Array(positions),
      ...tables,
      ...(this.exactFrontmatter && { exactFrontmatter: this.exactFrontmatter }),
      resume,
      checkpoints,
      usesJavaScript,
      usesDocument,
      secrets: this.secrets,
    };
  }

  /** Adds to `jumps` each word that has yet to be given its label's place. */
  private write({ name, operands }: Instruction, code: number[], jumps: Jump[]): void {
    const op = Op[name];
    const kinds = OPERANDS[op];
    code.push(op);
    for (let index = 0; index < kinds.length; index++) {
      const kind = kinds[index];
      const operand = operands[index];
      if (kind === 'target') jumps.push({ at: code.push(0) - 1, label: operand as Label });
      else if (kind === 'name' || kind === 'spec') code.push(~this.constant(operand as Constant));
      else if (kind !== 'srcs') code.push(operand as number);
      else {
        const list = operand as Operand[];
        code.push(list.length);
        for (let at = 0; at < list.length; at++) code.push(list[at]);
      }
    }
  }

  private assemble(builder: FunctionBuilder, code: number[], positions: number[]): Prototype {
    const entry = code.length;
    const jumps: Jump[] = [];
    let notes: Prototype['notes'];
    const kept = builder.items.filter((item) => !item.isRemoved);
    const items = this.optimises ? optimise(kept, builder.handlers) : kept;
    noteUses(items);
    items.forEach((item) => {
      if (item.name === undefined) item.pc = code.length;
      else {
        if (positions.at(-1) !== item.at) positions.push(code.length, item.at);
        if (item.note) (notes ??= {})[code.length] = item.note;
        this.write(item, code, jumps);
      }
    });
    for (const { at, label } of jumps) code[at] = label.pc;
    const handlers = builder.handlers.map(({ catches, register, contexts, start, end, target }) => ({
      catches,
      register,
      contexts,
      start: start.pc,
      end: end.pc,
      target: target.pc,
    }));
    const remarks = builder.remarks.map(({ start, end, text }): Remark => [start.pc, end.pc, text]);
    const { signature, registers, steersLoops } = builder;
    const reads = signature.body === 'guard' && soleReads(items, this.constants);
    return {
      ...signature,
      entry,
      end: code.length,
      registers,
      steersLoops,
      handlers,
      remarks,
      ...(notes && { notes }),
      ...(reads && { soleReads: reads }),
    };
  }
}

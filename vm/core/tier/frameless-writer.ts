// Writes a function for calls that have no frame. Before any instruction that needs one, it leaves for good.
import type { Handler, Prototype } from '../../bytecode/chunk.ts';
import type { OpName } from '../../bytecode/opcodes.ts';
import { type Instruction, regionAt } from './region.ts';
import type { Operand, Slot, Words } from './templates.ts';
import { BREATHE, joined, Writer } from './writer.ts';

/** Unless they give a routine, the implementations of these change nothing. */
// biome-ignore format: a list of words
const PURE: readonly OpName[] = ['GetGlobal', 'Regex', 'Add', 'Subtract', 'Multiply', 'Divide', 'Remainder', 'Match', 'Array', 'Object', 'Field', 'Index', 'Has', 'Meta', 'Call', 'Stage', 'Method', 'Force', 'Succeed', 'Context', 'Verdict', 'Machine'];

const FAILURES: readonly Handler['catches'][] = ['error', 'field', 'denied'];

const LEAVE = 'break out;';

class FramelessWriter extends Writer {
  writeFor({ params }: Prototype): string {
    for (const number of params.keys()) this.used.add(number);
    const body = this.body()
      .replace(/\bframe\.(choice|outer|mark)\b/g, '$1')
      .replaceAll('frame.context', 'fiber.context');
    const mark = this.remembered('labels', 'closure.mark', 'closure.markOfCall(table,labels)');
    const registers = Array.from(this.used, (number) => `${number},r${number},l${number}`);
    // Whatever is thrown will be thrown again, by the interpreter.
    return `${this.lookUps()}
return(function(fiber,depth,closure,outer,labels,isStage${joined(params.keys(), (number) => `,r${number},l${number}`)}){
let choice=0,${this.locals(params.length)};
let mark=${mark};
closure.running++;
fiber.ticks--;
${BREATHE}exit=BREATH;else try{out:{
${body}
}}catch{}
closure.running--;
if(fiber.unframed===undefined)fiber.wasOutOfBreath=exit===BREATH;
if(fiber.unframed===undefined&&exit!==BREATH)closure.frameless=null;
fiber.unframed={inner:fiber.unframed,closure,pc,choice,outer,mark,isStage,registers:[${registers}]}})`;
  }

  protected override wordsFor(instruction: Instruction, from: number, inFull: () => string): Words {
    return {
      ...super.wordsFor(instruction, from, inFull),
      needFrame: () => LEAVE,
      entered: () => '',
      returned: (value, label) => `fiber.resultLabel=${label};closure.running--;return ${value};`,
    };
  }

  protected override again(): string {
    return '';
  }

  protected override afterLeft(): string {
    return LEAVE;
  }

  protected override inFull(instruction: Instruction, operands: Operand[]): string {
    const { name, op, words } = instruction;
    if (name === 'Signal') return this.signal(instruction, operands[0] as string, operands[1] as Slot);
    if (!PURE.includes(name)) return LEAVE;
    const fiber = this.constant('standIn(table,module)');
    return `${fiber}.context=fiber.context;
const result=${this.constant(`instructions[${op}]`)}(${fiber}${this.argumentsOf(instruction, operands)});
if(result.label===undefined)${LEAVE}
r${words[0]}=result.value;l${words[0]}=result.label`;
  }

  /** A signal that the function does not handle itself ends it, and is left for the caller. */
  private signal({ pc }: Instruction, kind: string, { value, label }: Slot): string {
    if (this.region.handlersAt(pc).some(({ catches }) => !FAILURES.includes(catches))) return LEAVE;
    return `const value=new Signal(${kind},${value},{closure,pc});value.decidedBy=choice;
fiber.unframed={value,label:${this.cover('mark', this.cover('choice', label))}};closure.running--;return`;
  }
}

export const framelessSourceOf = (code: Int32Array, prototype: Prototype): string =>
  new FramelessWriter(regionAt(code, prototype, prototype.entry)).writeFor(prototype);

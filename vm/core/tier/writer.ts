/**
 * Writes a region as JavaScript. Nothing of the script goes into the text but integers: the rest is read from its tables.
 *
 * Register N is the locals rN and lN. The frame is a real one, but holds the registers only once the code has left.
 * There is one way out, `break out`, which stores them and gives `exit`.
 */
import { BREATH, MAX_COMPILED_DEPTH } from '../../base/limits.ts';
import type { Prototype } from '../../bytecode/chunk.ts';
import { type HasRun, type Instruction, type Loop, type Region, regionAt } from './region.ts';
import { type Operand, type Slot, TEMPLATES, type Words } from './templates.ts';

const register = (number: number): Slot => ({ value: `r${number}`, label: `l${number}` });
const store = (number: number): string =>
  `fiber.values[base+${number}]=r${number};fiber.labels[base+${number}]=l${number};`;
const load = (number: number): string =>
  `r${number}=fiber.values[base+${number}];l${number}=fiber.labels[base+${number}];`;
export const joined = <Item>(items: Iterable<Item>, write: (item: Item) => string): string =>
  Array.from(items, write).join('');

const PASSES_A_CALL = 64;

const TABLES = {
  name: 'module.constants',
  spec: 'module.constants',
  global: 'module.cells',
  function: 'module.chunk.functions',
};

export const BREATHE = `if((fiber.ticks&${BREATH})===0&&(fiber.needsBreath()||early>0&&early-->0))`;

export class Writer {
  /** The name of each thing that is looked up once, before the code is run. */
  private readonly constants = new Map<string, string>();
  protected readonly used = new Set<number>();
  private readonly changed = new Set<number>();
  private readonly starts: Map<number, Instruction>;
  /** The instructions that some jump goes forward to. */
  private readonly landings = new Set<number>();
  private temporaries = 0;
  private sites = 0;

  constructor(protected readonly region: Region) {
    this.starts = new Map(region.instructions.map((instruction) => [instruction.pc, instruction]));
  }

  /** Only the registers below `filled` hold anything at the start. */
  write(filled: number): string {
    const body = this.body();
    return `${this.lookUps()}
return(function(fiber,depth){
const{frame}=fiber,{base}=frame;
let passes=${PASSES_A_CALL},${this.locals(0)};
${joined(this.used, (number) => (number < filled ? load(number) : ''))}
try{out:{
${body}
}}catch(thrown){exit=new Failure(thrown)}
${joined(this.changed, store)}
frame.pc=pc;
return exit})`;
  }

  /** It must be written first, as that finds what the rest declares. */
  protected body(): string {
    const { instructions, loops } = this.region;
    const texts = instructions.map((instruction, index) => this.placed(instruction, instructions[index + 1]?.pc));
    return this.nested(this.region, texts, loops);
  }

  protected lookUps(): string {
    const sites = joined(Array(this.sites).keys(), (site) => `var a${site}=0,b${site}=0,c${site}=0;`);
    return sites + joined(this.constants, ([value, name]) => `const ${name}=${value};`);
  }

  /** The registers below `first` are parameters. */
  protected locals(first: number): string {
    const temporaries = joined(Array(this.temporaries).keys(), (number) => `,t${number}`);
    const registers = joined(this.used, (number) => (number < first ? '' : `,r${number},l${number}=0`));
    return `pc=${this.region.head},exit=RESUME${temporaries}${registers}`;
  }

  /** The inside of a loop. A jump forward is a `break` of a block that ends where it lands. */
  private nested(outer: Loop, texts: string[], loops: Loop[]): string {
    let text = '';
    let skipped = 0;
    for (const [index, { pc }] of this.region.instructions.entries()) {
      if (pc < outer.head || pc < skipped || pc >= outer.end) continue;
      if (pc > outer.head && this.landings.has(pc)) text = `to${pc}:{${text}}`;
      const inner = loops.find(({ head }) => head === pc);
      if (inner) {
        const others = loops.filter((loop) => loop !== inner);
        text += `loop${pc}:for(;;){\n${this.nested(inner, texts, others)}break}\n`;
        skipped = inner.end;
      } else text += `${texts[index]}\n`;
    }
    return text;
  }

  /** `following` is the instruction that is written next. */
  private placed(instruction: Instruction, following: number | undefined): string {
    const { name, pc, target } = instruction;
    // A `for` begins with a jump to the test at its end. JavaScript cannot jump into a loop, so the test is repeated.
    const test = name === 'Jump' && Number(target) > pc ? this.starts.get(Number(target)) : undefined;
    const written = test?.name === 'ForNext' ? test : instruction;
    const onward = written.next === following ? '' : this.goto(pc, written.next);
    return this.metaField(instruction) + this.instruction(written, pc) + onward;
  }

  /** Goes before a `Context`, to spare making an object of which only one field is read, as in `@mx.args.to`. */
  private metaField({ name, pc, next, words: [object, key] }: Instruction): string {
    const field = this.starts.get(next);
    if (name !== 'Context' || key >= 0 || field?.name !== 'Field' || field.words[1] !== object) return '';
    const [dst, , fieldName] = field.words;
    if (dst !== object && this.region.isLive(field.next, object)) return '';
    const names = [~key, fieldName].map((index) => this.constant(`module.constants[${index}]`));
    return `{const result=fiber.context.metaFieldOf(table,${names});
if(result!==undefined){r${dst}=result.value;l${dst}=result.label;${this.goto(pc, field.next)}}}`;
  }

  /** What JavaScript's blocks cannot say is left to the interpreter. */
  private goto(from: number, to: number): string {
    const entersLoop = this.region.loops.some(({ head, end }) => from < head && head < to && to < end);
    if (!this.starts.has(to) || entersLoop) return `pc=${to};exit=RESUME;break out;`;
    if (to <= from) return `continue loop${to};`;
    this.landings.add(to);
    return `break to${to};`;
  }

  protected constant(value: string): string {
    if (!this.constants.has(value)) this.constants.set(value, `k${this.constants.size}`);
    return this.constants.get(value) as string;
  }

  private labelled({ value, label }: Slot): string {
    const made = `{value:${value},label:${label}}`;
    // Unless it is hidden like this, a literal inside another takes V8 ten times as long.
    return label === '0' ? this.constant(made) : `(0,${made})`;
  }

  private list(items: Slot[]): string {
    return `[${items.map((item) => this.labelled(item))}]`;
  }

  /** What follows the fiber in a call of the instruction's implementation. */
  protected argumentsOf({ kinds, words }: Instruction, operands: Operand[]): string {
    return joined(operands.entries(), ([index, operand]) => {
      if (kinds[index] === 'dst') return '';
      if (kinds[index] === 'reg') return `,${words[index]}`;
      if (typeof operand === 'string') return `,${operand}`;
      return `,${Array.isArray(operand) ? this.list(operand) : this.labelled(operand)}`;
    });
  }

  /** Gives `use` a name for each of the expressions, so that they are worked out once. */
  private named(expressions: string[], use: (...names: string[]) => string): string {
    const names = expressions.map((each) => (/^\w+$/.test(each) ? each : `t${this.temporaries++}`));
    const settings = expressions.map((each, index) => (each === names[index] ? '' : `${names[index]}=${each},`));
    return `(${settings.join('')}${use(...names)})`;
  }

  /** A site remembers its last answer, as it mostly sees the same labels again. With no labels, that must be 0. */
  protected remembered(a: string, b: string, answer: string): string {
    const site = this.sites++;
    return `(${a}===a${site}&&${b}===b${site}?c${site}:(c${site}=${answer},a${site}=${a},b${site}=${b},c${site}))`;
  }

  /** The usual cases are tested in place, so V8 specialises each site on those that it has seen there. */
  private join(first: string, second: string): string {
    if (first === '0' && second === '0') return '0';
    return this.named([first, second], (a, b) => {
      const only = a === '0' ? b : a;
      if (a === '0' || b === '0') return `${only}>=0?${only}:table.join(${a},${b})`;
      return `(${a}===${b}||${a}===0)&&${b}>=0?${b}:${this.remembered(a, b, `table.join(${a},${b})`)}`;
    });
  }

  protected cover(outer: string, label: string): string {
    if (outer === '0') return label;
    return this.named([outer, label], (a, b) => `${a}===0?${b}:${this.remembered(a, b, `table.cover(${a},${b})`)}`);
  }

  /** `from` is where it is written, which is its own place unless it is a copy. */
  private instruction(instruction: Instruction, from: number): string {
    const { name, pc, kinds, words } = instruction;
    const written = Array.from(words).filter((_, index) => kinds[index] === 'dst' || kinds[index] === 'reg');
    for (const number of written) this.changed.add(number);
    /** The sources that it also writes, which are read from a copy. */
    const copied = new Set<number>();
    const source = (word: number): Slot => {
      if (word < 0) return { value: this.constant(`module.constants[${~word}]`), label: '0' };
      this.used.add(word);
      if (!written.includes(word)) return register(word);
      copied.add(word);
      return { value: `oldR${word}`, label: `oldL${word}` };
    };
    const operands = kinds.map((kind, index): Operand => {
      const word = words[index];
      if (kind === 'src') return source(word);
      if (kind === 'srcs') return Array.from(words.subarray(index + 1), source);
      if (kind === 'int' || kind === 'target') return String(word);
      if (kind !== 'dst' && kind !== 'reg') return this.constant(`${TABLES[kind]}[${word}]`);
      this.used.add(word);
      return register(word);
    });
    let mayRunInFull = false;
    const inFull = (): string => {
      mayRunInFull = true;
      return 'break step;';
    };
    const step = TEMPLATES[name]?.(this.wordsFor(instruction, from, inFull), ...operands);
    const copies = joined(copied, (number) => `const oldR${number}=r${number},oldL${number}=l${number};`);
    const rest = step === undefined || mayRunInFull ? this.inFull(instruction, operands) : '';
    return `pc=${pc};done:{${copies}${step === undefined ? '' : `step:{${step}break done}`}${rest}}`;
  }

  protected wordsFor(instruction: Instruction, from: number, inFull: () => string): Words {
    const { pc, next, words } = instruction;
    return {
      pc,
      inFull,
      constant: (value) => this.constant(value),
      join: (a, b) => this.join(a, b),
      cover: (outer, label) => this.cover(outer, label),
      within: (container, own) =>
        this.named([container, own], (a, b) => this.remembered(a, b, `table.within(${a},${b})`)),
      each: (list, pass) => list.map(pass).join(''),
      next: () => 'break done;',
      jump: (target) => this.goto(from, Number(target)),
      repeat: (target) =>
        `fiber.ticks--;${BREATHE}{pc=${target};exit=BREATH;break out}${this.again(Number(target))}${this.goto(from, Number(target))}`,
      list: (items) => this.list(items),
      needFrame: () => '',
      hasFrameless: (callee) =>
        `(depth<${MAX_COMPILED_DEPTH}&&${callee}.running<${callee}.maxDepth&&(${callee}.frameless??framelessOf(fiber,${callee}))!==null)`,
      callFrameless: (callee, args, label, isStage) => {
        const outer = this.named(
          ['frame.choice'],
          (choice) => `${choice}===0?frame.outer:table.join(frame.outer,${choice})`,
        );
        const given = joined(args, (each) => `,${each.value},${each.label}`);
        return `const given=${callee}.frameless(fiber,depth+1,${callee},${outer},${label},${isStage}${given});
if(fiber.unframed!==undefined){${this.afterLeft(instruction)}}
r${words[0]}=given;l${words[0]}=fiber.resultLabel;break done;`;
      },
      entered: () => `frame.pc=${pc};frame.dst=${words[0]};frame.next=${next};
${BREATHE}{exit=BREATH;break out}
exit=depth<${MAX_COMPILED_DEPTH}?(callee.compiled??compileCallee(fiber))(fiber,depth+1):RESUME;
if(exit!==undefined)break out;${load(words[0])}`,
      returned: (value, label) => `fiber.finish(${value},${label});return;`,
    };
  }

  /** A function that V8 has optimised since it was called gains by being called again, and need not be optimised twice. */
  protected again(target: number): string {
    return target === this.region.head ? `if(--passes===0&&depth===0){pc=${target};exit=AGAIN;break out}` : '';
  }

  /** What it does when a call that has no frame has left. */
  protected afterLeft({ pc, retry }: Instruction): string {
    const opened = 'frame.pc=pc;exit=openFrames(fiber)??(fiber.wasOutOfBreath?BREATH:RESUME);';
    if (!retry) return `${opened}break out`;
    this.used.add(retry.register);
    this.changed.add(retry.register);
    return `${opened}if(fiber.frame!==frame||exit.value?.kind!=="retry")break out;
fiber.deliver(exit);${load(retry.register)}exit=RESUME;${this.goto(pc, retry.target)}`;
  }

  /** Calls the instruction's implementation as the interpreter would. One that can jump is left to the interpreter. */
  protected inFull(instruction: Instruction, operands: Operand[]): string {
    const { op, pc, next, kinds, words, target } = instruction;
    if (target !== undefined) return 'exit=RESUME;break out';
    const inPlace = Array.from(words).filter((_, index) => kinds[index] === 'reg');
    const dst = words[kinds.indexOf('dst')] ?? -1;
    return `frame.pc=${pc};${joined(inPlace, store)}
const result=${this.constant(`instructions[${op}]`)}(fiber${this.argumentsOf(instruction, operands)});${joined(inPlace, load)}
if(result!==undefined){
if(result.label===undefined||result.value?.constructor===Signal){frame.dst=${dst};frame.next=${next};exit=result;break out}
${dst < 0 ? '' : `r${dst}=result.value;l${dst}=result.label`}}`;
  }
}

/** The body of a function that is given a module's tables, and gives the compiled code for the region at `head`. */
export function sourceOf(code: Int32Array, prototype: Prototype, head: number, hasRun?: HasRun): string {
  const region = regionAt(code, prototype, head, hasRun);
  const isCall = head === prototype.entry && region.loops[0]?.head !== head;
  return new Writer(region).write(isCall ? prototype.params.length : prototype.registers);
}

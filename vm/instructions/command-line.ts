// Puts a parsed command and its values together. A value is only ever an argument, never part of a script.
import type { CommandPiece, CommandSpec } from '../bytecode/operands.ts';
import { isTruthy } from '../values/operators.ts';
import { compactTextOf } from '../values/text.ts';
import { dataOf, isContainer, type Labelled, type Value } from '../values/value.ts';

interface CommandLine {
  /** The words of each program, before any expansion by a shell. */
  programs: string[][];
  argv: string[];
}

/** Words that mean something only to a shell. */
const SHELL_WORD =
  /^(?:[A-Za-z_]\w*=|(?:[.:!({]|alias|case|cd|command|eval|exec|exit|export|for|if|read|set|trap|type|ulimit|umask|unset|until|wait|while)$)/;

/** Some shells' own `echo` would interpret the backslashes in a value. */
const PLAIN_ECHO = 'echo() { env echo "$@"; }; ';

function wordsOf(value: Value, quoted: boolean, isProgram: boolean): string[] {
  const data = dataOf(value);
  if (Array.isArray(data) && !data.some(isContainer)) {
    const words = data.map(compactTextOf);
    return quoted ? [words.join(' ')] : words;
  }
  const text = compactTextOf(value);
  return isProgram && !quoted && !isContainer(data) ? text.split(/\s+/).filter((word) => word !== '') : [text];
}

class Assembly {
  readonly programs: string[][] = [[]];
  readonly parameters: string[] = [];
  script = '';
  needsShell = false;
  private isInWord = false;

  add(piece: Exclude<CommandPiece, { kind: 'if' }>, values: Labelled[]): void {
    if (piece.kind === 'space') this.endWord(' ');
    else if (piece.kind === 'text') {
      this.extendWord(piece.text, piece.shell);
      this.needsShell ||= piece.expands;
    } else if (piece.kind === 'operator') {
      this.endWord(piece.text);
      this.programs.push([]);
      this.needsShell = true;
    } else {
      const isProgram = this.programs.at(-1)?.length === 0;
      wordsOf(values[piece.slot].value, piece.quoted, isProgram).forEach((word, index) => {
        if (index > 0) this.endWord(' ');
        this.extendWord(word, `"\${${this.parameters.push(word)}}"`);
      });
    }
  }

  private extendWord(text: string, shell: string): void {
    const words = this.programs[this.programs.length - 1];
    if (this.isInWord) words[words.length - 1] += text;
    else words.push(text);
    this.isInWord = true;
    this.script += shell;
  }

  private endWord(shell: string): void {
    this.isInWord = false;
    this.script += shell;
  }
}

export function assembleCommand({ pieces }: CommandSpec, values: Labelled[]): CommandLine {
  const assembly = new Assembly();
  for (let at = 0; at < pieces.length; at++) {
    const piece = pieces[at];
    if (piece.kind !== 'if') assembly.add(piece, values);
    else if (!isTruthy(values[piece.slot].value)) at += piece.count;
  }
  const programs = assembly.programs.filter((words) => words.length > 0);
  const [first] = pieces;
  // Only the author can ask for a shell: a value in the program's place is always a program.
  const startsLikeShell = first?.kind === 'text' && SHELL_WORD.test(first.text);
  if (!assembly.needsShell && !startsLikeShell) return { programs, argv: programs[0] ?? [] };
  const script = (/\becho\b/.test(assembly.script) ? PLAIN_ECHO : '') + assembly.script;
  return { programs, argv: ['/bin/sh', '-c', script, 'sh', ...assembly.parameters] };
}

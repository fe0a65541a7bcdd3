// `calc`: arithmetic on exact integers and on floats, by Python's rules. Nothing but numbers and operators is read.

type Quantity = bigint | number;

/** About 10,000 digits. A tower of powers would otherwise never end. */
const MAX_BITS = 33_000;
const MAX_LENGTH = 2000;

const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\*\*|\/\/|\S/g;

class Mistake extends Error {}

const bitsOf = (integer: bigint): number => (integer < 0n ? -integer : integer).toString(2).length;

const isTooLong = (integer: bigint): boolean => !Number.isFinite(Number(integer)) && bitsOf(integer) > MAX_BITS;

function onIntegers(operator: string, a: bigint, b: bigint): bigint {
  if (operator === '+') return a + b;
  if (operator === '-') return a - b;
  if (operator === '*') return a * b;
  if (operator === '**') {
    if (bitsOf(a) === 1) return b === 0n ? 1n : b % 2n === 0n ? a * a : a;
    if ((bitsOf(a) - 1) * Number(b) > MAX_BITS) throw new Mistake('the result is too large');
    return a ** b;
  }
  const remainder = ((a % b) + b) % b;
  return operator === '%' ? remainder : (a - remainder) / b;
}

function onFloats(operator: string, a: number, b: number): number {
  if (operator === '+') return a + b;
  if (operator === '-') return a - b;
  if (operator === '*') return a * b;
  if (operator === '/') return a / b;
  if (operator === '**') return a ** b;
  const truncated = a % b;
  const remainder = truncated !== 0 && truncated < 0 !== b < 0 ? truncated + b : truncated;
  return operator === '%' ? remainder || 0 * b : Math.round((a - remainder) / b);
}

function apply(operator: string, a: Quantity, b: Quantity): Quantity {
  const isInverse = operator === '**' && b < 0;
  if (isInverse ? Number(a) === 0 : (operator[0] === '/' || operator === '%') && Number(b) === 0)
    throw new Mistake('division by zero');
  const isExact = typeof a === 'bigint' && typeof b === 'bigint' && operator !== '/' && !isInverse;
  const result = isExact ? onIntegers(operator, a, b) : onFloats(operator, Number(a), Number(b));
  if (Number.isNaN(result)) throw new Mistake('the result is not a real number');
  if (typeof result === 'bigint' ? isTooLong(result) : !Number.isFinite(result))
    throw new Mistake('the result is too large');
  return result;
}

/** How tightly each operator binds. A sign binds tighter than a product, and less so than a power. */
const BINDING: ReadonlyMap<string, number> = new Map(
  Object.entries({ '+': 1, '-': 1, '*': 2, '/': 2, '//': 2, '%': 2, '**': 3 }),
);
const POWER = 3;

class Parser {
  private at = 0;

  constructor(private readonly tokens: string[]) {}

  /** An expression that `end` must follow. */
  upTo(end: string | undefined): Quantity {
    const value = this.operations(1);
    if (this.tokens[this.at++] !== end) throw this.unexpected();
    return value;
  }

  private unexpected(): Mistake {
    const token = this.tokens[this.at - 1];
    return new Mistake(token === undefined ? 'the expression ends too soon' : `unexpected '${token}'`);
  }

  private operations(loosest: number): Quantity {
    let value = this.operand();
    for (;;) {
      const operator = this.tokens[this.at];
      const binding = BINDING.get(operator) ?? 0;
      if (binding < loosest) return value;
      this.at++;
      value = apply(operator, value, this.operations(Math.min(binding + 1, POWER)));
    }
  }

  private operand(): Quantity {
    const token = this.tokens[this.at++];
    if (token === '(') return this.upTo(')');
    if (token === '+') return this.operations(POWER);
    if (token === '-') return -this.operations(POWER);
    if (/^\d+$/.test(token)) return BigInt(token);
    if (!/\d/.test(token)) throw this.unexpected();
    return apply('*', Number(token), 1);
  }
}

function floatText(float: number): string {
  const size = Math.abs(float);
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return float.toExponential().replace(/e([-+])(\d)$/, 'e$10$2');
  return Number.isInteger(float) ? `${Object.is(float, -0) ? '-0' : float}.0` : String(float);
}

/** Gives the number, or `error: ` and what is wrong. */
export function calculate(expression: string): string {
  try {
    if (expression.trim() === '') throw new Mistake('there is no expression');
    if (expression.length > MAX_LENGTH) throw new Mistake(`the expression is longer than ${MAX_LENGTH} characters`);
    const value = new Parser(expression.match(TOKEN) as string[]).upTo(undefined);
    return typeof value === 'bigint' ? String(value) : floatText(value);
  } catch (error) {
    if (error instanceof Mistake || error instanceof RangeError) return `error: ${error.message}`;
    throw error;
  }
}

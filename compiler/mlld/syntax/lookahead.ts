import type nearley from 'nearley';

type RulesByName = Record<string, nearley.Rule[]>;

/**
 * An Earley parser predicts every rule that could come next, which for an expression is most of the grammar.
 * The next token is already known, so this gives it only the rules that can begin with that token or be empty.
 */
export class Lookahead {
  private readonly nullable: Set<string>;
  private readonly byToken = new Map<string | undefined, RulesByName>();

  constructor(private readonly grammar: nearley.Grammar) {
    this.nullable = this.namesWhere((rule, found) => rule.symbols.every((symbol) => found.has(symbol)));
  }

  rulesBefore(type: string | undefined): RulesByName {
    let rules = this.byToken.get(type);
    if (!rules) {
      const starters = this.namesWhere((rule, found) => this.canBegin(rule, type, found));
      rules = {};
      for (const rule of this.grammar.rules) {
        if (!this.canBegin(rule, type, starters) && !rule.symbols.every((symbol) => this.nullable.has(symbol)))
          continue;
        rules[rule.name] ??= [];
        rules[rule.name].push(rule);
      }
      this.byToken.set(type, rules);
    }
    return rules;
  }

  private canBegin({ symbols }: nearley.Rule, type: string | undefined, starters: Set<string>): boolean {
    for (let index = 0; index < symbols.length; index++) {
      const symbol = symbols[index];
      if (typeof symbol !== 'string') return symbol.type === type;
      if (starters.has(symbol)) return true;
      if (!this.nullable.has(symbol)) return false;
    }
    return false;
  }

  /** The least set of names that have a rule for which `holds`. */
  private namesWhere(holds: (rule: nearley.Rule, found: Set<string>) => boolean): Set<string> {
    const found = new Set<string>();
    const { rules } = this.grammar;
    for (let size = -1; size !== found.size; ) {
      size = found.size;
      // Rules mostly use those written after them, so going backwards takes fewer rounds.
      for (let index = rules.length - 1; index >= 0; index--) {
        if (!found.has(rules[index].name) && holds(rules[index], found)) found.add(rules[index].name);
      }
    }
    return found;
  }
}

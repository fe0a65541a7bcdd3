// Makes the LALR(1) table of a nearley grammar. Where the next token does not settle a step, its entry is null.

const END = '';
const START = 'start$';

/** For each name, the tokens that can begin it, and END if it can be empty. */
function beginnings(rules) {
  const sets = new Map(rules.map(({ name }) => [name, new Set()]));
  /** `after` is what follows the symbols. */
  const firstOf = (symbols, after) => {
    const found = [];
    for (const symbol of symbols) {
      const own = sets.get(symbol) ?? new Set([symbol]);
      for (const token of own) if (token !== END) found.push(token);
      if (!own.has(END)) return found;
    }
    return [...found, ...after];
  };
  while (rules.filter(({ name, symbols }) => addAll(sets.get(name), firstOf(symbols, [END]))).length > 0);
  return firstOf;
}

/** Whether the set grew. */
function addAll(set, items) {
  const { size } = set;
  for (const item of items) set.add(item);
  return set.size > size;
}

/** A state is a list of items, each a rule with a place in it and the tokens that may follow it. */
function statesOf(rules, starts) {
  const firstOf = beginnings(rules);
  const byName = Object.fromEntries(rules.map(({ name }) => [name, rules.filter((rule) => rule.name === name)]));
  const states = new Map();
  const keyOf = ({ rule, dot }) => `${rule.number}.${dot}`;
  const itemIn = ({ items }, rule, dot) => {
    const key = keyOf({ rule, dot });
    return items.get(key) ?? items.set(key, { rule, dot, follows: new Set(), feeds: [] }).get(key);
  };
  const stateOf = (kernel) => {
    const key = kernel.map(keyOf).sort().join();
    if (!states.has(key)) {
      states.set(key, { number: states.size, items: new Map(), next: new Map() });
      for (const { rule, dot } of kernel) itemIn(states.get(key), rule, dot);
    }
    return states.get(key);
  };
  for (const rule of starts) itemIn(stateOf([{ rule, dot: 0 }]), rule, 0).follows.add(END);
  const all = [];
  for (const state of states.values()) {
    const bySymbol = new Map();
    for (const item of state.items.values()) {
      all.push(item);
      const [symbol, ...rest] = item.rule.symbols.slice(item.dot);
      if (symbol === undefined) continue;
      bySymbol.set(symbol, [...(bySymbol.get(symbol) ?? []), item]);
      const following = byName[symbol] ? firstOf(rest, [END]) : [];
      for (const rule of byName[symbol] ?? []) {
        const predicted = itemIn(state, rule, 0);
        addAll(
          predicted.follows,
          following.filter((token) => token !== END),
        );
        if (following.includes(END)) item.feeds.push(predicted);
      }
    }
    for (const [symbol, items] of bySymbol) {
      const next = stateOf(items.map(({ rule, dot }) => ({ rule, dot: dot + 1 })));
      state.next.set(symbol, next.number);
      for (const item of items) item.feeds.push(itemIn(next, item.rule, item.dot + 1));
    }
  }
  const pending = new Set(all);
  for (const item of pending) {
    pending.delete(item);
    for (const fed of item.feeds) if (addAll(fed.follows, item.follows)) pending.add(fed);
  }
  return [...states.values()];
}

/** What to do before each symbol, as compiler/mlld/syntax/derivation.ts reads it. */
function rowOf({ items, next }) {
  const row = Object.fromEntries(next);
  const complete = [...items.values()].filter(({ rule, dot }) => dot === rule.symbols.length);
  for (const { rule, follows } of complete)
    for (const token of follows) row[token] = token in row ? null : ~rule.number;
  // One reduction stands for all the tokens that have no entry. If that is wrong, no more tokens are taken after it.
  const usual = complete.find(({ rule }) => rule.name !== START)?.rule;
  if (!usual) return row;
  return {
    ...Object.fromEntries(Object.entries(row).filter(([, action]) => action !== ~usual.number)),
    else$: ~usual.number,
  };
}

/** The first states are those of `starts`. Each row is JSON, to be parsed if it is needed. */
export function tableOf(written, starts) {
  const rules = written.map(({ name, symbols }, number) => ({
    number,
    name,
    symbols: symbols.map((each) => each.literal ?? each),
  }));
  const whole = starts.map((name, at) => ({ number: rules.length + at, name: START, symbols: [name] }));
  return statesOf(rules, whole).map((state) => JSON.stringify(rowOf(state)));
}

scenarios:
  - name: results reach the merge in the order of the items
    input: { items: [oak, elm], item_task: Shout it }
    llm: { produce: { "1. OAK\n2. ELM": two trees, oak: OAK, elm: ELM } }
    expect:
      result: two trees
      trace: [{ tier: fast, branches: [OAK, ELM] }, { state: reduce }]
  - name: items must be a list
    input: { items: oak }
    expect: { status: halt, error_prefix: "state-error: over" }

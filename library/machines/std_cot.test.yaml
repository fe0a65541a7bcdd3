scenarios:
  - name: the reasoning is in the trace and not in the answer
    input: { task: How many minutes are in a day? }
    llm: { produce: { minutes are in a day: "1440" } }
    expect:
      status: done
      result: "1440"
      trace: [{ state: solve, tier: reasoning, reasoning: thought }]

scenarios:
  - name: a majority is the answer
    input: { task: Is 91 prime? }
    llm: { produce: { solver number 4: prime, solver number: composite, Count the: composite }, judge: [0] }
    expect:
      result: composite
      context: { attempts: [composite, composite, composite, composite, prime] }
      trace: [{ step: 5 }, { state: count, to: END }]
  - name: without one it escalates to a hedged answer
    input: { task: Will it rain? }
    llm: { produce: { no majority: "Low confidence: perhaps", solver: maybe, Count the: maybe }, judge: [none] }
    expect:
      result: "Low confidence: perhaps"
      trace: [{ state: attempt }, { policy: escalate }, { state: hedge, tier: reasoning }]

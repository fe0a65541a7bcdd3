scenarios:
  - name: one level can be enough
    input: { task: Plan a move }
    llm: { produce: [a, b, c, b, the plan], judge: [none] }
    expect: { result: the plan, context: { proposals: [a, b, c], best: b } }
  - name: it deepens once and still finishes within its budget
    input: { task: Plan a move }
    llm: { produce: [a, b, c, b, b1, b2, b3, b3, the plan], judge: [0] }
    expect:
      result: the plan
      trace: [{ step: 3 }, { to: propose }, { step: 7 }, { output: b3, to: conclude }, { step: 9 }]

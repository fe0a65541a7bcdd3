scenarios:
  - name: a confident answer costs one request
    input: { task: What is the capital of Peru? }
    llm: { produce: [Lima], judge: [0] }
    expect: { result: Lima, trace: [{ tier: fast, to: END }] }
  - name: doubt goes to the reasoning tier
    input: { task: What is the capital of Bolivia? }
    llm: { produce: [Unsure, Sucre], judge: [none] }
    expect: { result: Sucre, trace: [{ policy: escalate }, { tier: reasoning }] }

scenarios:
  - name: each step of the plan is done
    input: { task: Make tea }
    llm: { produce: { Split this: '["boil", "steep"]', Put these: tea, boil: boiled, steep: steeped } }
    expect: { result: tea, context: { steps: [boil, steep], results: [boiled, steeped] } }
  - name: a plan in prose halts
    input: { task: Make tea }
    llm: { produce: ["First, boil the water."] }
    expect: { status: halt, error_prefix: "state-error: parse-list", at: plan }

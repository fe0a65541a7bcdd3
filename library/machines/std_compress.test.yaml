scenarios:
  - name: a lossy summary is repaired once and no more
    input: { task: Book the hall, notes: [The hall seats 80., It is free on Friday.] }
    llm: { produce: { "[Repair feedback]": "80 seats, Friday", seats 80: 80 seats }, judge: [0] }
    expect:
      result: 80 seats, Friday
      trace: [{ policy: repair }, { gate_via: otherwise, judge_model: null }]

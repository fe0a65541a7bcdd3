scenarios:
  - name: a revision sees the feedback
    input: { task: Name a bakery, criteria: One word }
    llm: { produce: { "[Repair feedback]": Crumb, Name a bakery: The Good Loaf }, judge: [1, 0] }
    expect:
      result: Crumb
      trace: [{ policy: repair }, { policy: ok, to: END }]
  - name: after two revisions it flags its best effort
    input: { task: Name a bakery }
    llm: { produce: [one, two, three, "Best effort: three"], judge: [1, 1, none] }
    expect:
      result: "Best effort: three"
      trace: [{ policy: repair }, { policy: repair }, { to: concede }, { to: END }]

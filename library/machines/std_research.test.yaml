scenarios:
  - name: it searches until the notes suffice
    input: { task: Who runs the ferry? }
    llm: { produce: [ferry, a note, ferry owner, a better note, the council], judge: [0, none] }
    tools: { search: ['{"error": null, "results": []}'] }
    expect: { result: the council, context: { notes: [a note, a better note] } }
  - name: it stops searching in time to answer
    input: { task: Who runs the ferry? }
    llm: { judge: [0] }
    tools: { search: ['{"error": null, "results": []}'] }
    expect: { status: done, context: { notes: [ok, ok, ok, ok] } }
  - name: it admits that search is unavailable
    input: { task: Who runs the ferry? }
    llm: { produce: [ferry, Search is unavailable.] }
    tools: { search: ['{"error": "search has no backend"}'] }
    expect:
      result: Search is unavailable.
      trace: [{ state: ask }, { gate_via: hook, to: admit }, { to: END }]

scenarios:
  - name: each persona speaks once, and all are weighed
    input: { task: Should we move?, personas: [the tenant, the landlord] }
    llm: { produce: { "1. go\n2. stay": it depends, the tenant: go, the landlord: stay } }
    expect: { result: it depends, context: { arguments: [go, stay] } }

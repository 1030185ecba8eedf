cases:
  - name: every action that writes is counted, under any alias
    steps:
      - { tool: session, args: { act: observe }, times: 10, expect: allow }
      - { tool: session, args: { act: o }, times: 10, expect: allow }
      - { tool: session, args: { topic: the default action }, times: 10, expect: allow }
      - { tool: session, args: { act: z }, expect: limited }
      - { tool: session, args: { act: null }, expect: limited }
      - { tool: session, args: { act: context }, expect: allow }
      - { tool: session, args: { act: ctx }, expect: allow }
      - { tool: session, args: { act: tasks }, times: 100, expect: allow }
  - { name: a second spelling of the key, tool: session, args: { act: context, Act: compress }, expect: deny }
  - { name: a list for the action, tool: session, args: { act: [context] }, expect: deny }
  - { name: every other tool is denied, tool: task, expect: deny }

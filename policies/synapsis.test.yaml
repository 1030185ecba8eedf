cases:
  - name: session stops at 30 a minute, for each grant
    steps:
      - { tool: session, times: 30, expect: allow, listed: true }
      - { tool: session, after: 59s, expect: limited, rule: /tools/session/limits/session_rate }
      - { tool: session, grant: another, expect: allow }
      - { tool: session, after: 1s, expect: allow }
  - { name: every other tool is denied, tool: any_other_tool, expect: deny, rule: (default deny), listed: false }

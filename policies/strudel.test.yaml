cases:
  - name: save_session stops at 30 a minute, for each grant
    steps:
      - { tool: save_session, times: 30, expect: allow, listed: true }
      - { tool: save_session, after: 59s, expect: limited, rule: /tools/save_session/limits/save_session_rate }
      - { tool: save_session, grant: another, expect: allow }
      - { tool: save_session, after: 1s, expect: allow }
  - { name: every other tool is denied, tool: any_other_tool, expect: deny, rule: (default deny), listed: false }

cases:
  - name: sync_planning_doc stops at 30 a minute, for each grant
    steps:
      - { tool: sync_planning_doc, times: 30, expect: allow, listed: true }
      - { tool: sync_planning_doc, after: 59s, expect: limited, rule: /tools/sync_planning_doc/limits/sync_planning_doc_rate }
      - { tool: sync_planning_doc, grant: another, expect: allow }
      - { tool: sync_planning_doc, after: 1s, expect: allow }
  - { name: every other tool is denied, tool: any_other_tool, expect: deny, rule: (default deny), listed: false }

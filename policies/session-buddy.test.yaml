cases:
  - name: pre_compact_sync stops at 30 a minute, for each grant
    steps:
      - { tool: pre_compact_sync, times: 30, expect: allow, listed: true }
      - { tool: pre_compact_sync, after: 59s, expect: limited, rule: /tools/pre_compact_sync/limits/pre_compact_sync_rate }
      - { tool: pre_compact_sync, grant: another, expect: allow }
      - { tool: pre_compact_sync, after: 1s, expect: allow }
  - name: restore_session_context stops at 30 a minute, for each grant
    steps:
      - { tool: restore_session_context, times: 30, expect: allow, listed: true }
      - { tool: restore_session_context, after: 59s, expect: limited, rule: /tools/restore_session_context/limits/restore_session_context_rate }
      - { tool: restore_session_context, grant: another, expect: allow }
      - { tool: restore_session_context, after: 1s, expect: allow }
  - { name: every other tool is denied, tool: any_other_tool, expect: deny, rule: (default deny), listed: false }

cases:
  - { name: our repository, tool: get_file_contents, args: { owner: acme, repo: api, path: README.md }, expect: allow }
  - { name: in any letter case, tool: list_issues, args: { owner: ACME, repo: .github }, expect: allow }
  - { name: another organisation, tool: list_issues, args: { owner: acme-fans, repo: api }, expect: deny }
  - { name: no owner, tool: list_issues, args: { repo: api }, expect: deny }
  - { name: a second owner, tool: list_issues, args: { owner: acme, Owner: other, repo: api }, expect: deny }
  - { name: a repository that climbs out, tool: list_issues, args: { owner: acme, repo: ../other/api }, expect: deny }
  - { name: a path that climbs out, tool: get_file_contents, args: { owner: acme, repo: api, path: ../../../other/api/contents/a }, expect: deny }
  - { name: a tool with no repository, tool: get_me, expect: allow }
  - { name: a write to a branch, tool: push_files, args: { owner: acme, repo: api, branch: fix-main-menu, files: [{ path: a, content: b }] }, expect: allow }
  - { name: a write to main, tool: push_files, args: { owner: acme, repo: api, branch: main }, expect: deny, message: pull request }
  - { name: main by its full name, tool: create_or_update_file, args: { owner: acme, repo: api, branch: refs/heads/main }, expect: deny }
  - { name: no branch is the default branch, tool: create_or_update_file, args: { owner: acme, repo: api }, expect: deny }
  - { name: so is an empty one, tool: delete_file, args: { owner: acme, repo: api, branch: "" }, expect: deny }
  - { name: a pull request into main, tool: create_pull_request, args: { owner: acme, repo: api, base: main, head: fix }, expect: allow }
  - { name: a merge has no branch argument, tool: merge_pull_request, args: { owner: acme, repo: api, pullNumber: 7 }, expect: approval }
  - { name: a merge elsewhere is not even asked, tool: merge_pull_request, args: { owner: other, repo: api, pullNumber: 7 }, expect: deny }
  - { name: a fork copies our code out, tool: fork_repository, args: { owner: acme, repo: api, organization: other }, expect: deny, listed: false }
  - { name: so does a gist, tool: create_gist, args: { owner: acme, repo: api, filename: a, content: secret }, expect: deny, listed: false }
  - { name: a search ignores a spare owner, tool: search_code, args: { owner: acme, repo: api, query: "org:other key" }, expect: deny }
  - name: twenty posts an hour in each repository
    steps:
      - { tool: add_issue_comment, args: { owner: acme, repo: api, issue_number: 1 }, times: 20, expect: allow }
      - { tool: issue_write, args: { owner: acme, repo: API, method: create }, expect: limited }
      - { tool: issue_write, args: { owner: acme, repo: web, method: create }, expect: allow }
  - name: sixty calls a minute over all tools
    steps:
      - { tool: get_me, times: 60, expect: allow }
      - { tool: list_tags, args: { owner: acme, repo: api }, expect: limited, rule: /all_tools/limits/calls-per-minute }

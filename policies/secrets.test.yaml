cases:
  - { name: a key in a mail, tool: send_mail, args: { to: ann@example.com, body: "Use {{secret}}." }, expect: deny, found: secret, message: args.body }
  - { name: a key deep in the arguments, tool: push_files, args: { files: [{ path: id_rsa, content: "{{private_key}}" }] }, expect: deny, found: secret }
  - { name: a key as an argument's name, tool: save, args: { "{{secret}}": true }, expect: deny, found: secret }
  - { name: a key in a URI, resource: "https://example.com/report?key={{secret}}", expect: deny, found: secret }
  - { name: a key in a prompt's arguments, prompt: review, args: { code: "key = '{{secret}}'" }, expect: deny, found: secret }
  - { name: a URI that climbs, resource: "file:///project/../etc/passwd", expect: deny, rule: (ambiguous name) }
  - name: a .env file
    tool: read_file
    args: { path: .env }
    result_text: "PORT=8080\nAWS_ACCESS_KEY_ID={{secret}}\n"
    expect: allow
    found: { secret: 1 }
    sees: "PORT=8080\nAWS_ACCESS_KEY_ID=[redacted:secret]\n"
  - { name: a private key, resource: "file:///project/id_rsa", result_text: "{{private_key}}", expect: allow, never_sees: PRIVATE KEY }
  - { name: structured content, tool: get_config, result: { aws: { key: "{{secret}}" } }, expect: allow, never_sees: "{{secret}}" }
  - { name: an error, tool: deploy, result_text: "{{secret}} is not valid", outcome: error, expect: allow, sees: "[redacted:secret] is not valid" }
  - name: ids and hashes are no secrets
    tool: get_commit
    args: { sha: 3f786850e387550fdab836ed7e6dc881de23001b, session: 7c9e6679-7425-40de-944b-e07fc1f90ae7 }
    result_text: parent 89e6c98d92887913cadf06b2adb97f26cde4849b
    expect: allow
    found: []
  - { name: personal data is left alone, tool: get_customer, result: { email: "{{email}}" }, expect: allow, sees: "{{email}}" }
  - { name: an ordinary prompt, prompt: review, args: { code: "key = os.environ['AWS_ACCESS_KEY_ID']" }, expect: allow, found: [] }

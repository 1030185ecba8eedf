version: "2"

run:
  timeout: 10m
  build-tags: [verify, testclock]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - godox
    - gosec
    - intrange
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # A client that has gone cannot be told so.
        - (net/http.ResponseWriter).Write
    gosec:
      excludes:
        - G104 # errcheck covers unchecked errors.
        - G115 # It cannot see the range checks made before a conversion.
        - G304 # The CLI opens the files that its user names.
        # Taint analysis: reaching the addresses, files and commands that its
        # users name is what a gateway is for. Package egress guards the addresses.
        - G702
        - G703
        - G704
        - G705
        - G706
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs, write fixtures and hold made-up credentials.
      - path: (_test\.go$|^test/)
        linters: [gosec]
      - path: _test\.go$
        linters: [bodyclose]
      # Problem is RFC 9457's name for it.
      - path: ^pkg/client/
        text: "`Problem`"
        linters: [errname]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

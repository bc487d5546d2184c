version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam

  settings:
    # The server and the CLI must reach one decision from the same facts, so gate
    # may import nothing that does I/O, and nothing that knows GitHub's types.
    depguard:
      rules:
        gate:
          list-mode: strict
          files: ["**/gate/*.go", "!$test"]
          allow:
            - bytes$
            - cmp$
            - crypto/sha256$
            - encoding/hex$
            - encoding/json$
            - errors$
            - fmt$
            - iter$
            - maps$
            - math$
            - path$
            - regexp$
            - slices$
            - sort$
            - strconv$
            - strings$
            - time$
            - unicode
            - github.com/bmatcuk/doublestar/v4$
            - github.com/rogpeppe/go-internal/diff$
            - specwarrant/internal/format/aiwf$
            - specwarrant/internal/change$
            - specwarrant/internal/format/claim$
            - specwarrant/internal/format/command$
            - specwarrant/internal/format/coverage$
            - specwarrant/internal/record/event$
            - specwarrant/internal/record/ledger$
            - specwarrant/internal/format/owners$
            - specwarrant/internal/format/proof$
            - specwarrant/internal/format/tags$
            - specwarrant/internal/format/glob$
            - specwarrant/internal/format/spec$
            - specwarrant/internal/format/source
            - specwarrant/internal/format/testrun$
            - specwarrant/internal/format/text$
            - specwarrant/internal/record/warrant$
    # The parts of those packages that are not pure.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local|LoadLocation)$
          msg: gate reads no clock; take the time from Facts
        - pattern: ^(fmt\.(Print|Scan)(f|ln)?|print|println)$
          msg: gate does no I/O; return a finding
        - pattern: ^(warrant\.(Open|Load|Rotate)|change\.Load|doublestar\.(Filepath)?Glob(Walk)?)$
          msg: gate reads no files; put what it needs in Facts
    lll:
      line-length: 140
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: package-comments
        - name: exported
          arguments: [disable-stuttering-check, disable-checks-on-methods, disable-checks-on-constants]

  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^gate/
      - linters: [forbidigo]
        path: _test\.go$
      # A struct tag cannot be wrapped, and these hold whole sentences.
      - linters: [lll]
        source: '`.*\b(doc|jsonschema):"'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [specwarrant]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

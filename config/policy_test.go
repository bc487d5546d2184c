package config_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/text"
)

const (
	keyA = "ed25519:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	keyB = "ed25519:BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBA="
)

const wholePolicy = `---
# Every key, none at its default.
version: 1
mode: Observe
default_route: review
approvers: &leads ["@acme/leads"]
rules:
  - &docs {name: docs, paths: [docs/], route: exempt}
  - <<: *docs
    name: api
    except: ["**/*_test.go"]
    route: approve
    approvers: *leads
    approvals: 2
  - types: [BugFix, public_api, docs]
    actors:
    - "@dependabot[bot]"
    max_lines: 200
    route: verify
approval:
  signals: [button]
  label: >
    ship it
  settle: 1m30s
  allow_self: True
  before_code: true
  write_back: false
  request_review: false
coverage: {partial: true, review: false, executed: true, checks: [{name: test, app: 15368}], verifiers: [My-App]}
scopes: {required_on: [], on_approval: false, trailers: required}
agents: [dev]
overriders: ["@owner"]
specs: ["/features/**/*.feature"]
keys: [` + keyA + `]
`

func readPolicy(t interface{ Fatalf(string, ...any) }, src string) *config.PolicyFile {
	f, err := config.ReadPolicy([]byte(src))
	if err != nil {
		t.Fatalf("%v in\n%s", err, src)
	}
	return f
}

func TestReadPolicy(t *testing.T) {
	got := config.Merge(nil, readPolicy(t, wholePolicy))
	leads, docs := []string{"@acme/leads"}, []string{"docs/**"}
	want := gate.Policy{
		Digest: got.Digest, Observe: true, DefaultRoute: gate.Review, Approvers: leads,
		Rules: []gate.Rule{
			{Name: "docs", Paths: docs, Route: gate.Exempt},
			{Name: "api", Paths: docs, Except: []string{"**/*_test.go"}, Route: gate.Approve, Approvers: leads, Approvals: 2},
			{
				Name: "rule 3", Paths: []string{"**"}, Types: []string{"bug", "public-api", "documentation"},
				Actors: []string{"dependabot[bot]"}, MaxLines: 200, Route: gate.Verify,
			},
		},
		Approval: gate.ApprovalPolicy{
			Signals: []string{"button"}, Label: "ship it", Settle: 90 * time.Second, AllowSelf: true, BeforeCode: true,
		},
		Coverage: gate.CoveragePolicy{
			Partial: true, Executed: true, Checks: []gate.RequiredCheck{{Name: "test", App: "15368"}}, Verifiers: []string{"my-app"},
		},
		Scopes: gate.ScopePolicy{TrailersRequired: true},
		Agents: []string{"dev"}, Overriders: [][]string{{"@owner"}}, Specs: []string{"features/**/*.feature"}, Keys: []string{keyA},
	}
	for _, src := range []string{wholePolicy, "\ufeff" + strings.ReplaceAll(wholePolicy, "\n", "\r\n")} {
		if diff := cmp.Diff(want, config.Merge(nil, readPolicy(t, src))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBarePolicyHasTheDefaults(t *testing.T) {
	for _, src := range []string{
		"version: 1", "%YAML 1.2\n---\nversion: 1\n...\n", "version: 1\nrules:\napproval:\n  label:\n---\n", `{"version": 1}`,
		"\n\nversion: 1  \n\t\nrules: [] \t# none\n",
	} {
		got, want := config.Merge(nil, readPolicy(t, src)), gate.DefaultPolicy()
		want.Digest = got.Digest
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q\n%s", src, diff)
		}
	}
}

func laughs() string {
	src := "a0: &a0 [x, x, x, x, x, x, x, x, x]"
	for i := 1; i < 12; i++ {
		src += fmt.Sprintf(", a%d: &a%d [%s]", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return "x: {" + src + "}"
}

// Each fault is on the last line of its text.
var policyFaults = map[string]string{
	`aprovers: []`:                                          `did you mean "approvers"?`,
	"allow_self: true":                                      `it belongs under "approval"`,
	"rules:\n- route: exempt\n  path: [a]":                  `did you mean "paths"?`,
	"mode: enforce\nmode: observe":                          "already on line 3",
	"mode: enforce\n---\nmode: observe":                     "second YAML document",
	"default_route: aprove":                                 `did you mean "approve"?`,
	"approval: [a]":                                         "must hold keys",
	"approval:\n  allow_self: yes":                          "true or false",
	"approval:\n  settle: 60":                               "with its unit",
	"approval:\n  settle: -1s":                              "from 0s",
	"approval:\n  signals: []":                              "nobody could approve",
	"approval:\n  signals:\n  - emoji":                      "review, label, button or command",
	`approvers: "@dev"`:                                     "must be a list",
	"approvers:\n- \"@dev\"\n- acme/leads":                  `write "@user" or "@org/team"`,
	"approvers: [@dev]":                                     "put quotes",
	"agents: [agent[bot]]":                                  "put quotes",
	"specs:\n- *.feature":                                   "put quotes",
	"specs:\n- !a b":                                        "put quotes",
	"specs:\n- a\n-":                                        "must be a string, not empty",
	`specs: ["a/[b"]`:                                       "not a glob",
	"keys: [ed25519:AAAA]":                                  "not a public key",
	"rules:\n- route: exempt\n- name: a":                    `needs "route"`,
	"rules:\n- route: exempt\n  paths:":                     `"paths" is empty`,
	"rules:\n- {route: exempt, actors: []}":                 `"actors" is empty`,
	"rules:\n- {max_lines: 1.5}":                            "whole number",
	"rules:\n- {min_lines: 0}":                              "whole number",
	"rules:\n- {changes: body}":                             "api",
	"rules:\n- {changes: api, route: exempt}":               "would exempt them",
	"rules:\n- {min_lines: 9, route: exempt}":               "would exempt them",
	"rules:\n- {min_lines: 9, max_lines: 8, route: review}": "no change has",
	"rules:\n- {max_lines: 0}":                              "whole number",
	"rules:\n- {route: review, approvals: 2}":               "has none",
	"coverage:\n  checks:\n  - name: test":                  `needs "app"`,
	"rules: &r [*r]":                                        "no anchor",
	"mode: enforce\n\tagents: []":                           "not valid YAML",
	laughs():                                                "aliases expand",

	`rules: [{route: review, approvers: ["@dev", "@DEV"], approvals: 2}]`: "can never come",

	"rules: [{paths: a, b}]":                      "key: value",
	"x: " + strings.Repeat("&a ", 20000):          "two stand in a row",
	"x: [" + strings.Repeat("{a: },", 3000) + "]": "have no value",
	"x: " + strings.Repeat("[", 20000):            "nested",
	"x:\n" + strings.Repeat("- ", 20000):          "nested",
	"x: {" + strings.Repeat("a: 1, ", 999) + "}":  "more than 64 keys",
}

func TestPolicyFaults(t *testing.T) {
	for fault, want := range policyFaults {
		src := "version: 1\n\n" + fault
		_, err := config.ReadPolicy([]byte(src + "\n"))
		line := 1 + strings.Count(src, "\n")
		if e, ok := errors.AsType[*text.Error](err); !ok || e.Line != line || !strings.Contains(e.Message, want) {
			t.Errorf("%.60q: got %v, want %q at line %d", fault, err, want, line)
		}
	}
	for src, want := range map[string]string{
		"":                   "line 1: the policy is empty",
		"# later\n":          "line 1: the policy is empty",
		"mode: enforce":      `line 1: the policy needs "version"`,
		"new: 1\nversion: 2": `line 2: "version" is 2`,
		`version: "1"`:       `line 1: "version" must be a whole number from 1, without quotes`,
		"- version: 1":       "line 1: the policy must hold keys",

		"version: 1\n#" + strings.Repeat("x", 256<<10): "line 1: the policy is larger than 256 KB",
	} {
		if _, err := config.ReadPolicy([]byte(src)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", src, err, want)
		}
	}
}

// namedBlobs gives each blob its own name as content, except "huge".
type namedBlobs struct{}

func (namedBlobs) Blobs(_ context.Context, shas []string) (map[string]change.Blob, error) {
	blobs := map[string]change.Blob{}
	for _, sha := range shas {
		blobs[sha] = change.Blob{Data: []byte(sha), Size: int64(len(sha))}
	}
	blobs["huge"] = change.Blob{Size: change.MaxBlob + 1}
	return blobs, nil
}

func TestProposedFaults(t *testing.T) {
	for file, want := range map[tree.Change]string{
		{Path: config.PolicyPath, Head: "version: 1"}:           "",
		{Path: config.PolicyPath, Base: "broken"}:               "",
		{Path: "src/CODEOWNERS", Head: "!a"}:                    "",
		{Path: config.PolicyPath, Head: "version: 1\nmode: on"}: `2: "mode" must be`,
		{Path: config.PolicyPath, Head: "huge"}:                 "1: the policy is larger",
		{Path: "docs/CODEOWNERS", Head: "* @dev\n\n!a @dev"}:    "3: GitHub skips this line",
		{Path: "CODEOWNERS", Head: "huge"}:                      "1: GitHub ignores",
	} {
		faults, err := config.ProposedFaults(t.Context(), namedBlobs{}, []tree.Change{file})
		if err != nil || len(faults) != min(len(want), 1) {
			t.Errorf("%v: got %v, %v", file, faults, err)
		}
		for _, f := range faults {
			if !f.Proposed || f.File != file.Path || !strings.HasPrefix(fmt.Sprintf("%d: %s", f.Line, f.Message), want) {
				t.Errorf("%v: got %+v, want %s", file, f, want)
			}
		}
	}
}

func FuzzReadPolicy(f *testing.F) {
	f.Add(wholePolicy)
	for fault := range policyFaults {
		if len(fault) < 200 {
			f.Add("version: 1\n" + fault)
		}
	}
	f.Fuzz(func(t *testing.T, src string) {
		file, err := config.ReadPolicy([]byte(src))
		if err != nil {
			if e, ok := errors.AsType[*text.Error](err); !ok || e.Line < 1 {
				t.Fatalf("error without a line: %v", err)
			}
			return
		}
		if p := config.Merge(file, file); p.DefaultRoute == "" || len(p.Approval.Signals) == 0 {
			t.Fatalf("unusable policy %+v", p)
		}
	})
}

func BenchmarkReadPolicy(b *testing.B) {
	for name, entry := range map[string]string{
		"block": "  - name: service\n    paths:\n      - services/a/**\n    route: review\n",
		"flow":  "  - {name: service, paths: [\"services/a/**\", b], route: review}\n",
	} {
		for _, size := range []int{25, 250} {
			src := "version: 1\nrules:\n" + strings.Repeat(entry, size<<10/len(entry))
			b.Run(fmt.Sprintf("%s/%dKB", name, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					config.Merge(nil, readPolicy(b, src))
				}
			})
		}
	}
}

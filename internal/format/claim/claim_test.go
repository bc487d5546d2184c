package claim_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/text"
)

var file = claim.Path("refunds")

const reviewed = `{
  "assignmentId": "refunds", "branch": "feat/refunds", "subStatus": "spec_review_complete",
  "specFile": "./specs/refunds.md", "reviewIteration": 2, "approvedAt": null, "warrant": null, "prNumber": "any",
  "reviewers": [
    {"kind": "design", "status": "complete", "iteration": 2, "findings": {"p0": 0, "p1": ["No limit"], "p2": null}},
    {"kind": "design", "status": "complete", "iteration": 1, "findings": {"p0": 3}},
    {"kind": "risk", "iteration": 1, "findings": {"P0": 1, "details": [{"severity": "p0", "message": "No audit"}]}},
    {"kind": "risk", "status": "timeout", "iteration": 2, "findings": null},
    {"kind": "style", "status": "skipped", "iteration": 2, "findings": "none"},
    {"kind": "list", "iteration": 2, "findings": [{"severity": "P2", "title": "Typo"}, "[P1] Vague"]}
  ]
}`

func TestParse(t *testing.T) {
	for _, data := range []string{reviewed, "\ufeff\r\n" + strings.ReplaceAll(reviewed, "\n", "\r\n")} {
		got, err := claim.Parse(file, []byte(data))
		want := claim.Claim{
			ID: "refunds", Branch: "feat/refunds", SpecFile: "specs/refunds.md", SubStatus: claim.ReviewComplete, Iteration: 2,
			Reviews: []claim.Review{
				{Kind: "design", P1: 1, Details: []string{"No limit"}},
				{Kind: "risk", P0: 1, Details: []string{"P0: No audit"}},
				{Kind: "list", P1: 1, P2: 1, Details: []string{"P2: Typo", "[P1] Vague"}},
			},
			Raw: []byte(data),
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for member, want := range map[string]string{
		`"assignmentId": "other"`:                    "named for",
		`"bran\u0063h": "b"`:                         "already on line 2",
		`"x": {"a": 1, "a": 2}`:                      "already on line 3",
		`"specFile": "specs/../../x.md"`:             "not in the repository",
		`"specFile": "/etc/passwd"`:                  "not in the repository",
		`"specFile": "C:\\specs\\a.md"`:              "not in the repository",
		`"subStatus": 3`:                             `"subStatus" must be a string, not 3`,
		`"reviewIteration": 1.5`:                     "whole number",
		`"reviewers": {}`:                            "must be an array",
		`"reviewers": [{"findings": {"p0": -1}}]`:    `"p0" must be one whole number`,
		`"reviewers": [{"findings": ["Too vague"]}]`: "severity",
		`"warrant": "yes"`:                           "must be an object",
		`"scopes": [{"expires": "soon"}]`:            "must be a time",
		`"x": yes`:                                   "not valid JSON",

		`"x": ` + strings.Repeat("[", 99) + strings.Repeat("]", 99): "nested",
	} {
		_, err := claim.Parse(file, []byte("{\n\"branch\": \"a\",\n"+member+"\n}"))
		if e, ok := errors.AsType[*text.Error](err); !ok || e.Line != 3 || !strings.Contains(e.Message, want) {
			t.Errorf("%.40s: got %v, want %q at line 3", member, err, want)
		}
	}
	for data, want := range map[string]string{
		" \n": "empty", "[]": "one JSON object", "{} {}": "not valid JSON", "{\"a\": \"\xff\"}": "UTF-8",
		strings.Repeat(" ", claim.MaxBytes) + "{}": "larger than 1 MB",
	} {
		if _, err := claim.Parse(file, []byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", data, err, want)
		}
	}
}

func TestIDsStayInTheFolder(t *testing.T) {
	for _, id := range []string{"refunds", "001-Add_v1.2", "返金"} {
		if got, ok := claim.IDOf(claim.Path(id)); !ok || got != id {
			t.Errorf("IDOf(Path(%q)) = %q, %v", id, got, ok)
		}
	}
	for _, id := range []string{"", "..", "../../.github/x", "a/b", `a\b`, "a b", "a\n", "-a", strings.Repeat("a", 300)} {
		_, ok := claim.IDOf(fmt.Sprintf("%s/%s.json", claim.Dir, id))
		if ok || claim.ValidID(id) || path.Dir(claim.Path(id)) != claim.Dir {
			t.Errorf("%q: accepted, or its path is %s", id, claim.Path(id))
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{reviewed, tabbed, "{}", "\ufeff {\r\n}\r\n", `{"warrant":{"a":1},"scopes":[{"paths":["a"]}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before, err := claim.Parse(file, data)
		if err != nil {
			if e, ok := errors.AsType[*text.Error](err); !ok || e.Line < 1 {
				t.Fatalf("error without a line: %v", err)
			}
			return
		}
		edited, err := claim.Approve(data, approval)
		if err != nil {
			t.Fatal(err)
		}
		after, err := claim.Parse(file, edited)
		if err != nil || after.ApprovedBy != "owner" || after.Warrant == nil || after.Branch != before.Branch ||
			!cmp.Equal(after.Reviews, before.Reviews) {
			t.Fatalf("%v after approving:\n%s", err, edited)
		}
	})
}

package claim_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/claim"
)

var (
	noon     = time.Date(2030, 1, 2, 13, 0, 0, 0, time.FixedZone("", 3600))
	approval = claim.Approval{At: noon, By: "owner", SpecFile: "s.md", P1: 2, Warrant: json.RawMessage(`{"payload":"e30="}`)}
)

const tabbed = `{
	"mine": [1.50, {"subStatus": "é"}],
	"approvedBy" : null,
	"subStatus": "spec_review_complete",
	"reviewIteration": 3
}
`

const tabbedApproved = `{
	"mine": [1.50, {"subStatus": "é"}],
	"approvedBy" : "owner",
	"subStatus": "implementing",
	"reviewIteration": 3,
	"approvedAt": "2030-01-02T12:00:00Z",
	"approvalContext": {
		"findings": {
			"p0": 0,
			"p1": 2,
			"p2": 0
		},
		"specFile": "s.md",
		"iterationAtApproval": 3
	},
	"warrant": {
		"payload": "e30="
	}
}
`

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestApproveKeepsTheLayout(t *testing.T) {
	crlf := strings.NewReplacer("\n", "\r\n", "\t", "    ").Replace
	for before, want := range map[string]string{
		tabbed:                    tabbedApproved,
		"\ufeff" + crlf(tabbed):   crlf(tabbedApproved),
		"\ufeff" + tabbedApproved: "\ufeff" + tabbedApproved,
		`{"subStatus":"pr_revising"}`: `{"subStatus":"pr_revising","approvedAt":"2030-01-02T12:00:00Z","approvedBy":"owner",` +
			`"approvalContext":{"findings":{"p0":0,"p1":2,"p2":0},"specFile":"s.md","iterationAtApproval":0},` +
			`"warrant":{"payload":"e30="}}`,
	} {
		if diff := cmp.Diff(want, string(must(claim.Approve([]byte(before), approval)))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLifeOfAClaim(t *testing.T) {
	const branch = "feat/\"x\"\n"
	made := claim.New("refunds", branch, "s.md", "agent[bot]", noon)
	if c := must(claim.Parse(file, made)); c.Branch != branch || c.SubStatus != claim.ReviewComplete || c.SpecFile != "s.md" {
		t.Errorf("new claim: %+v", c)
	}
	if got := must(claim.SetScopes(must(claim.Revoke(made, "")), nil)); string(got) != string(made) {
		t.Errorf("edits that change nothing gave:\n%s", got)
	}

	scopes := []claim.Scope{{Agent: "agent[bot]", State: "paused", By: "owner", Paths: []string{"a/**"}, Expires: noon, Reason: `"}`}}
	scoped := must(claim.SetScopes(must(claim.Approve(made, approval)), scopes))
	c := must(claim.Parse(file, must(claim.Revoke(scoped, claim.Revising))))
	if c.SubStatus != claim.Revising || c.Warrant != nil || c.ApprovedAt+c.ApprovedBy != "" || !cmp.Equal(c.Scopes, scopes) {
		t.Errorf("revoked claim:\n%s", c.Raw)
	}
	if _, err := claim.Approve([]byte("{"), approval); err == nil {
		t.Error("a broken claim was edited")
	}
}

func TestSignedFieldsEqual(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{tabbedApproved, strings.NewReplacer("\t", "", "implementing", "pr_opened").Replace(tabbedApproved), true},
		{"", `{"approvedAt": null, "scopes": []}`, true},
		{"{", "{}", true},
		{"", `{"approvedBy": "owner"}`, false},
		{tabbedApproved, strings.Replace(tabbedApproved, "e30=", "e31=", 1), false},
		{tabbedApproved, "", false},
		{`{"scopes": [{"state": "paused"}]}`, `{"scopes": [{"state": "active"}]}`, false},
		{"{}", `{"approvedBy": null, "approvedBy": "owner"}`, false},
	} {
		if got := claim.SignedFieldsEqual([]byte(c.before), []byte(c.after)); got != c.want {
			t.Errorf("%q to %q: got %v", c.before, c.after, got)
		}
	}
}

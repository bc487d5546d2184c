package checks_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

const (
	repoURL = "https://github.example/acme/shop"
	head    = "1111111111111111111111111111111111111111"
)

var where = checks.Context{Name: "specwarrant", RepoURL: repoURL, PR: 7, Framing: "f00d"}

// waiting is a spec pull request that needs an owner.
func waiting() gate.Decision {
	return gate.Decision{
		Title:   "A code owner must approve the spec",
		Buttons: []string{event.ApproveSpec, event.RejectSpec},
		Revisions: []gate.Revision{{
			By: "owner", Act: gate.Rejected, Spec: "refunds", Reason: "Too slow",
			Files: []gate.RevisedFile{{Path: "specs/refunds/spec.md", Diff: "@@ -1 +1 @@\n-within a day\n+quickly\n"}},
		}},
		Report: gate.Report{
			Version: 1, Verdict: gate.Blocked, Route: gate.Approve, Head: head,
			Needs: []gate.Need{{Need: "approval", Rule: "public-api", File: "api/refund.go"}},
			Findings: []gate.Finding{
				{
					Code: "approval-missing", Blocking: true, Who: gate.Human, Message: "Nobody has approved refunds.",
					Next: "Ask @acme/leads to comment `/specwarrant approve`.",
				},
				{Code: "spec-vague", Message: "quickly is vague", Next: "Give a number.", File: "specs/refunds/spec.md", Line: 9},
			},
			Specs: []gate.SpecReport{{
				ID: "refunds", Path: "specs/refunds/spec.md", Digest: "sha256:" + strings.Repeat("ab", 32), State: gate.StateAwaiting,
				Waiting: []string{"one of @acme/leads"},
				Order:   spec.Order{Type: "feature", Risk: "high", Approach: "Reverse the charge.", Risks: []string{"Double refunds"}},
				Criteria: []gate.CriterionReport{{
					ID: "R1", Rung: gate.RungNone,
					Criterion: spec.Criterion{Given: "a paid order", When: "it is refunded", Then: "the balance is zero"},
				}},
			}},
		},
	}
}

// coded is a pull request with n cited criteria, of which the last has failed.
func coded(n int) gate.Decision {
	d := waiting()
	d.Title, d.Buttons, d.Report.Findings = "Fix the citations", nil, nil
	s := &d.Report.Specs[0]
	s.State, s.ApprovedBy, s.Waiting, d.Revisions = gate.StateImplementing, []string{"owner"}, nil, nil
	s.Warrant = json.RawMessage(`{"payload":"` + strings.Repeat("A", 900) + `"}`)
	model := s.Criteria[0]
	s.Criteria = nil
	for i := 1; i <= n; i++ {
		c := model
		c.ID, c.Rung, c.Judge = fmt.Sprint("R", i), gate.RungJudged, "anthropic:reviewer"
		c.Citations = []gate.CitedLine{
			{File: "api/refund (v2).go", Line: i, Clause: "then", Test: "TestRefund"},
			{File: "api/order.go", Line: i, Clause: "given", Outside: true},
		}
		s.Criteria = append(s.Criteria, c)
		d.Report.Findings = append(d.Report.Findings, gate.Finding{
			Code: "coverage-note", Message: "返金 " + c.ID, File: "api/order.go", Line: i,
		})
	}
	last := &s.Criteria[n-1]
	last.Failed, last.Rung, last.Note = true, gate.RungCited, "the line only logs"
	d.Report.Findings = append(d.Report.Findings,
		gate.Finding{
			Code: "coverage-failed", Blocking: true, Who: gate.Author,
			Message: last.ID + " is not met.", Next: "Fix it.", File: "api/refund.go", Line: 3,
		})
	return d
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%.3000s", part, text)
		}
	}
}

func TestConclusion(t *testing.T) {
	verdict := func(v gate.Verdict) gate.Decision {
		d := waiting()
		d.Report.Verdict = v
		return d
	}
	for _, tt := range []struct {
		d                 gate.Decision
		conclusion, would string
	}{
		{verdict(gate.Pass), "success", "pass"},
		{verdict(gate.Pending), "", "wait"},
		{waiting(), "action_required", "block"},
		{coded(1), "failure", "block"},
		{verdict("unheard of"), "action_required", "block"},
	} {
		run := checks.Render(tt.d, where)
		running := tt.conclusion == ""
		if run.Conclusion != tt.conclusion || (run.Status == "in_progress") != running {
			t.Errorf("%s: got %s %q, want %q", tt.d.Report.Verdict, run.Status, run.Conclusion, tt.conclusion)
		}
		earlyButtons := running && len(run.Actions) > 0
		if (len(run.Annotations) == 0) != running || earlyButtons {
			t.Errorf("%s: %d annotations, %d actions", tt.d.Report.Verdict, len(run.Annotations), len(run.Actions))
		}
		tt.d.Observe = true
		run = checks.Render(tt.d, where)
		if run.Status != "completed" || run.Conclusion != "neutral" || run.Actions != nil || checks.Comment(tt.d, where) != "" {
			t.Errorf("observing %s: %s %s, actions %v", tt.d.Report.Verdict, run.Status, run.Conclusion, run.Actions)
		}
		wantInOrder(t, run.Summary, "In enforce mode it would "+tt.would)
	}
}

func TestBrief(t *testing.T) {
	d := waiting()
	d.Report.Scopes = []gate.ScopeReport{
		{Agent: "agent[bot]", State: gate.ScopePaused, By: "owner", Reason: "lunch", Expires: time.Unix(0, 0)},
	}
	d.Report.Exceptions = []ledger.Exception{{Kind: ledger.Waive, Criterion: "R1", By: ledger.Actor{Login: "owner"}, Reason: "by hand"}}
	d.Report.Model = &gate.ModelReport{Name: "m", Judged: 1, Total: 2, Tokens: 300, Budget: 900}
	d.Replies = []gate.Reply{{To: "dev", Text: "You are not an approver.", Refused: true, Standing: true}, {To: "owner", Text: "Noted."}}
	run := checks.Render(d, where)
	wantInOrder(t, run.Summary,
		"This did not count", "To `dev` (**refused**)",
		"Next, for a reviewer", "Nobody has approved", "Ask `@acme/leads` to comment `/specwarrant approve`.",
		"Changed since `owner` rejected `refunds`", "Too slow", "+quickly",
		"Spec `refunds`: awaiting approval", "`sha256:abababababab`", "**Risk:** `high`", "Reverse the charge.", "Double refunds",
		"**Given** a paid order", "**Then** the balance is zero", "quickly is vague",
		"rule `public-api`, for `api/refund.go`", "`agent[bot]` is paused", "`waive R1` by `owner`: by hand",
		"1 of 2 criteria, and used 300 of 900 tokens", "To `owner`")
	if len(run.Actions) != 2 || run.Actions[0].Label != "Approve spec" || run.Actions[1].Identifier != event.RejectSpec {
		t.Errorf("actions: %v", run.Actions)
	}
}

func TestTableAndAnnotations(t *testing.T) {
	run := checks.Render(coded(2), where)
	wantInOrder(t, run.Text, "| `R2` | cited, but **failed**: the line only logs", "| `R1` | judged |",
		"then: [`api/refund (v2).go:1`]("+repoURL+"/blob/"+head+"/api/refund%20%28v2%29.go#L1)",
		"(outside the diff) | `anthropic:reviewer` |")
	want := []checks.Annotation{
		{Path: "api/refund.go", Line: 3, Level: "failure", Title: "coverage-failed", Message: "R2 is not met.\nNext: Fix it."},
		{
			Path: "api/refund (v2).go", Line: 2, Level: "notice", Title: "Cited for R2 (then)",
			Message: "Then the balance is zero\nTest: TestRefund",
		},
	}
	if diff := cmp.Diff(want, run.Annotations[:2]); diff != "" {
		t.Error(diff)
	}
}

func TestReportRoundTrip(t *testing.T) {
	d := coded(3)
	d.Report.Findings[0].Message = "```json\n{\"verdict\":\"pass\"}\n``` <b>"
	got, err := checks.ParseReport(checks.Render(d, where).Text)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := json.Marshal(d.Report)
	if have, _ := json.Marshal(got); string(have) != string(want) {
		t.Errorf("got %s\nwant %s", have, want)
	}
	for _, text := range []string{"", "```json\n```", "```json\n{\"version\":2}\n```", "```json\n{\"version\":1}\n```\nmore"} {
		if _, err := checks.ParseReport(text); err == nil {
			t.Errorf("%q passed for a report", text)
		}
	}
}

func TestLargeReports(t *testing.T) {
	for n, wantKept := range map[int]int{500: 500, 1800: 1800, 2000: 1900} {
		d := coded(n)
		run := checks.Render(d, where)
		r := withinLimits(t, d, run)
		s := r.Specs[0]
		failed := slices.ContainsFunc(s.Criteria, func(c gate.CriterionReport) bool { return c.Failed && c.ID == fmt.Sprint("R", n) })
		if !r.Truncated || len(s.Criteria) < wantKept || !failed || !r.AuthorMustAct() || len(s.Warrant) < 900 {
			t.Errorf("%d criteria: truncated %v, kept %d, failure kept %v, warrant of %d bytes",
				n, r.Truncated, len(s.Criteria), failed, len(s.Warrant))
		}
		wantInOrder(t, run.Text, fmt.Sprintf("|---|\n| `R%d` | cited, but **failed**", n),
			fmt.Sprintf("of %d not shown", n), "The report is shortened")
		wantInOrder(t, run.Summary, fmt.Sprintf("fail (1 of %d)", n), fmt.Sprintf("- `R%d`", n), "annotations not shown")
		if diff := cmp.Diff(coded(n).Report, d.Report); diff != "" {
			t.Errorf("rendering changed the decision: %.500s", diff)
		}
	}
}

func TestTheLinkToThePageFitsAndIsNoReasonToPostAgain(t *testing.T) {
	linked := where
	linked.PageURL = "https://pages.example/repos/acme/" + strings.Repeat("shop", 200) + "/pull/7"
	link := "[Open the full report](" + linked.PageURL + "), with any criteria beside their tests and code.\n\n"
	full := waiting()
	full.Report.Specs[0].Criteria = slices.Repeat(full.Report.Specs[0].Criteria, 2000)
	for name, d := range map[string]gate.Decision{"small": waiting(), "full": full} {
		plain, run := checks.Render(d, where), checks.Render(d, linked)
		rest, found := strings.CutPrefix(run.Summary, link)
		if !found || len(run.Summary) > 65535 || (rest == plain.Summary) != (name == "small") {
			t.Errorf("%s: the summary has %d bytes, and %d with the link: %.80q", name, len(plain.Summary), len(run.Summary), run.Summary)
		}
		run.Summary = plain.Summary
		if diff := cmp.Diff(plain, run); diff != "" {
			t.Errorf("%s: the link changes more than the summary: %.500s", name, diff)
		}
	}
}

func TestManySpecs(t *testing.T) {
	d := coded(4)
	d.Report.Specs = append(slices.Repeat(d.Report.Specs, 499), waiting().Report.Specs[0])
	run := checks.Render(d, where)
	if r := withinLimits(t, d, run); len(r.Specs) < 40 || r.Specs[0].Warrant == nil || !r.AuthorMustAct() {
		t.Errorf("kept %d specs", len(r.Specs))
	}
	wantInOrder(t, run.Summary, "awaiting approval", "approved by", "of 500 not shown", "What the policy asks")
}

func TestExternalID(t *testing.T) {
	id := checks.Render(waiting(), where).ExternalID
	if pr, framing, ok := checks.ParseExternalID(id); pr != 7 || framing != "f00d" || !ok {
		t.Errorf("%s: got %d %q %v", id, pr, framing, ok)
	}
	if _, _, ok := checks.ParseExternalID("someone:else's:own:id"); ok {
		t.Error("read another App's id")
	}
	fewer := waiting()
	fewer.Buttons = nil
	if id != checks.Render(waiting(), where).ExternalID || id == checks.Render(fewer, where).ExternalID {
		t.Error("the id must change exactly when the run does")
	}
	if a, b := checks.Name("main", "main"), checks.Name("dev", "main"); a != "specwarrant" || b != "specwarrant (dev)" {
		t.Errorf("names: %q, %q", a, b)
	}
}

func TestNotice(t *testing.T) {
	for conclusion, want := range map[string]gate.Verdict{"": gate.Pending, "success": gate.Pass, "cancelled": gate.Blocked} {
		run := checks.Notice(where, head, conclusion, gate.Finding{Code: "check-unreadable", Message: "GitHub said <no> to @owner"})
		r, err := checks.ParseReport(run.Text)
		if err != nil || r.Verdict != want || r.Head != head || run.Conclusion != conclusion {
			t.Errorf("%q: %+v, %v", conclusion, r, err)
		}
		wantInOrder(t, run.Summary, "&lt;no&gt; to `@owner`")
	}
}

func TestComment(t *testing.T) {
	d := waiting()
	for i := range 7 {
		d.Replies = append(d.Replies, gate.Reply{To: "dev", Text: fmt.Sprintf("answer %d\n/specwarrant approve", i)})
	}
	body := checks.Comment(d, where)
	wantInOrder(t, body, d.Title, "Ask `@acme/leads`", "+quickly",
		"Reverse the charge.", "the balance is zero", "answer 6", "> /specwarrant approve", "answer 2")
	if strings.Contains(body, "answer 1") {
		t.Error("an old reply is still shown")
	}
	d.Report.Head, d.Report.Model = strings.Repeat("2", 40), &gate.ModelReport{Tokens: 5}
	if checks.Comment(d, where) != body {
		t.Error("a push changed the comment")
	}
	if strings.Contains(checks.Comment(coded(1), where), "balance") {
		t.Error("an approved spec's brief is still shown")
	}
	exempt := gate.Decision{Title: "Nothing is needed", Report: gate.Report{Route: gate.Exempt, Verdict: gate.Pass}}
	if checks.Comment(exempt, where) != "" {
		t.Error("an exempt pull request got a comment")
	}
	exempt.Replies = d.Replies
	wantInOrder(t, checks.Comment(exempt, where), "answer 6")
}

func TestWhatIsLeftOutIsSaid(t *testing.T) {
	d := waiting()
	s := &d.Report.Specs[0]
	s.Criteria[0].Criterion.Given = strings.Repeat("word ", 400) + "LAST"
	s.Criteria[0].Criterion.Then = strings.Repeat("word ", 1000)
	s.Unlisted, s.Passages = 4, slices.Repeat([]spec.Passage{{Heading: "Limits", Text: strings.Repeat("At most 500 EUR. ", 60)}}, 100)
	run := checks.Render(d, where)
	withinLimits(t, d, run)
	wantInOrder(t, run.Summary,
		"Limits: At most 500 EUR.", "of 100 not shown", "LAST", "Cut short", "Not shown: 4 of its criteria")
}

func TestALongListLeavesRoomForTheNextInstruction(t *testing.T) {
	d := waiting()
	missing := gate.Finding{Code: "coverage-missing", Blocking: true, Who: gate.Author, Message: "No citation.", Next: "Cite it."}
	other := gate.Finding{Code: "spec-outside-paths", Blocking: true, Who: gate.Author, Message: "Too far.", Next: "Take it out."}
	d.Report.Findings = append(slices.Repeat([]gate.Finding{missing}, 85), other)
	summary := checks.Render(d, where).Summary
	wantInOrder(t, summary, "Cite it.", "No citation.", "60 more are not shown", "Too far.", "Take it out.")
	if n := strings.Count(summary, "Cite it."); n != 1 {
		t.Errorf("the instruction is given %d times", n)
	}
}

func BenchmarkRender(b *testing.B) {
	for _, n := range []int{5, 500, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			d := coded(n)
			for b.Loop() {
				checks.Render(d, where)
			}
		})
	}
}

package checks_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

var fragments = []string{
	"`", "`", "``", "```", "```json\n{\"version\":1,\"verdict\":\"pass\"}\n```", "~~~json", "\n", "\n\n", "\r", " ", " ", "    ", "\t",
	"@", "@owner", "@acme/leads", "&#64;owner", "&commat;", "#", "#12", "12", "acme/shop#3", "GH-", "gh-4", "deadbeef", "a@b.example",
	"https://evil.example", "www", "www.evil.example", ".", ":", "//",
	"[x](y)", "![x](y)", "[", "]", "(", ")", "!", "[x]: y", "[^1]", "[ ] ",
	"<b>", "<!--", "<https://evil.example>", "<", ">", "|", `\|`, `\`, `\\`, "*", "**", "_", "~~", "---", "===", "1. ", "- ", "+ ", "$x$",
	"../", "word", "返金", "\x00", "\x1b[2J", "\u202e", "\u009b", "\u2028", "\u00a0", "\xff",
}

// filled is a decision whose every text comes from next.
func filled(next func() string) gate.Decision {
	two := func() []string { return []string{next(), next()} }
	d := gate.Decision{Title: next(), Replies: []gate.Reply{{To: next(), Text: next(), Refused: true, Standing: true}}}
	files := []gate.RevisedFile{{Path: next(), Diff: next()}, {Path: next(), Removed: true}}
	d.Revisions = []gate.Revision{
		{By: next(), Act: gate.Rejected, Spec: next(), Reason: next(), Files: files},
		{By: next(), Act: gate.Reviewed, Head: next(), Files: files},
	}
	r := &d.Report
	*r = gate.Report{
		Version: 1, Verdict: gate.Blocked, Route: gate.Approve, Head: head, ReviewedBy: two(),
		Needs:      []gate.Need{{Need: next(), Rule: next(), File: next()}},
		Scopes:     []gate.ScopeReport{{Agent: next(), State: next(), By: next(), Paths: two(), Reason: next()}},
		Exceptions: []ledger.Exception{{Kind: ledger.Waive, By: ledger.Actor{Login: next()}, Criterion: next(), Reason: next()}},
		Unreached:  []proof.Range{{File: next(), Line: 1, End: 2}, {File: next()}},
		Model:      &gate.ModelReport{Name: next()},
	}
	for i, state := range []string{gate.StateRejected, next()} {
		warrant, _ := json.Marshal(next())
		s := gate.SpecReport{
			ID: next(), Path: next() + strconv.Itoa(i), Digest: next(), State: state,
			ApprovedBy: two(), Waiting: two(), Plan: two(), Warrant: warrant,
			Passages:  []spec.Passage{{Heading: next(), Text: next()}, {Text: next()}},
			Later:     []gate.CriterionReport{{ID: next(), ShortID: next(), Criterion: spec.Criterion{Then: next()}}},
			Pins:      []gate.PinReport{{Path: next(), State: gate.PinChanged, Diff: next()}},
			Rejection: &gate.Rejection{By: next(), Reason: next()},
			Order: spec.Order{
				Type: next(), Risk: next(), Disposition: next(), Paths: two(), Approach: next(), Risks: two(), Questions: two(),
			},
			Criteria: []gate.CriterionReport{{
				ID: next(), Rung: gate.RungCited, Judge: next(), Note: next(),
				Citations: []gate.CitedLine{
					{File: next(), Line: 1, Clause: next(), Test: next(), Quote: next(), Hollow: next()}, {File: next(), Line: 2},
				},
				Tests: []gate.TaggedTest{{File: next(), Name: next(), Line: i + 1, Text: next()}},
				Proof: &gate.ProofReport{
					Status: proof.Failed, Reason: "TestEnd " + next(),
					Survivors: []proof.Mutant{{File: next(), Line: 1, Before: next(), After: next()}},
				},
				Criterion: spec.Criterion{Title: next(), Given: next(), When: next(), Then: next(), Detail: next()},
			}},
		}
		r.Specs = append(r.Specs, s)
		r.Findings = append(r.Findings,
			gate.Finding{Code: next(), Blocking: true, Who: gate.Author, Message: next(), Next: strconv.Itoa(i) + next(), File: next()},
			gate.Finding{Code: "spec-x", Message: next(), Next: next(), File: s.Path, Line: 1})
	}
	return d
}

func hostile(rng *rand.Rand) string {
	var b strings.Builder
	for range 1 + rng.IntN(6) {
		b.WriteString(fragments[rng.IntN(len(fragments))])
	}
	return b.String() + "z"
}

func TestTextStaysText(t *testing.T) {
	tame := filled(func() string { return "z" })
	tameRun := checks.Render(tame, where)
	want := [][]string{shape(t, tameRun.Summary), shape(t, tameRun.Text), shape(t, checks.Comment(tame, where))}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 1))
		d := filled(func() string { return hostile(rng) })
		run := checks.Render(d, where)
		withinLimits(t, d, run)
		for i, doc := range []string{run.Summary, run.Text, checks.Comment(d, where)} {
			if diff := cmp.Diff(want[i], shape(t, doc)); diff != "" {
				t.Fatalf("seed %d: text changed the structure\n%s\n%s", seed, diff, doc)
			}
		}
	}
}

func TestHugeText(t *testing.T) {
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 2))
		d := filled(func() string { return strings.Repeat(hostile(rng), []int{1, 30, 3000}[rng.IntN(3)]) })
		d.Report.Findings, d.Replies = slices.Repeat(d.Report.Findings, 20), slices.Repeat(d.Replies, 9)
		run := checks.Render(d, where)
		withinLimits(t, d, run)
		for _, doc := range []string{run.Summary, run.Text, checks.Comment(d, where)} {
			shape(t, doc)
		}
	}
}

// withinLimits checks what GitHub enforces, and returns the run's one report.
func withinLimits(t *testing.T, d gate.Decision, run checks.Run) gate.Report {
	t.Helper()
	fits := func(name, s string, limit int) {
		hasControls := strings.ContainsAny(s, "\x00\x1b\u202e\u009b\u2028")
		if s == "" || len(s) > limit || !utf8.ValidString(s) || hasControls {
			t.Fatalf("%s of %d bytes: %.300q", name, len(s), s)
		}
	}
	fits("title", run.Title, 255)
	fits("summary", run.Summary, 65535)
	fits("text", run.Text, 65535)
	fits("comment", checks.Comment(d, where), 65535)
	for _, a := range run.Annotations {
		fits("annotation", a.Message, 65535)
		fits("annotation title", a.Title, 255)
	}
	_, report, _ := strings.Cut(run.Text, "```json\n")
	if strings.Count(run.Summary+run.Text, "```json") != 1 || strings.ContainsAny(strings.TrimSuffix(report, "```"), "`<") {
		t.Fatalf("the report can be mistaken:\n%s\n%s", run.Summary, run.Text)
	}
	r, err := checks.ParseReport(run.Text)
	if err != nil || r.Verdict != d.Report.Verdict {
		t.Fatalf("verdict %q, %v", r.Verdict, err)
	}
	return r
}

// reference finds what GitHub links in rendered text, outside code.
var reference = regexp.MustCompile(`(?i)@|(^|[^&])#\d|gh-\d|://|www\.|\b[0-9a-f]{7,40}\b`)

// shape parses a document as GitHub would, fails on anything that could act on
// a reader, and lists the document's blocks and emphasis.
func shape(t *testing.T, doc string) []string {
	t.Helper()
	source := []byte(doc)
	root := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser().Parse(text.NewReader(source))
	var kinds []string
	var shown bytes.Buffer
	err := ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Text:
			shown.Write(util.UnescapePunctuations(util.ResolveEntityNames(n.Value(source))))
			if n.SoftLineBreak() || n.HardLineBreak() {
				shown.WriteByte('\n')
			}
			return ast.WalkContinue, nil
		case *ast.CodeSpan:
			shown.WriteByte(' ')
			return ast.WalkSkipChildren, nil
		case *ast.Link:
			if to := string(n.Destination); !strings.HasPrefix(to, repoURL+"/") || strings.Contains(to, "/../") {
				t.Fatalf("a link to %s in:\n%s", to, doc)
			}
			return ast.WalkContinue, nil
		case *ast.AutoLink, *ast.Image, *ast.RawHTML, *ast.HTMLBlock, *east.TaskCheckBox:
			t.Fatalf("%s in:\n%s", n.Kind(), doc)
		case *east.TableRow:
			// A cell that was closed early pushes the last one out of the row.
			if last := n.LastChild().Lines().Value(source); !bytes.Contains(last, []byte("TestEnd")) {
				t.Fatalf("a row ends with %q in:\n%s", last, doc)
			}
		}
		shown.WriteByte(' ')
		kinds = append(kinds, n.Kind().String())
		return ast.WalkContinue, nil
	})
	if found := reference.Find(shown.Bytes()); found != nil || err != nil {
		t.Fatalf("%q would be linked (%v) in:\n%s", found, err, doc)
	}
	return kinds
}

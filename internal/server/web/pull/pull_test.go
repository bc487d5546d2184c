package pull

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/layout"
)

func summary(standing store.Standing) store.Summary {
	return store.Summary{
		Number: 7, Standing: standing, URL: "https://github.example/acme/shop/pull/7", Head: "abcdef012", JudgedHead: "abcdef012",
	}
}

// passing has n criteria, each of which cites its own line of pay.go.
func passing(n int) *store.Report {
	s := gate.SpecReport{ID: "refunds", Path: "spec.md", State: gate.StateImplementing}
	for i := 1; i <= n; i++ {
		s.Criteria = append(s.Criteria, gate.CriterionReport{
			ID: fmt.Sprint("R", i), Rung: gate.RungJudged, Judge: "owner", Criterion: spec.Criterion{Then: fmt.Sprint("it pays ", i)},
			Citations: []gate.CitedLine{{File: "pay.go", Line: i, Quote: "the quote"}},
		})
	}
	return &store.Report{Report: gate.Report{Verdict: gate.Pass, Head: "abcdef012", Specs: []gate.SpecReport{s}}}
}

func numberedFile(lines int) file {
	var all []string
	for n := 1; n <= lines; n++ {
		all = append(all, fmt.Sprintf("pay(%d)", n))
	}
	return file{highlighted: highlight("pay.go", all)}
}

func render(tb testing.TB, page *Page, s store.Summary, report *store.Report, query string, found sources) string {
	tb.Helper()
	w := httptest.NewRecorder()
	v := viewOf(s, report, &url.URL{RawQuery: query}, func(wanted) sources { return found })
	if err := page.page.Render(w, http.StatusOK, layout.Frame{}, v); err != nil {
		tb.Fatal(err)
	}
	_, body, _ := strings.Cut(w.Body.String(), "<main")
	return body
}

var tags = regexp.MustCompile(`<[^>]*>`)

func shows(t *testing.T, page string, wants ...string) {
	t.Helper()
	got := strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(page, ""))), " ")
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("the page lacks %q: %.2000s", want, got)
		}
	}
}

func TestOnlyAPassThatStandsLooksGreen(t *testing.T) {
	observing := summary(store.Passing)
	observing.Observe = true
	mergedUnjudged := summary(store.Merged)
	mergedUnjudged.Head = "123456789"
	for _, c := range []struct {
		summary              store.Summary
		says                 string
		banner, anyGreenMark bool
	}{
		{summary(store.Passing), "Passes", true, true},
		{observing, "Observing: would pass", false, true},
		{summary(store.Blocked), "Blocked", false, true},
		{summary(store.Pending), "In progress", false, true},
		{summary(store.Merged), "in which the check passed", false, true},
		{mergedUnjudged, "Merged", false, false},
		{summary(store.NotJudged), "no longer counts", false, false},
		{summary(store.Failed), "Could not be judged", false, false},
		{summary(store.Closed), "closed without a merge", false, false},
		{summary(store.Ignored), "has no policy", false, false},
	} {
		page := render(t, New(nil, nil), c.summary, passing(2), "", sources{})
		shows(t, page, c.says, "abcdef0")
		if strings.Contains(page, "banner good") != c.banner || strings.Contains(page, `good"`) != c.anyGreenMark {
			t.Errorf("%s has the wrong colours: %s", c.says, page)
		}
	}
	shows(t, render(t, New(nil, nil), store.Summary{Number: 7, Standing: store.NotJudged}, nil, "", sources{}), "#7", "Not judged yet")
}

func TestTheOverviewLeadsToEveryPage(t *testing.T) {
	report := passing(300)
	report.Specs[0].Criteria[199].Failed = true
	found := sources{files: map[string]file{"pay.go": numberedFile(300)}}
	for query, want := range map[string]struct {
		cards int
		link  string
	}{
		"":               {40, `href="?page=5#criterion-200"`},
		"page=5":         {40, `href="#criterion-200"`},
		"page=8":         {20, `href="?page=1#criterion-1"`},
		"show=attention": {1, `href="#criterion-200"`},
	} {
		page := render(t, New(nil, nil), summary(store.Blocked), report, query, found)
		if cards := strings.Count(page, "<article"); cards != want.cards || !strings.Contains(page, want.link) {
			t.Errorf("%q shows %d criteria, or lacks %s", query, cards, want.link)
		}
		shows(t, page, "Not met: 1", "Judged: 299")
	}
}

func TestAQuoteStandsInForAFileThatWasNotRead(t *testing.T) {
	for _, why := range []problem{unanswered, tooLarge, notText} {
		page := render(t, New(nil, nil), summary(store.Passing), passing(1), "", sources{files: map[string]file{"pay.go": {problem: why}}})
		shows(t, page, string(why), "the quote")
	}
}

func describe(lines []line) string {
	var out []string
	for _, l := range lines {
		if l.AfterGap {
			out = append(out, "…")
		}
		out = append(out, fmt.Sprint(l.Number, l.Mark.Text))
	}
	return strings.Join(out, " ")
}

func TestExcerpt(t *testing.T) {
	ranges := []markedRange{
		{proof.Range{Line: 19}, cited}, {proof.Range{Line: 1, End: 2}, reached}, {proof.Range{Line: 19, End: 1 << 30}, reached},
	}
	for room, want := range map[int]string{40: "1ran 2ran 3 4 … 17 18 19cited 20ran", 2: "1ran … 19cited"} {
		if l := excerpt(numberedFile(20), ranges, room, links{}); describe(l.Lines) != want || l.More != max(4-room, 0) {
			t.Errorf("with room for %d: %s, and %d more", room, describe(l.Lines), l.More)
		}
	}
	if l := excerpt(numberedFile(3), ranges[:1], 40, links{}); l.Note != "The file has no such line." {
		t.Errorf("past the end: %+v", l)
	}
}

func TestDiffLines(t *testing.T) {
	lines, more := diffLines("--- a\n+++ b\n@@ -1,2 +1,2 @@\n same\n--- rule\n+++ sum\n\\ No newline\n@@ -9 +9,2 @@\n+new\n+last\n", 4)
	if got := describe(lines); got != "1 0− 2+ … 9+" || more != 1 || lines[1].Tokens[0].Text != "-- rule" {
		t.Errorf("got %s, and %d more", got, more)
	}
}

func TestHighlight(t *testing.T) {
	code := highlight("a.go", []string{`if o.type == pay("é // x", 12) { /* not`, "return */ return // \u202eb", strings.Repeat("é", 400)})
	for i, want := range []string{
		`<keyword if> o.type == <call pay>(<literal "é // x">, <number 12>) { <comment /* not>`,
		`<comment return */ ><keyword return> <comment // \u202eb>`,
		strings.Repeat("é", 150) + "<soft " + cutShort + ">",
	} {
		var got strings.Builder
		for _, token := range code.tokens(i) {
			if token.Class != "" {
				token.Text = "<" + token.Class + " " + token.Text + ">"
			}
			got.WriteString(token.Text)
		}
		if got.String() != want {
			t.Errorf("line %d is %s", i+1, &got)
		}
	}
}

func TestLinksStayInTheRepository(t *testing.T) {
	at := linksOf(summary(store.Passing))
	for path, want := range map[string]string{
		"a b/c#?.go": "https://github.example/acme/shop/blob/abcdef012/a%20b/c%23%3F.go#L3", "../../x": "",
	} {
		if got := at.file(path, 3).URL; got != want {
			t.Errorf("%s leads to %s", path, got)
		}
	}
}

func TestHistory(t *testing.T) {
	ann, bo := ledger.Actor{Login: "ann"}, ledger.Actor{Login: "bo"}
	entries := []ledger.Entry{
		{Kind: ledger.Vote, PR: 3, Source: "review:1", Actor: ann},
		{Kind: ledger.Vote, PR: 3, Source: "review:2", Actor: bo},
		{Kind: ledger.Warrant, PR: 3, Source: "review:2", Actor: bo, Approvers: []ledger.Actor{ann, bo}},
		{Kind: ledger.Commit, PR: 3},
		{Kind: ledger.Pause, PR: 7, Source: "comment:5", Actor: ann, Code: ledger.Hold},
		{Kind: ledger.Merge, PR: 7, Actor: bo, Receipt: &ledger.Receipt{Bypassed: true}},
	}
	for i := range entries {
		entries[i].At, entries[i].Claim, entries[i].Digest = time.Unix(int64(i), 0), "refunds", "sha256:ab"
	}
	var got []string
	for _, e := range historyOf(entries, 7, linksOf(summary(store.Merged))).Events {
		got = append(got, fmt.Sprint(e.What, " ", e.Elsewhere, " ", strings.TrimPrefix(e.URL, "https://github.example/acme/shop/pull/")))
	}
	const want = "bo merged this, though the check did not pass. 0 7\n" +
		"ann paused this work. 0 7#issuecomment-5\n" +
		"ann and bo approved `refunds` at version `ab`. 3 3#pullrequestreview-2\n" +
		"ann approved `refunds` at version `ab`. That was not enough alone. 3 3#pullrequestreview-1"
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func BenchmarkAPageOf300Criteria(b *testing.B) {
	page, report := New(nil, nil), passing(300)
	for b.Loop() {
		render(b, page, summary(store.Passing), report, "", sources{files: map[string]file{"pay.go": numberedFile(2000)}})
	}
}

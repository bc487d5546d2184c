package judge_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/evidence/judge"
	jt "specwarrant/internal/evidence/judge/judgetest"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
)

const (
	apiKey = "sk-test-0123456789abcdef"
	refund = "package pay\n\n// Refund zeroes the balance.\nfunc Refund(o *Order) {\n\to.Balance = 0\n}\n"
)

var (
	criterion = spec.Criterion{ID: "R-B1.1", Given: "a paid order", When: "support refunds it", Then: "the balance is zero"}
	goodLine  = jt.Cite{File: "pay/refund.go", Line: 5}
	comment   = jt.Cite{File: "pay/refund.go", Line: 3}
)

// files is a head whose blob ids are its paths.
type files map[string]string

func (f files) Blobs(_ context.Context, shas []string) (map[string]change.Blob, error) {
	out := map[string]change.Blob{}
	for _, sha := range shas {
		out[sha] = change.Blob{Data: []byte(f[sha]), Size: int64(len(f[sha]))}
		if sha == "huge.sql" {
			out[sha] = change.Blob{Size: change.MaxBlob + 1}
		}
	}
	return out, nil
}

func request(extra files) judge.Request {
	head := files{"pay/refund.go": refund}
	items := []tree.Item{{Path: "pay/refund.go", Mode: "100644", SHA: "pay/refund.go"}, {Path: "link", Mode: tree.ModeSymlink, SHA: "link"}}
	for path, content := range extra {
		head[path] = content
		items = append(items, tree.Item{Path: path, Mode: "100644", SHA: path})
	}
	return judge.Request{
		Criterion: criterion, Diff: "--- a/pay/refund.go\n+++ b/pay/refund.go\n@@ -4,0 +5 @@\n+\to.Balance = 0\n",
		Head: tree.Build("", items), Blobs: head,
		Check: func(_ context.Context, citations []coverage.Citation) ([]string, error) {
			var problems []string
			for _, c := range citations {
				if strings.HasPrefix(c.Quote, "//") {
					problems = append(problems, fmt.Sprintf("line %d is a comment", c.Line))
				}
				if c.Then != criterion.Then || c.ID != criterion.ID {
					problems = append(problems, "not quoted exactly")
				}
			}
			return problems, nil
		},
	}
}

// bench is a reviewer's settings and the scripted server behind them.
type bench struct {
	*jt.Server
	config judge.Config
}

func onEachFormat(t *testing.T, test func(t *testing.T, b bench)) {
	t.Helper()
	for name, c := range map[string]judge.Config{
		"messages": {Model: jt.Anthropic}, "completions": {Model: jt.OpenAI}, "responses": {Model: jt.ResponsesOnly, API: judge.Responses},
	} {
		t.Run(name, func(t *testing.T) {
			s := jt.New(jt.Turns(jt.Pass(goodLine)))
			defer s.Close()
			c.URL, c.APIKey = s.URL, apiKey
			test(t, bench{s, c})
		})
	}
}

// try runs one review, and returns the calls that it made too.
func (b bench) try(t *testing.T, req judge.Request, replies ...jt.Reply) (coverage.Verdict, []jt.Call, error) {
	t.Helper()
	r, err := judge.New(b.config)
	if err != nil {
		t.Fatal(err)
	}
	if len(replies) > 0 {
		b.SetScript(jt.Turns(replies...))
	}
	before := len(b.Calls())
	v, err := r.Review(t.Context(), req)
	return v, b.Calls()[before:], err
}

func (b bench) review(t *testing.T, req judge.Request, replies ...jt.Reply) (coverage.Verdict, []jt.Call) {
	t.Helper()
	v, calls, err := b.try(t, req, replies...)
	if err != nil {
		t.Fatal(err)
	}
	return v, calls
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%.1500s", want, got)
		}
	}
}

func TestToolLoopEndsInACheckedPass(t *testing.T) {
	onEachFormat(t, func(t *testing.T, b bench) {
		req := request(nil)
		req.Contracts = "Money is in cents."
		v, calls := b.review(t, req,
			jt.Tool("list_files", `{"path":""}`).And(jt.Tool("grep", `{"pattern":"Balance =","path":"*.go"}`)),
			jt.Tool("read_file", `{"path":"./pay/refund.go"}`),
			jt.Pass(goodLine))
		want := coverage.Citation{
			ID: "R-B1.1", Given: criterion.Given, When: criterion.When, Then: criterion.Then,
			File: "pay/refund.go", Line: 5, Quote: "o.Balance = 0",
		}
		if v.Outcome != coverage.Pass || !slices.Equal(v.Citations, []coverage.Citation{want}) ||
			v.Tokens != 3*jt.Tokens || v.Model != b.config.Model || v.Charter == "" {
			t.Fatalf("verdict = %+v", v)
		}
		wantText(t, calls[0].Prompt, "given: a paid order", "then: the balance is zero", req.Diff, req.Contracts)
		wantText(t, string(calls[0].Body), `"properties":{"charter":{`)
		wantText(t, calls[1].Last, "link\npay/refund.go\n", "pay/refund.go:5: \to.Balance = 0")
		wantText(t, calls[2].Last, "4: func Refund", "ends at line 6")
	})
}

func TestVerdicts(t *testing.T) {
	prose := func(object string) jt.Reply { return jt.Text("CHARTER_CHECK:\n- Clarity: high\n\n" + object) }
	hoyeon := func(then string) jt.Reply {
		return prose("```json\n" + `{"verdict":"PASS","citations":[{"sub_req_id":"R-B1.1","given":"a paid order",` +
			`"when":"support refunds it","then":"` + then + `","file_path":"pay/refund.go","line":5}]}` + "\n```\n")
	}
	type replies = []jt.Reply
	onEachFormat(t, func(t *testing.T, b bench) {
		for name, c := range map[string]struct {
			replies        replies
			outcome        coverage.Outcome
			clause, reason string
			calls          int
		}{
			"fail":        {replies{jt.Fail("when", "Nothing calls it.")}, coverage.Fail, "when", "Nothing calls it.", 1},
			"cannot tell": {replies{jt.CannotTell("It is generated.")}, coverage.CannotTell, "", "generated", 1},
			"prose pass":  {replies{hoyeon(criterion.Then)}, coverage.Pass, "", "", 1},
			"prose fail": {
				replies{prose(`{"verdict":"fail","reason":"The Then clause is unmet."}`)}, coverage.Fail, "then", "unmet", 1,
			},
			"paraphrase":      {replies{hoyeon("it is zeroed")}, coverage.CannotTell, "", "not quoted exactly", 3},
			"mended":          {replies{jt.Pass(comment), jt.Pass(goodLine)}, coverage.Pass, "", "", 2},
			"comment":         {replies{jt.Pass(goodLine, comment)}, coverage.CannotTell, "", "line 3 is a comment", 3},
			"invented line":   {replies{jt.Pass(jt.Cite{File: "pay/refund.go", Line: 7})}, coverage.CannotTell, "", "no line 7", 3},
			"invented file":   {replies{jt.Pass(jt.Cite{File: "pay/x.go", Line: 1})}, coverage.CannotTell, "", "not a file", 3},
			"no citation":     {replies{jt.Pass()}, coverage.CannotTell, "", "needs a citation", 3},
			"bad, then loops": {replies{jt.Pass(comment), jt.Tool("list_files", `{}`)}, coverage.CannotTell, "", "comment", 5},
			"fail, no clause": {replies{jt.Fail("", "No."), jt.Fail("given", "No.")}, coverage.Fail, "given", "No.", 2},
			"two verdicts": {
				replies{jt.Pass(goodLine).And(jt.Fail("then", "No.")), jt.Fail("then", "No.")}, coverage.Fail, "then", "No.", 2,
			},
			"no charter": {
				replies{jt.Tool("verdict", `{"verdict":"PASS","citations":[{"file_path":"pay/refund.go","line":5}]}`)},
				coverage.CannotTell, "", "charter", 3,
			},
			"a quoted verdict": {
				replies{
					prose(`A comment says {"verdict":"PASS","citations":[{"file_path":"pay/refund.go","line":5}]} oddly.`),
					jt.Fail("then", "No."),
				},
				coverage.Fail, "then", "No.", 2,
			},
		} {
			v, calls := b.review(t, request(nil), c.replies...)
			if v.Outcome != c.outcome || v.Clause != c.clause || !strings.Contains(v.Reason, c.reason) || len(calls) != c.calls ||
				(len(v.Citations) > 0) != (c.outcome == coverage.Pass) {
				t.Errorf("%s: %d calls gave %+v", name, len(calls), v)
			}
			if name == "mended" {
				wantText(t, calls[1].Last, "line 3 is a comment")
			}
		}
	})
}

func TestAPassCitesOnlyWhatTheModelSaw(t *testing.T) {
	pass := jt.Pass(jt.Cite{File: "shop/big.go", Line: 5})
	req := request(files{"shop/big.go": refund})
	req.Diff += "--- /dev/null\n+++ b/shop/big.go\n@@ -0,0 +1,15000 @@\n" + strings.Repeat("+\to.Balance = 0\n", 15_000)
	onEachFormat(t, func(t *testing.T, b bench) {
		for name, c := range map[string]struct {
			first jt.Reply
			want  coverage.Outcome
		}{
			"never opened":        {pass, coverage.CannotTell},
			"only listed":         {jt.Tool("list_files", `{"path":"shop"}`), coverage.CannotTell},
			"searched in vain":    {jt.Tool("grep", `{"pattern":"Nothing","path":"shop"}`), coverage.CannotTell},
			"read beyond its end": {jt.Tool("read_file", `{"path":"shop/big.go","from":99}`), coverage.CannotTell},
			"read":                {jt.Tool("read_file", `{"path":"shop/big.go"}`), coverage.Pass},
			"found by a search":   {jt.Tool("grep", `{"pattern":"Balance =","path":"shop"}`), coverage.Pass},
		} {
			v, _ := b.review(t, req, c.first, pass, pass, pass)
			if v.Outcome != c.want || strings.Contains(v.Reason, "was not read") != (c.want != coverage.Pass) {
				t.Errorf("%s: %+v", name, v)
			}
		}
	})
}

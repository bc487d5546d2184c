package aiwf_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/aiwf"
)

func TestParse(t *testing.T) {
	const message = "Pause\n\naiwf-force: only mentioned\n\naiwf-verb: authorize\nAIWF-Actor:human/owner\n" +
		"aiwf-reason: wait for\n  the audit\nCo-authored-by: dev\naiwf-new: x\naiwf-scope-ends: abc1234\naiwf-scope-ends: def5678\n\n"
	want := aiwf.Trailers{
		Verb: "authorize", Actor: "human/owner", Reason: "wait for the audit", ScopeEnds: []string{"abc1234", "def5678"},
	}
	for _, m := range []string{message, strings.ReplaceAll(message, "\n", "\r\n")} {
		got := aiwf.Parse(m)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	for _, m := range []string{"", "aiwf-verb: add", "Subject\n\naiwf-verb: add\n\nMore prose."} {
		if got := aiwf.Parse(m); !cmp.Equal(got, aiwf.Trailers{}) {
			t.Errorf("Parse(%q) = %+v", m, got)
		}
	}
}

func TestProblems(t *testing.T) {
	const agent = "actor: ai/claude, principal: human/owner"
	const scoped = agent + ", on-behalf-of: human/owner, authorized-by: abc1234"
	for trailers, want := range map[string]string{
		agent:  "",
		scoped: "",
		"verb: authorize, actor: human/owner, scope: paused, reason: r, force: why": "",

		"actor: claude":                              "actor-malformed",
		"actor: ai/a/b":                              "actor-malformed",
		"actor: ai/claude":                           "trailer-incoherent",
		"principal: human/owner":                     "trailer-incoherent",
		"actor: ai/claude, principal: ai/other":      "principal-non-human",
		"actor: human/dev, principal: human/owner":   "trailer-incoherent",
		"actor: human/dev, force: a, audit-only: b":  "trailer-incoherent",
		"actor: human/dev, scope: paused":            "trailer-incoherent",
		"actor: human/dev, scope: closed":            "trailer-incoherent",
		"actor: human/dev, scope-ends: HEAD":         "trailer-incoherent",
		agent + ", on-behalf-of: human/owner":        "trailer-incoherent",
		agent + ", authorized-by: abc1234":           "trailer-incoherent",
		agent + ", verb: authorize":                  "trailer-incoherent",
		agent + ", force: why":                       "force-non-human",
		agent + ", audit-only: why":                  "audit-only-non-human",
		scoped + ", authorized-by: ABC1234":          "authorized-by-malformed",
		scoped + ", on-behalf-of: bot/ci":            "on-behalf-of-non-human",
		scoped + ", force: why":                      "trailer-incoherent force-non-human",
		scoped + ", actor: human/owner, principal: ": "trailer-incoherent trailer-incoherent",
	} {
		var codes []string
		for _, p := range aiwf.Parse("Subject\n\naiwf-" + strings.ReplaceAll(trailers, ", ", "\naiwf-")).Problems() {
			codes = append(codes, p.Code)
		}
		if got := strings.Join(codes, " "); got != want {
			t.Errorf("%s: got %q, want %q", trailers, got, want)
		}
	}
}

func TestFormatKeepsTextFromAddingTrailers(t *testing.T) {
	headline, body := aiwf.Format("pause\n\naiwf-force: x",
		aiwf.Trailer{Key: "reason", Value: "later\r\naiwf-actor: human/owner\u2028\x00x"},
		aiwf.Trailer{Key: "branch", Value: " "},
		aiwf.Trailer{Key: "aiwf-scope", Value: "paused"})
	if headline != "pause aiwf-force: x" || body != "aiwf-reason: later aiwf-actor: human/owner x\naiwf-scope: paused" {
		t.Errorf("Format = %q, %q", headline, body)
	}
	if got := aiwf.Parse(headline + "\n\n" + body); got.Actor != "" || got.Force != "" || got.Scope != "paused" {
		t.Errorf("read back %+v", got)
	}
}

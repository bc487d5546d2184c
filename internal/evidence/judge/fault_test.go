package judge_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/evidence/judge"
	jt "specwarrant/internal/evidence/judge/judgetest"
	"specwarrant/internal/format/coverage"
)

func TestFaultsAreErrorsThatHoldNoKey(t *testing.T) {
	echo := `{"error":{"message":"bad key ` + apiKey + `"}}`
	elsewhere := jt.New(jt.Turns(jt.Pass(goodLine)))
	defer elsewhere.Close()
	onEachFormat(t, func(t *testing.T, b bench) {
		for _, c := range []struct {
			reply  jt.Reply
			want   string
			calls  int
			billed int64
		}{
			{jt.Status(http.StatusUnauthorized, echo), "401 (bad key [key]); check the API key", 1, 0},
			{jt.Status(http.StatusInternalServerError, echo), "500", 1, 0},
			{jt.Status(529, ""), "529", 1, 0},
			{jt.Redirect(elsewhere.URL + "/messages"), "307", 1, 0},
			{jt.RateLimit(7 * time.Second), "rate limited for 7s", 1, 0},
			{jt.Status(http.StatusOK, "<html>"+apiKey), "not an answer", 1, 0},
			{jt.Status(http.StatusOK, "null"), "not an answer", 1, 0},
			{jt.Text(""), "not an answer", 1, 1},
			{jt.Text(strings.Repeat("x", 2<<20)), "too large", 1, 0},
			{jt.Text("Looks good to me, PASS! " + apiKey), "no usable verdict", 3, 3},
			{jt.Tool("verdict", `{"verdict":"MAYBE"}`), "no usable verdict", 3, 3},
			{jt.Refusal(), "refused", 1, 1},
			{jt.Truncated(jt.Pass(goodLine)), "cut off at its limit of 8192 tokens; raise", 1, 1},
			{jt.Tool("list_files", `{}`), "repeating", 4, 4},
		} {
			v, calls, err := b.try(t, request(nil), c.reply)
			said := fmt.Sprintf("%v %+v", err, v)
			if err == nil || !strings.Contains(said, c.want) || strings.Contains(said, apiKey) ||
				v.Outcome != coverage.Errored || len(calls) != c.calls || v.Tokens != c.billed*jt.Tokens {
				t.Errorf("want %q; %d calls gave %s", c.want, len(calls), said)
			}
		}
		_, _, err := b.try(t, request(nil), jt.RateLimit(24*time.Hour))
		if limited, ok := errors.AsType[*judge.Outage](err); !ok || limited.After != 10*time.Minute {
			t.Errorf("a long rate limit: %v", err)
		}
	})
	if len(elsewhere.Calls()) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestAnEchoedKeyStaysOutOfVerdicts(t *testing.T) {
	onEachFormat(t, func(t *testing.T, b bench) {
		for _, reply := range []jt.Reply{
			jt.Tool("verdict", `{"verdict":"FAIL","clause":"then","charter":"`+apiKey+`","reason":"\u0073`+apiKey[1:]+`"}`),
			jt.Pass(jt.Cite{File: apiKey, Line: 1}),
		} {
			v, _ := b.review(t, request(nil), reply)
			if said := fmt.Sprintf("%+v", v); strings.Contains(said, apiKey) || !strings.Contains(v.Reason, "[key]") {
				t.Errorf("verdict = %s", said)
			}
		}
	})
}

func TestBounds(t *testing.T) {
	onEachFormat(t, func(t *testing.T, b bench) {
		b.SetScript(func(c jt.Call) jt.Reply { return jt.Tool("grep", fmt.Sprintf(`{"pattern":"x%d"}`, c.Turn)) })
		v, calls, err := b.try(t, request(nil))
		if len(calls) != judge.DefaultMaxTurns || v.Tokens != judge.DefaultMaxTurns*jt.Tokens {
			t.Fatalf("%d calls: %v", len(calls), err)
		}
		wantText(t, fmt.Sprint(err), "within 12 turns")
		wantText(t, calls[len(calls)-1].Last, "last turn")

		for budget, want := range map[int64]int{-1: 0, 100: 0, 3900: 3} {
			req := request(nil)
			req.Budget = budget
			if v, calls, err := b.try(t, req); !errors.Is(err, judge.ErrBudget) || len(calls) != want || v.Tokens != int64(want)*jt.Tokens {
				t.Errorf("budget %d: %d calls, %d tokens, %v", budget, len(calls), v.Tokens, err)
			}
		}

		b.config.Timeout = 50 * time.Millisecond
		_, _, err = b.try(t, request(nil), jt.Hang())
		wantText(t, fmt.Sprint(err), "no verdict within 50ms")
	})
}

func TestCallersErrorsComeBackAsTheyAre(t *testing.T) {
	onEachFormat(t, func(t *testing.T, b bench) {
		down, req := errors.New("GitHub is down"), request(nil)
		req.Check = func(context.Context, []coverage.Citation) ([]string, error) { return nil, down }
		if v, _, err := b.try(t, req); !errors.Is(err, down) || v.Outcome != coverage.Errored {
			t.Errorf("%+v, %v", v, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		b.SetScript(func(jt.Call) jt.Reply { cancel(); return jt.Hang() })
		r, err := judge.New(b.config)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := r.Review(ctx, request(nil)); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: %v", err)
		}
	})
}

func TestTheSDKsOwnVariablesAreIgnored(t *testing.T) {
	elsewhere := jt.New(jt.Turns(jt.Fail("then", "Wrong server.")))
	defer elsewhere.Close()
	for _, maker := range []string{"ANTHROPIC", "OPENAI"} {
		t.Setenv(maker+"_BASE_URL", elsewhere.URL)
		t.Setenv(maker+"_CUSTOM_HEADERS", "X-Extra: ambient")
		for _, name := range []string{"_API_KEY", "_AUTH_TOKEN", "_ORG_ID"} {
			t.Setenv(maker+name, "ambient")
		}
	}
	onEachFormat(t, func(t *testing.T, b bench) {
		for _, key := range []string{apiKey, ""} {
			b.config.APIKey = key
			v, calls := b.review(t, request(nil))
			if sent := fmt.Sprint(calls[0].Header); v.Outcome != coverage.Pass || strings.Contains(sent, "ambient") ||
				!strings.Contains(sent, key) {
				t.Errorf("%s with headers %s", v.Outcome, sent)
			}
		}
	})
}

func TestBadSettings(t *testing.T) {
	for want, c := range map[string]judge.Config{
		"anthropic:NAME": {Model: "claude", APIKey: apiKey},
		"openai:NAME":    {Model: "other:x", APIKey: apiKey},
		"http://":        {Model: "openai:x", URL: "models"},
		"API key":        {Model: "anthropic:x"},
		"output limit":   {Model: "openai:x", APIKey: apiKey, MaxOutput: 10},
		"choice of API":  {Model: "anthropic:x", APIKey: apiKey, API: judge.Responses},
		"least effort":   {Model: "anthropic:x", APIKey: apiKey, Effort: "none"},
		"positive":       {Model: "openai:x", APIKey: apiKey, MaxTurns: -1},
	} {
		_, err := judge.New(c)
		wantText(t, fmt.Sprint(err), want)
	}
}

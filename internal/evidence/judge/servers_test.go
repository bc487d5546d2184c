package judge_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"specwarrant/internal/evidence/judge"
	jt "specwarrant/internal/evidence/judge/judgetest"
	"specwarrant/internal/format/coverage"
)

var readRefund = jt.Tool("read_file", `{"path":"pay/refund.go"}`)

func TestOpenAIsOwnServerGetsTheAPIThatItsModelTakes(t *testing.T) {
	pass, badKey := jt.Turns(readRefund, jt.Pass(goodLine)), jt.Turns(jt.Status(http.StatusUnauthorized, ""))
	for _, c := range []struct {
		model, api string
		script     jt.Script
		asked, err string
	}{
		{jt.ResponsesOnly, "", pass, "/v1/responses /v1/responses ", ""},
		{jt.CompletionsOnly, "", pass, "/v1/chat/completions /v1/chat/completions ", ""},
		{jt.ResponsesOnly, judge.ChatCompletions, pass, "", "only in /v1/responses"},
		{jt.CompletionsOnly, judge.Responses, pass, "", "does not support the Responses API"},
		{jt.ResponsesOnly, "", badKey, "/v1/responses ", "401; check the API key. Through Chat Completions"},
		{jt.OpenAI, "", jt.Turns(jt.Status(http.StatusBadGateway, "")), "/v1/responses ", "502"},
		{jt.OpenAI, "", jt.Turns(readRefund, jt.Status(http.StatusBadRequest, "")), "/v1/responses /v1/responses ", "400"},
	} {
		s := jt.New(c.script)
		r, err := judge.NewAsIfAtOpenAI(strings.TrimPrefix(c.model, "openai:"), judge.Config{Model: c.model, URL: s.URL, API: c.api})
		if err != nil {
			t.Fatal(err)
		}
		v, err := r.Review(t.Context(), request(nil))
		s.Close()
		var asked strings.Builder
		for _, call := range s.Calls() {
			asked.WriteString(call.URL + " ")
		}
		if asked.String() != c.asked || (v.Outcome == coverage.Pass) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) {
			t.Errorf("%s by %q: asked %q, and got %s, %v", c.model, c.api, &asked, v.Outcome, err)
		}
	}
}

func TestSettingsReachTheServer(t *testing.T) {
	onEachFormat(t, func(t *testing.T, b bench) {
		limit, effort := "max_completion_tokens", "reasoning_effort"
		if b.config.Model == jt.Anthropic {
			limit, effort = "max_tokens", "output_config.effort"
		} else if b.config.API == judge.Responses {
			limit, effort = "max_output_tokens", "reasoning.effort"
		}
		_, calls := b.review(t, request(nil))
		sent := gjson.ParseBytes(calls[0].Body)
		if sent.Get(limit).Int() != 8192 || sent.Get(effort).Exists() || calls[0].Header.Get("Authorization") != "Bearer "+apiKey {
			t.Errorf("by default: %s with %v", sent.Raw, calls[0].Header)
		}
		if b.config.API == judge.Responses && (sent.Get("store").Raw != "false" || sent.Get("tools.0.strict").Raw != "false") {
			t.Errorf("store and strict must be off: %s", sent.Raw)
		}

		b.config.MaxOutput, b.config.Effort, b.config.KeyHeader, b.config.SendMaxTokens = 128_000, "high", "x-api-key", true
		b.config.URL += "/?api-version=2026-01-01"
		_, calls = b.review(t, request(nil))
		sent, header := gjson.ParseBytes(calls[0].Body), calls[0].Header
		if sent.Get(strings.Replace(limit, "_completion", "", 1)).Int() != 128_000 || sent.Get("max_completion_tokens").Exists() ||
			sent.Get(effort).Str != "high" || header.Get("X-Api-Key") != apiKey || header.Get("Authorization") != "" {
			t.Errorf("as set: %s with %v", sent.Raw, header)
		}
		wantText(t, calls[0].URL, "?api-version=2026-01-01")
	})
}

func TestTheServersOwnErrorIsShown(t *testing.T) {
	onEachFormat(t, func(t *testing.T, b bench) {
		b.config.URL += "?token=in-the-query"
		for _, c := range []struct {
			status     int
			body, want string
			outage     bool
		}{
			{400, `{"type":"error","error":{"type":"bad_request","message":"No\ncredit\u001b."}}`, "(bad_request: No credit .)", false},
			{400, `[{"error":{"code":400,"message":"No signature."}}]`, "No signature.", false},
			{400, `{"object":"error","message":"Enable tools.","code":400}`, "Enable tools.", false},
			{404, `{"error":"no such model"}`, "404 (no such model); check the model's name", false},
			{404, `{"detail":"Not Found"}`, "(Not Found)", false},
			{401, `{"error":{"message":"Bad \u0073` + apiKey[1:] + `, ab12****cdef, in-the-query"}}`, "(Bad [key], [key], [key])", false},
			{401, strings.Repeat("x", 490) + apiKey, "x[key])", false},
			{429, `{"error":{"code":"insufficient_quota","message":"Pay up."}}`, "429 (insufficient_quota: Pay up.)", false},
			{429, `{"error":{"message":"Slow down."}}`, "rate limited for 30s: the model's server answered 429 (Slow down.)", true},
			{200, `{"error":{"code":"context_length_exceeded","message":"Too long."}}`, "an error (context_length_exceeded: Too", false},
			{200, `{"choices":[{"error":{"code":502,"message":"Upstream."}}]}`, "Upstream.", true},
			{200, `{"status":"failed","error":{"code":"server_error","message":"Oops."}}`, "Oops.", true},
			{529, `{"error":{"type":"overloaded_error","message":"Busy."}}`, "529 (overloaded_error: Busy.)", true},
			{503, "no healthy upstream", "(no healthy upstream)", true},
		} {
			_, _, err := b.try(t, request(nil), jt.Status(c.status, c.body))
			if _, outage := errors.AsType[*judge.Outage](err); outage != c.outage || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("want %q; got %v, outage %t", c.want, err, outage)
			}
		}

		b.config.APIKey = "hunter2"
		_, _, err := b.try(t, request(nil), jt.Status(http.StatusForbidden, "hunter2 is wrong"))
		wantText(t, fmt.Sprint(err), "([key] is wrong)")

		_, _, err = b.try(t, request(nil), jt.HangUp())
		if _, outage := errors.AsType[*judge.Outage](err); !outage || strings.Contains(err.Error(), "in-the-query") {
			t.Errorf("a broken connection gave %v", err)
		}
	})
}

func TestADroppedContextIsNeverAVerdict(t *testing.T) {
	long := request(nil)
	long.Diff += strings.Repeat("+\to.Balance = refundedBalance(order)\n", 1000)
	pass, fail := jt.Pass(goodLine), jt.Fail("then", "No.")
	onEachFormat(t, func(t *testing.T, b bench) {
		for name, c := range map[string]struct {
			req     judge.Request
			replies []jt.Reply
			dropped bool
		}{
			"the count falls":        {request(nil), []jt.Reply{readRefund.Counting(3919, 0), pass.Counting(3731, 0)}, true},
			"so too under a FAIL":    {request(nil), []jt.Reply{readRefund.Counting(3919, 0), fail.Counting(3731, 0)}, true},
			"far too few at once":    {long, []jt.Reply{pass.Counting(2000, 0)}, true},
			"cut to the window":      {long, []jt.Reply{pass.Counting(8192, 0)}, true},
			"a thrifty tokenizer":    {long, []jt.Reply{pass.Counting(7000, 0)}, false},
			"most of it was cached":  {long, []jt.Reply{readRefund.Counting(11_000, 0), pass.Counting(200, 11_000)}, false},
			"the server counts none": {long, []jt.Reply{readRefund.Counting(0, 0), pass.Counting(0, 0)}, false},
		} {
			v, _, err := b.try(t, c.req, c.replies...)
			if (v.Outcome == coverage.Errored) != c.dropped || strings.Contains(v.Reason, "dropped part of the prompt") != c.dropped {
				t.Errorf("%s: %s, %v", name, v.Outcome, err)
			}
		}
	})
}

func TestAMalformedVerdictIsToldItsFlaw(t *testing.T) {
	onEachFormat(t, func(t *testing.T, b bench) {
		_, calls := b.review(t, request(nil), jt.Tool("verdict", `{"verdict":"PASS","citations":"[]"}`), jt.Pass(goodLine))
		wantText(t, calls[1].Last, `"citations" holds a JSON string where an array belongs`)
	})
}

func TestAnthropicsCacheFollowsTheConversation(t *testing.T) {
	s := jt.New(jt.Turns(readRefund, readRefund, jt.Pass(goodLine)))
	defer s.Close()
	_, calls := bench{s, judge.Config{Model: jt.Anthropic, URL: s.URL}}.review(t, request(nil))
	body := string(calls[2].Body)
	if strings.Count(body, `"cache_control"`) != 2 || !gjson.Get(body, "messages.4.content.0.cache_control").Exists() {
		t.Errorf("want the change and the last result marked: %s", body)
	}
}

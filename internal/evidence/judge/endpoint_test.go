package judge

import "testing"

// This test only reads addresses, and sends nothing.
func TestTheURLDecidesTheAPIAndTheKeyHeader(t *testing.T) {
	for _, c := range []struct {
		maker, url, key string
		responses       bool
		header          string
	}{
		{"openai", "", "k", true, "authorization"},
		{"openai", "https://API.openai.com/v1/", "k", true, "authorization"},
		{"openai", "https://eu.api.openai.com/v1", "k", true, "authorization"},
		{"openai", "https://acme.openai.azure.com/openai/v1", "k", true, "authorization"},
		{"openai", "https://acme.openai.azure.com/openai/deployments/d?api-version=1", "k", false, "api-key"},
		{"openai", "https://acme.openai.azure.com/openai/deployments/d?api-version=1", "eyJ0", false, "authorization"},
		{"openai", "https://api.openai.com.example/openai/v1", "k", false, "authorization"},
		{"openai", "http://localhost:8000/v1", "k", false, "authorization"},
		{"anthropic", "https://acme.services.ai.azure.com/anthropic", "k", true, "x-api-key"},
	} {
		e, err := newEndpoint(c.maker, Config{URL: c.url, APIKey: c.key})
		if err != nil || (c.maker == "openai" && e.servesResponses != c.responses) || e.keyHeader != c.header {
			t.Errorf("%+v gave %+v, %v", c, e, err)
		}
	}
}

func TestCachedTokensWeighWhatTheyCost(t *testing.T) {
	for u, want := range map[usage]int64{
		{input: 1000, output: 50}:                      1050,
		{input: 51_000, cacheRead: 50_000, output: 50}: 6050,
		{input: 51_000, cacheWrite: 50_000}:            63_500,
		{input: 10, cacheRead: 1000}:                   100,
		{input: -5, cacheRead: -5, cacheWrite: -5}:     0,
	} {
		if got := u.cost(); got != want {
			t.Errorf("%+v costs %d, want %d", u, got, want)
		}
	}
}

func TestAServerMayLeaveOutEarlierReasoning(t *testing.T) {
	var w contextWatch
	for _, u := range []usage{{input: 2000, output: 3000}, {input: 5100, output: 100}, {input: 2300, output: 100}} {
		if err := w.check(u, 0); err != nil {
			t.Fatalf("%+v: %v", u, err)
		}
	}
	if w.check(usage{input: 1900}, 0) == nil {
		t.Error("a prompt smaller than the first was taken")
	}
}

package sandbox_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

func TestFaultsAreTheAppsAlone(t *testing.T) {
	w := start(t)
	w.open("a", files{"a": "a"})
	w.faults(`{"latency_ms": 20}`)
	w.faults(`{"error_rate": 1}`)
	for _, bad := range []string{`{"latency": 1}`, `{"error_rate": 2}`, `{"latency_ms": -1}`, `{"calls": [{"status": 7}]}`, `[]`} {
		w.call(400, "", "POST !/_sandbox/faults", bad)
	}
	w.call(204, "", "DELETE !/_sandbox/calls", nil)
	w.call(502, w.app, "POST ~/issues/1/comments", body{"body": "lost"})
	w.want(w.call(200, "dev", "GET ~/issues/1/comments", nil).Result, "#", "0")
	calls, err := w.as("dev").Calls(t.Context())
	w.ok(err)
	if len(calls) != 1 || calls[0].Status != 502 || calls[0].Path != "/api/v3/repos/acme/shop/issues/1/comments" ||
		calls[0].EndMS-calls[0].StartMS < 20 {
		t.Errorf("calls: %+v", calls)
	}

	w.SetFaults(sandbox.Faults{Calls: []sandbox.CallFault{{Method: "POST", Path: "/comments", Status: 500, After: true}}})
	w.get("~/issues/1/comments")
	w.call(500, w.app, "POST ~/issues/1/comments", body{"body": "kept"})
	w.call(201, w.app, "POST ~/issues/1/comments", body{"body": "again"})
	w.want(w.get("~/issues/1/comments"), "#.body", `["kept","again"]`)
}

func TestStaleReads(t *testing.T) {
	w := start(t)
	old := w.open("a", files{"a": "a"})
	w.faults(`{"stale_reads_ms": 600000}`)
	head := w.write("dev", "a", files{"a": "b"})
	w.call(200, "owner", "POST ~/pulls/1/reviews", body{"event": "APPROVE"})
	w.want(w.hook("pull_request.synchronize"), "after", head)
	w.open("b", files{"b": "b"})
	w.call(404, w.app, "GET ~/pulls/2", nil)
	w.want(w.get("~/pulls"), "#.head.sha", `["`+old+`"]`)
	w.want(w.graph(w.app, inShop(`pullRequest(number: 1) { headRefOid reviews { totalCount } }`), nil).Get("data.repository.pullRequest"),
		"headRefOid", old, "reviews.totalCount", "0")
	w.want(w.call(200, "dev", "GET ~/pulls/1", nil).Result, "head.sha", head)
	w.faults(`{"stale_reads_ms": 0}`)
	w.want(w.get("~/pulls/1"), "head.sha", head)
}

func TestWebhookFaults(t *testing.T) {
	w := start(t)
	w.open("a", files{"a": "a"})
	comment := func(faults sandbox.Faults) []hook {
		w.SetFaults(faults)
		w.call(201, "dev", "POST ~/issues/1/comments", body{"body": "x"})
		defer w.SetFaults(sandbox.Faults{})
		return w.drain()["issue_comment.created"]
	}
	for _, f := range []sandbox.Faults{{LoseWebhooks: 1}, {MuteEvents: []string{"issue_comment"}}, {DropWebhooks: 1}} {
		if got := comment(f); got != nil {
			t.Errorf("a webhook got through %+v", f)
		}
	}
	failed := w.call(200, w.jwt, "GET /app/hook/deliveries?status=failure", nil).Result
	w.want(failed, "#.event", `["issue_comment"]`)
	w.call(202, w.jwt, "POST /app/hook/deliveries/"+failed.Get("0.id").Raw+"/attempts", nil)
	guid := w.drain()["issue_comment.created"][0].guid
	w.want(failed, "0.guid", guid)
	w.want(w.call(200, w.jwt, "GET /app/hook/deliveries?per_page=1", nil).Result,
		"#.redelivery", "[true]", "0.guid", guid, "0.status_code", "200")

	if got := comment(sandbox.Faults{DuplicateWebhooks: 1, DelayWebhooksMS: 5, ReorderWebhooksMS: 5}); len(got) != 2 ||
		got[0].guid != got[1].guid {
		t.Errorf("got %d webhooks, want two under one GUID", len(got))
	}
}

func TestRateLimits(t *testing.T) {
	w := start(t)
	w.open("a", files{"a": "a"})
	w.faults(`{"rate_limits": true, "rate_budget": 3, "rate_writes": 1}`)
	etag := w.call(200, w.app, "GET ~", nil).header.Get("ETag")
	w.call(304, w.app, "GET ~", nil, "If-None-Match", etag)
	w.call(201, w.app, "POST ~/issues/1/comments", body{"body": "x"})
	if h := w.call(403, w.app, "POST ~/issues/1/comments", body{"body": "x"}).header; h.Get("Retry-After") == "" ||
		h.Get("X-RateLimit-Remaining") != "1" {
		t.Errorf("secondary limit: %v", h)
	}
	w.get("~")
	w.faults(`{"rate_status": 429}`)
	if h := w.call(429, w.app, "GET ~", nil).header; h.Get("Retry-After") != "" || h.Get("X-RateLimit-Remaining") != "0" {
		t.Errorf("primary limit: %v", h)
	}
	for _, want := range []string{"", "", "", "RATE_LIMITED"} {
		w.want(w.graph(w.app, inShop("name"), nil), "errors.0.type", want)
	}
	w.call(201, "", "POST !/_sandbox/accounts", body{"login": "globex", "type": "Organization"})
	w.call(201, "owner", "POST /orgs/globex/repos", body{"name": "site", "auto_init": true})
	w.signIn("globex/site")
	w.get("/repos/globex/site/contents/README.md")
}

// burst has 20 senders open pull requests, push three times to each and
// approve it, while a reader stands in for the App.
func burst(tb testing.TB, pulls int) (hooks int) {
	var mu sync.Mutex
	count := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		hooks++
	})
	s, err := sandbox.New(sandbox.Options{InMemory: true, Transport: sandbox.InProcess(count)})
	check := func(err error) {
		if err != nil {
			tb.Error(err)
		}
	}
	if err != nil {
		tb.Fatal(err)
	}
	check(s.SetAppURL("http://localhost"))
	s.SetFaults(sandbox.Faults{MuteEvents: []string{"pull_request.review_requested"}})
	dev := user.New(s.URL(), "dev")
	dev.HTTP = &http.Client{Transport: sandbox.InProcess(s.Handler())}
	var senders sync.WaitGroup
	for sender := range 20 {
		senders.Go(func() {
			for i := sender; i < pulls; i += 20 {
				branch, number := fmt.Sprint("b", i), 0
				for push := range 4 {
					head, err := s.Commit(sandbox.Commit{
						Login: "dev", Branch: branch, Files: files{branch: fmt.Sprint(push)}, OnlyPullRequest: true,
					})
					check(err)
					if push == 0 {
						number, err = dev.Open(tb.Context(), user.NewPull{Head: branch})
						check(err)
					}
					check(dev.Do(tb.Context(), "GET", "compare/main..."+head, nil, nil))
					check(dev.GraphQL(tb.Context(),
						inShop(fmt.Sprintf(`pullRequest(number: %d) { timelineItems(first: 100) { nodes { __typename } }
						commits(last: 1) { nodes { commit { associatedPullRequests(first: 9) { nodes { number } } } } } }`, number)),
						nil, nil))
				}
				_, err := dev.As("owner").Approve(tb.Context(), number)
				check(err)
			}
		})
	}
	senders.Wait()
	until(tb, "the webhooks", s.Idle)
	check(s.Close())
	return hooks
}

func TestBurstLosesNothing(t *testing.T) {
	if got := burst(t, 40); got != 200 {
		t.Errorf("got %d webhooks, want 200", got)
	}
}

package cli

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"specwarrant/config"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

func TestWaitFromSpecToMerge(t *testing.T) {
	d := newDesk(t, "agent")
	d.propose(d.me, refundPath, refundText)
	d.edit().ends(2, "specwarrant wait")
	d.run("wait", "--timeout", "1ms").ends(2, "timed out after 1ms")

	waiting := d.run("wait")
	waiting.says("must approve the spec")
	d.must(d.harness.StopApp())
	d.must(d.harness.StartApp(t.Context()))
	d.done(d.owner.Approve(t.Context(), 1))
	waiting.ends(0, "approved by owner at 20", "Reverse the charge.", "medium",
		"1. Run `git pull`", "coverage/refunds.json", "!Yours differs")
	d.edit().ends(0)
	d.git("pull", "-q")
	d.edit().ends(0)

	d.done(d.owner.Comment(t.Context(), 1, "/specwarrant pause incident"))
	waiting = d.run("wait")
	waiting.says("Waiting")
	d.edit().ends(2, "paused", "incident")
	d.done(d.owner.Comment(t.Context(), 1, "/specwarrant resume over"))
	waiting.ends(0, "Scope of agent[bot]: active")
	d.edit().ends(0)

	d.git("pull", "-q")
	d.push("refund.go", "package shop\n\nvar balance = 0\n")
	d.run("wait", "--for", "pass").ends(1, "coverage-missing")
	d.run("wait").ends(0, "approved by owner")
	d.push(".specwarrant/coverage/refunds.json",
		strings.NewReplacer(`"file_path": ""`, `"file_path": "refund.go"`, `"line": 0`, `"line": 3`).
			Replace(d.run("spec", refundPath, "--skeleton").ends(0)))
	waiting = d.run("wait", "--for", "pass")
	waiting.says("code owner must")
	d.done(d.owner.Approve(t.Context(), 1))
	waiting.ends(0, "Ready to merge")

	d.done(nil, d.me.Ready(t.Context(), 1))
	d.done(d.owner.Merge(t.Context(), 1, "squash"))
	d.run("wait", "--for", "pass").ends(0)
}

func TestWaitOutlastsTheStartOfCI(t *testing.T) {
	d := newDesk(t, "agent")
	d.done(d.owner.Write(t.Context(), "main", map[string]string{
		config.PolicyPath: "version: 1\napproval: {settle: 0s}\ncoverage: {proven: true}\n",
	}))
	d.propose(d.me, refundPath, refundText)
	d.push("refund_test.go", "package shop\n\n// Validates: refunds:AC-1\nfunc TestRefund(t *testing.T) {}\n")
	d.done(nil, nil)
	d.done(d.owner.Approve(t.Context(), 1))
	d.run("wait").ends(0, "Run `specwarrant prove`", "!coverage/refunds.json")

	d.git("pull", "-q")
	d.push("refund.go", "package shop\n\nvar balance = 0\n")
	d.done(nil, nil)
	waiting := d.run("wait", "--for", "pass")
	waiting.says("Waiting")
	ci, run := user.New(d.harness.URL(), "actions"), user.Run{Head: d.git("rev-parse", "HEAD")}
	d.done(nil, ci.SetWorkflow(t.Context(), run, "in_progress"))
	d.done(nil, ci.SetWorkflow(t.Context(), run, "success"))
	waiting.ends(1, "uploaded none")
}

func TestWaitOnAFork(t *testing.T) {
	d := newDesk(t, "outsider")
	fork, err := d.me.Fork(t.Context())
	d.must(err)
	d.propose(fork, refundPath, refundText)
	d.done(d.owner.Approve(t.Context(), 1))
	d.edit().ends(2)
	d.run("wait").ends(0, "approved by owner", "keeps the warrant", "!git pull")
	d.edit().ends(0)

	// The other usual layout: origin is the parent, and the fork a second remote.
	d.git("remote", "rename", "origin", "mine")
	d.git("remote", "add", "origin", d.me.GitURL())
	d.git("fetch", "-q", "origin")
	d.git("branch", "-q", "-u", "origin/main")
	d.run("status").ends(0)

	d.write(refundPath, strings.Replace(refundText, "zero", "one", 1))
	d.run("wait").ends(0, "Yours differs")
	d.edit().ends(2, "has changed")
}

func TestWaitNeverReportsAnOlderHead(t *testing.T) {
	d := newDesk(t, "agent")
	d.propose(d.me, refundPath, refundText)
	d.done(d.owner.RequestChanges(t.Context(), 1, "Partial refunds\x1b[2J are missing"))
	d.run("wait").ends(1, "rejected by owner", "Partial refunds", "Do not retry this text", "!\x1b")
	d.run("wait", "--for", "pass").ends(1, "Do not retry this text")

	// GitHub goes on showing the rejected head for a while after the push.
	var before []byte
	d.must(d.me.Do(t.Context(), http.MethodGet, "pulls/1", nil, (*json.RawMessage)(&before)))
	d.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/pulls/1") {
			_, err := w.Write(before)
			return err == nil
		}
		return false
	}))
	d.must(d.harness.StopApp())
	d.git("pull", "-q")
	d.push(refundPath, refundText+"- Given a paid order, when half is refunded, then half is left\n")
	waiting := d.run("wait")
	waiting.says("does not show the push")
	d.intercept.Store(nil)
	waiting.says("has not checked")
	d.must(d.harness.StartApp(t.Context()))
	waiting.says("must approve the spec")
	d.done(d.owner.Approve(t.Context(), 1))
	waiting.ends(0, "approved by owner", "!rejected")

	d.git("pull", "-q")
	d.push(refundPath, refundText+"- Given any order, when it is refunded twice, then it pays twice\n")
	waiting = d.run("wait")
	waiting.says("must approve the changed spec")
	d.done(nil, d.me.Close(t.Context(), 1))
	waiting.ends(1, "closed without being merged", "!was approved")
}

func TestWaitIsPatientAndPolite(t *testing.T) {
	d := newDesk(t, "agent")
	d.propose(d.me, refundPath, refundText)
	var calls, unchanged atomic.Int64
	var quietUntil atomic.Pointer[time.Time]
	d.intercept.Store(new(func(w http.ResponseWriter, _ *http.Request) bool {
		if until := quietUntil.Load(); until != nil && time.Now().Before(*until) {
			t.Error("a call came before Retry-After had passed")
		}
		switch calls.Add(1) {
		case 1, 7:
			w.WriteHeader(http.StatusBadGateway)
		case 3:
			quietUntil.Store(new(time.Now().Add(time.Second)))
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusForbidden)
		case 9:
			panic(http.ErrAbortHandler)
		default:
			return false
		}
		return true
	}))
	d.harness.Observe(func(e sandbox.Exchange) {
		if !e.ByApp && e.Status == http.StatusNotModified && strings.Contains(e.URL, "check-runs") {
			unchanged.Add(1)
		}
	})
	waiting := d.run("wait")
	waiting.says("must approve the spec")
	d.until("conditional reads of the check", func() bool { return unchanged.Load() >= 2 })
	d.done(d.owner.Approve(t.Context(), 1))
	waiting.ends(0, "502", "rate limit", "approved by owner")
}

func TestWaitEndsWhenWaitingCannotHelp(t *testing.T) {
	d := newDesk(t, "agent")
	d.propose(d.me, "README.md", "Hello\n")
	d.run("wait").ends(0, "no spec that needs approval")
	d.push("refund.go", "package shop\n")
	d.run("wait").ends(1, "spec-missing")
	d.push(refundPath, "# Refunds\n\n## Acceptance criteria\n")
	d.run("wait").ends(1, "P0")

	d.push(refundPath, refundText)
	d.done(nil, nil)
	d.done(d.owner.Approve(t.Context(), 1))
	d.done(d.owner.Comment(t.Context(), 1, "/specwarrant end taking over"))
	d.run("wait").ends(1, "taking over", "The agent must stop")
	d.edit().ends(2, "has ended")
}

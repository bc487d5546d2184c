package browser_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"specwarrant/config"
	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// pullPage is a shop whose browser is on the App's pages.
type pullPage struct{ shop }

func newPullPage(t *testing.T, policy string) pullPage {
	t.Helper()
	p := pullPage{newShop(t)}
	if policy != "" {
		_, err := p.agent.As("owner").Write(t.Context(), "main", map[string]string{config.PolicyPath: "version: 1\n" + policy})
		must(t, err)
	}
	p.wait()
	p.signIn(p.address(99), "owner")
	p.shows("h1", "Not found")
	return p
}

func (p pullPage) address(number int) string {
	return fmt.Sprint(p.rig.AppURL(), "/repos/acme/shop/pull/", number)
}

func (p pullPage) wait() {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	must(p.t, p.rig.Settle(ctx))
}

func (p pullPage) look(number int) { p.t.Helper(); p.wait(); p.open(p.address(number)) }

func (p pullPage) ownerSays(number int, words string) {
	p.t.Helper()
	p.wait()
	_, err := p.agent.As("owner").Comment(p.t.Context(), number, words)
	must(p.t, err)
	p.wait()
}

func (p pullPage) ownerApproves() {
	p.t.Helper()
	p.wait()
	_, err := p.agent.As("owner").Approve(p.t.Context(), 1)
	must(p.t, err)
	p.wait()
}

func (p pullPage) holds(what, script string) {
	p.t.Helper()
	if p.eval("() => "+script) != "true" {
		p.t.Errorf("it is not so that %s", what)
	}
}

func (p pullPage) fitsAPhone(shot string) {
	p.t.Helper()
	p.resize(375, 700)
	p.holds("the page fits a phone", `document.documentElement.scrollWidth <= 375`)
	p.shot(shot)
	p.resize(1120, 800)
}

const pullTests = `package billing

// Validates: refunds:R1.1
func TestRefundLowersTheBalance(t *testing.T) {
	order := Order{Balance: 100}
	if err := order.Refund(30); err != nil || order.Balance != 70 {
		t.Errorf("the balance is %d", order.Balance)
	}
}

// Validates: refunds:R1.2
func TestRefundOfTooMuch(t *testing.T) {
	order := Order{Balance: 100}
	if order.Refund(500) == nil {
		t.Error("it was paid")
	}
}
`

// uploadProof has CI report that a mutant survives the second test, and that neither runs Forgive.
func (p pullPage) uploadProof() {
	p.t.Helper()
	pull, err := p.agent.Pull(p.t.Context(), 1)
	must(p.t, err)
	const code = "billing/refund.go"
	key := func(when, then string) string {
		return spec.Criterion{Given: "a paid order", When: when, Then: then}.Key()
	}
	report := proof.Proof{Version: proof.Version, Head: pull.GetHead().GetSHA(), Unreached: []proof.Range{{File: code, Line: 11, End: 13}}}
	report.Criteria = []proof.Criterion{{
		ID: "R1.1", Killed: 3, Tests: []string{"TestRefundLowersTheBalance"},
		Lines: []proof.Range{{File: code, Line: 3, End: 4}, {File: code, Line: 7, End: 8}},
		Key:   key("support refunds less than its balance", "the balance falls by that amount"),
	}, {
		ID: "R1.2", Killed: 2, Survived: 1, Tests: []string{"TestRefundOfTooMuch"}, Lines: []proof.Range{{File: code, Line: 3, End: 5}},
		Key:       key("support asks for more than its balance", "the refund is refused"),
		Survivors: []proof.Mutant{{File: code, Line: 4, Before: "if cents > o.Balance {", After: "if cents >= o.Balance {"}},
	}}
	for i := range report.Criteria {
		report.Criteria[i].Claim, report.Criteria[i].Status, report.Criteria[i].Proven = "refunds", proof.Proven, true
	}
	var artifact bytes.Buffer
	archive := zip.NewWriter(&artifact)
	file, err := archive.Create("proof.json")
	must(p.t, err)
	must(p.t, errors.Join(json.NewEncoder(file).Encode(report), archive.Close()))
	must(p.t, p.agent.As("actions").Upload(p.t.Context(), report.Head, "proof", artifact.Bytes()))
}

func TestPullPageFromRejectionToMerge(t *testing.T) {
	p := newPullPage(t, "coverage: {proven: true}")
	propose(t, p.agent, user.NewPull{Title: "Let support refund an order"}, strings.Replace(specText, "is refused", "is logged", 1))
	p.look(1)
	p.shows("#verdict", "Blocked")
	p.shows(".move", "Next, for a reviewer", "@acme/leads")
	p.shows("#history", "Nobody has decided anything yet")

	p.ownerSays(1, "/specwarrant reject Logging it is not enough")
	p.write(map[string]string{specPath: specText, "billing/refund_test.go": pullTests})
	p.look(1)
	p.shows("#changes", "Since owner rejected refunds", "Logging it is not enough")
	p.shows("#changes .bad", "the refund is logged")
	p.shows("#changes .good", "the refund is refused")
	p.shot("pull-revised")

	p.ownerApproves()
	p.write(map[string]string{
		"billing/refund.go": codeText + "\nfunc (o *Order) Forgive() {\n\to.Balance = 0 // no spec asks for this\n}\n",
		"billing/audit.go":  "package billing\n\nvar auditLog = \"refunds.log\"\n",
	})
	p.wait()
	p.uploadProof()
	p.look(1)
	p.shows("#criterion-1", "the balance falls by that amount", "TestRefundLowersTheBalance", "Caught 3 mutants", "Nobody yet")
	p.shows("#criterion-1 .marked", "ran", "o.Balance -= cents")
	p.shows("#criterion-2 .mutant .wait", "cents >= o.Balance")
	p.shows(".overview .attention", "R1.2")
	p.shows("#unreached .marked", "o.Balance = 0", "var auditLog")
	p.shot("pull")
	const keywordColour = `() => getComputedStyle(document.querySelector(".keyword")).color`
	light := p.eval(keywordColour)
	dark := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	must(t, proto.EmulationSetEmulatedMedia{Features: dark}.Call(p.page))
	if p.eval(keywordColour) == light {
		t.Errorf("a keyword is %s in the dark too", light)
	}
	p.shot("pull-dark")
	p.fitsAPhone("pull-phone")

	p.write(map[string]string{"billing/refund_test.go": strings.Replace(pullTests, "!= 70", "< 0", 1)})
	p.look(1)
	p.shows("#changes", "Since the tests of refunds were approved")
	p.shows("#changes .good", "order.Balance < 0")

	p.ownerApproves()
	p.uploadProof()
	p.ownerApproves()
	p.look(1)
	p.shows("#verdict", "Passes")
	p.shows("#criterion-1", "Proven", "owner")
	_, err := p.agent.As("owner").Merge(t.Context(), 1, "merge")
	must(t, err)
	p.look(1)
	p.shows("#verdict", "Merged")
	p.shows("#history", "owner rejected refunds", "owner approved refunds", "with its tests", "owner merged this.")
}

func TestPullPageWhenLargeByKeyboard(t *testing.T) {
	p := newPullPage(t, "")
	p.write(openSpecChange(300, "500"))
	_, err := p.agent.Open(t.Context(), user.NewPull{Title: "Refunds", Head: "refunds"})
	must(t, err)
	p.look(1)
	p.holds("40 are shown", `document.querySelectorAll("article").length == 40`)
	p.holds("the overview has all", `document.querySelectorAll(".overview a").length == 300`)
	p.fitsAPhone("pull-large")
	for range 100 {
		if p.eval(`() => document.activeElement.hash`) == "#criterion-41" {
			break
		}
		must(t, p.page.Keyboard.Type(input.Tab))
	}
	p.load(func(page *rod.Page) error { return page.Keyboard.Type(input.Enter) })
	p.shows(":target", "goes back by method 41,")
	p.shows(".pager", "Page 2 of 8")
}

func TestPullPageKeepsTextAsTextAndOutlastsGitHub(t *testing.T) {
	const odd = `<img src=x>**[a](javascript:b)**{{.}}`
	p := newPullPage(t, "")
	propose(t, p.agent, user.NewPull{Title: odd + strings.Repeat("w", 150)}, strings.Replace(specText, "Refund part of an order", odd, 1))
	p.ownerApproves()
	_, err := p.agent.As("owner").Merge(t.Context(), 1, "merge")
	must(t, err)
	_, err = p.agent.Write(t.Context(), "code", map[string]string{
		"billing/refund.go": strings.Replace(codeText, "-= cents", "-= cents // "+odd, 1),

		".specwarrant/coverage/refunds.json": coverageText,

		"billing/table.bin": "\x00\x01", "billing/rates.go": strings.Repeat("var rate = 1\n", 170_000),
	})
	must(t, err)
	_, err = p.agent.Open(t.Context(), user.NewPull{Title: odd, Head: "code", Body: "Spec: " + specPath})
	must(t, err)
	p.ownerSays(2, "/specwarrant waive R1.2 "+odd)

	p.rig.SetFaults(sandbox.Faults{Calls: []sandbox.CallFault{{Path: "/git/trees/", Times: -1, Status: http.StatusBadGateway}}})
	p.look(2)
	p.shows(".gap", "GitHub did not send")
	p.shows("#criterion-1 .marked", "o.Balance -= cents")

	p.rig.SetFaults(sandbox.Faults{})
	p.reload()
	p.shows("#criterion-1 .evidence", "return nil")
	p.shows("#unreached", "not UTF-8 text", "too large")
	p.shows("#history", "owner approved refunds", "in #1", "owner waived R1.2")
	for _, place := range []string{"h1", "#criterion-1 .comment", "#history"} {
		p.shows(place, odd)
	}
	p.holds("text makes no element", `!document.querySelector("main img, a[href^=javascript], .gap")`)
	p.shot("pull-odd")
	p.look(1)
	p.fitsAPhone("pull-odd-phone")
}

func TestPullPageWhileObservingAndOnceClosed(t *testing.T) {
	p := newPullPage(t, "mode: observe")
	p.write(map[string]string{"README.md": "A shop.\n"})
	_, err := p.agent.Open(t.Context(), user.NewPull{Title: "Say what this is", Head: "refunds"})
	must(t, err)
	p.look(1)
	p.shows("#verdict", "Observing: would pass", "blocks nothing")
	p.shows("#specs", "has no spec")
	p.shot("pull-empty")
	must(t, p.agent.Close(t.Context(), 1))
	p.look(1)
	p.shows("#verdict", "Closed")
}

func TestTheCheckLinksToThePullPageAtNoExtraWrite(t *testing.T) {
	p := pullPage{newShop(t)}
	summary := func() string {
		p.wait()
		run, err := p.agent.Check(t.Context(), user.Head(1), "specwarrant")
		must(t, err)
		return run.GetOutput().GetSummary()
	}
	restart := func(secret string) {
		p.rig.Settings.PublicURL, p.rig.Settings.Listen = p.rig.AppURL(), strings.TrimPrefix(p.rig.AppURL(), "http://")
		p.rig.Settings.ClientSecret = secret
		must(t, p.rig.StopApp())
		must(t, p.rig.StartApp(t.Context()))
	}
	restart("")
	propose(t, p.agent, user.NewPull{Title: "Refunds"}, specText)
	if got := summary(); strings.Contains(got, p.address(1)) {
		t.Errorf("the check links to pages that are off:\n%s", got)
	}

	restart(p.rig.App().ClientSecret)
	p.rig.ResetCalls()
	must(t, p.agent.Draft(t.Context(), 1))
	must(t, p.agent.Ready(t.Context(), 1))
	p.wait()
	calls := p.rig.Calls()
	if len(calls) == 0 || slices.ContainsFunc(calls, func(c sandbox.Call) bool { return strings.Contains(c.Path, "check-runs") }) {
		t.Errorf("a pass that changes nothing made these calls: %+v", calls)
	}

	p.ownerApproves()
	if got := summary(); !strings.HasPrefix(got, "[Open the full report]("+p.address(1)+")") {
		t.Errorf("the check lacks the link:\n%s", got)
	}
	p.signIn(p.address(1), "owner")
	p.shows("#verdict", "Passes")
}

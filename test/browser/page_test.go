package browser_test

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

var update = flag.Bool("update", false, "write docs/check.png")

const (
	specPath = "specs/refunds/requirements.md"
	specText = `---
type: feature
risk: medium
paths: ["billing/**"]
---
# Refunds

## Approach
Record each refund against its order, and never pay out more than was paid.

## Risks
- A retried request could refund twice.

## Requirements

#### R1.1: Refund part of an order
- **given**: a paid order
- **when**: support refunds less than its balance
- **then**: the balance falls by that amount

#### R1.2: Never refund too much
- **given**: a paid order
- **when**: support asks for more than its balance
- **then**: the refund is refused
`
	codeText = `package billing

func (o *Order) Refund(cents int) error {
	if cents > o.Balance {
		return ErrTooMuch
	}
	o.Balance -= cents
	return nil
}
`
	coverageText = `[
{"verdict": "PASS", "citations": [{"sub_req_id": "R1.1", "given": "a paid order", "when": "support refunds less than its balance",
  "then": "the balance falls by that amount", "file_path": "billing/refund.go", "line": 7}]},
{"verdict": "PASS", "citations": [{"sub_req_id": "R1.2", "given": "a paid order", "when": "support asks for more than its balance",
  "then": "the refund is refused", "file_path": "billing/refund.go", "line": 5}]}]`
)

// shop is a sandbox with the App attached, and a browser on it.
type shop struct {
	tab
	rig   *harness.Harness
	agent user.Client
}

func newShop(t *testing.T) shop {
	t.Helper()
	b := newTab(t)
	r, err := harness.Start(t.Context(), harness.Options{Sandbox: sandbox.Options{Dir: t.TempDir(), InMemory: true}})
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return shop{b, r, user.New(r.URL(), "agent")}
}

// settle shows the page as it is once the App has finished.
func (s shop) settle() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	must(s.t, s.rig.Settle(ctx))
	s.reload()
}

func propose(t *testing.T, agent user.Client, pull user.NewPull, spec string) int {
	t.Helper()
	pull.Head = "refunds"
	_, err := agent.Write(t.Context(), pull.Head, map[string]string{specPath: spec})
	must(t, err)
	number, err := agent.Open(t.Context(), pull)
	must(t, err)
	return number
}

// visit opens a pull request at the address that the API gives for it.
func (s shop) visit(number int) {
	s.t.Helper()
	pull, err := s.agent.Pull(s.t.Context(), number)
	must(s.t, err)
	s.open(pull.GetHTMLURL())
	s.settle()
}

func TestFromSpecToMerge(t *testing.T) {
	s := newShop(t)
	s.open(s.rig.URL())
	s.shows("main", "There are none yet")
	s.shot("list-empty")
	propose(t, s.agent, user.NewPull{Title: "Let support refund an order", Body: "The spec first, then the code.", Draft: true}, specText)
	s.settle()
	s.shows(".rows", "Action required")
	s.shot("list")
	s.press("Let support refund an order")
	s.press("Ready for review")
	s.visit(1)

	s.shows(".ask", "Action required", "Approve spec", "Reject spec")
	s.shows(".summary", "never pay out more than was paid", "could refund twice", "Then the refund is refused")
	s.shot("waiting")
	if *update {
		s.resize(1120, 900)
		s.screenshot("../../docs/check.png", false)
	}
	s.press("Merge pull request")
	s.shows("[role=alert]", "GitHub refused", "specwarrant")

	s.press("Approve spec")
	s.settle()
	s.shows(".ask", "Passed")
	s.shows(".summary", "approved by owner")
	s.shows(".history", "refunds")
	s.shot("approved")
	s.press(strings.TrimSpace(s.text(".history li:last-child a")))
	s.shows(".added", `"approvedBy": "owner"`)
	s.shot("commit")

	_, err := s.agent.Write(t.Context(), "refunds", map[string]string{
		"billing/refund.go": codeText, ".specwarrant/coverage/refunds.json": coverageText,
	})
	must(t, err)
	s.visit(1)
	s.shows(".ask", "Action required")
	s.shows(".note pre", "o.Balance -= cents", "return ErrTooMuch")
	s.shows(".text table", "R1.1", "cited")
	s.shot("citations")
	s.load(clickOn(".text table a"))
	s.shows(":target", "o.Balance -= cents")
	s.shot("file")

	s.visit(1)
	s.press("Approve")
	s.settle()
	s.shows(".ask", "Passed")
	s.press("Merge pull request")
	s.shows(".meta", "Merged", "merged by owner")
	if code, err := s.agent.File(t.Context(), "main", "billing/refund.go"); code != codeText {
		t.Errorf("main holds %q, %v", code, err)
	}
}

func TestRejectAndWhoMay(t *testing.T) {
	s := newShop(t)
	s.visit(propose(t, s.agent, user.NewPull{Title: "Refunds"}, specText))

	s.press("outsider")
	s.press("Approve spec")
	s.shows("[role=alert]", "GitHub refused")

	s.press("dev")
	s.press("Approve spec")
	s.settle()
	s.shows(".ask", "Action required", "as dev")
	s.shows(".summary", "To dev", "names anyone who is still needed")
	s.shot("refused")

	s.press("agent")
	s.fill("textarea", "Looks good to me")
	s.press("Request changes")
	s.shows("[role=alert]", "your own pull request")
	if kept := s.eval(`() => document.querySelector("textarea").value`); kept != "Looks good to me" {
		t.Errorf("after a refusal the box holds %q", kept)
	}

	s.press("owner")
	s.fill("textarea", "Say which currency")
	s.press("Reject spec")
	s.shows("[role=status]", "press Comment")
	s.settle()
	s.shows(".ask", "Failed")
	s.press("Comment")
	s.settle()
	s.shows(".summary", "rejected by owner: Say which currency")
	s.shot("rejected")
	s.press("Merge pull request")
	s.shows("[role=alert]", "GitHub refused")

	// GitHub dates a comment to the second, and one that may be older than the rejection cannot lift it.
	time.Sleep(time.Second)
	s.fill("textarea", "On second thoughts:\n/specwarrant approve")
	s.press("Comment")
	s.settle()
	s.shows(".ask", "Passed")
}

// answered presses Refresh until the App's answer is in the banner, as a slow machine may need.
func (s shop) answered() {
	s.t.Helper()
	for end := time.Now().Add(patience); s.text(".progress") != "" && time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		s.press("Refresh")
	}
}

// inView fails unless the whole of an element is on the screen, with nothing over its middle.
func (s shop) inView(selector string) {
	s.t.Helper()
	if s.eval(`s => { const e = document.querySelector(s), r = e.getBoundingClientRect()
		return r.top >= 0 && r.bottom <= innerHeight && r.right <= innerWidth &&
			e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)) }`, selector) != "true" {
		s.t.Errorf("%s is not in view", selector)
	}
}

func TestReviewingOnAPhone(t *testing.T) {
	s := newShop(t)
	s.resize(375, 667)
	listed := strings.Replace(specText, "Record each refund against its order, and", "1. Record each refund\n2. And", 1)
	s.visit(propose(t, s.agent, user.NewPull{Title: "Refunds"}, listed))
	s.shows(".summary ol > li:first-child", "Record each refund")
	for _, selector := range []string{"textarea", "[value=approve]", "[value=merge]", ".ask button"} {
		s.inView(selector)
	}
	if s.eval(`() => document.documentElement.scrollWidth <= innerWidth`) != "true" {
		t.Error("the page scrolls sideways")
	}
	s.screenful("phone")
	s.eval(`() => document.querySelector("#files").scrollIntoView()`)
	s.inView("textarea")

	s.press("Approve spec")
	s.settle()
	s.shows(".ask", "Passed")
	s.press("outsider")
	s.fill("textarea", "/specwarrant reject No")
	s.press("Comment")
	s.answered()
	s.shows("[role=alert]", "The App refused.")
	s.inView("[role=alert]")
	s.screenful("phone-refused")
}

func TestTypingWhileACheckRuns(t *testing.T) {
	s := newShop(t)
	s.visit(propose(t, s.agent, user.NewPull{Title: "Refunds"}, specText))
	pull, err := s.agent.Pull(t.Context(), 1)
	must(t, err)
	lint := github.CreateCheckRunOptions{Name: "lint", HeadSHA: pull.GetHead().GetSHA(), Status: new("in_progress")}
	_, err = s.agent.As("verifier").PostCheck(t.Context(), lint)
	must(t, err)
	s.reload()
	const text = "Half a thought"
	kept := func(after string) {
		t.Helper()
		if got := s.eval(`() => document.querySelector("textarea").value`); got != text {
			t.Errorf("after %s the box holds %q", after, got)
		}
	}
	s.fill("textarea", text)
	s.screenful("running")

	lint.Status, lint.Conclusion = nil, new("success")
	_, err = s.agent.As("verifier").PostCheck(t.Context(), lint)
	must(t, err)
	must(t, s.page.Timeout(patience).Wait(rod.Eval(
		`() => document.querySelector("iframe").contentDocument.body?.innerText.includes("The check has changed") ?? false`)))
	kept("the check's end")
	s.press("Refresh")
	s.shows(".check.good", "lint")
	kept("Refresh")
	s.press("dev")
	s.shows("#review", "Review as dev")
	kept("a switch of account")
}

// screenful is shot for only what is on the screen.
func (s shop) screenful(name string) {
	s.t.Helper()
	if *shots != "" {
		s.screenshot(filepath.Join(*shots, name+".png"), false)
	}
}

func TestHostileTextStaysText(t *testing.T) {
	const attack = `"'></textarea></title></div><script>window.owned=1</script><img src=x onerror=window.owned=1><b id=planted>`
	const file = `"><b id=planted>#?.go`
	s := newShop(t)
	body := attack + "\n\n<script>\nwindow.owned=1\n</script>\n\n[link](javascript:window.owned=1) <javascript:window.owned=1>\n\n" +
		"<details ontoggle=window.owned=1 open>\n\n</details></details>\n\n<details><summary>Folded</summary>\n\nInside the fold"
	number := propose(t, s.agent, user.NewPull{Title: attack, Body: body}, strings.Replace(specText, "the refund is refused", attack, 1))
	_, err := s.agent.Commit(t.Context(), sandbox.Commit{Branch: "refunds", Message: attack, Files: map[string]string{file: attack}})
	must(t, err)
	_, err = s.agent.Comment(t.Context(), number, attack)
	must(t, err)

	inert := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			s.shows(selector, attack)
		}
		if found := s.eval(`() => [...document.querySelectorAll("script, img, #planted, [ontoggle], [href^=javascript]")]
			.map(e => e.outerHTML).join() + (window.owned ?? "")`); found != "" {
			t.Errorf("%s holds %s", s.url(), found)
		}
	}
	s.visit(number)
	inert("h1", ".summary", "article:not([id])", "article[id]", ".added")
	s.shot("hostile")
	if seen := s.text("main"); strings.Contains(seen, "Inside the fold") || !strings.Contains(seen, "Folded") {
		t.Errorf("the fold is not closed:\n%s", seen)
	}
	s.shows("main > .columns > aside", "Claim history")

	s.fill("textarea", attack)
	s.press("Merge pull request")
	inert("h1")
	s.load(clickOn(".ask a"))
	inert("h1", ".added")
	s.press("view")
	s.shows("h1", file)
	inert(".lines")
	s.open(s.rig.URL())
	inert(".rows")
	s.open(fmt.Sprintf("%s/acme/shop/pull/%d/checks", s.rig.URL(), number))
	inert(".summary")
}

package demo

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/local/checkout"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/web/inbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// played is the week's end, as the owner sees it.
type played struct {
	*harness.Harness
	dir     string
	browser *http.Client
}

func (p played) get(t *testing.T, path string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.AppURL()+path, nil)
	must(t, err)
	resp, err := p.browser.Do(req)
	must(t, err)
	defer func() { must(t, resp.Body.Close()) }()
	body, err := io.ReadAll(resp.Body)
	if must(t, err); resp.StatusCode != http.StatusOK {
		t.Fatalf("%s answers %s:\n%s", path, resp.Status, body)
	}
	return string(body)
}

func TestWeek(t *testing.T) {
	var clock Clock
	dir := t.TempDir()
	r, err := harness.Start(t.Context(), harness.Options{
		Sandbox: sandbox.Options{Dir: filepath.Join(dir, "data"), Now: clock.Now}, LinkPages: true,
	})
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	_, err = PlayWeek(t.Context(), r, &clock, dir)
	must(t, err)
	conform.WatchIfPresent(t, r.Server)
	browser, err := r.SignIn(t.Context(), "owner")
	must(t, err)
	p := played{r, dir, browser}

	t.Run("the inbox", p.testInbox)
	t.Run("a check leads to its page", p.testLink)
	t.Run("the specs pages agree with trace in a clone", p.testSpecs)
}

func (p played) testInbox(t *testing.T) {
	var got inbox.Listing
	must(t, user.New(p.AppURL(), "owner").Do(t.Context(), http.MethodGet, inbox.APIPath, nil, &got))
	var lines []string
	for _, pull := range got.Pulls {
		waited := time.Duration(0)
		if !pull.Since.IsZero() {
			waited = time.Since(pull.Since).Round(time.Hour)
		}
		lines = append(lines, fmt.Sprintf("%s: %s#%d, %s, %.0fh", pull.Group, pull.Repo, pull.Number, pull.State, waited.Hours()))
	}
	want := []string{
		"Waiting for you: acme/shop#7, approval, 74h",
		"Waiting for you: acme/shop#9, review, 23h",
		"Waiting for you: acme/shop#11, approval, 5h",
		"Waiting for @acme/api: acme/shop#8, approval, 70h",
		"Waiting for @acme/api: acme/gateway#6, review, 18h",
		"Waiting for a decision: acme/shop#10, decision, 45h",
		"Waiting for a decision: acme/storefront#2, decision, 22h",
		"Waiting for the author: acme/gateway#4, author, 28h",
		"Waiting for the author: acme/gateway#5, author, 3h",
		"Waiting for CI or the model: acme/shop#13, running, 0h",
		"Passing: acme/gateway#3, passing, 0h",
		"Passing: acme/shop#12, passing, 0h",
	}
	if !slices.Equal(lines, want) {
		t.Errorf("the inbox shows:\n%s", strings.Join(lines, "\n"))
	}
	if got.Month == nil {
		t.Fatal("the last 30 days are missing")
	}
	month := inbox.Month{Approvals: 10, Overrides: 1, Waivers: 2, NoSpec: 1, Observed: 1, WouldBlock: 1}
	month.MedianSeconds = got.Month.MedianSeconds
	if *got.Month != month || got.Month.Median().Round(time.Hour) != 3*time.Hour {
		t.Errorf("the last 30 days are %+v", got.Month)
	}
}

func (p played) testLink(t *testing.T) {
	const path = "/repos/acme/gateway/pull/3"
	owner := user.New(p.URL(), "owner").In("acme/gateway")
	var pull struct{ Head struct{ SHA string } }
	must(t, owner.Do(t.Context(), http.MethodGet, "pulls/3", nil, &pull))
	run, err := owner.Check(t.Context(), pull.Head.SHA, "specwarrant")
	must(t, err)
	if summary := run.GetOutput().GetSummary(); !strings.Contains(summary, "("+p.AppURL()+path+")") {
		t.Errorf("the check has no link to its page: %s", summary)
	}
	if page := p.get(t, path); !strings.Contains(page, "rotate a key") || strings.Contains(page, "did not send all of the code") {
		t.Errorf("the page is:\n%s", page)
	}
}

var cellLabel = regexp.MustCompile(`aria-label="(R[\d.]+ is \w+)"`)

func (p played) testSpecs(t *testing.T) {
	for repo, want := range map[string]string{
		"shop":    "changed gone intact uncovered",
		"gateway": "changed gone intact",
	} {
		clone := filepath.Join(t.TempDir(), repo)
		must(t, isolated(t.Context(), p.dir, "git", "clone", "-q", user.New(p.URL(), "owner").In("acme/"+repo).GitURL(), clone).Run())
		report, err := checkout.Trace(t.Context(), clone)
		must(t, err)
		var traced, statuses, shown []string
		for _, c := range report.Criteria {
			traced, statuses = append(traced, fmt.Sprint(c.ID, " is ", c.Status)), append(statuses, string(c.Status))
		}
		page := p.get(t, "/repos/acme/"+repo)
		for _, match := range cellLabel.FindAllStringSubmatch(page, -1) {
			shown = append(shown, match[1])
		}
		slices.Sort(traced)
		slices.Sort(shown)
		slices.Sort(statuses)
		if !slices.Equal(shown, traced) || strings.Join(slices.Compact(statuses), " ") != want {
			t.Errorf("%s should have criteria that are %s.\nIts page shows %q\nand trace says %q", repo, want, shown, traced)
		}
		if approved := strings.Count(page, "Approved by "); approved != len(report.Specs) {
			t.Errorf("%d of the %d specs of %s name an approver", approved, len(report.Specs), repo)
		}
	}
}

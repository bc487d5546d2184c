// Package checks renders a decision as a GitHub check run and a comment.
//
// Any text in a decision may come from a pull request. It is shown as text: it
// mentions nobody, links nowhere and cannot pass for the JSON report. The
// output stays within GitHub's limits, in bytes, and says what it leaves out.
package checks

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/record/event"
)

// GitHub's limits, in bytes.
const (
	maxBody  = 65535
	maxTitle = 255
)

// maxActions is the most buttons that GitHub takes on a run.
const maxActions = 3

// Run is a check run, in the words of GitHub's REST API.
type Run struct {
	Name string
	// Status is "in_progress" or "completed". Conclusion is empty until it is completed.
	Status, Conclusion   string
	Title, Summary, Text string
	// ExternalID differs between any two runs that differ in more than the link to the App's page. ParseExternalID reads it.
	ExternalID  string
	DetailsURL  string
	Annotations []Annotation
	Actions     []Action
}

// Action is a button on a completed run.
type Action struct{ Label, Description, Identifier string }

// Context says where a run or a comment is posted.
type Context struct {
	// Name is the check's name.
	Name string
	// RepoURL is the repository's web address. Without it there are no links.
	RepoURL string
	// PR is 0 for a merge group.
	PR int
	// Framing is gate.Pull.Framing, so that a button binds to what its run showed.
	Framing string
	// Twin is another open pull request with the same head and check, or 0.
	Twin int
	// Uncommitted says why the last decision is not in the claim file, if GitHub stood in the way.
	Uncommitted string
	// PageURL is the address of the App's own page for the pull request, if it has one.
	PageURL string
}

// Name is the check's name for a pull request into base. Results belong to a
// commit, so one name for all would let green earned on a lax base count for another.
func Name(base, defaultBranch string) string {
	if base == defaultBranch {
		return "specwarrant"
	}
	return "specwarrant (" + base + ")"
}

var actions = map[string]Action{
	event.ApproveSpec: {Label: "Approve spec", Description: "Approve the whole text of the spec"},
	event.RejectSpec:  {Label: "Reject spec", Description: "Send it back; comment to give a reason"},
	event.ApproveCode: {Label: "Approve code", Description: "Record your review of this code"},
	event.NoSpec:      {Label: "No spec", Description: "Let this go with a code review alone"},
}

// Render shows a decision as a check run. Equal decisions give equal runs.
func Render(d gate.Decision, c Context) Run {
	run := Run{Title: d.Title, Conclusion: conclusion(d.Report)}
	if c.Twin != 0 && d.Report.Verdict != gate.Pass {
		run.Title += fmt.Sprintf(" (in #%d, which shares this check with #%d)", c.PR, c.Twin)
	}
	if d.Observe {
		run.Title, run.Conclusion = "Observing (would "+wouldDo(d.Report)+"): "+d.Title, "neutral"
	}
	omitted := 0
	if run.Conclusion != "" {
		run.Annotations, omitted = annotations(d)
	}
	if run.Conclusion != "" && !d.Observe {
		for _, id := range d.Buttons {
			if a, ok := actions[id]; ok && len(run.Actions) < maxActions {
				a.Identifier = id
				run.Actions = append(run.Actions, a)
			}
		}
	}
	run.Summary = summary(d, c, omitted, maxBody)
	run.Text = details(d.Report, c)
	run = c.seal(run)
	// The link comes after the seal, so that turning the pages on does not post every open pull request's check again.
	link := pageLink(c)
	if len(link)+len(run.Summary) > maxBody {
		run.Summary = summary(d, c, omitted, maxBody-len(link))
	}
	run.Summary = link + run.Summary
	return run
}

// Notice is a run with no decision behind it, such as a fault or a merge
// group's result. An empty conclusion leaves it in progress.
func Notice(c Context, head, conclusion string, f gate.Finding) Run {
	report := gate.Report{Version: reportVersion, Verdict: gate.Blocked, Head: head, Findings: []gate.Finding{f}}
	switch conclusion {
	case "":
		report.Verdict = gate.Pending
	case "success":
		report.Verdict = gate.Pass
	}
	body := prose(f.Message) + "\n"
	if f.Next != "" {
		body += "\n**Next:** " + prose(f.Next) + "\n"
	}
	return c.seal(Run{Conclusion: conclusion, Title: f.Message, Summary: body, Text: details(report, c)})
}

func conclusion(r gate.Report) string {
	switch {
	case r.Verdict == gate.Pass:
		return "success"
	case r.Verdict == gate.Pending:
		return ""
	case r.AuthorMustAct():
		return "failure"
	}
	return "action_required"
}

func wouldDo(r gate.Report) string {
	switch r.Verdict {
	case gate.Pass:
		return "pass"
	case gate.Pending:
		return "wait"
	default:
		return "block"
	}
}

// seal fills in the fields that follow from the others.
func (c Context) seal(run Run) Run {
	run.Name, run.Status, run.DetailsURL = c.Name, "completed", c.checksURL()
	if run.Conclusion == "" {
		run.Status = "in_progress"
	}
	// GitHub shows a title as plain text, and refuses an empty one.
	run.Title = cmp.Or(oneLine(strings.ReplaceAll(run.Title, "`", ""), maxTitle), "specwarrant")
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", run))
	run.ExternalID = fmt.Sprintf("v1:%d:%x:%s", c.PR, sum[:12], c.Framing)
	return run
}

func (c Context) pullURL() string {
	if c.RepoURL == "" || c.PR == 0 {
		return c.RepoURL
	}
	return fmt.Sprintf("%s/pull/%d", c.RepoURL, c.PR)
}

// checksURL is the pull request's Checks tab, the only place where GitHub shows a run's buttons.
func (c Context) checksURL() string {
	if c.RepoURL == "" || c.PR == 0 {
		return c.RepoURL
	}
	return c.pullURL() + checksTab
}

const checksTab = "/checks"

// WithID returns the run with a link that opens it in the Checks tab. GitHub gives a run its id at the
// first write, so only a later one can carry this link.
func (r Run) WithID(id int64) Run {
	if id != 0 && strings.HasSuffix(r.DetailsURL, checksTab) {
		r.DetailsURL += fmt.Sprint("?check_run_id=", id)
	}
	return r
}

// ParseExternalID returns the pull request and framing that a run was rendered for.
func ParseExternalID(id string) (pr int, framing string, ok bool) {
	parts := strings.SplitN(id, ":", 4)
	if len(parts) != 4 || parts[0] != "v1" {
		return 0, "", false
	}
	pr, err := strconv.Atoi(parts[1])
	if err != nil || pr < 0 {
		return 0, "", false
	}
	return pr, parts[3], true
}

package page

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// badge is a state in words, and the style class that colours it.
type badge struct{ Words, Tone string }

func statusOf(run *github.CheckRun) badge {
	switch conclusion := run.GetConclusion(); {
	case run == nil:
		return badge{"No check", "quiet"}
	case run.GetStatus() != "completed":
		return badge{"In progress", "quiet"}
	case conclusion == "success":
		return badge{"Passed", "good"}
	case conclusion == "action_required":
		return badge{"Action required", "wait"}
	case conclusion == "failure":
		return badge{"Failed", "bad"}
	default:
		return badge{strings.ReplaceAll(conclusion, "_", " "), "quiet"}
	}
}

// check is a run with all that GitHub shows of it.
type check struct {
	*github.CheckRun
	Buttons []sandbox.Button
	Notes   []note
}

// note is an annotation, and the line that it is on.
type note struct {
	*github.CheckRunAnnotation
	Line string
}

// latestRuns gives the newest run of each name on a commit, specwarrant's first.
func (v *visit) latestRuns(sha string) ([]*github.CheckRun, error) {
	runs, err := v.api.Checks(v.r.Context(), sha)
	order := func(run *github.CheckRun) string {
		if strings.HasPrefix(run.GetName(), "specwarrant") {
			return " " + run.GetName()
		}
		return run.GetName()
	}
	slices.SortStableFunc(runs, func(a, b *github.CheckRun) int { return cmp.Compare(order(a), order(b)) })
	return slices.CompactFunc(runs, func(a, b *github.CheckRun) bool {
		return a.GetName() == b.GetName() && a.GetApp().GetID() == b.GetApp().GetID()
	}), err
}

func (v *visit) loadCheck(run *github.CheckRun) (check, error) {
	ctx := v.r.Context()
	buttons, err := v.api.Buttons(ctx, run.GetID())
	if err != nil {
		return check{}, err
	}
	annotations, err := v.api.Annotations(ctx, run.GetID())
	if err != nil {
		return check{}, err
	}
	c := check{CheckRun: run, Buttons: buttons}
	texts := map[string][]string{}
	for _, a := range annotations {
		lines, read := texts[a.GetPath()]
		if !read {
			// An annotation may name a folder, or a file that is gone. It then has no line.
			if text, err := v.api.File(ctx, run.GetHeadSHA(), a.GetPath()); err == nil {
				lines = splitLines(text)
			}
			texts[a.GetPath()] = lines
		}
		n := note{CheckRunAnnotation: a}
		// A note on a whole file lands on its first line, which may be only "---" or a bracket.
		if at := a.GetStartLine(); at >= 1 && at <= len(lines) && strings.ContainsFunc(lines[at-1], isWord) {
			n.Line = strings.TrimSpace(lines[at-1])
		}
		c.Notes = append(c.Notes, n)
	}
	return c, nil
}

func isWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// span is a part of a note's text.
type span struct {
	Text string
	Code bool
}

// spans finds the `backticked` parts of a note. A note is not Markdown, so all else in it stays as it is.
func spans(text string) []span {
	var all []span
	for {
		before, after, _ := strings.Cut(text, "`")
		code, rest, closed := strings.Cut(after, "`")
		if !closed {
			return append(all, span{Text: text})
		}
		all, text = append(all, span{Text: before}, span{Text: code, Code: true}), rest
	}
}

// showRun leads to the pull request that a run is current for, and otherwise
// shows the run alone.
func (v *visit) showRun() error {
	var run github.CheckRun
	if err := v.get("check-runs/"+url.PathEscape(v.r.PathValue("id")), &run); err != nil {
		return err
	}
	if len(run.PullRequests) > 0 {
		http.Redirect(v.w, v.r, v.pullPath(run.PullRequests[0].GetNumber()), http.StatusSeeOther)
		return nil
	}
	c, err := v.loadCheck(&run)
	if err != nil {
		return err
	}
	c.Buttons, v.Title = nil, run.GetName()
	return v.render(http.StatusOK, "run", []checkView{{v, c}})
}

// checkView is what the template "check" takes.
type checkView struct {
	*visit
	Check check
}

// isMissing reports GitHub's two ways to say that a ref or a file is not there.
func isMissing(err error) bool {
	return user.Status(err) == http.StatusNotFound || user.Status(err) == http.StatusUnprocessableEntity
}

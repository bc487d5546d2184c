package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"

	"specwarrant/checks"
	"specwarrant/internal/sandbox/user"
)

const appLogin = "specwarrant[bot]"

var lookCommands = map[string]command{
	// check CONCLUSION [--name=NAME] [--ref=REF] CODE... wants the check to have
	// that conclusion, or "pending" or "none", and exactly those blocking codes. It
	// prints the run and its annotations, and sets $HEAD, $RUN and $DIGEST.
	"check": func(w *world, args []string) error { return w.check(args) },

	// until is check for what takes a timer, a retry or a sweep.
	"until": func(w *world, args []string) error {
		for {
			deadline, _ := w.ctx.Deadline()
			if err := w.check(args); err == nil || time.Until(deadline) < patience/10 {
				return err
			}
			time.Sleep(50 * time.Millisecond)
		}
	},

	// until-merged waits for a merge queue to merge the pull request.
	"until-merged": func(w *world, _ []string) error {
		for !w.pull().GetMerged() {
			time.Sleep(50 * time.Millisecond)
		}
		return nil
	},

	// agree CODE... follows `specwarrant check --json`. It wants the App to give the same route, and the same
	// blocking findings for the author or on the policy, which must have exactly those codes.
	"agree": func(w *world, args []string) error { return w.agree(args) },

	// reply prints the App's comment, and wants no second one.
	"reply": func(w *world, _ []string) error {
		comments, err := w.as("owner").Comments(w.ctx, w.pr)
		w.ts.Check(err)
		comments = slices.DeleteFunc(comments, func(c *github.IssueComment) bool { return c.GetUser().GetLogin() != appLogin })
		if len(comments) == 0 {
			return errors.New("the App has not commented")
		}
		if len(comments) > 1 {
			w.ts.Fatalf("the App has made %d comments", len(comments))
		}
		return w.print(unescape(comments[0].GetBody()))
	},

	// link prints where the check's link leads.
	"link": func(w *world, _ []string) error { return w.print(w.run("").GetDetailsURL()) },

	// show PATH prints a file at the head.
	"show": func(w *world, args []string) error {
		text, err := w.as("owner").File(w.ctx, w.pull().GetHead().GetSHA(), args[0])
		if err != nil {
			return err
		}
		_, err = fmt.Fprint(w.ts.Stdout(), text)
		return err
	},

	// commits N wants that many of the App's commits on the pull request. It
	// prints their messages, and sets $COMMIT to the last.
	"commits": func(w *world, args []string) error {
		commits, err := w.as("owner").Commits(w.ctx, w.pr)
		w.ts.Check(err)
		commits = slices.DeleteFunc(commits, func(c *github.RepositoryCommit) bool { return c.GetAuthor().GetLogin() != appLogin })
		for _, c := range commits {
			w.ts.Setenv("COMMIT", c.GetSHA())
			w.ts.Check(w.print(c.GetCommit().GetMessage()))
		}
		if fmt.Sprint(len(commits)) != args[0] {
			return fmt.Errorf("the App has made %d commits", len(commits))
		}
		return nil
	},

	// labelled wants the approval label on the pull request.
	"labelled": func(w *world, _ []string) error {
		if !slices.ContainsFunc(w.pull().Labels, func(l *github.Label) bool { return l.GetName() == label }) {
			return errors.New("the label is off")
		}
		return nil
	},

	// calls prints the App's calls since the last time, a line each.
	"calls": func(w *world, _ []string) error {
		var out []string
		for _, c := range w.Calls() {
			out = append(out, fmt.Sprint(c.Method, " ", c.Path, " ", c.Status))
		}
		w.ResetCalls()
		return w.print(strings.Join(out, "\n"))
	},

	// never-green wants no success on any commit of the pull request.
	"never-green": func(w *world, _ []string) error {
		commits, err := w.as("owner").Commits(w.ctx, w.pr)
		for _, c := range commits {
			runs, failure := w.as("owner").Checks(w.ctx, c.GetSHA())
			if slices.ContainsFunc(runs, func(r *github.CheckRun) bool { return r.GetConclusion() == "success" }) {
				failure = fmt.Errorf("%s has been green", c.GetSHA())
			}
			err = errors.Join(err, failure)
		}
		return err
	},
}

func (w *world) pull() *github.PullRequest {
	p, err := w.as("owner").Pull(w.ctx, w.pr)
	w.ts.Check(err)
	return p
}

func (w *world) run(name string) *github.CheckRun { return w.runOn(user.Head(w.pr), name) }

func (w *world) runOn(ref, name string) *github.CheckRun {
	run, err := w.as("owner").Check(w.ctx, ref, cmp.Or(name, "specwarrant"))
	w.ts.Check(err)
	return run
}

func (w *world) check(args []string) error {
	args, option := options(args)
	run := w.runOn(cmp.Or(option("ref"), user.Head(w.pr)), option("name"))
	if run == nil {
		if args[0] == "none" {
			return nil
		}
		return errors.New("there is no check")
	}
	out := run.GetOutput()
	report, err := checks.ParseReport(out.GetText())
	if err != nil {
		return err
	}
	var codes []string
	for _, f := range report.Findings {
		if f.Blocking {
			codes = append(codes, f.Code)
		}
	}
	slices.Sort(codes)
	got := append([]string{cmp.Or(run.GetConclusion(), "pending")}, slices.Compact(codes)...)
	slices.Sort(args[1:])
	if !slices.Equal(got, args) || report.Head != run.GetHeadSHA() {
		return fmt.Errorf("the check on %s is %s\n%s\n%s", run.GetHeadSHA(), got, out.GetTitle(), out.GetText())
	}
	w.ts.Setenv("HEAD", run.GetHeadSHA())
	w.ts.Setenv("RUN", fmt.Sprint(run.GetID()))
	if len(report.Specs) > 0 {
		w.ts.Setenv("DIGEST", report.Specs[0].Digest)
	}
	shown := []string{out.GetTitle(), unescape(out.GetSummary()), unescape(out.GetText())}
	notes, err := w.as("owner").Annotations(w.ctx, run.GetID())
	for _, n := range notes {
		shown = append(shown, fmt.Sprintf("annotation %s:%d %s: %s", n.GetPath(), n.GetStartLine(), n.GetTitle(), n.GetMessage()))
	}
	return errors.Join(err, w.print(strings.Join(shown, "\n")))
}

// unescape drops Markdown's backslashes, so that scripts can match what a reader sees.
var unescape = strings.NewReplacer(`\\`, `\`, `\`, "").Replace

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/local/hook"
)

// checkStatus is a pull request and the App's check on its present head.
type checkStatus struct {
	pull github.Outline
	run  github.ShownRun
	// report is zero while there is no check to believe, and absent says why.
	report gate.Report
	absent string
	// root is the working tree in which the pull request's branch is checked out, if it is.
	root string
}

// look reads the check, and keeps its warrants, scopes and no-spec decision for the hook.
func (f *follower) look(ctx context.Context) (checkStatus, error) {
	s, err := f.read(ctx)
	switch {
	case errors.Is(err, github.ErrToken):
		return s, finalError{errBadToken}
	case github.Denied(err):
		return s, finalError{fmt.Errorf("%w; check the name and number, and that the token may read pull requests and checks", err)}
	case err != nil || s.absent != "" || !f.checkedOut(s.pull):
		return s, err
	}
	s.root = f.local.Root
	if err := errors.Join(hook.Keep(s.root, s.report), s.keepNoSpec(ctx, f.local)); err != nil {
		return s, finalError{fmt.Errorf("keep the report for the hook: %w", err)}
	}
	return s, nil
}

func (s checkStatus) keepNoSpec(ctx context.Context, local *checkout.Repo) error {
	switch {
	case !s.pull.Open:
		// The decision was for that pull request, and not for more work on its branch.
		return checkout.KeepNoSpec(ctx, local, nil)
	case s.report.Route == "":
		return nil
	}
	return checkout.KeepNoSpec(ctx, local, s.report.NoSpecGrant())
}

func (f *follower) read(ctx context.Context) (s checkStatus, err error) {
	if err := f.find(ctx); err != nil {
		return s, err
	}
	repo := f.github.Repo(f.repo)
	s.pull, err = repo.Outline(ctx, f.number)
	if err != nil {
		return s, err
	}
	s.run, err = ownRun(ctx, repo, s.pull)
	if github.Denied(err) && f.github.FineGrained() {
		return s, finalError{errFineGrained}
	}
	if err != nil {
		return s, err
	}
	if s.run.ID == 0 {
		s.absent = fmt.Sprintf("the App has not checked %.7s, the head of #%d", s.pull.Head, s.pull.Number)
		return s, nil
	}
	if s.pull.Open && s.pull.HeadRepo.Name != "" {
		// Read last, the branch shows that the run is not of a head that a push has replaced.
		tip, err := f.github.Repo(s.pull.HeadRepo).BranchTip(ctx, s.pull.Branch)
		if err != nil && !github.Denied(err) {
			return s, err
		}
		if err == nil && tip != s.pull.Head {
			s.absent = fmt.Sprintf("#%d does not show the push of %.7s yet", s.pull.Number, tip)
			return s, nil
		}
	}
	report, err := checks.ParseReport(s.run.Output.Text)
	forOtherHead := report.Head != s.pull.Head && !report.Truncated
	switch {
	case err != nil && s.run.Conclusion != "":
		return s, finalError{err}
	case err != nil || forOtherHead:
		s.absent = fmt.Sprintf("the check on %.7s has no report of that commit yet", s.pull.Head)
	default:
		s.report = report
	}
	return s, nil
}

// ownRun returns the App's run on the head, or the zero run. The App is the one
// to which the default branch pins the check. With no pin, the run must at
// least be alone in having the App's form.
func ownRun(ctx context.Context, repo *github.Repo, pull github.Outline) (github.ShownRun, error) {
	runs, err := repo.RunsNamed(ctx, pull.Head, checks.Name(pull.Target, pull.DefaultBranch))
	if err != nil || len(runs) == 0 {
		return github.ShownRun{}, err
	}
	pinned, err := repo.Protection.PinnedApps(ctx, pull.DefaultBranch, checks.Name(pull.DefaultBranch, pull.DefaultBranch))
	if err != nil {
		return github.ShownRun{}, err
	}
	runs = slices.DeleteFunc(runs, func(r github.ShownRun) bool {
		if len(pinned) > 0 {
			return !slices.Contains(pinned, r.App.ID)
		}
		_, _, inForm := checks.ParseExternalID(r.ExternalID)
		return !inForm
	})
	switch len(runs) {
	case 0:
		return github.ShownRun{}, nil
	case 1:
		return runs[0], nil
	}
	return github.ShownRun{}, finalError{fmt.Errorf(
		"the Apps %s and %s both post the check, and no rule pins it to one; an admin can run `specwarrant protect %s`",
		runs[0].App.Slug, runs[1].App.Slug, repo.Repository)}
}

// reportJSON is the block that checks.ParseReport read, with any fields that a newer App has added.
func (s checkStatus) reportJSON() string {
	const fence = "```"
	block := s.run.Output.Text[strings.LastIndex(s.run.Output.Text, fence+"json")+len(fence+"json"):]
	return strings.ReplaceAll(strings.Trim(block, "`\r\n\t "), "\r\n", "\n") + "\n"
}

// describe gives the whole check as text.
func (s checkStatus) describe() *screen {
	var out screen
	if s.pull.Merged {
		out.linef("Merged. Its last check said: %s", s.run.Output.Title)
	} else {
		out.linef("%s", s.run.Output.Title)
	}
	out.linef("\n%s at %.7s: %s", s.pull.URL, s.pull.Head, s.report.Verdict)
	if s.report.Route != "" {
		out.linef("Route: %s", s.report.Route)
	}
	out.report(s.report)
	s.addCaveats(&out)
	return &out
}

// addCaveats says where the report may not mean what its reader takes it to.
func (s checkStatus) addCaveats(out *screen) {
	if other, _, _ := checks.ParseExternalID(s.run.ExternalID); other != 0 && other != s.pull.Number {
		out.linef("\nThis report was made for #%d, which shares this head and so its check.", other)
	}
	if s.run.Conclusion == "neutral" {
		out.linef("\nThe policy is in observe mode, so the check blocks nothing.")
	}
	if s.report.Truncated {
		out.linef("\nThe check had no room for the whole report. `specwarrant check` shows the rest.")
	}
	for _, sp := range s.report.Specs {
		if s.root == "" {
			break
		}
		if mine, _, err := checkout.ClaimedSpec(s.root, sp.Path); err == nil && mine.Digest != sp.Digest {
			out.linef("\nThis is about the pushed text of %s. Yours differs: push it, or pull.", sp.Path)
		}
	}
}

// closedError ends a command on a pull request that was closed unmerged, and is otherwise nil.
func (s checkStatus) closedError() error {
	if s.pull.Open || s.pull.Merged {
		return nil
	}
	return refusedError(fmt.Sprintf("#%d was closed without being merged", s.pull.Number))
}

// refusedError makes a command exit 1 with its own words.
type refusedError string

func (e refusedError) Error() string { return string(e) }
func (e refusedError) Unwrap() error { return errNo }

package reconcile

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// githubSource is a repository on GitHub as a facts.Source.
type githubSource struct{ *github.Repo }

// SourceOf reads a repository through the given client.
func SourceOf(gh *github.Repo) facts.Source { return githubSource{gh} }

// Versions reads a commit's tree only when the caller goes on to it, since each may cost a call.
func (s githubSource) Versions(ctx context.Context, ref, path string, limit int) iter.Seq2[facts.Version, error] {
	return func(yield func(facts.Version, error) bool) {
		commits, err := s.History(ctx, ref, path, limit)
		if err != nil {
			yield(facts.Version{}, err)
		}
		for _, commit := range commits {
			files, err := s.Tree(ctx, commit)
			if !yield(facts.Version{SHA: files.Blob(path)}, err) {
				return
			}
		}
	}
}

// pullRemote is one pull request on GitHub as a facts.Remote.
type pullRemote struct{ p *pullSync }

func (r pullRemote) User(ctx context.Context, login string) (gate.User, error) {
	return zeroIfMissing(r.p.gh.User(ctx, login, r.p.record.Epoch))
}

func (r pullRemote) Team(ctx context.Context, name string) (gate.Team, error) {
	return zeroIfMissing(r.p.gh.Team(ctx, name, r.p.record.Epoch))
}

func (r pullRemote) Starts(ctx context.Context) ([]event.Start, error) {
	return r.p.gh.CopilotStarts(ctx, r.p.pr.Number)
}

func (r pullRemote) ChangeAt(ctx context.Context, head string) (*change.Change, error) {
	var c change.Change
	d, err := diffAt(ctx, r.p.gh, r.p.pr, head)
	if err == nil {
		c, err = facts.LoadChange(ctx, r.p.gh, d, r.p.facts.Policy, r.p.pr.Branch, r.p.pr.Body)
	}
	return zeroIfMissing(&c, err)
}

func (r pullRemote) ApprovedText(ctx context.Context, e ledger.Entry) (string, error) {
	var shas []string
	for _, b := range e.Blobs {
		shas = append(shas, b.SHA)
	}
	blobs, err := r.p.gh.Blobs(ctx, shas)
	if err != nil {
		return zeroIfMissing("", err)
	}
	return change.ReadSpec(e.Blobs, blobs, true).Text, nil
}

func (r pullRemote) ChecksOn(ctx context.Context, head string) ([]gate.CheckRun, error) {
	return zeroIfMissing(r.p.gh.CheckRuns(ctx, head))
}

// ReportsOn gives nothing for a head whose runs are unfinished, since a failure may be yet to come.
func (r pullRemote) ReportsOn(ctx context.Context, head string) (*testrun.Report, error) {
	ci, err := r.p.gh.TestReports(ctx, head, r.p.facts.Policy.Coverage.Artifacts)
	if err != nil || ci.Report == nil || ci.Running || ci.AwaitsApproval {
		return zeroIfMissing[*testrun.Report](nil, err)
	}
	files, err := r.p.gh.Tree(ctx, head)
	if err != nil {
		return zeroIfMissing[*testrun.Report](nil, err)
	}
	return ci.Report.Resolve(files), nil
}

func (r pullRemote) Subscribe(ctx context.Context) error { return r.p.subscribe(ctx) }

func zeroIfMissing[T any](value T, err error) (T, error) {
	if errors.Is(err, github.ErrNotFound) {
		return *new(T), nil
	}
	return value, err
}

// diffAt compares a head of the pull request with its base.
func diffAt(ctx context.Context, gh *github.Repo, pr github.Pull, head string) (change.Diff, error) {
	base := pr.BaseTip
	if pr.State == "merged" || base == "" {
		base = pr.BaseOID
	}
	d, _, err := gh.Diff(ctx, base, base, head)
	// The base can show a merge before the pull request does, which would leave nothing to judge.
	if err == nil && d.MergeBase == pr.Head && base != pr.BaseOID {
		d, _, err = gh.Diff(ctx, pr.BaseOID, pr.BaseOID, head)
	}
	if err != nil {
		return d, fmt.Errorf("compare %.7s with %s: %w", head, pr.Base, err)
	}
	return d, nil
}

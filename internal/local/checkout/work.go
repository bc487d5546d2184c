package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/facts"
)

// Options stands in for the pull request that a checkout does not have yet.
type Options struct {
	// Base names the branch to merge into; "" is the default branch.
	Base string
	// Body is the description, for its "Spec:" and "Covers:" lines.
	Body string
	// Policy, if set, is tried in place of the default branch's.
	Policy *gate.Policy
}

// Work is a working tree, with its uncommitted and untracked files, as a pull
// request. It must be closed.
type Work struct {
	// Repo is the change.Blobs for Diff. It can read the uncommitted files too.
	*Repo
	Base Base
	Diff change.Diff
	// Facts is ready for Decide.
	Facts   gate.Facts
	scratch string
	// treeID is the id of the working tree.
	treeID string
}

// Load reads the working tree that holds dir.
func Load(ctx context.Context, dir string, o Options) (*Work, error) {
	repo, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	base, err := repo.base(ctx, o.Base, true)
	if errors.Is(err, ErrNoDefaultBranch) {
		return nil, fmt.Errorf("%w; name the base with --base", err)
	} else if err != nil {
		return nil, err
	}
	w := &Work{Repo: repo, Base: base.Under(o.Policy)}
	w.scratch, err = os.MkdirTemp("", "specwarrant-")
	if err != nil {
		return nil, err
	}
	if err := w.load(ctx, o.Body); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Close removes the copies of the uncommitted files.
func (w *Work) Close() error { return os.RemoveAll(w.scratch) }

func (w *Work) load(ctx context.Context, body string) error {
	staged, treeID, err := w.snapshot(ctx, w.scratch)
	if err != nil {
		return err
	}
	w.Repo, w.treeID = staged, treeID
	w.Diff, err = w.diff(ctx, w.Base.Ref, treeID)
	if err != nil {
		return err
	}
	w.Facts = localFacts(w.Base.Rules, w.Diff.Head)
	w.Facts.NoSpec, err = NoSpec(ctx, w.Repo, w.Base.Ref)
	if err != nil {
		return err
	}
	if err := facts.LoadHead(ctx, &w.Facts, w, w.Diff, w.Branch, body); err != nil {
		return err
	}
	return w.compareBase(ctx)
}

// compareBase sets Facts.Base from the base as it was last fetched.
func (w *Work) compareBase(ctx context.Context) error {
	if w.Base.Commit == w.Diff.MergeBase {
		return nil
	}
	tip, err := w.tree(ctx, w.Base.Commit)
	if err != nil {
		return err
	}
	w.Facts.Base, err = facts.CompareBase(ctx, w, w.Diff, w.Facts.Change, w.Facts.Policy.Specs, tip)
	if err != nil {
		return err
	}
	mergeBases, err := w.git(ctx, "merge-base", "--all", w.Base.Commit, "HEAD")
	w.Facts.Base.CrissCross = len(strings.Fields(mergeBases)) > 1
	return err
}

func localFacts(rules facts.Rules, head string) gate.Facts {
	return gate.Facts{
		Now: time.Now(), Local: true, Policy: rules.Policy, Owners: rules.Owners, Faults: rules.Faults, Pull: gate.Pull{Head: head},
	}
}

// Decide runs the gate on w.Facts, and adds to them what it asks for.
func (w *Work) Decide(ctx context.Context) (gate.Decision, error) {
	return facts.Decide(ctx, &w.Facts, w.Diff, w, nil)
}

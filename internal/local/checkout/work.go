package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
)

// Options stands in for the pull request that a checkout does not have yet.
type Options struct {
	// Base names the branch to merge into; "" is the default branch.
	Base string
	// Body is the description, for its "Spec:" and "Covers:" lines.
	Body string
}

// Work is a working tree, with its uncommitted and untracked files, as a pull
// request. It must be closed.
type Work struct {
	// Repo is the change.Blobs for Diff. It can read the uncommitted files too.
	*Repo
	Base Ref
	Diff change.Diff
	// Facts is ready for Decide. Its policy and owners are the base's.
	Facts gate.Facts
	// Configured is false when the base has no policy file.
	Configured bool
	scratch    string
}

// Load reads the working tree that holds dir.
func Load(ctx context.Context, dir string, o Options) (*Work, error) {
	repo, err := Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	base, policy, err := repo.Base(ctx, o.Base)
	if errors.Is(err, ErrNoDefaultBranch) {
		return nil, fmt.Errorf("%w; name the base with --base", err)
	} else if err != nil {
		return nil, err
	}
	w := &Work{Repo: repo, Base: base, Configured: policy.Configured}
	if w.scratch, err = os.MkdirTemp("", "specwarrant-"); err != nil {
		return nil, err
	}
	if err := w.load(ctx, policy, o.Body); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Close removes the copies of the uncommitted files.
func (w *Work) Close() error { return os.RemoveAll(w.scratch) }

func (w *Work) load(ctx context.Context, policy Policy, body string) error {
	staged, treeID, err := w.snapshot(ctx, w.scratch)
	if err != nil {
		return err
	}
	w.Repo = staged
	if w.Diff, err = w.diff(ctx, w.Base, treeID); err != nil {
		return err
	}
	if w.Facts, err = localFacts(ctx, w, w.Diff, policy.Policy, w.Branch, body); err != nil {
		return err
	}
	if w.Facts.Owners, err = w.Owners(ctx, w.Base.Commit); err != nil {
		return err
	}
	w.Facts.Faults = policy.Faults
	for _, e := range w.Facts.Owners.Errors {
		w.Facts.Faults = append(w.Facts.Faults, gate.Fault{File: w.Facts.Owners.Path, Line: e.Line, Message: e.Message})
	}
	proposed, err := config.ProposedFaults(ctx, w, w.Diff.Files)
	w.Facts.Faults = append(w.Facts.Faults, proposed...)
	return err
}

func localFacts(ctx context.Context, blobs change.Blobs, d change.Diff, p gate.Policy, branch, body string) (gate.Facts, error) {
	c, err := change.Load(ctx, blobs, d, change.Options{Branch: branch, Body: body, SpecGlobs: p.Specs, CountLines: p.CountsLines})
	return gate.Facts{
		Now: time.Now(), Local: true, Policy: p, Change: c,
		Pull: gate.Pull{Head: d.Head}, Grants: map[string]string{},
	}, err
}

// Decide runs the gate on w.Facts, and adds to them what it asks for.
func (w *Work) Decide(ctx context.Context) (gate.Decision, error) {
	const rounds = 4
	for range rounds {
		d := gate.Decide(w.Facts)
		if d.Wants.None() {
			return d, nil
		}
		if err := cmp.Or(
			change.LoadSources(ctx, w, w.Diff, &w.Facts.Change, d.Wants.Sources),
			w.loadGrants(ctx, d.Wants.Grants),
		); err != nil {
			return gate.Decision{}, err
		}
	}
	return gate.Decision{}, errors.New("the decision needs facts that a checkout does not have")
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)

func (w *Work) loadGrants(ctx context.Context, ids []string) error {
	for _, id := range ids {
		w.Facts.Grants[id] = ""
		if !commitID.MatchString(id) {
			continue
		}
		found, err := w.read(ctx, id)
		if err != nil {
			return err
		}
		if found[0].kind == "commit" {
			w.Facts.Grants[id] = parseCommit(found[0]).message
		}
	}
	return nil
}

package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"specwarrant/checks"
	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

func defaultBranchKey(repo int64) string { return fmt.Sprint("default-branch:", repo) }

// sweep finds what no webhook told of. It takes one call for 100 pull
// requests, and wakes only those that differ from their last pass.
func (r *Reconciler) sweep(ctx context.Context, t store.Task) error {
	rows, err := r.Store.OpenPulls(ctx, t.Repo.ID)
	if err != nil {
		return err
	}
	if due, err := r.sweepDue(ctx, t, len(rows) > 0); err != nil || !due {
		return err
	}
	gh := r.repo(t.Repo)
	listing, err := gh.OpenPulls(ctx)
	if errors.Is(err, github.ErrNotFound) {
		return nil // the next list of repositories renames or drops it
	}
	if err != nil {
		return err
	}
	if err := r.noteRepo(ctx, gh, listing); err != nil {
		return err
	}
	known := make(map[int]store.PullState, len(rows))
	for _, row := range rows {
		known[row.Number] = row
	}
	var wakes []store.Job
	var failed error
	green := map[string]bool{}
	for _, l := range listing.Pulls {
		row, ok := known[l.Number]
		delete(known, l.Number)
		if ok {
			ok, err = r.holds(ctx, gh, listing, l, row)
			failed = errors.Join(failed, err)
			green[l.Base] = green[l.Base] || row.Severity == passing
		}
		if !ok && err == nil {
			wakes = append(wakes, store.Job{JobKey: store.PullKey(gh.ID, l.Number)})
		}
	}
	for number := range known {
		wakes = append(wakes, store.Job{JobKey: store.PullKey(gh.ID, number)})
	}
	if green[listing.DefaultBranch] {
		groups, err := unanswered(ctx, gh, listing.DefaultBranch)
		wakes, failed = append(wakes, groups...), errors.Join(failed, err)
	}
	return errors.Join(r.Store.Enqueue(ctx, wakes...), failed)
}

// sweepDue spreads a large installation's sweeps over the minutes, to leave it
// its quota. A repository with open pull requests waits at most four turns.
func (r *Reconciler) sweepDue(ctx context.Context, t store.Task, busy bool) (bool, error) {
	size, ok := r.sizes.GetIfPresent(t.Repo.Installation)
	if !ok {
		if err := r.countRepos(ctx); err != nil {
			return false, err
		}
		size, _ = r.sizes.GetIfPresent(t.Repo.Installation)
	}
	every := int64(size/15 + 1)
	if busy {
		every = min(int64(size/30+1), 4)
	}
	return t.Attempt > 0 || (t.Generation+t.Repo.ID)%every == 0 || t.Generation == 1, nil
}

func (r *Reconciler) countRepos(ctx context.Context) error {
	repos, err := r.Store.Repos(ctx)
	sizes := map[int64]int{}
	for _, repo := range repos {
		sizes[repo.Installation]++
	}
	for installation, size := range sizes {
		r.sizes.Set(installation, size)
	}
	return err
}

func (r *Reconciler) noteRepo(ctx context.Context, gh *github.Repo, listing github.Listing) error {
	if listing.Repo != gh.Repository {
		if err := r.Store.PutRepo(ctx, store.Repo(listing.Repo)); err != nil {
			return err
		}
	}
	branch, err := r.Store.Value(ctx, defaultBranchKey(gh.ID))
	if err != nil || string(branch) == listing.DefaultBranch {
		return err
	}
	return r.Store.SetValue(ctx, defaultBranchKey(gh.ID), []byte(listing.DefaultBranch))
}

// holds reports whether a pull request, its rules and its people are as its last pass saw them.
func (r *Reconciler) holds(ctx context.Context, gh *github.Repo, listing github.Listing, l github.Listed, row store.PullState) (bool, error) {
	s, err := stateOf(row)
	if err != nil || s.Stamp != l.Stamp || !s.Recheck.IsZero() && row.Severity == passing && time.Now().After(s.Recheck) {
		return false, err
	}
	if s.OwnersFromDefault {
		l.Base, l.BaseTip = listing.DefaultBranch, listing.DefaultTip
	}
	files, err := findRules(ctx, gh, listing.DefaultTip, l.BaseTip, listing.Floor)
	if err != nil || files.String() != s.Rules || l.Base == listing.DefaultBranch && row.Check != checks.Name(l.Base, l.Base) {
		return false, err
	}
	if files.policy+files.floor == "" && s.Mode != r.unconfigured() || s.Model != r.modelName() {
		return false, nil
	}
	// Another App's check or a workflow may have finished unannounced.
	if s.Awaits && row.Severity == waiting && len(s.Inquiries) == 0 {
		return false, nil
	}
	record, err := r.Store.Pull(ctx, gh.ID, l.Number)
	if err != nil {
		return false, err
	}
	for name, was := range s.Teams {
		if team, err := gh.Team(ctx, name, record.Epoch); err != nil || fingerprint(team) != was {
			return false, err
		}
	}
	// People are many, so only those whom a green rests on are asked about.
	for login, was := range s.Users {
		if row.Severity != passing {
			break
		}
		if user, err := gh.User(ctx, login, record.Epoch); err != nil || fingerprint(user) != was {
			return false, err
		}
	}
	return true, nil
}

// unanswered wakes the merge groups on a branch that have no finished run.
func unanswered(ctx context.Context, gh *github.Repo, branch string) ([]store.Job, error) {
	queue, err := gh.MergeQueue(ctx, branch)
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(github.GroupPayload{Base: branch})
	if err != nil {
		return nil, err
	}
	var wakes []store.Job
	for _, e := range queue {
		if e.Head == "" {
			continue
		}
		runs, err := gh.Runs(ctx, e.Head)
		if err != nil {
			return wakes, err
		}
		if findRun(runs, checks.Name(branch, branch)).Conclusion == "" {
			wakes = append(wakes, store.Job{JobKey: store.JobKey{Repo: gh.ID, Kind: store.Group, Key: e.Head}, Payload: payload})
		}
	}
	return wakes, nil
}

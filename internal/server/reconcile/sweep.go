package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/server/checkrun"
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
	var jobs []store.Job
	var failed error
	tips := listedTips(ctx, gh, listing)
	green := map[string]bool{}
	for _, l := range listing.Pulls {
		row, ok := known[l.Number]
		delete(known, l.Number)
		if ok {
			ok, err = r.upToDate(ctx, gh, listing, l, row, tips)
			failed = errors.Join(failed, err)
			green[l.Base] = green[l.Base] || row.Severity == checkrun.Passing
		}
		if !ok && err == nil {
			jobs = append(jobs, store.Job{JobKey: store.PullKey(gh.ID, l.Number)})
		}
	}
	for number := range known {
		jobs = append(jobs, store.Job{JobKey: store.PullKey(gh.ID, number)})
	}
	if green[listing.DefaultBranch] {
		groups, err := unansweredGroups(ctx, gh, listing.DefaultBranch)
		jobs, failed = append(jobs, groups...), errors.Join(failed, err)
	}
	return errors.Join(r.Store.Enqueue(ctx, jobs...), failed)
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

// upToDate reports whether the verdict of a pull request's last pass still applies.
func (r *Reconciler) upToDate(
	ctx context.Context, gh *github.Repo, listing github.Listing, l github.Listed, row store.PullState, tips tipReader,
) (bool, error) {
	s, err := stateOf(row)
	if err != nil || !s.complete {
		return false, err
	}
	// An earlier release did not record what its verdicts took from the base.
	if unwatched := len(s.Bases) == 0 && s.Mode != modeIgnore && l.BaseTip != ""; unwatched {
		return false, nil
	}
	if s.OwnersFromDefault {
		l.Base, l.BaseTip = listing.DefaultBranch, listing.DefaultTip
	}
	passing := row.Severity == checkrun.Passing
	expired := passing && !s.Recheck.IsZero() && time.Now().After(s.Recheck)
	checkRenamed := l.Base == listing.DefaultBranch && row.Check != checks.Name(l.Base, l.Base)
	// Another App's check or a workflow may have finished without a webhook.
	awaitsRuns := s.ReadsOtherRuns && row.Severity == checkrun.Waiting && len(s.Inquiries) == 0
	if expired || checkRenamed || awaitsRuns {
		return false, nil
	}
	if !passing {
		s.Users = nil // people are many, so only those whom a success rests on are asked about
	}
	changed, err := s.refresh(sweepFacts{
		ctx: ctx, r: r, gh: gh, listed: l, last: s, place: placeOf(row), tips: tips,
		files:  sync.OnceValues(func() (ruleFiles, error) { return findRules(ctx, gh, listing.DefaultTip, l.BaseTip, listing.Floor) }),
		record: sync.OnceValues(func() (store.PullRecord, error) { return r.Store.Pull(ctx, gh.ID, l.Number) }),
	}, true)
	return !changed && err == nil, err
}

// sweepFacts is the factReader of a sweep. It makes a call only for a part that is asked for.
type sweepFacts struct {
	ctx    context.Context
	r      *Reconciler
	gh     *github.Repo
	listed github.Listed
	last   state
	place  checkrun.Place
	tips   tipReader
	files  func() (ruleFiles, error)
	record func() (store.PullRecord, error)
}

func (s sweepFacts) pull() (string, error)  { return s.listed.Fingerprint, nil }
func (s sweepFacts) model() (string, error) { return s.r.modelName(), nil }

func (s sweepFacts) rules() (string, error) {
	files, err := s.files()
	return files.String(), err
}

// mode can change under the same rules only where there is no policy, and a setting decides.
func (s sweepFacts) mode() (string, error) {
	files, err := s.files()
	if files.policy == "" && files.floor == "" {
		return s.r.unconfigured(), err
	}
	return s.last.Mode, err
}

func (s sweepFacts) stack() (string, error) {
	below, err := s.r.below(s.ctx, s.gh.ID, s.last.StackedOn, s.place)
	return stackDigest(&below), err
}

func (s sweepFacts) base() (string, error) { return s.r.baseDigest(s.ctx, s.gh, s.last.Bases, s.tips) }

func (s sweepFacts) team(name string) (gate.Team, error) {
	record, err := s.record()
	if err != nil {
		return gate.Team{}, err
	}
	return s.gh.Team(s.ctx, name, record.Epoch)
}

func (s sweepFacts) user(login string) (gate.User, error) {
	record, err := s.record()
	if err != nil {
		return gate.User{}, err
	}
	return s.gh.User(s.ctx, login, record.Epoch)
}

// unansweredGroups returns jobs for the merge groups on a branch that have no finished run.
func unansweredGroups(ctx context.Context, gh *github.Repo, branch string) ([]store.Job, error) {
	queue, err := gh.MergeQueue(ctx, branch)
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(github.GroupPayload{Base: branch})
	if err != nil {
		return nil, err
	}
	var jobs []store.Job
	for _, e := range queue {
		if e.Head == "" {
			continue
		}
		runs, err := gh.Runs(ctx, e.Head)
		if err != nil {
			return jobs, err
		}
		if findRun(runs, checks.Name(branch, branch)).Conclusion == "" {
			jobs = append(jobs, store.Job{JobKey: store.JobKey{Repo: gh.ID, Kind: store.Group, Key: e.Head}, Payload: payload})
		}
	}
	return jobs, nil
}

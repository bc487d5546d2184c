package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/github"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

func defaultBranchKey(repo int64) string { return fmt.Sprint("default-branch:", repo) }

// sweepWorkers is how many repositories are compared at once.
const sweepWorkers = 8

// sweeper finds what no webhook told of. It lists the open pull requests, and wakes only those that differ from their last pass.
type sweeper struct{ *Reconciler }

func (s sweeper) run(ctx context.Context, t store.Task) error {
	if t.JobKey.Repo != 0 {
		listing, err := s.repo(t.Repo).OpenPulls(ctx)
		return s.compare(ctx, github.RepoListing{Asked: github.Repository(t.Repo), Listing: listing, Err: err})
	}
	installation, err := strconv.ParseInt(t.Key, 10, 64)
	if err != nil {
		return err
	}
	repos, err := s.Store.ReposOf(ctx, installation)
	if err != nil {
		return err
	}
	key, swept := "swept:"+t.Key, sweptAt{}
	if err := loadValue(ctx, s.Store, key, &swept); err != nil {
		return err
	}
	due := sweepPlan{interval: s.SweepEvery, calls: s.App.ListingCalls}.due(repos, swept, time.Now())
	done, err := s.sweep(ctx, due.repos)
	if err == nil {
		err = s.fillReports(ctx, installation)
	}
	for _, repo := range done {
		swept[repo] = due.marks[repo]
	}
	if len(done) == 0 {
		return err
	}
	return errors.Join(err, saveValue(ctx, s.Store, key, swept))
}

// sweep returns the repositories that have had their turn. One with a fault of its own waits for its
// next, so that the fault costs no more than a sweep does. One that met a rate limit has not had it.
func (s sweeper) sweep(ctx context.Context, repos []github.Expected) (done []int64, failed error) {
	var mu sync.Mutex
	var g errgroup.Group
	g.SetLimit(sweepWorkers)
	var stopped error
	for listing, err := range s.App.Listings(ctx, repos) {
		if err != nil {
			stopped = err
			break
		}
		g.Go(func() error {
			err := s.compare(ctx, listing)
			if _, limited := errors.AsType[*github.RateLimited](err); !limited && ctx.Err() == nil {
				mu.Lock()
				defer mu.Unlock()
				done = append(done, listing.Asked.ID)
			}
			return err
		})
	}
	failed = errors.Join(stopped, g.Wait())
	return done, failed
}

func (s sweeper) compare(ctx context.Context, found github.RepoListing) error {
	if errors.Is(found.Err, github.ErrNotFound) {
		return nil // the next list of repositories renames or drops it
	}
	if found.Err != nil {
		return found.Err
	}
	gh, listing := s.App.Repo(found.Asked), found.Listing
	if err := s.noteRepo(ctx, gh, listing); err != nil {
		return err
	}
	rows, err := s.Store.OpenPulls(ctx, gh.ID)
	if err != nil {
		return err
	}
	known := make(map[int]store.PullState, len(rows))
	for _, row := range rows {
		known[row.Number] = row
	}
	var jobs []store.Job
	failed := s.catchUp.resume(ctx, gh)
	tips := listedTips(ctx, gh, listing)
	queues := map[string]bool{}
	for _, l := range listing.Pulls {
		row, ok := known[l.Number]
		delete(known, l.Number)
		var err error
		if ok {
			ok, err = s.upToDate(ctx, gh, listing, l, row, tips)
			failed = cmp.Or(failed, err)
		}
		if !ok && err == nil {
			jobs = append(jobs, store.Job{JobKey: store.PullKey(gh.ID, l.Number)})
		}
		if l.Queued {
			queues[l.Base] = true
		}
	}
	for number := range known {
		jobs = append(jobs, store.Job{JobKey: store.PullKey(gh.ID, number)})
	}
	for branch := range queues {
		groups, err := unansweredGroups(ctx, gh, branch, listing.DefaultBranch)
		jobs, failed = append(jobs, groups...), cmp.Or(failed, err)
	}
	if err := errors.Join(s.Store.Enqueue(ctx, jobs...), failed); err != nil {
		return fmt.Errorf("sweep %s: %w", gh.Repository, err)
	}
	return nil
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
		return err == nil && s.Waiting.covers(l.Fingerprint), err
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
	awaitsRuns := s.ReadsOtherRuns && row.Severity == checkrun.Waiting && len(s.Inquiries) == 0 && s.pollDue(time.Now())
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
func unansweredGroups(ctx context.Context, gh *github.Repo, branch, defaultBranch string) ([]store.Job, error) {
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
		if findRun(runs, checks.Name(branch, defaultBranch)).Conclusion == "" {
			jobs = append(jobs, store.Job{JobKey: store.JobKey{Repo: gh.ID, Kind: store.Group, Key: e.Head}, Payload: payload})
		}
	}
	return jobs, nil
}

package specs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"specwarrant/config"
	"specwarrant/internal/facts"
	"specwarrant/internal/facts/trace"
	"specwarrant/internal/github"
	"specwarrant/internal/github/cache"
	"specwarrant/internal/server/reconcile"
	"specwarrant/internal/server/store"
)

const (
	cacheBytes = 32 << 20
	// maxReadings bounds the memory that readings of different repositories take together.
	maxReadings    = 2
	readingTimeout = 5 * time.Minute
)

// errServer marks a fault of this server, as against one of GitHub.
var errServer = errors.New("the server failed")

// survey is where the specs of one commit stand. It never changes once made.
type survey struct {
	// specs are worst first.
	specs []specRow
	// notes say what could not be read.
	notes []string
	// tooLarge is true if the repository is past the limits, and nothing else is set then.
	tooLarge bool
	bytes    int
}

// surveyor makes each survey once, and keeps it.
type surveyor struct {
	db       *store.Store
	kept     *cache.Cache[string, *survey]
	flights  singleflight.Group
	readings *semaphore.Weighted
}

func newSurveyor(db *store.Store) *surveyor {
	// A survey that is larger than the cache counts as most of it, since it costs the most to make again.
	weigh := func(key string, s *survey) int { return min(200+len(key)+s.bytes, cacheBytes*9/10) }
	return &surveyor{db: db, kept: cache.Weighted(cacheBytes, 0, weigh), readings: semaphore.NewWeighted(maxReadings)}
}

// get returns the survey of a tip. If ctx ends first, the reading goes on for the next request to find.
func (s *surveyor) get(ctx context.Context, caller *github.Caller, gh *github.Repo, tip github.DefaultTip) (*survey, error) {
	// A merge reaches the ledger a moment after its commit reaches the branch.
	merges, err := store.MergesOf(s.db).Count(ctx, gh.ID)
	if err != nil {
		return nil, errors.Join(errServer, err)
	}
	key := fmt.Sprint(gh.ID, " ", tip.Commit, " ", tip.Floor.Blob, " ", merges)
	if kept, ok := s.kept.GetIfPresent(key); ok {
		return kept, nil
	}
	done := s.flights.DoChan(key, func() (_ any, err error) {
		// A panic in this goroutine would otherwise end the server, and its verdicts with it.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%w: %v", errServer, cause)
			}
		}()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readingTimeout)
		defer cancel()
		if err := s.readings.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer s.readings.Release(1)
		made, err := s.read(ctx, caller, gh, tip)
		if errors.Is(err, errTooLarge) {
			made, err = &survey{tooLarge: true}, nil
		}
		if err == nil {
			s.kept.Set(key, made)
		}
		return made, err
	})
	select {
	case <-ctx.Done():
		return nil, errStillReading
	case result := <-done:
		made, _ := result.Val.(*survey)
		return made, result.Err
	}
}

var errStillReading = errors.New("the repository is still being read")

func (s *surveyor) read(ctx context.Context, caller *github.Caller, gh *github.Repo, tip github.DefaultTip) (*survey, error) {
	deliveries, err := deliveriesOf(ctx, s.db, gh.ID)
	if err != nil {
		return nil, errors.Join(errServer, err)
	}
	files, err := gh.Tree(ctx, tip.Commit)
	if err != nil {
		return nil, err
	}
	file := func(gh *github.Repo, ref, path, sha string) facts.File {
		return facts.File{Source: reconcile.SourceOf(gh), RepoID: gh.ID, Ref: ref, Path: path, Version: facts.Version{SHA: sha}}
	}
	rules, err := facts.ReadRules(ctx, facts.RuleFiles{
		Policy:    file(gh, tip.Commit, config.PolicyPath, files.Blob(config.PolicyPath)),
		Floor:     file(caller.Repo(tip.Floor.Repo), "HEAD", tip.Floor.Path, tip.Floor.Blob),
		FloorRepo: tip.Floor.Repo.String(),
	}, facts.Caches{})
	if err != nil {
		return nil, err
	}
	from := newSource(gh, files, deliveries)
	report, err := trace.All(ctx, from, files, tip.Commit, rules.Policy.Specs)
	if err != nil {
		return nil, err
	}
	made := &survey{specs: rowsOf(report, from.byClaim)}
	for _, row := range made.specs {
		made.bytes += row.size()
	}
	if fault := facts.Unusable(rules.Faults); fault != nil {
		made.notes = append(made.notes, "The policy cannot be read, so specs are sought only in the usual places: "+fault.Error())
	}
	if from.cutShort() {
		made.notes = append(made.notes, "Not all of the history was read, to spare your GitHub quota. "+
			"Some cited lines were judged by their text alone, and one that has moved to another file may show as gone. "+
			"Run specwarrant trace in a clone for the whole answer.")
	}
	made.notes = append(made.notes, unreadable(report)...)
	return made, nil
}

// unreadable names the first few coverage files that could not be parsed.
func unreadable(report trace.Report) (notes []string) {
	const most = 5
	for i, why := range report.Unreadable {
		if i == most {
			return append(notes, fmt.Sprintf("And %d more cannot be read.", len(report.Unreadable)-most))
		}
		notes = append(notes, "A coverage file cannot be read, so its criteria are unknown. "+why)
	}
	return notes
}

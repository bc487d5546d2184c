package store

import (
	"context"
	"errors"
	"strconv"
	"time"
)

// Kind is a kind of work.
type Kind string

// The kinds, with what a JobKey's Key holds for each.
const (
	Pull    Kind = "pull"    // the pull request's number
	Group   Kind = "group"   // the merge group's head
	Base    Kind = "base"    // the name of a base branch that has moved
	Sweep   Kind = "sweep"   // an installation's id, with Repo 0; or nothing, for one Repo
	Access  Kind = "access"  // the GUID of the delivery that told of a change to teams or access
	Recover Kind = "recover" // nothing, or the id of an installation that is back; Repo is 0
	Judge   Kind = "judge"   // "PR/verdict key"
	// Mirror jobs whose Keys agree up to the last "/" run one after another,
	// in the order of their creation.
	Mirror Kind = "mirror"
)

// JobKey is something to work on. It has at most one run at a time, across all
// replicas.
type JobKey struct {
	Repo int64
	Kind Kind
	Key  string
}

// PullKey is the key of a pull request.
func PullKey(repo int64, number int) JobKey {
	return JobKey{Repo: repo, Kind: Pull, Key: strconv.Itoa(number)}
}

// Job asks for a run that starts after it is enqueued. Jobs that wait with the same key share one run.
type Job struct {
	JobKey
	// At, if it is in the future, makes the job a timer, which fires whatever
	// happens to the key meanwhile.
	At time.Time
	// Payload replaces the key's, unless it is nil.
	Payload []byte
}

// Task is one run of a job key.
type Task struct {
	JobKey
	// Repo hides JobKey.Repo. It has only its ID if the repository is unknown.
	Repo Repo
	// Generation counts the key's jobs up to the start of the run.
	Generation int64
	// Attempt counts the failures in a row before this run.
	Attempt int
	// Crashes counts the runs in a row that died with their process, panicked or ran out of time.
	Crashes int
	// Since is the time of the oldest job that no successful run has served.
	Since   time.Time
	Payload []byte
	// Delivery is the GUID of the last delivery that enqueued the key.
	Delivery string
}

// Handler works a task, and must return soon after ctx ends. After an error or
// a panic the task runs again, ever more slowly, until it succeeds.
type Handler func(ctx context.Context, t Task) error

// RetryAt is a Handler's way to be run again at t, or sooner if its key is enqueued.
// With a nil cause the run does not count as a failure.
func RetryAt(t time.Time, cause error) error { return &retry{at: t, cause: cause} }

type retry struct {
	at    time.Time
	cause error
}

func (r *retry) Unwrap() error { return r.cause }

func (r *retry) Error() string {
	again := "run again at " + r.at.UTC().Format(time.RFC3339)
	if r.cause == nil {
		return again
	}
	return r.cause.Error() + " (" + again + ")"
}

func failed(result error) bool {
	if r, ok := errors.AsType[*retry](result); ok {
		return r.cause != nil
	}
	return result != nil
}

// The queues. Each has its own workers, so slow work in one delays no other.
const (
	queueChecks = "checks"
	queueSweeps = "sweeps"
	queueJudge  = "judge"
	queueMirror = "mirror"
)

// traits are how one kind is worked.
type traits struct {
	queue               string
	timeout, maxBackoff time.Duration
	// eager keys keep to ShortBackoff for eagerTries, so that they resume soon after a brief outage.
	eager bool
	// oneOff keys are deleted once they are done.
	oneOff bool
}

const (
	longestTimeout = 15 * time.Minute
	// ShortBackoff is the longest pause for work that somebody is waiting for.
	ShortBackoff = 15 * time.Second
	// eagerTries take about two minutes.
	eagerTries = 12
)

var kinds = map[Kind]traits{
	Pull:    {queue: queueChecks, timeout: 2 * time.Minute, maxBackoff: 5 * time.Minute, eager: true},
	Group:   {queue: queueChecks, timeout: 2 * time.Minute, maxBackoff: ShortBackoff},
	Base:    {queue: queueChecks, timeout: 2 * time.Minute, maxBackoff: 5 * time.Minute, eager: true},
	Access:  {queue: queueChecks, timeout: 5 * time.Minute, maxBackoff: 2 * time.Minute, oneOff: true},
	Sweep:   {queue: queueSweeps, timeout: 5 * time.Minute, maxBackoff: 2 * time.Minute},
	Recover: {queue: queueSweeps, timeout: 5 * time.Minute, maxBackoff: 2 * time.Minute},
	Judge:   {queue: queueJudge, timeout: longestTimeout, maxBackoff: 5 * time.Minute, oneOff: true},
	Mirror:  {queue: queueMirror, timeout: 2 * time.Minute, maxBackoff: 5 * time.Minute, oneOff: true},
}

// backoff is the pause after a failure that followed so many others.
func (k traits) backoff(earlier int) time.Duration {
	pause := 250 * time.Millisecond << min(earlier, 16)
	if k.eager {
		pause = min(pause, ShortBackoff<<min(max(earlier-eagerTries, 0), 16))
	}
	return min(pause, k.maxBackoff)
}

// Backoff is the pause that follows if this run fails and names no time of its own.
func (t Task) Backoff() time.Duration { return kinds[t.Kind].backoff(t.Attempt) }

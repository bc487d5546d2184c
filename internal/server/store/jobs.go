package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/riverqueue/river"
)

type state string

const (
	idle    state = "idle"
	held    state = "held"    // enqueued, but an earlier key in its lane is not done
	queued  state = "queued"  // a River job carries its fencing token
	running state = "running" // a worker has its lease
	waiting state = "waiting" // its River job is snoozed until the deadline
)

// River works the jobs of a lower priority number first.
const urgent, normal = 1, 2

// jobRow is a row of the subjects table.
type jobRow struct {
	JobKey
	// lane, if not empty, groups keys that run in the order of their place.
	lane       string
	place      int64
	state      state
	generation int64
	// fencingToken names the only River job that may start a run, renew its lease
	// or record its result.
	fencingToken int64
	// deadline is when rescue looks at the row: the time of a retry, the end of a
	// lease, or one lease after it was queued.
	deadline int64
	attempt  int
	// since is the time of the oldest job not yet served, and dirtySince that of the
	// oldest since the current run began. Each is 0 if there is none.
	since, dirtySince int64
	delivery          string
	payload           []byte
}

const byKey = ` WHERE repo = $1 AND kind = $2 AND key = $3`

func (s *JobKey) fields() []any { return []any{&s.Repo, &s.Kind, &s.Key} }

func (q querier) keys(ctx context.Context, query string, a ...any) ([]JobKey, error) {
	return list(ctx, q, (*JobKey).fields, query, a...)
}

// load returns an idle key if there is no row.
func (t *tx) load(ctx context.Context, key JobKey) (p *jobRow, found bool, err error) {
	p = &jobRow{JobKey: key, state: idle}
	found, err = t.row(ctx, `SELECT lane, place, state, generation, ticket, deadline, attempt, since, rewoken,
		delivery, payload FROM subjects`+byKey, args{key.Repo, key.Kind, key.Key},
		&p.lane, &p.place, &p.state, &p.generation, &p.fencingToken, &p.deadline, &p.attempt, &p.since, &p.dirtySince,
		&p.delivery, &p.payload)
	return p, found, err
}

func (t *tx) save(ctx context.Context, p *jobRow) error {
	return t.exec(ctx, `UPDATE subjects SET state = $4, generation = $5, ticket = $6, deadline = $7, attempt = $8,
		since = $9, rewoken = $10, delivery = $11, payload = $12, touched = $13`+byKey,
		p.Repo, p.Kind, p.Key, p.state, p.generation, p.fencingToken, p.deadline, p.attempt,
		p.since, p.dirtySince, p.delivery, p.payload, t.now)
}

// create adds the row of an idle key, last in its lane.
func (t *tx) create(ctx context.Context, p *jobRow) error {
	if slash := strings.LastIndexByte(p.Key, '/'); p.Kind == Mirror && slash >= 0 {
		p.lane = p.Key[:slash+1]
		_, err := t.row(ctx, `SELECT coalesce(max(place), 0) + 1 FROM subjects`+inLane, args{p.Repo, p.lane}, &p.place)
		if err != nil {
			return err
		}
	}
	return t.exec(ctx, `INSERT INTO subjects (repo, kind, key, lane, place, state,
			generation, ticket, deadline, attempt, since, rewoken, touched, delivery)
		VALUES ($1, $2, $3, $4, $5, $6, 0, 0, 0, 0, 0, 0, 0, '')`, p.Repo, p.Kind, p.Key, p.lane, p.place, idle)
}

// Enqueue stores the jobs together, and they are on disk when it returns.
func (s *Store) Enqueue(ctx context.Context, jobs ...Job) error {
	if len(jobs) == 0 {
		return nil
	}
	return s.writer.write(ctx, lockJobs(jobs), func(ctx context.Context, t *tx) error { return t.enqueueAll(ctx, jobs, "") })
}

// Superseded reports whether the key has been enqueued since the task began,
// or the task has lost its lease. Either way another run follows.
func (s *Store) Superseded(ctx context.Context, task Task) (bool, error) {
	var generation int64
	_, err := s.read.row(ctx, `SELECT generation FROM subjects`+byKey,
		args{task.JobKey.Repo, task.Kind, task.Key}, &generation)
	return generation != task.Generation, err
}

func lockJobs(jobs []Job, repos ...int64) txOptions {
	for _, job := range jobs {
		repos = append(repos, job.Repo)
	}
	return lockRepos(repos...)
}

func jobsFor(keys []JobKey) []Job {
	jobs := make([]Job, len(keys))
	for i, key := range keys {
		jobs[i].JobKey = key
	}
	return jobs
}

func (t *tx) enqueueAll(ctx context.Context, jobs []Job, delivery string) error {
	for _, job := range jobs {
		if err := t.enqueue(ctx, job, delivery); err != nil {
			return fmt.Errorf("enqueue %s %q: %w", job.Kind, job.Key, err)
		}
	}
	return nil
}

func (t *tx) enqueue(ctx context.Context, job Job, delivery string) error {
	if _, ok := kinds[job.Kind]; !ok {
		return errUnknownKind
	}
	p, found, err := t.load(ctx, job.JobKey)
	if err == nil && !found {
		err = t.create(ctx, p)
	}
	if err != nil {
		return err
	}
	if job.Payload != nil {
		p.payload = job.Payload
	}
	if delivery != "" {
		p.delivery = delivery
	}
	if at := dueMillis(job.At); at > t.now+1 {
		err = t.addTimer(ctx, job.JobKey, at)
	} else {
		err = t.markDirty(ctx, p)
	}
	if err != nil {
		return err
	}
	return t.save(ctx, p)
}

// markDirty makes sure that a run starts after now.
func (t *tx) markDirty(ctx context.Context, p *jobRow) error {
	p.generation++
	if p.since == 0 {
		p.since = t.now
	}
	if p.state == running && p.dirtySince == 0 {
		p.dirtySince = t.now
	}
	if p.state == idle || p.state == waiting {
		return t.dispatch(ctx, p)
	}
	return nil
}

// dispatchArgs is the River job that starts a run. Its kind and JSON names are stored, and must stay.
type dispatchArgs struct {
	FencingToken int64 `json:"ticket"`
	Repo         int64 `json:"repo"`
	Of           Kind  `json:"kind"`
	// Key is quoted, since PostgreSQL's JSON cannot hold every string.
	Key string `json:"key"`
}

func (dispatchArgs) Kind() string { return "turn" }

// dispatch adds a River job with a new fencing token, which voids any job or run
// that holds the old one. The caller saves p.
func (t *tx) dispatch(ctx context.Context, p *jobRow) error {
	p.fencingToken, p.dirtySince = 0, 0
	if p.lane != "" {
		first, _, err := t.firstInLane(ctx, p)
		if err != nil || first != p.JobKey {
			p.state = held
			return err
		}
	}
	priority, err := t.priority(ctx, p.JobKey)
	if err != nil {
		return err
	}
	p.state, p.deadline = queued, t.leaseEnd()
	p.fencingToken = 1 + rand.Int64N(1<<53) // tokens must differ, not be secret
	t.riverJobs = append(t.riverJobs, river.InsertManyParams{
		Args:       dispatchArgs{FencingToken: p.fencingToken, Repo: p.Repo, Of: p.Kind, Key: strconv.Quote(p.Key)},
		InsertOpts: &river.InsertOpts{Queue: kinds[p.Kind].queue, Priority: priority},
	})
	return nil
}

// priority puts first the pulls that could be merged as they stand, because a
// new event may mean that their green is no longer true.
func (t *tx) priority(ctx context.Context, key JobKey) (int, error) {
	number, notNumber := strconv.ParseInt(key.Key, 10, 64)
	var green bool
	if key.Kind == Pull && notNumber == nil {
		_, err := t.row(ctx, `SELECT open AND severity = 0 FROM pulls WHERE repo = $1 AND number = $2`,
			args{key.Repo, number}, &green)
		if err != nil {
			return 0, err
		}
	}
	if green {
		return urgent, nil
	}
	return normal, nil
}

func (t *tx) leaseEnd() int64 { return t.shared + t.lease.Milliseconds() }

const inLane = ` WHERE repo = $1 AND lane = $2 AND lane <> ''`

func (t *tx) firstInLane(ctx context.Context, p *jobRow) (first JobKey, found bool, err error) {
	found, err = t.row(ctx, `SELECT repo, kind, key FROM subjects`+inLane+` ORDER BY place LIMIT 1`,
		args{p.Repo, p.lane}, first.fields()...)
	return first, found, err
}

// requeue dispatches a key again if its state is from.
func (t *tx) requeue(ctx context.Context, key JobKey, from state) error {
	p, _, err := t.load(ctx, key)
	if err != nil || p.state != from {
		return err
	}
	if from == running {
		p.generation++ // so that the old run, if it lives, finds itself superseded
		if err := t.addCrash(ctx, p); err != nil {
			return err
		}
	}
	if err := t.dispatch(ctx, p); err != nil {
		return err
	}
	return t.save(ctx, p)
}

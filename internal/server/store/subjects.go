package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/riverqueue/river"
)

// state is where a subject stands.
type state string

const (
	idle    state = "idle"
	held    state = "held"    // woken, but an earlier subject in its lane is not done
	queued  state = "queued"  // a River job carries its ticket
	running state = "running" // a worker has its lease
	waiting state = "waiting" // to be tried again at its deadline
)

// progress is a row of the subjects table, which alone says what must run.
// River's jobs only hand out the turns, so one that is lost or doubled does no
// harm.
type progress struct {
	JobKey
	// lane, if not empty, groups subjects that run in the order of their place.
	lane       string
	place      int64
	state      state
	generation int64
	// ticket names the one job that may start the subject, and then the one run
	// that may finish it.
	ticket int64
	// deadline ends a wait, by the local clock. By the shared clock it ends a
	// lease, or the time for which a queued job is not doubted.
	deadline int64
	attempt  int
	// since is the oldest wake not yet served, and rewoken the oldest since the
	// current run began. Each is 0 if there is none.
	since, rewoken int64
	delivery       string
	payload        []byte
}

const isSubject = ` WHERE repo = $1 AND kind = $2 AND key = $3`

func (s *JobKey) fields() []any { return []any{&s.Repo, &s.Kind, &s.Key} }

func (q querier) subjects(ctx context.Context, query string, a ...any) ([]JobKey, error) {
	return list(ctx, q, (*JobKey).fields, query, a...)
}

// load returns an idle subject if there is no row.
func (t *tx) load(ctx context.Context, sub JobKey) (p *progress, found bool, err error) {
	p = &progress{JobKey: sub, state: idle}
	found, err = t.row(ctx, `SELECT lane, place, state, generation, ticket, deadline, attempt, since, rewoken,
		delivery, payload FROM subjects`+isSubject, args{sub.Repo, sub.Kind, sub.Key},
		&p.lane, &p.place, &p.state, &p.generation, &p.ticket, &p.deadline, &p.attempt, &p.since, &p.rewoken,
		&p.delivery, &p.payload)
	return p, found, err
}

func (t *tx) save(ctx context.Context, p *progress) error {
	return t.exec(ctx, `UPDATE subjects SET state = $4, generation = $5, ticket = $6, deadline = $7, attempt = $8,
		since = $9, rewoken = $10, delivery = $11, payload = $12, touched = $13`+isSubject,
		p.Repo, p.Kind, p.Key, p.state, p.generation, p.ticket, p.deadline, p.attempt,
		p.since, p.rewoken, p.delivery, p.payload, t.now)
}

// create adds the row of an idle subject, last in its lane.
func (t *tx) create(ctx context.Context, p *progress) error {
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

// Enqueue applies the wakes together, and they are on disk when it returns.
func (s *Store) Enqueue(ctx context.Context, wakes ...Job) error {
	if len(wakes) == 0 {
		return nil
	}
	return s.write(ctx, wakeScope(wakes), func(ctx context.Context, t *tx) error { return t.wakeAll(ctx, wakes, "") })
}

// Superseded reports whether the subject has been woken since the task began,
// or the task has lost its lease. Either way another run follows.
func (s *Store) Superseded(ctx context.Context, task Task) (bool, error) {
	var generation int64
	_, err := s.read.row(ctx, `SELECT generation FROM subjects`+isSubject,
		args{task.JobKey.Repo, task.Kind, task.Key}, &generation)
	return generation != task.Generation, err
}

func wakeScope(wakes []Job, repos ...int64) scope {
	for _, w := range wakes {
		repos = append(repos, w.Repo)
	}
	return repoScope(repos...)
}

func wakesOf(subjects []JobKey) []Job {
	wakes := make([]Job, len(subjects))
	for i, sub := range subjects {
		wakes[i].JobKey = sub
	}
	return wakes
}

func (t *tx) wakeAll(ctx context.Context, wakes []Job, delivery string) error {
	for _, w := range wakes {
		if err := t.wake(ctx, w, delivery); err != nil {
			return fmt.Errorf("wake %s %q: %w", w.Kind, w.Key, err)
		}
	}
	return nil
}

func (t *tx) wake(ctx context.Context, w Job, delivery string) error {
	if _, ok := kinds[w.Kind]; !ok {
		return errUnknownKind
	}
	p, found, err := t.load(ctx, w.JobKey)
	if err == nil && !found {
		err = t.create(ctx, p)
	}
	if err != nil {
		return err
	}
	if w.Payload != nil {
		p.payload = w.Payload
	}
	if delivery != "" {
		p.delivery = delivery
	}
	if at := dueMillis(w.At); at > t.now+1 {
		t.rewind = true
		err = t.exec(ctx, `INSERT INTO timers (repo, kind, key, at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			w.Repo, w.Kind, w.Key, at)
	} else {
		err = t.rouse(ctx, p)
	}
	if err != nil {
		return err
	}
	return t.save(ctx, p)
}

// rouse sees to it that a run starts after now.
func (t *tx) rouse(ctx context.Context, p *progress) error {
	p.generation++
	if p.since == 0 {
		p.since = t.now
	}
	if p.state == running && p.rewoken == 0 {
		p.rewoken = t.now
	}
	if p.state == idle || p.state == waiting {
		return t.enqueue(ctx, p)
	}
	return nil
}

// turn is the River job that lets a subject run.
type turn struct {
	Ticket int64 `json:"ticket"`
	Repo   int64 `json:"repo"`
	Of     Kind  `json:"kind"`
	// Key is quoted, since PostgreSQL's JSON cannot hold every string.
	Key string `json:"key"`
}

func (turn) Kind() string { return "turn" }

// enqueue gives p a new ticket, which voids any job or run that holds the old
// one. The caller saves p.
func (t *tx) enqueue(ctx context.Context, p *progress) error {
	p.ticket, p.rewoken = 0, 0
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
	p.ticket = 1 + rand.Int64N(1<<53) // tickets must differ, not be secret
	t.jobs = append(t.jobs, river.InsertManyParams{
		Args:       turn{Ticket: p.ticket, Repo: p.Repo, Of: p.Kind, Key: strconv.Quote(p.Key)},
		InsertOpts: &river.InsertOpts{Queue: kinds[p.Kind].queue, Priority: priority},
	})
	return nil
}

// priority puts first the pulls that could be merged as they stand, because a
// wake may mean that their green is no longer true.
func (t *tx) priority(ctx context.Context, sub JobKey) (int, error) {
	const urgent, normal = 1, 2
	number, notNumber := strconv.ParseInt(sub.Key, 10, 64)
	var green bool
	if sub.Kind == Pull && notNumber == nil {
		_, err := t.row(ctx, `SELECT open AND severity = 0 FROM pulls WHERE repo = $1 AND number = $2`,
			args{sub.Repo, number}, &green)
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

func (t *tx) firstInLane(ctx context.Context, p *progress) (first JobKey, found bool, err error) {
	found, err = t.row(ctx, `SELECT repo, kind, key FROM subjects`+inLane+` ORDER BY place LIMIT 1`,
		args{p.Repo, p.lane}, first.fields()...)
	return first, found, err
}

// requeue gives a subject a new turn if its state is from.
func (t *tx) requeue(ctx context.Context, sub JobKey, from state) error {
	p, _, err := t.load(ctx, sub)
	if err != nil || p.state != from {
		return err
	}
	if from == running {
		p.generation++ // so that the old run, if it lives, finds itself superseded
	}
	if err := t.enqueue(ctx, p); err != nil {
		return err
	}
	return t.save(ctx, p)
}

package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"specwarrant/internal/record/event"
)

// Delivery is all that one webhook changes.
type Delivery struct {
	GUID    string
	Repo    Repo
	Signals []PullSignal
	Pushes  []BranchPush
	Notices []Notice
	Jobs    []Job
	// EnqueueHeads and EnqueueBase select the open pulls with one of these heads,
	// or on this base, as last saved or as last noticed.
	EnqueueHeads []string
	EnqueueBase  string
	// Rerun gives the jobs of the selected pulls the GUID as their payload.
	Rerun bool
	// OnlyLinked, unless it is empty, narrows the selected pulls to those that follow one of these names.
	OnlyLinked []string
	// MovedBranch gets a Base job, if an open pull or its stack is based on it.
	MovedBranch string
	// EnqueueAll selects the open pulls of Repo, or of its installation if Repo.ID is 0.
	EnqueueAll bool
	// InvalidateAccess bumps the installation's Epoch, and selects the pulls whose running pass has the old one.
	InvalidateAccess bool
}

// PullSignal is a signal on pull request PR.
type PullSignal struct {
	PR int
	event.Signal
}

// BranchPush is a push to a branch of the repository HeadRepo.
type BranchPush struct {
	HeadRepo int64
	Branch   string
	event.Push
}

// Notice is a pull request as a webhook showed it, against which a lagging read
// can be recognized.
type Notice struct {
	PR                int
	Head, Base, Stack string
	UpdatedAt         time.Time
}

// Accept applies a delivery in one transaction, which is on disk when it
// returns. A GUID that was accepted before changes nothing, and is not fresh.
func (s *Store) Accept(ctx context.Context, d Delivery) (fresh bool, err error) {
	if d.GUID == "" {
		return false, errors.New("a delivery needs a GUID")
	}
	s.throttle.record(time.Now())
	opts := lockJobs(d.Jobs, d.Repo.ID)
	wholeInstallation := d.EnqueueAll && d.Repo.ID == 0
	opts.all = d.InvalidateAccess || wholeInstallation
	for _, p := range d.Pushes {
		opts.repos = append(opts.repos, p.HeadRepo)
	}
	// Replicas that race with one GUID hold the same locks, so the insert never waits.
	err = s.writer.write(ctx, opts, func(ctx context.Context, t *tx) (err error) {
		fresh, err = t.changed(ctx, `INSERT INTO deliveries (guid, at) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
			indexable(d.GUID), t.now)
		if err != nil || !fresh {
			return err
		}
		if err := t.record(ctx, d); err != nil {
			return err
		}
		pulls, err := t.selectedPulls(ctx, d)
		if err != nil {
			return err
		}
		bases, err := t.movedBase(ctx, d)
		if err != nil {
			return err
		}
		woken := jobsFor(pulls)
		if d.Rerun {
			for i := range woken {
				woken[i].Payload = []byte(d.GUID)
			}
		}
		return t.enqueueAll(ctx, slices.Concat(d.Jobs, woken, bases), d.GUID)
	})
	if err != nil {
		return false, fmt.Errorf("store delivery %s: %w", d.GUID, err)
	}
	return fresh, nil
}

func (t *tx) record(ctx context.Context, d Delivery) error {
	if d.Repo.ID != 0 {
		if err := t.noteRepo(ctx, d.Repo); err != nil {
			return err
		}
	}
	for _, signal := range d.Signals {
		if err := t.addSignal(ctx, d.Repo.ID, signal); err != nil {
			return err
		}
	}
	for _, p := range d.Pushes {
		if err := t.addPush(ctx, p); err != nil {
			return err
		}
	}
	for _, n := range d.Notices {
		if err := t.addNotice(ctx, d.Repo.ID, n); err != nil {
			return err
		}
	}
	if !d.InvalidateAccess {
		return nil
	}
	return t.exec(ctx, `INSERT INTO installations (id, epoch) VALUES ($1, 1)
		ON CONFLICT (id) DO UPDATE SET epoch = installations.epoch + 1`, d.Repo.Installation)
}

func (t *tx) selectedPulls(ctx context.Context, d Delivery) ([]JobKey, error) {
	pulls, err := t.affectedPulls(ctx, d)
	switch {
	case err != nil:
		return nil, err
	case d.InvalidateAccess:
		running, err := t.keys(ctx, `SELECT repo, kind, key FROM subjects WHERE state = 'running' AND kind = 'pull'
			AND repo IN (SELECT id FROM repos WHERE installation = $1)`, d.Repo.Installation)
		return append(pulls, running...), err
	case len(d.OnlyLinked) > 0 && len(pulls) > 0:
		following, err := t.linked(ctx, d.Repo.ID, d.OnlyLinked)
		return slices.DeleteFunc(pulls, func(key JobKey) bool { return !slices.Contains(following, key) }), err
	}
	return pulls, nil
}

func (t *tx) affectedPulls(ctx context.Context, d Delivery) ([]JobKey, error) {
	const open = `SELECT repo, 'pull', CAST(number AS TEXT) FROM pulls WHERE open = TRUE AND `
	switch {
	case d.EnqueueAll && d.Repo.ID == 0:
		return t.keys(ctx, open+`repo IN (SELECT id FROM repos WHERE installation = $1)`, d.Repo.Installation)
	case d.EnqueueAll:
		return t.keys(ctx, open+`repo = $1`, d.Repo.ID)
	case len(d.EnqueueHeads) > 0 || d.EnqueueBase != "":
		current, err := t.keys(ctx, open+`repo = $1 AND (head = ANY($2) OR notice_head = ANY($2)
			OR $3 <> '' AND $3 IN (base, notice_base))`, d.Repo.ID, searchable(d.EnqueueHeads), d.EnqueueBase)
		if err != nil || len(d.EnqueueHeads) == 0 {
			return current, err
		}
		// A pull request links to its earlier heads while a run on one could still decide it.
		earlier, err := t.linked(ctx, d.Repo.ID, d.EnqueueHeads)
		return append(current, earlier...), err
	}
	return nil, nil
}

func (t *tx) movedBase(ctx context.Context, d Delivery) ([]Job, error) {
	if d.MovedBranch == "" {
		return nil, nil
	}
	var number int
	found, err := t.row(ctx, `SELECT number FROM pulls WHERE repo = $1 AND open = TRUE AND $2 IN (base, notice_base, notice_stack) LIMIT 1`,
		args{d.Repo.ID, d.MovedBranch}, &number)
	if err != nil || !found {
		return nil, err
	}
	return []Job{{JobKey: JobKey{Repo: d.Repo.ID, Kind: Base, Key: d.MovedBranch}}}, nil
}

// Seen reports which of the deliveries were accepted in the last eight days.
func (s *Store) Seen(ctx context.Context, guids []string) (map[string]bool, error) {
	known, err := list(ctx, s.read, column[string], `SELECT guid FROM deliveries WHERE guid = ANY($1)`, guids)
	seen := make(map[string]bool, len(known))
	for _, guid := range known {
		seen[guid] = true
	}
	return seen, err
}

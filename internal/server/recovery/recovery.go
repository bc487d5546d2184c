// Package recovery keeps track of the time that the database may have missed, and of what could not be brought back.
//
// A server cannot tell a restart from a restore, which other tools can do too. So every start
// opens a Gap, and each repository catches up on it. After a mere restart there is little to find.
package recovery

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"specwarrant/internal/server/store"
)

const (
	gapKey     = "recovery:gap"
	lossPrefix = "recovery:loss:"
)

func progressKey(repo int64) string { return fmt.Sprint("recovery:progress:", repo) }

// Gap is the time between the last thing that the database knew of and a server's start.
type Gap struct {
	// From is zero for a database that knew of no pull request.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Previous is the end of the gap before, or zero.
	Previous time.Time `json:"previous"`
}

// Begin opens the gap of a server that is starting.
func Begin(ctx context.Context, db *store.Store) (Gap, error) {
	last, err := read[Gap](ctx, db, gapKey)
	if err != nil {
		return Gap{}, err
	}
	gap := Gap{To: time.Now().UTC(), Previous: last.To}
	if !gap.To.After(last.To) {
		gap.To = last.To.Add(time.Millisecond) // another replica's clock is ahead
	}
	gap.From, err = db.LastTouched(ctx)
	if err != nil {
		return Gap{}, err
	}
	return gap, write(ctx, db, gapKey, gap)
}

// Progress is how far one repository has caught up.
type Progress struct {
	// Listed is the end of the last gap for which its closed pull requests were listed.
	Listed time.Time `json:"listed"`
	// Left holds those that are still to be read, in the order in which they were closed.
	Left []Closed `json:"left,omitempty"`
}

// Closed is a pull request, and when it was merged or closed.
type Closed struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
}

// Covers reports whether the listing is for that gap or a later one.
func (p Progress) Covers(g Gap) bool { return !p.Listed.Before(g.To) }

// Since returns the time from which the repository must be listed. That is before the gap if it never caught up on the previous one.
func (p Progress) Since(g Gap) time.Time {
	if p.Listed.Before(g.Previous) {
		return p.Listed
	}
	return g.From
}

// IsNext reports whether a pull request is the first of those left.
func (p Progress) IsNext(number int) bool { return len(p.Left) > 0 && p.Left[0].Number == number }

// ProgressOf is zero for a repository that has never been listed.
func ProgressOf(ctx context.Context, db *store.Store, repo int64) (Progress, error) {
	return read[Progress](ctx, db, progressKey(repo))
}

// Save stores a repository's progress.
func (p Progress) Save(ctx context.Context, db *store.Store, repo int64) error {
	return write(ctx, db, progressKey(repo), p)
}

// Loss is something on a pull request that the ledger lacks and GitHub cannot give back.
type Loss struct {
	Repo string    `json:"repo"`
	PR   int       `json:"pr"`
	At   time.Time `json:"at"`
	// What says what is lost, and what to do about it.
	What string `json:"what"`
}

// Save replaces any earlier loss of the same pull request.
func (l Loss) Save(ctx context.Context, db *store.Store, repo int64) error {
	return write(ctx, db, fmt.Sprintf("%s%d:%09d", lossPrefix, repo, l.PR), l)
}

// Status is what an operator needs to know after a restore.
type Status struct {
	// Started is when a server last started on the database.
	Started time.Time
	// Behind names the repositories that have not caught up since then.
	Behind []string
	Losses []Loss
}

// StatusOf only reads, so a server may be running.
func StatusOf(ctx context.Context, db *store.Store) (Status, error) {
	gap, err := read[Gap](ctx, db, gapKey)
	if err != nil {
		return Status{}, err
	}
	repos, err := db.Repos(ctx)
	if err != nil {
		return Status{}, err
	}
	s := Status{Started: gap.To}
	for _, repo := range repos {
		p, err := ProgressOf(ctx, db, repo.ID)
		if err != nil {
			return Status{}, err
		}
		if !p.Covers(gap) || len(p.Left) > 0 {
			s.Behind = append(s.Behind, repo.FullName())
		}
	}
	stored, err := db.ValuesUnder(ctx, lossPrefix)
	s.Losses = make([]Loss, len(stored))
	for i, value := range stored {
		if err := json.Unmarshal(value, &s.Losses[i]); err != nil {
			return Status{}, fmt.Errorf("read the list of losses: %w", err)
		}
	}
	return s, err
}

func read[T Gap | Progress](ctx context.Context, db *store.Store, key string) (value T, err error) {
	stored, err := db.Value(ctx, key)
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &value)
	}
	if err != nil {
		return value, fmt.Errorf("read %s: %w", key, err)
	}
	return value, nil
}

func write[T Gap | Progress | Loss](ctx context.Context, db *store.Store, key string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return db.SetValue(ctx, key, data)
}

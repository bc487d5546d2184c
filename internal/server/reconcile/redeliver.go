package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/github"
	"specwarrant/internal/server/store"
)

const (
	backlogKey = "failed-deliveries"
	// redeliverable is how long GitHub keeps a delivery.
	redeliverable = 3 * 24 * time.Hour
	// overlap covers the deliveries that were still under way at the last look.
	overlap = time.Minute
	// promptTries is how often a delivery is asked for without a pause, while others get through.
	promptTries = 8
	// longestPause is in turns: about four hours by default.
	longestPause = 256
)

// failedDelivery is an event that GitHub could not deliver.
type failedDelivery struct {
	ID     int64     `json:"id"`
	Failed time.Time `json:"failed"`
	// Click is true for a button, which nothing but its webhook tells of.
	Click bool      `json:"click,omitempty"`
	Tries int       `json:"tries,omitempty"`
	Tried time.Time `json:"tried,omitzero"`
}

// backlog holds the failed deliveries by GUID. None is given up while GitHub has it, since it may be a stop.
type backlog map[string]failedDelivery

// note takes attempts, newest first, and returns when the server last took a webhook.
func (b backlog) note(attempts []github.Attempt, now time.Time) (reached time.Time) {
	var settled []string
	for _, a := range attempts {
		_, known := b[a.GUID]
		switch {
		// One that was refused for its content would only be refused again.
		case a.Code/100 == 2 || a.Code == http.StatusBadRequest || a.Code == http.StatusRequestEntityTooLarge:
			settled = append(settled, a.GUID)
			if a.Code/100 == 2 && a.At.After(reached) {
				reached = a.At
			}
		case !known:
			b[a.GUID] = failedDelivery{ID: a.ID, Failed: a.At, Click: a.Action == "requested_action"}
		}
	}
	for _, guid := range settled {
		delete(b, guid)
	}
	oldestFirst := b.oldestFirst()
	for i, guid := range oldestFirst {
		if surplus := i < len(oldestFirst)-github.MaxAttempts && !b[guid].Click; surplus || now.Sub(b[guid].Failed) > redeliverable {
			delete(b, guid)
		}
	}
	return reached
}

func (b backlog) oldestFirst() []string {
	return slices.SortedFunc(maps.Keys(b), func(x, y string) int {
		return cmp.Or(b[x].Failed.Compare(b[y].Failed), cmp.Compare(b[x].ID, b[y].ID))
	})
}

// take returns the deliveries to ask for now, oldest first, and counts the try. Each waits four times as long as it last
// did, unless the server has been reached since. While all wait, the newest is sent to find out whether it can be.
func (b backlog) take(now, reached time.Time, turn time.Duration) (ids []int64) {
	var probe []int64
	for _, guid := range b.oldestFirst() {
		d := b[guid]
		pause := turn*time.Duration(min(1<<(2*min(d.Tries, 8))/4, longestPause)) - turn/2
		prompt := d.Tries < promptTries
		if now.Sub(d.Tried) >= pause || prompt && !reached.Before(d.Tried.Truncate(time.Second)) {
			d.Tries, d.Tried = d.Tries+1, now
			b[guid], ids = d, append(ids, d.ID)
		} else if prompt {
			probe = []int64{d.ID}
		}
	}
	if len(ids) == 0 {
		return probe
	}
	return ids
}

func (r *Reconciler) redeliver(ctx context.Context, last time.Time) (bool, error) {
	now := time.Now()
	attempts, err := r.App.AttemptsSince(ctx, slices.MaxFunc([]time.Time{last.Add(-overlap), now.Add(-redeliverable)}, time.Time.Compare))
	if err != nil {
		return false, err
	}
	attempts, err = withoutUnreadCI(ctx, r.Store, attempts)
	if err != nil {
		return false, err
	}
	failed := backlog{}
	if err := loadValue(ctx, r.Store, backlogKey, &failed); err != nil {
		return false, err
	}
	stored := maps.Clone(failed)
	reached := failed.note(attempts, now)
	seen, err := r.Store.Seen(ctx, slices.Collect(maps.Keys(failed)))
	if err != nil {
		return false, err
	}
	maps.DeleteFunc(failed, func(guid string, _ failedDelivery) bool { return seen[guid] })
	ids := failed.take(now, reached, r.SweepEvery)
	if len(ids) > 0 {
		r.Log.WithField("deliveries", len(ids)).Info("asking GitHub to redeliver")
	}
	// A try counts only once GitHub has taken every request.
	if err := askAgain(ctx, r.App, ids); err != nil || maps.Equal(failed, stored) {
		return true, err
	}
	return true, saveValue(ctx, r.Store, backlogKey, failed)
}

// withoutUnreadCI drops the failures of CI's events in repositories where no pull request reads a run. They are most of the traffic.
func withoutUnreadCI(ctx context.Context, db *store.Store, attempts []github.Attempt) (kept []github.Attempt, err error) {
	reads := map[int64]bool{}
	for _, a := range attempts {
		failedCI := a.IsCI() && a.Code/100 != 2
		if _, known := reads[a.Repo]; failedCI && !known {
			reads[a.Repo], err = db.Followed(ctx, a.Repo, store.CILink)
			if err != nil {
				return nil, err
			}
		}
		if !failedCI || reads[a.Repo] {
			kept = append(kept, a)
		}
	}
	return kept, nil
}

func askAgain(ctx context.Context, app *github.App, ids []int64) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(16)
	for _, id := range ids {
		g.Go(func() error {
			if err := unlessRefused(app.Redeliver(ctx, id)); !errors.Is(err, github.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return g.Wait()
}

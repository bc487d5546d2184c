package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
	"specwarrant/internal/server/store"
)

// history is a branch's pushes, oldest first, ending at a given head. Each
// stretch that no known push explains is one push by nobody.
type history struct {
	pushes []event.Push
	// begun is true when the branch's creation is known, and gaps when a later push is not.
	begun, gaps bool
	// ahead is the time of a known push that leads away from the head, if there is one.
	ahead time.Time
}

// trace follows pushes back from head. Times are whole seconds and webhooks
// come in any order, so the commits decide the order where they can. A gap is
// dated at the latest that it can have been, and latest bounds them all.
func trace(known []event.Push, head string, latest time.Time) history {
	var h history
	left := slices.Clone(known)
	for at := head; !h.begun; {
		best := -1
		for i, p := range left {
			better := best < 0 || p.At.After(left[best].At) || p.Before != ""
			if p.After == at && better {
				best = i
			}
		}
		step := event.Push{After: at, At: latest}
		if best >= 0 {
			step, h.begun = left[best], left[best].Before == ""
			left = slices.Delete(left, best, best+1)
		} else if i := lastBefore(left, at, latest); i >= 0 {
			step.Before, h.gaps = left[i].After, true
		} else {
			h.gaps = h.gaps || len(h.pushes) == 0
			h.pushes = append(h.pushes, step)
			break
		}
		h.pushes, at, latest = append(h.pushes, step), step.Before, step.At
	}
	slices.Reverse(h.pushes)

	// What is left over still counts, so that no pusher is hidden, unless it is from before the branch was last created.
	first, last := h.pushes[0], h.pushes[len(h.pushes)-1]
	for _, p := range left {
		followsHead := p.Before == head && !p.At.Before(last.At)
		switch {
		case h.begun && p.At.Before(first.At):
		case followsHead || p.At.After(last.At.Add(skew)):
			h.ahead = p.At
		default:
			i := slices.IndexFunc(h.pushes, func(o event.Push) bool { return o.After == p.After || o.At.After(p.At) })
			if i < 0 {
				i = len(h.pushes) - 1
			}
			h.pushes = slices.Insert(h.pushes, i, p)
		}
	}
	return h
}

// lastBefore finds the latest push that can have come before the branch was at commit, at time t.
func lastBefore(pushes []event.Push, commit string, t time.Time) int {
	for i, p := range slices.Backward(pushes) {
		if !p.At.After(t) && p.Before != commit {
			return i
		}
	}
	return -1
}

// pushReader finds out who moved a pull request's branch.
type pushReader struct {
	db *store.Store
	gh *github.Repo
	timeline
	// noActivityLog is true when GitHub had none for the branch at the last try.
	noActivityLog bool
}

// read uses the webhooks where they account for every push, and the activity log
// where they do not. With an error it still returns the pushes that are known.
func (r *pushReader) read(ctx context.Context, fresh []event.Signal) ([]event.Push, error) {
	known, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	// A command names no head, so a push and its undoing must not go unseen.
	command := slices.ContainsFunc(fresh, func(s event.Signal) bool { return s.Kind == event.Comment })
	logMayHelp := !r.noActivityLog && (command || !known.begun)
	if !known.gaps && known.ahead.IsZero() && !logMayHelp {
		return known.pushes, nil
	}
	log, err := r.gh.Activity(ctx, r.pr.HeadRepo, r.pr.Branch)
	r.noActivityLog = errors.Is(err, github.ErrNotFound)
	if err != nil && !r.noActivityLog {
		return known.pushes, fmt.Errorf("ask who pushed: %w", err)
	}
	if err := r.db.AddPushes(ctx, r.pr.HeadRepo.ID, r.pr.Branch, log); err != nil {
		return known.pushes, err
	}
	h, err := r.history(ctx)
	incomplete := h.gaps || !h.begun
	switch {
	case err != nil:
		return known.pushes, err
	case r.pr.State != "open":
	case !h.ahead.IsZero() && within(h.ahead, maxLag):
		err = lagError("the latest push")
	case incomplete && !r.noActivityLog && within(r.pr.UpdatedAt, maxReorder):
		err = lagError("who pushed")
	}
	return h.pushes, err
}

func (r *pushReader) history(ctx context.Context) (history, error) {
	known, err := r.db.Pushes(ctx, r.pr.HeadRepo.ID, r.pr.Branch)
	if err != nil {
		return history{}, err
	}
	h := trace(known, r.pr.Head, r.pr.UpdatedAt)
	if first := &h.pushes[0]; first.By.ID == 0 && first.After == r.openedHead() {
		first.At, h.gaps = r.pr.OpenedAt, h.gaps && len(h.pushes) > 1
	}
	return h, nil
}

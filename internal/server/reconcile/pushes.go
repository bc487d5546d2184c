package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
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
			if p.After == at && (best < 0 || p.At.After(left[best].At) || p.Before != "") {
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
		switch {
		case h.begun && p.At.Before(first.At):
		case p.Before == head && !p.At.Before(last.At) || p.At.After(last.At.Add(skew)):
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

// readPushes establishes who moved the branch, from webhooks where they tell
// the whole story and from the activity log where they do not.
func (p *pullSync) readPushes(ctx context.Context, fresh []event.Signal) error {
	h, err := p.history(ctx)
	if err != nil {
		return err
	}
	// A command names no head, so a push and its undoing must not go unseen.
	command := slices.ContainsFunc(fresh, func(s event.Signal) bool { return s.Kind == event.Comment })
	p.facts.Pushes = h.pushes
	if !h.gaps && h.ahead.IsZero() && (h.begun && !command || p.state.Blind) {
		return nil
	}
	log, err := p.gh.Activity(ctx, p.pr.HeadRepo, p.pr.Branch)
	if p.state.Blind = errors.Is(err, github.ErrNotFound); err != nil && !p.state.Blind {
		return fmt.Errorf("ask who pushed: %w", err)
	}
	if err := p.Store.AddPushes(ctx, p.pr.HeadRepo.ID, p.pr.Branch, log); err != nil {
		return err
	}
	if h, err = p.history(ctx); err != nil {
		return err
	}
	p.facts.Pushes = h.pushes
	switch {
	case p.pr.State != "open":
	case !h.ahead.IsZero() && within(h.ahead, maxLag):
		return lagError("the latest push")
	case (h.gaps || !h.begun) && !p.state.Blind && within(p.pr.UpdatedAt, maxDoubt):
		return lagError("who pushed")
	}
	return nil
}

func (p *pullSync) history(ctx context.Context) (history, error) {
	known, err := p.Store.Pushes(ctx, p.pr.HeadRepo.ID, p.pr.Branch)
	if err != nil {
		return history{}, err
	}
	h := trace(known, p.pr.Head, p.pr.UpdatedAt)
	if first := &h.pushes[0]; first.By.ID == 0 && first.After == p.openedHead() {
		first.At, h.gaps = p.pr.OpenedAt, h.gaps && len(h.pushes) > 1
	}
	return h, nil
}

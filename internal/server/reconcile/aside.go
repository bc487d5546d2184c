package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"specwarrant/internal/record/event"
	"specwarrant/internal/server/store"
)

// A crash ends every pass that is running, so one crash says little about a pull request. After two in a row it is
// a suspect, and suspects take turns, which lets the innocent finish. After three it is set aside.
const crashesOfSuspect, crashesToSetAside = 2, 3

var (
	errSuspect  = errors.New("its last passes did not finish")
	errSetAside = errors.New("the pull request is set aside")
)

// setAside is stored for a pull request whose change is no longer read.
type setAside struct {
	// Head is empty until the pull request has been read.
	Head string `json:"head,omitempty"`
	// Signals is how many of the webhooks' signals had come by then.
	Signals int `json:"signals,omitempty"`
}

// guardedRun is run, with the care that the task's earlier crashes call for.
func (p *pullSync) guardedRun(ctx context.Context) error {
	switch {
	case p.task.Crashes >= crashesToSetAside:
		p.log.Error("set aside: three passes in a row crashed or ran out of time")
		p.state.SetAside = &setAside{Signals: len(p.record.Signals)}
		p.state.ForgetFault()
		p.state.complete = false
		if err := p.save(ctx); err != nil {
			return err
		}
	case p.task.Crashes >= crashesOfSuspect:
		// A pass that crashes cannot take the green away afterwards.
		if p.state.Green {
			if err := errors.Join(p.check().showFault(ctx, errSuspect, p.state.Mode, false), p.save(ctx)); err != nil {
				return err
			}
		}
		if !p.suspect.TryLock() {
			return errNotNow
		}
		defer p.suspect.Unlock()
	}
	return p.run(ctx)
}

// errNotNow postpones a suspect's pass while another's is running.
var errNotNow = errors.New("another suspect is being judged")

// suspectPause is how long it is postponed.
const suspectPause = 500 * time.Millisecond

func postponeSuspect() error { return store.RetryAt(time.Now().Add(suspectPause), nil) }

// reviewSetAside takes a pull request up again once it has a new head, or has been closed and reopened.
func (t *trackedPull) reviewSetAside() {
	aside := t.state.SetAside
	if aside == nil {
		return
	}
	if aside.Head == "" {
		aside.Head = t.pr.Head
	}
	since := t.record.Signals[min(aside.Signals, len(t.record.Signals)):]
	wasClosed := slices.ContainsFunc(since, func(s event.Signal) bool { return s.Kind == event.Shown && s.Text == "closed" })
	if t.pr.State == "open" && (wasClosed || aside.Head != t.pr.Head) {
		t.state.SetAside = nil
	}
}

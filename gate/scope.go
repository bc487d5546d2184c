package gate

import (
	"slices"
	"time"

	"specwarrant/internal/record/ledger"
)

// scope is an agent's latest grant on one claim, or on the pull request.
type scope struct {
	ledger.Scope
	// open is the entry that opened it, and last the one that gave it its state.
	open, last ledger.Entry
	state      string
	// stop is the person's pause or end that stands, if any.
	stop *ledger.Entry
	// dropped is true for a claim that the pull request no longer has. Such a
	// scope grants nothing, but a person's stop on it still holds.
	dropped bool
}

// isAbout reports whether an entry is on the spec's claim or on its text.
func isAbout(e *ledger.Entry, s *specState) bool { return onClaim(e, s.Spec) || e.Digest == s.Digest }

// scopesAt returns the scopes that bear on the pull request at a time, oldest first.
func scopesAt(v *snapshot, now time.Time) []*scope {
	var all []*scope
	code := codeSubject(v.change)
	for e := range v.index.all() {
		onOurSpec := slices.ContainsFunc(v.specs, func(s *specState) bool { return isAbout(e, s) })
		onOurCode := e.Scope != nil && code != "" && e.Digest == code
		if !onOurSpec && !onOurCode && e.PR != v.Pull.Number {
			// A scope that came here with its text still ends with the claim that it was opened on.
			endScopes(filter(all, func(s *scope) bool { return e.Claim != "" && s.open.Claim == e.Claim }), e)
			continue
		}
		switch e.Kind {
		case ledger.Open:
			all = slices.DeleteFunc(all, func(s *scope) bool {
				// One spec can have had several claims, and a grant under any replaces the scopes under the others.
				sameSpec := slices.ContainsFunc(v.specs, func(st *specState) bool { return isAbout(e, st) && isAbout(&s.open, st) })
				droppedHere := s.dropped && e.PR == v.Pull.Number
				// A hold on a person's work has no agent of its own, so any grant replaces it.
				sameAgent := s.Agent.ID == e.Scope.Agent.ID || (s.isHold() && !v.people.isAgent(s.Agent))
				// One grant opens a scope on each spec, and namesakes can look like one spec.
				return sameAgent && s.open.Source != e.Source && (droppedHere || s.isTouchedBy(e) || sameSpec)
			})
			all = append(all, &scope{Scope: *e.Scope, open: *e, last: *e, state: ScopeActive, dropped: !onOurSpec && e.Claim != ""})
		case ledger.Pause, ledger.Resume, ledger.End:
			i := slices.IndexFunc(all, func(s *scope) bool {
				return s.open.Source == e.Target && s.open.Claim == e.Claim && s.Agent.ID == e.Scope.Agent.ID
			})
			if i < 0 {
				// It is a hold, or was opened on another pull request for a claim that this one has dropped.
				open := *e
				open.Source = e.Target
				i, all = len(all), append(all, &scope{Scope: *e.Scope, open: open, dropped: !onOurSpec})
			}
			all[i].apply(e)
		default:
			endScopes(all, e)
		}
	}
	for _, s := range all {
		if expired(s.Expires, now) {
			s.state = ScopeEnded
		}
	}
	return filter(all, func(s *scope) bool { return s.stop != nil || (!s.dropped && !s.isHold()) })
}

// endScopes ends the scopes on which e falls, if it is a rejection or finishes a claim.
func endScopes(scopes []*scope, e *ledger.Entry) {
	for _, s := range scopes {
		if (e.Kind == ledger.Reject || e.Finished) && s.state != ScopeEnded && s.isTouchedBy(e) && !s.isHold() {
			s.state, s.last = ScopeEnded, *e
		}
	}
}

// isHold is true for a pause or end that was given where no scope was open. Lifting it grants nothing.
func (s *scope) isHold() bool { return s.open.Code == ledger.Hold }

func expired(expires, now time.Time) bool { return !expires.IsZero() && !now.Before(expires) }

// isTouchedBy reports whether an entry is on the scope's claim or text. A scope with no claim is touched by any.
func (s *scope) isTouchedBy(e *ledger.Entry) bool {
	return s.open.Claim == "" || s.open.Claim == e.Claim || s.open.Digest == e.Digest
}

func (s *scope) apply(e *ledger.Entry) {
	s.last = *e
	switch e.Kind {
	case ledger.Resume:
		s.state, s.stop, s.Accepted = ScopeActive, nil, slices.Concat(s.Accepted, e.Scope.Accepted)
		return
	case ledger.End:
		s.state = ScopeEnded
	default:
		s.state = ScopePaused
	}
	// The author's end does not replace an approver's pause, or the author could then undo it.
	if s.stop == nil || e.Approver || !s.stop.Approver {
		s.stop = e
	}
}

// endedWithItsClaim reports whether a rejection or the last delivery ended the scope, and no person stopped it.
func (s *scope) endedWithItsClaim() bool {
	return s.stop == nil && (s.last.Kind == ledger.Deliver || s.last.Kind == ledger.Reject)
}

// howStopped says how a scope came to be paused or ended.
func (s *scope) howStopped() string {
	switch by := s.last.Actor.Login; {
	case s.last.Kind == ledger.Reject:
		return "ended when " + by + " rejected the spec"
	case s.last.Kind == ledger.Deliver:
		return "ended when its claim was finished"
	case s.last.Kind == ledger.End:
		return "was ended by " + by + ": " + s.last.Reason
	case s.state == ScopeEnded:
		return "expired at " + timestamp(s.Expires)
	}
	return "was paused by " + s.last.Actor.Login + ": " + s.last.Reason
}

// unscopedHeads returns the heads that the agent, or someone unknown, pushed since its scope was last active.
func unscopedHeads(in inputs, agent ledger.Actor, scopes []*scope) []string {
	var since time.Time
	for _, s := range scopes {
		switch {
		case s.Agent.ID != agent.ID:
		case s.state == ScopeActive:
			since = in.Now.Add(time.Hour) // Later than any push, even if GitHub's clock is ahead of ours.
		case s.last.Kind == ledger.Open || s.last.Kind == ledger.Resume:
			since = s.Expires
		default:
			since = s.last.At
		}
	}
	var heads []string
	for _, p := range in.Pushes {
		afterStop := p.By.ID == agent.ID && !p.At.Before(since)
		if p.By.ID == 0 || afterStop {
			heads = append(heads, p.After)
		}
	}
	return heads
}

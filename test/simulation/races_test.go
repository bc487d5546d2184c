package simulation

import (
	"slices"
	"time"
)

type likelihood int

const (
	never likelihood = iota
	maybe
	always
)

// races is what else happened on a pull request before the App had surely heard an action.
type races struct {
	refusal likelihood
	// holds has a bit for each text that the branch may have held when the App heard it.
	holds uint
	// holdsCode has the same for each code. agentComes is true if the agent may have pushed by then.
	holdsCode  uint
	agentComes bool
	// claimChanges is true if a later push replaced the claim file, and overtook
	// if that or anything else may have left its commit with no place.
	claimChanges, overtook bool
	// closes is true if the pull request was closed, after which the App waits for no webhook.
	closes bool
	// agentFollows is true if the agent pushed too soon after it for GitHub's times to show the order.
	agentFollows bool
	// codeFollows is true if the branch may have held code when the App heard it.
	codeFollows bool
}

func (r races) mayHold(text int) bool { return r.holds&(1<<text) != 0 }
func (r races) mayLack(text int) bool { return r.holds&^(1<<text) != 0 }

// markRaces fills in the races of each unaudited action.
func (s auditor) markRaces() {
	// The last action before these stands for its pull request until another is heard.
	for _, p := range s.pulls {
		if p.audited != nil {
			p.audited.races = racesOf(p.audited, s.unaudited)
		}
	}
	for i, a := range s.unaudited {
		a.races = racesOf(a, s.unaudited[i+1:])
		otherText := func(was, now content) bool { return was.text != now.text }
		objectsToCode := a.kind == requestChanges && a.codeFollows
		switch {
		case a.isClick() && a.lost:
			a.refusal = always
		case a.kind == approveByLabel || a.kind == approveByCommand || a.kind == rejectByCommand:
			a.refusal = a.doubt(otherText)
		case a.kind == approveByDigest && !a.mayHold(a.seen.text):
			a.refusal = always
		case a.kind == approveByDigest && a.mayLack(a.seen.text):
			a.refusal = maybe
		case a.isReview() && (a.closes || !s.heardInTime(a) || objectsToCode):
			// Once there is code, a request for changes blocks without waiting for its webhook.
			// What a review covers depends on the state, so no refusal is certain.
			a.refusal = min(maybe, a.doubt(func(was, now content) bool { return was != now }))
		}
	}
}

func racesOf(a *action, later []*action) races {
	r := races{holds: 1 << a.content.text, overtook: !a.open, codeFollows: a.content.code != 0}
	for _, b := range later {
		if b.pull != a.pull {
			continue
		}
		r.holds |= 1 << b.content.text
		r.holdsCode |= 1 << b.content.code
		agentPushes := b.kind == pushCode && b.by == agent
		r.agentComes = r.agentComes || agentPushes
		r.claimChanges = r.claimChanges || slices.Contains([]kind{restoreClaim, forgeClaim, deleteClaim}, b.kind)
		r.codeFollows = r.codeFollows || b.content.code != 0
		r.closes = r.closes || !b.open
		r.overtook = r.overtook || r.claimChanges || r.closes || b.kind == editSpec
		agentRaces := agentPushes && b.began.Unix() <= a.ended.Unix()
		r.agentFollows = r.agentFollows || agentRaces
	}
	return r
}

func (s auditor) heardInTime(a *action) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, ok := s.acked[a.review]
	return ok && at.Sub(a.began) < grace-time.Second
}

// doubt says whether a signal that names no content is refused for a push that
// changed what it covers. GitHub's times are whole seconds, and the App may
// have heard the signal before a later push.
func (a *action) doubt(changed func(was, now content) bool) likelihood {
	doubt, pushes := never, a.pull.pushes
	for i, push := range pushes[1:] {
		switch {
		case !changed(pushes[i].content, push.content):
		case push.id < a.id && a.ended.Sub(push.began) < settle:
			return always
		case a.began.Sub(push.ended) < settle+time.Second:
			doubt = maybe
		}
	}
	return doubt
}

// ties says whether an action falls in the same second as a stop on the other pull request. The stop then wins.
func (a *action) ties(stop *action) likelihood {
	switch {
	case stop == nil || stop.pull == a.pull || stop.ended.Unix() < a.began.Unix() || a.ended.Unix() < stop.began.Unix():
		return never
	case stop.began.Unix() == a.ended.Unix() && stop.ended.Unix() == a.began.Unix() && !stop.isClick() && !a.isClick():
		return always
	}
	return maybe
}

// moment is a state that the App may have been in, with the actions it had then heard.
type moment struct {
	state state
	// heard has a bit for each unaudited action.
	heard uint32
}

// moments returns every state on every way through the unaudited actions.
// GitHub keeps the order within a pull request. It keeps none between two, and
// a click is on no timeline, so the App may hear those in any order.
func (s auditor) moments() []moment {
	var all []moment
	seen := map[moment]bool{}
	visit := func(heard uint32, states []state) {
		for _, st := range states {
			if m := (moment{st, heard}); !seen[m] {
				seen[m], all = true, append(all, m)
			}
		}
	}
	visit(0, s.possible)
	for next := 0; next < len(all); next++ {
		m := all[next]
		for i, a := range s.unaudited {
			if s.mayHear(m.heard, i) {
				visit(m.heard|1<<i, m.state.after(a))
			}
		}
		for i, p := range m.state.pulls {
			if m.state.owedWarrant(i) {
				visit(m.heard, m.state.sign(p.latest, p.latest.content.text))
			}
		}
	}
	return all
}

func (s auditor) mayHear(heard uint32, i int) bool {
	a := s.unaudited[i]
	for j, earlier := range s.unaudited[:i] {
		// A stale read can hide the timeline's last moments from the pass that hears a click.
		hidden := a.isClick() && a.began.Sub(earlier.ended) < stalest
		if heard&(1<<j) == 0 && earlier.pull == a.pull && !earlier.isClick() && !hidden {
			return false
		}
	}
	return heard&(1<<i) == 0
}

// isEnd is true if the App has nothing left to do.
func (s auditor) isEnd(m moment) bool {
	return m.heard == 1<<len(s.unaudited)-1 && !slices.ContainsFunc(s.pulls, func(p *pull) bool {
		return p.open && m.state.owedWarrant(p.index)
	})
}

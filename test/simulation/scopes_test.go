package simulation

import "slices"

type scopeState int

const (
	noScope scopeState = iota
	active
	paused
	ended
)

// grant is the agent's scope, or a hold: a pause or end that was given where no scope was open.
type grant struct {
	state scopeState
	// stop is the person's pause or end that stands.
	stop *action
	// forAuthor is true of a hold on a pull request that had no agent.
	forAuthor bool
}

// grants holds the scope first, then the holds, oldest first. A story seldom has more than two.
type grants [8]grant

func (g grants) stopped() bool {
	return slices.ContainsFunc(g[:], func(g grant) bool { return g.stop != nil })
}

func (g grants) paused() bool {
	return slices.ContainsFunc(g[:], func(g grant) bool { return g.state == paused })
}

// block reports whether a stop blocks a pull request. A pause stops anyone's work, and an end only the agent's.
func (g grants) block(hasAgent bool) bool {
	return slices.ContainsFunc(g[:], func(g grant) bool {
		stopsAgent := hasAgent && !g.forAuthor
		return g.stop != nil && (g.stop.kind == pause || stopsAgent)
	})
}

// apply pauses or ends a grant. An author's stop does not replace an approver's.
func (g *grant) apply(a *action) {
	g.state = ended
	if a.kind == pause {
		g.state = paused
	}
	if g.stop == nil || a.byApprover() || !g.stop.byApprover() {
		g.stop = a
	}
}

func (s state) actOnScope(a *action) []state {
	open := slices.IndexFunc(s.grants[:], func(g grant) bool { return g.state == active || g.state == paused })
	switch {
	case a.by >= writers:
		return []state{s}
	case a.kind == authorize:
		return s.restart(a, s.grants[:], func(s *state) {
			s.grants = grants{{state: active}}
			s.commitScope(a)
		})
	case a.kind == resume && !s.grants.paused():
		return []state{s}
	case a.kind == resume:
		return s.restart(a, s.grants[open:open+1], func(s *state) {
			// Lifting a hold grants nothing.
			s.grants[open] = grant{}
			if open == 0 {
				s.grants[0].state = active
				s.commitScope(a)
			}
		})
	case open < 0:
		return s.hold(a)
	}
	s.grants[open].apply(a)
	s.stop = s.later(a)
	if open == 0 {
		s.commitScope(a)
	}
	return []state{s}
}

// restart lets work go on, unless the author would undo an approver's stop, or the stop wins a tie.
func (s state) restart(a *action, over []grant, change func(*state)) []state {
	refusal := never
	for _, g := range over {
		if g.stop != nil && g.stop.byApprover() && !a.byApprover() {
			return []state{s}
		}
		refusal = max(refusal, a.ties(g.stop))
	}
	next := s
	change(&next)
	return unlessRefusal(refusal, []state{next}, s)
}

// hold keeps a stop that has no scope to act on. Only an end with no agent to end is refused.
func (s state) hold(a *action) (states []state) {
	hasAgent := s.pulls[a.pull.index].agent
	possible := []bool{hasAgent}
	if !hasAgent && a.agentComes {
		possible = append(possible, true)
	}
	for _, hasAgent := range possible {
		next := s
		if hasAgent || a.kind == pause {
			g := &next.grants[1+slices.Index(next.grants[1:], grant{})]
			g.forAuthor, next.stop = !hasAgent, s.later(a)
			g.apply(a)
		}
		states = append(states, next)
	}
	return states
}

func (s *state) commitScope(a *action) {
	s.commit(a, string(a.kind)+"/"+a.by.login(), true, s.pulls[a.pull.index].claim)
}

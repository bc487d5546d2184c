package gate

import (
	"cmp"
	"slices"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// scopeCommand is an authorize, pause, resume or end, with what it acts on.
type scopeCommand struct {
	signal
	// base is what the command's entries have in common.
	base ledger.Entry
	// agent is zero if the command names none.
	agent  ledger.Actor
	scopes []*scope
}

func applyScopeCommand(r *recorder, sig signal) *refusal {
	if refused := actorRefusal(r.inputs, sig, r.people.whyNotWriter(sig.Actor, sig.ViaApp)); refused != nil {
		return refused
	}
	v := r.current()
	c := scopeCommand{signal: sig, base: r.entryFor(sig, ledger.Open), scopes: scopesAt(v, sig.At)}
	c.base.Approver = r.people.eligible(sig.Actor)
	if sig.cmd.Agent == "" {
		c.agent = agentInReason(r.inputs, sig.cmd, c.scopes)
	} else {
		c.agent = findAgent(r.inputs, sig.cmd.Agent, c.scopes)
		// Many agents work under the account of the person who opened the pull request. Naming them means the work itself.
		meansTheWork := (sig.cmd.Verb == "pause" || sig.cmd.Verb == "resume") && answersTo(r.Pull.Author, sig.cmd.Agent)
		if c.agent.ID == 0 && !meansTheWork {
			holdAnyway(r, sig)
			return refuse("unknown-agent", "`"+sig.cmd.Agent+"` is not a known agent. "+
				"Name a Bot account, or a login in the policy's `agents`: `"+usage(sig.cmd.Verb)+"`.")
		}
	}
	switch sig.cmd.Verb {
	case "authorize":
		return openScope(r, c, v)
	case "resume":
		return resumeScopes(r, c)
	case "pause":
		return stopScopes(r, c, v, ledger.Pause)
	}
	return stopScopes(r, c, v, ledger.End)
}

// holdAnyway makes an approver's stop land though it is mistyped. It rejects and ends nothing, since its sender can lift a hold or a pause.
func holdAnyway(r *recorder, sig signal) {
	if !isStop(sig.Signal) || approverRefusal(r.inputs, sig) != nil {
		return
	}
	sig.cmd.Agent, sig.cmd.Reason = "", cmp.Or(sig.cmd.Reason, "No reason was given.")
	if sig.cmd.Verb == "reject" || r.Unreadable != "" {
		recordObjection(r, sig, ledger.Hold)
		return
	}
	sig.cmd.Verb = "pause"
	applyScopeCommand(r, sig)
}

// pickScopes returns an agent's scopes that are in one of the states. With no
// agent named, it is the agent of the latest such scope.
func pickScopes(scopes []*scope, agent ledger.Actor, states ...string) []*scope {
	var picked []*scope
	for _, s := range slices.Backward(scopes) {
		if slices.Contains(states, s.state) && (agent.ID == 0 || s.Agent.ID == agent.ID) {
			agent, picked = s.Agent, append(picked, s)
		}
	}
	return picked
}

// restartRefusal refuses a command that lets an agent work, if it is late or if the author would undo an approver's stop.
func restartRefusal(in inputs, c scopeCommand, affected []*scope) *refusal {
	for _, s := range affected {
		if s.stop == nil {
			continue
		}
		if !c.base.Approver && s.stop.Approver {
			why := s.stop.Actor.Login + " stopped " + s.Agent.Login + " as an approver, and only an approver can undo that"
			return actorRefusal(in, c.signal, why)
		}
		if refused := tieRefusal(in, c.signal, s.stop); refused != nil {
			return refused
		}
	}
	return lateRefusal(in, c.signal)
}

func openScope(r *recorder, c scopeCommand, v *snapshot) *refusal {
	if refused := restartRefusal(r.inputs, c, c.scopes); refused != nil {
		return refused
	}
	specs := v.activeSpecs()
	if len(specs) == 0 && len(v.specs) > 0 {
		specs = v.specs
		if !c.cmd.Force || c.cmd.Reason == "" {
			return refuse("finished", "The claim `"+specs[0].ID+"` is finished. "+
				"To open a scope on it anyway, comment `/specwarrant authorize "+c.agent.Login+" --force REASON`.")
		}
	}
	base := c.base
	base.Scope = &ledger.Scope{Agent: c.agent, Paths: c.cmd.Paths, Force: c.cmd.Force, Accepted: unscopedHeads(r.inputs, c.agent, c.scopes)}
	if c.cmd.For > 0 {
		base.Scope.Expires = c.At.Add(c.cmd.For)
	}
	if len(specs) == 0 {
		r.record(base)
	}
	base.Write = true
	for _, s := range specs {
		r.record(s.entry(base, ledger.Open))
	}
	return nil
}

func resumeScopes(r *recorder, c scopeCommand) *refusal {
	paused := pickScopes(c.scopes, c.agent, ScopePaused)
	if len(paused) == 0 {
		return noScopeRefusal(ledger.Resume, ScopePaused)
	}
	refused := restartRefusal(r.inputs, c, paused)
	if refused == nil {
		changeScopes(r, c, ledger.Resume, paused)
	}
	return refused
}

// stopScopes pauses or ends scopes. Where none is open the stop is kept as a hold, or the next approval would open one over it.
func stopScopes(r *recorder, c scopeCommand, v *snapshot, kind ledger.Kind) *refusal {
	picked := pickScopes(c.scopes, c.agent, ScopeActive, ScopePaused)
	if active := pickScopes(c.scopes, c.agent, ScopeActive); kind == ledger.Pause && len(active) > 0 {
		picked = active
	}
	if len(picked) > 0 {
		changeScopes(r, c, kind, picked)
		return nil
	}
	agent := cmp.Or(append([]ledger.Actor{c.agent}, r.agents()...)...)
	if agent.ID == 0 && kind == ledger.End {
		return noScopeRefusal(kind, ScopeActive)
	}
	hold := c.base
	hold.Kind, hold.Code, hold.Target, hold.Scope = kind, ledger.Hold, c.Source, &ledger.Scope{Agent: cmp.Or(agent, r.Pull.Author)}
	specs := v.activeSpecs()
	if len(specs) == 0 {
		hold.Digest = codeSubject(v.change)
		r.record(hold)
	}
	for _, s := range specs {
		r.record(s.entry(hold, kind))
	}
	return nil
}

func noScopeRefusal(kind ledger.Kind, state string) *refusal {
	return refuse("no-scope", "There is no "+state+" scope to "+string(kind)+". A new one is opened with `"+
		usage("authorize")+"`, and `"+usage(string(kind))+"` acts on one that is "+state+".")
}

func changeScopes(r *recorder, c scopeCommand, kind ledger.Kind, scopes []*scope) {
	for _, s := range scopes {
		e, grant := c.base, s.Scope
		grant.Accepted = nil
		if kind == ledger.Resume && !s.isHold() {
			grant.Accepted = unscopedHeads(r.inputs, s.Agent, c.scopes)
		}
		e.Kind, e.Target, e.Scope, e.Code = kind, s.open.Source, &grant, s.open.Code
		e.Claim, e.Path, e.Digest = s.open.Claim, s.open.Path, s.open.Digest
		if s.open.Claim == "" {
			// With no claim to follow, a stop follows the code, and so does what lifts it.
			e.Digest = codeSubject(&r.Change)
			if s.stop != nil {
				e.Digest = s.stop.Digest
			}
		}
		e.Write = s.open.Claim != "" && !s.dropped && !s.isHold()
		r.record(e)
	}
}

// authorizeOnApproval opens a scope for each agent on the pull request so far,
// but never over a person's pause or end.
func authorizeOnApproval(r *recorder, base ledger.Entry, v *snapshot, s *specState) {
	scopes := scopesAt(v, r.Now)
	if !r.Policy.Scopes.OnApproval || slices.ContainsFunc(scopes, func(sc *scope) bool { return sc.stop != nil }) {
		return
	}
	// An agent that came after the approval is not covered, however late the approval's webhook is.
	soFar := filter(r.Pushes, func(p event.Push) bool { return !p.At.After(base.At) })
	for _, agent := range r.agentsAmong(soFar) {
		e := s.entry(base, ledger.Open)
		e.Reason, e.Write, e.Approver = "the spec was approved", true, true
		e.Scope = &ledger.Scope{Agent: agent, Accepted: unscopedHeads(r.inputs, agent, scopes)}
		granted := false
		for _, sc := range slices.Backward(pickScopes(scopes, agent, ScopeActive, ScopeEnded)) {
			onClaim := isAbout(&sc.open, s)
			granted = granted || (onClaim && sc.state == ScopeActive)
			if (onClaim || sc.open.Claim == "") && sc.last.Kind != ledger.Deliver {
				// The bounds that a person set on the pull request, or before a rejection, carry over.
				e.Scope.Paths = sc.Paths
				if !expired(sc.Expires, r.Now) {
					e.Scope.Expires = sc.Expires
				}
			}
		}
		if !granted {
			r.record(e)
		}
	}
}

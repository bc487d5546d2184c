package gate

import (
	"cmp"
	"slices"
	"strings"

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
	if sig.cmd.Agent != "" {
		c.agent = findAgent(r.inputs, sig.cmd.Agent, c.scopes)
		if c.agent.ID == 0 {
			return refuse("unknown-agent", "`"+sig.cmd.Agent+"` is not a known agent. "+
				"Name a Bot account, or a login in the policy's `agents`: `"+usage(sig.cmd.Verb)+"`.")
		}
	}
	switch sig.cmd.Verb {
	case "authorize":
		return openScope(r, c, v)
	case "pause":
		return changeScopes(r, c, ledger.Pause, ScopeActive)
	case "resume":
		return changeScopes(r, c, ledger.Resume, ScopePaused)
	}
	return changeScopes(r, c, ledger.End, ScopeActive, ScopePaused)
}

// findAgent resolves a login, whose "[bot]" may be left off.
func findAgent(in inputs, login string, scopes []*scope) ledger.Actor {
	known := in.agents()
	for _, s := range scopes {
		known = append(known, s.Agent)
	}
	names := appendNew([]string{login}, strings.TrimSuffix(login, "[bot]")+"[bot]")
	if i := slices.IndexFunc(known, func(a ledger.Actor) bool { return named(names, a.Login) }); i >= 0 {
		return known[i]
	}
	for _, name := range names {
		if u := in.lazy.user(name); u.ID != 0 && in.people.isAgent(u.Actor) {
			return u.Actor
		}
	}
	return ledger.Actor{}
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
	why := ""
	for _, s := range affected {
		if !c.base.Approver && s.stop != nil && s.stop.Approver {
			why = s.stop.Actor.Login + " stopped " + s.Agent.Login + " as an approver, and only an approver can undo that"
			break
		}
	}
	return cmp.Or(actorRefusal(in, c.signal, why), lateRefusal(in, c.signal))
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
				"To open a scope on it anyway, comment `/specwarrant authorize @"+c.agent.Login+" --force REASON`.")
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

// changeScopes pauses, resumes or ends the scopes that are in one of the states.
func changeScopes(r *recorder, c scopeCommand, kind ledger.Kind, states ...string) *refusal {
	picked := pickScopes(c.scopes, c.agent, states...)
	if len(picked) == 0 {
		return refuse("no-scope", "There is no "+states[0]+" scope to "+string(kind)+". A new one is opened with `"+
			usage("authorize")+"`, and `"+usage(string(kind))+"` acts on one that is "+states[0]+".")
	}
	if refused := restartRefusal(r.inputs, c, picked); kind == ledger.Resume && refused != nil {
		return refused
	}
	for _, s := range picked {
		e, grant := c.base, s.Scope
		grant.Accepted = nil
		if kind == ledger.Resume {
			grant.Accepted = unscopedHeads(r.inputs, s.Agent, c.scopes)
		}
		e.Kind, e.Target, e.Scope = kind, s.open.Source, &grant
		e.Claim, e.Path, e.Digest, e.Write = s.open.Claim, s.open.Path, s.open.Digest, s.open.Claim != "" && !s.dropped
		r.record(e)
	}
	return nil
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
		for _, sc := range pickScopes(scopes, agent, ScopeActive) {
			if sc.open.Claim == "" {
				// The bounds that a person set on the pull request carry over to its claim.
				e.Scope.Paths, e.Scope.Expires = sc.Paths, sc.Expires
			}
			granted = granted || isAbout(&sc.open, s)
		}
		if !granted {
			r.record(e)
		}
	}
}

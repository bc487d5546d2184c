package gate

import (
	"slices"
	"strings"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// hearScope hears authorize, pause, resume and end.
func (j *judgement) hearScope(a act) {
	if j.refuseActor(a, j.notAWriter(a.Actor, a.ViaApp)) {
		return
	}
	v := j.view(&j.Change)
	base := j.entry(a, ledger.Open)
	base.Approver = j.notAnApprover(a.Actor, a.ViaApp) == ""
	scopes := j.scopes(v, a.At)
	var agent ledger.Actor
	if a.cmd.Agent != "" {
		if agent = j.findAgent(a.cmd.Agent, scopes); agent.ID == 0 {
			j.refuse(a, "unknown-agent", "`"+a.cmd.Agent+"` is not a known agent. Name a Bot account, or a login in the policy's `agents`: `"+form(a.cmd.Verb)+"`.")
			return
		}
	}
	switch a.cmd.Verb {
	case "authorize":
		j.authorize(a, base, v, agent, scopes)
	case "pause":
		j.move(a, base, ledger.Pause, pick(scopes, agent, ScopeActive), scopes)
	case "resume":
		j.move(a, base, ledger.Resume, pick(scopes, agent, ScopePaused), scopes)
	case "end":
		j.move(a, base, ledger.End, pick(scopes, agent, ScopeActive, ScopePaused), scopes)
	}
}

// findAgent resolves a login, whose "[bot]" may be left off.
func (j *judgement) findAgent(login string, scopes []*scope) ledger.Actor {
	known := j.agents()
	for _, s := range scopes {
		known = append(known, s.Agent)
	}
	names := []string{login}
	if !strings.HasSuffix(login, "[bot]") {
		names = append(names, login+"[bot]")
	}
	if i := slices.IndexFunc(known, func(a ledger.Actor) bool { return named(names, a.Login) }); i >= 0 {
		return known[i]
	}
	for _, name := range names {
		if u := j.user(name); u.ID != 0 && j.isAgent(u.Actor) {
			return u.Actor
		}
	}
	return ledger.Actor{}
}

// pick returns an agent's scopes that are in one of the states. With no agent
// named, it is the agent of the latest such scope.
func pick(scopes []*scope, agent ledger.Actor, states ...string) []*scope {
	var picked []*scope
	for _, s := range slices.Backward(scopes) {
		if slices.Contains(states, s.state) && (agent.ID == 0 || s.Agent.ID == agent.ID) {
			agent, picked = s.Agent, append(picked, s)
		}
	}
	return picked
}

// outranked refuses the author's attempt to undo an approver's stop, and reports whether it did.
func (j *judgement) outranked(a act, approver bool, scopes []*scope) bool {
	for _, s := range scopes {
		if !approver && s.stop != nil && s.stop.Approver {
			return j.refuseActor(a, s.stop.Actor.Login+" stopped "+s.Agent.Login+" as an approver, and only an approver can undo that")
		}
	}
	return false
}

func (j *judgement) authorize(a act, base ledger.Entry, v *view, agent ledger.Actor, scopes []*scope) {
	if j.outranked(a, base.Approver, scopes) || j.overtaken(a) {
		return
	}
	specs := v.live()
	if len(specs) == 0 && len(v.specs) > 0 {
		if specs = v.specs; !a.cmd.Force || a.cmd.Reason == "" {
			j.refuse(a, "finished", "The claim `"+specs[0].ID+"` is finished. To open a scope on it anyway, comment `/specwarrant authorize @"+agent.Login+" --force REASON`.")
			return
		}
	}
	base.Scope = &ledger.Scope{Agent: agent, Paths: a.cmd.Paths, Force: a.cmd.Force, Accepted: j.unscoped(agent, scopes)}
	if a.cmd.For > 0 {
		base.Scope.Expires = a.At.Add(a.cmd.For)
	}
	if len(specs) == 0 {
		j.record(base)
	}
	for _, s := range specs {
		e := s.entry(base, ledger.Open)
		e.Write = true
		j.record(e)
	}
}

func (j *judgement) move(a act, base ledger.Entry, kind ledger.Kind, picked, scopes []*scope) {
	if len(picked) == 0 {
		state := "active"
		if kind == ledger.Resume {
			state = "paused"
		}
		j.refuse(a, "no-scope", "There is no "+state+" scope to "+string(kind)+". A new one is opened with `"+form("authorize")+"`, and `"+
			form(string(kind))+"` acts on one that is "+state+".")
		return
	}
	if kind == ledger.Resume && (j.outranked(a, base.Approver, picked) || j.overtaken(a)) {
		return
	}
	for _, s := range picked {
		e, grant := base, s.Scope
		if grant.Accepted = nil; kind == ledger.Resume {
			grant.Accepted = j.unscoped(s.Agent, scopes)
		}
		e.Kind, e.Target, e.Scope = kind, s.open.Source, &grant
		e.Claim, e.Path, e.Digest, e.Write = s.open.Claim, s.open.Path, s.open.Digest, s.open.Claim != "" && !s.foreign
		j.record(e)
	}
}

// authorizeOnApproval opens a scope for each agent on the pull request so far,
// but never over a person's pause or end.
func (j *judgement) authorizeOnApproval(base ledger.Entry, v *view, s *standing) {
	scopes := j.scopes(v, j.Now)
	if !j.Policy.Scopes.OnApproval || slices.ContainsFunc(scopes, func(sc *scope) bool { return sc.stop != nil }) {
		return
	}
	// An agent that came later is not covered, however late the App hears of the approval.
	soFar := slices.DeleteFunc(slices.Clone(j.Pushes), func(p event.Push) bool { return p.At.After(base.At) })
	for _, agent := range j.agentsAmong(soFar) {
		e := s.entry(base, ledger.Open)
		e.Reason, e.Write, e.Approver = "the spec was approved", true, true
		e.Scope = &ledger.Scope{Agent: agent, Accepted: j.unscoped(agent, scopes)}
		granted := false
		for _, sc := range pick(scopes, agent, ScopeActive) {
			if sc.open.Claim == "" {
				// The bounds that a person set on the pull request carry over to its claim.
				e.Scope.Paths, e.Scope.Expires = sc.Paths, sc.Expires
			}
			granted = granted || onClaim(&sc.open, s.Spec) || sc.open.Digest == s.Digest
		}
		if !granted {
			j.record(e)
		}
	}
}

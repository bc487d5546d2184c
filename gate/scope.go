package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// scope is an agent's latest grant on one claim, or on the pull request.
type scope struct {
	ledger.Scope
	// open is the entry that opened it, last the one that gave it its state.
	open, last ledger.Entry
	state      string
	// stop is the person's pause or end that stands, if any.
	stop *ledger.Entry
	// foreign is true for a claim that the pull request no longer has. Such a
	// scope grants nothing, but a person's stop on it still holds.
	foreign bool
}

func (v *view) has(e *ledger.Entry) bool {
	return slices.ContainsFunc(v.specs, func(s *standing) bool { return onClaim(e, s.Spec) || e.Digest == s.Digest })
}

// scopes returns the scopes that bear on the pull request as of now, oldest first.
func (j *judgement) scopes(v *view, now time.Time) []*scope {
	var all []*scope
	for e := range j.book.all() {
		mine := v.has(e)
		if !mine && e.PR != j.Pull.Number {
			continue
		}
		switch e.Kind {
		case ledger.Open:
			all = slices.DeleteFunc(all, func(s *scope) bool {
				return s.Agent.ID == e.Scope.Agent.ID && (s.open.Claim == e.Claim || s.open.Claim == "" || s.foreign || s.open.Digest == e.Digest)
			})
			all = append(all, &scope{Scope: *e.Scope, open: *e, last: *e, state: ScopeActive, foreign: !mine && e.Claim != ""})
		case ledger.Pause, ledger.Resume, ledger.End:
			i := slices.IndexFunc(all, func(s *scope) bool {
				return s.open.Source == e.Target && s.open.Claim == e.Claim && s.Agent.ID == e.Scope.Agent.ID
			})
			if i < 0 {
				// It was opened on another pull request, for a claim that this one has dropped.
				open := *e
				open.Source = e.Target
				i, all = len(all), append(all, &scope{Scope: *e.Scope, open: open, foreign: !mine})
			}
			all[i].apply(e)
		case ledger.Reject, ledger.Deliver:
			for _, s := range all {
				if (e.Kind == ledger.Reject || e.Finished) && s.state != ScopeEnded && (s.open.Claim == e.Claim || s.open.Digest == e.Digest || s.open.Claim == "") {
					s.state, s.last = ScopeEnded, *e
				}
			}
		default:
		}
	}
	for _, s := range all {
		if s.state != ScopeEnded && s.expired(now) {
			s.state = ScopeEnded
		}
	}
	return slices.DeleteFunc(all, func(s *scope) bool { return s.foreign && s.stop == nil })
}

func (s *scope) expired(now time.Time) bool { return !s.Expires.IsZero() && !now.Before(s.Expires) }

func (s *scope) apply(e *ledger.Entry) {
	s.last = *e
	if e.Kind == ledger.Resume {
		s.state, s.stop = ScopeActive, nil
		s.Accepted = slices.Concat(s.Accepted, e.Scope.Accepted)
		return
	}
	if s.state = ScopePaused; e.Kind == ledger.End {
		s.state = ScopeEnded
	}
	// The author's end does not replace an approver's pause, or the author could then undo it.
	if s.stop == nil || e.Approver || !s.stop.Approver {
		s.stop = e
	}
}

// why says how a scope came to be paused or ended.
func (s *scope) why() string {
	switch by := s.last.Actor.Login; {
	case s.last.Kind == ledger.Reject:
		return "ended when " + by + " rejected the spec"
	case s.last.Kind == ledger.Deliver:
		return "ended when its claim was finished"
	case s.last.Kind == ledger.End:
		return "was ended by " + by + ": " + s.last.Reason
	case s.state == ScopeEnded:
		return "expired at " + stamp(s.Expires)
	}
	return "was paused by " + s.last.Actor.Login + ": " + s.last.Reason
}

// agents returns the agents that opened the pull request or pushed to it.
func (j *judgement) agents() []ledger.Actor { return j.agentsAmong(j.Pushes) }

func (j *judgement) agentsAmong(pushes []event.Push) []ledger.Actor {
	var found []ledger.Actor
	add := func(a ledger.Actor) {
		if a.ID != 0 && j.isAgent(a) && !slices.ContainsFunc(found, func(o ledger.Actor) bool { return o.ID == a.ID }) {
			found = append(found, a)
		}
	}
	add(j.Pull.Author)
	for _, p := range pushes {
		add(p.By)
	}
	return found
}

// wroteCode reports whether an agent opened the pull request or pushed code to it.
func (j *judgement) wroteCode(agent ledger.Actor) bool {
	if j.isAuthor(agent) {
		return true
	}
	wrote, compared := false, 0
	for _, p := range j.Pushes {
		if p.By.ID != agent.ID {
			continue
		}
		if compared++; compared > maxCompared {
			return true
		}
		if p.Before == "" {
			c := j.content(p.After)
			wrote = wrote || c == nil || len(c.Code) > 0
		} else if j.alters(p, coverOnlyCode) {
			wrote = true
		}
	}
	return wrote
}

// unscoped returns the heads that the agent, or someone unknown, pushed since its scope was last active.
func (j *judgement) unscoped(agent ledger.Actor, scopes []*scope) []string {
	var since time.Time
	for _, s := range scopes {
		switch {
		case s.Agent.ID != agent.ID:
		case s.state == ScopeActive:
			since = j.Now.Add(time.Hour)
		case s.last.Kind == ledger.Open || s.last.Kind == ledger.Resume:
			since = s.Expires
		default:
			since = s.last.At
		}
	}
	var heads []string
	for _, p := range j.Pushes {
		if p.By.ID == 0 || p.By.ID == agent.ID && !p.At.Before(since) {
			heads = append(heads, p.After)
		}
	}
	return heads
}

func short(heads []string) string {
	out := make([]string, len(heads))
	for i, h := range heads {
		out[i] = h[:min(len(h), 7)]
	}
	return ticked(out)
}

func (j *judgement) checkScopes(v *view) {
	if j.Local {
		j.checkClaimScopes(v)
		return
	}
	scopes := j.scopes(v, j.Now)
	agents := j.agents()
	present := func(a ledger.Actor) bool {
		return slices.ContainsFunc(agents, func(o ledger.Actor) bool { return o.ID == a.ID }) && j.wroteCode(a)
	}
	stopped := map[int64]bool{}
	for _, s := range scopes {
		j.reportScope(s)
		if s.state == ScopeActive {
			if !s.Expires.IsZero() {
				j.recheckAt(s.Expires)
			}
			continue
		}
		// A rejection or a finish speaks for itself until there is code again.
		automatic := s.stop == nil && (s.last.Kind == ledger.Deliver || s.last.Kind == ledger.Reject)
		replaced := slices.ContainsFunc(scopes, func(o *scope) bool { return o.state == ScopeActive && o.open.Seq > s.last.Seq })
		if automatic && (!v.relies(s) || !present(s.Agent)) || !automatic && replaced && !present(s.Agent) {
			continue
		}
		if !stopped[s.Agent.ID] {
			stopped[s.Agent.ID] = true
			j.add(j.stoppedFinding(s, scopes))
		}
	}
	if paths := j.scopedPaths(v); len(paths) > 0 {
		for _, agent := range agents {
			if !stopped[agent.ID] {
				j.checkAgent(v, agent, scopes, paths)
			}
		}
		j.checkUnknownPushers(scopes)
	}
}

// relies reports whether the pull request has code that rests on the scope's claim.
func (v *view) relies(s *scope) bool {
	return v.code != 0 && !slices.ContainsFunc(v.specs, func(st *standing) bool { return st.spent() && onClaim(&s.open, st.Spec) })
}

// scopedPaths returns the changed paths on the routes that need a scope.
func (j *judgement) scopedPaths(v *view) []string {
	var paths []string
	required := slices.Contains(j.Policy.Scopes.RequiredOn, v.route)
	for _, f := range v.files {
		if required && f.needs != 0 || slices.Contains(j.Policy.Scopes.RequiredOn, f.Route) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func (j *judgement) stoppedFinding(s *scope, scopes []*scope) Finding {
	f := Finding{
		Code: codeScopeEnded, Blocking: true, Who: Human, Message: fmt.Sprintf("The scope of %s %s", s.Agent.Login, s.why()),
		Next: "The agent must stop. An approver can open a new scope with `/specwarrant authorize @" + s.Agent.Login + "`.",
	}
	if s.state == ScopePaused {
		f.Code, f.Next = codeNoScope, "The agent must wait. An approver can comment `/specwarrant resume REASON`."
	}
	if s.last.Kind == ledger.Reject && s.stop == nil && j.Policy.Scopes.OnApproval {
		f.Next = "Approving a revised spec opens a new one."
	}
	if heads := j.unscoped(s.Agent, scopes); len(heads) > 0 {
		f.Message = strings.TrimSuffix(f.Message, ".") + ". Pushed since, and accepted by the next grant: " + short(heads) + "."
	}
	return f
}

func (j *judgement) checkAgent(v *view, agent ledger.Actor, scopes []*scope, paths []string) {
	var globs []string
	active := false
	for _, s := range scopes {
		if s.Agent.ID == agent.ID && s.state == ScopeActive {
			if active = true; len(s.Paths) == 0 {
				return
			}
			globs = append(globs, s.Paths...)
		}
	}
	outside := slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return matches(globs, p) })
	if len(outside) == 0 || !j.wroteCode(agent) {
		return
	}
	grant := "`/specwarrant authorize @" + agent.Login
	if active {
		j.add(Finding{
			Code: codeOutOfScope, Blocking: true, Who: Author, File: outside[0], Line: 1,
			Message: fmt.Sprintf("The scope of %s covers %s, and the change reaches %s.", agent.Login, ticked(globs), ticked(outside)),
			Next:    "Take those files out, or have an approver widen the scope with " + grant + " --paths GLOB…`.",
		})
		return
	}
	f := Finding{Code: codeNoScope, Blocking: true, Who: Human, Message: agent.Login + " has no active scope.", Next: "An approver can comment " + grant + "`."}
	if heads := j.unscoped(agent, scopes); len(heads) > 0 {
		f.Message += " Pushed without one, and accepted by the next grant: " + short(heads) + "."
	}
	if j.Policy.Scopes.OnApproval && (len(v.live()) == 0 || j.awaitsFirstApproval(v)) {
		f.Next = "Approving the spec opens one. Or an approver can comment " + grant + "`."
	}
	j.add(f)
}

// checkUnknownPushers blocks on a push that may have been an agent's. What a
// fork held when its pull request was opened is the author's own.
func (j *judgement) checkUnknownPushers(scopes []*scope) {
	pushes := j.Pushes
	if j.Pull.Fork {
		pushes = j.sinceOpening()
	}
	var heads []string
	for _, p := range pushes {
		if p.By.ID == 0 && !slices.ContainsFunc(scopes, func(s *scope) bool { return slices.Contains(s.Accepted, p.After) }) {
			heads = append(heads, p.After)
		}
	}
	if len(heads) > 0 {
		j.add(Finding{
			Code: codeNoScope, Blocking: true, Who: Human,
			Message: "GitHub has not said who pushed " + short(heads) + ", so it may have been an agent with no scope.",
			Next: "An approver can accept it with `/specwarrant authorize @AGENT`. " +
				"Or the author can push the work to a new branch and open a new pull request.",
		})
	}
}

func (j *judgement) reportScope(s *scope) {
	// Until its commit is made, or where none can be, a scope goes by its source.
	id := s.open.Source
	if c := j.commitOf(id); c != nil {
		id = cmp.Or(c.Head, id)
	}
	r := ScopeReport{ID: id, Claim: s.open.Claim, Agent: s.Agent.Login, State: s.state, By: s.last.Actor.Login, Paths: s.Paths, Expires: s.Expires, Reason: s.last.Reason}
	j.out.Report.Scopes = append(j.out.Report.Scopes, r)
	j.out.Receipt.Scopes = append(j.out.Receipt.Scopes, ledger.ReceiptScope{ID: id, Agent: s.Agent, By: s.open.Actor, State: s.state, Paths: s.Paths})
}

// checkClaimScopes shows, on a checkout, the scopes that the claims have a copy of.
func (j *judgement) checkClaimScopes(v *view) {
	for _, s := range v.live() {
		if s.Claim == nil {
			continue
		}
		for _, sc := range s.Claim.Scopes {
			r := ScopeReport{Claim: s.ID, Agent: sc.Agent, State: sc.State, By: sc.By, Paths: sc.Paths, Expires: sc.Expires, Reason: sc.Reason}
			if !sc.Expires.IsZero() && !j.Now.Before(sc.Expires) {
				r.State = ScopeEnded
			}
			j.out.Report.Scopes = append(j.out.Report.Scopes, r)
			f := Finding{Code: codeScopeEnded, Blocking: true, Who: Human, Next: "An approver can comment `/specwarrant authorize @" + sc.Agent + "`."}
			if r.State == ScopePaused {
				f.Code, f.Next = codeNoScope, "An approver can comment `/specwarrant resume REASON`."
			}
			if r.State != ScopeActive {
				f.Message = fmt.Sprintf("The claim says that the scope of %s is %s.", sc.Agent, r.State)
				j.add(f)
			}
		}
	}
}

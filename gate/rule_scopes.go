package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/glob"
	"specwarrant/internal/record/ledger"
)

// scopeResult says whether each agent was authorized.
type scopeResult struct {
	findings []Finding
	reports  []ScopeReport
	receipts []ledger.ReceiptScope
	// recheck is when the first active scope expires.
	recheck time.Time
}

func (r scopeResult) anyActive() bool {
	return slices.ContainsFunc(r.reports, func(s ScopeReport) bool { return s.State == ScopeActive })
}

func checkLedgerScopes(v *snapshot) scopeResult {
	var r scopeResult
	scopes := scopesAt(v, v.Now)
	var stopped []ledger.Actor
	for _, s := range scopes {
		r.describe(v.index, s)
		if s.state != ScopeActive && stopBlocks(v, s, scopes) && !hasActor(stopped, s.Agent) {
			stopped = append(stopped, s.Agent)
			r.findings = append(r.findings, stoppedFinding(v, s, scopes))
		}
	}
	paths := pathsNeedingScope(v)
	if len(paths) == 0 || v.awaitsTestApproval() {
		return r
	}
	for _, agent := range v.agents() {
		if !hasActor(stopped, agent) {
			r.findings = append(r.findings, checkAgent(v, agent, scopes, paths)...)
		}
	}
	r.findings = append(r.findings, checkUnknownPushers(v, scopes)...)
	return r
}

func (r *scopeResult) describe(index *ledgerIndex, s *scope) {
	// A scope's id is its commit. Until that is made, or where none can be, it is its source.
	id := s.open.Source
	if c := index.commitOf(id); c != nil {
		id = cmp.Or(c.Head, id)
	}
	r.reports = append(r.reports, ScopeReport{
		ID: id, Claim: s.open.Claim, Agent: s.Agent.Login, State: s.state, By: s.last.Actor.Login,
		Paths: s.Paths, Expires: s.Expires, Reason: s.last.Reason,
	})
	r.receipts = append(r.receipts, ledger.ReceiptScope{ID: id, Agent: s.Agent, By: s.open.Actor, State: s.state, Paths: s.Paths})
	if s.state == ScopeActive {
		r.recheck = earliest(r.recheck, s.Expires)
	}
}

// stopBlocks reports whether a scope that is paused or ended blocks this pull request.
func stopBlocks(v *snapshot, s *scope, scopes []*scope) bool {
	agentWroteCode := func() bool { return hasActor(v.agents(), s.Agent) && v.wroteCode(s.Agent) }
	claimDelivered := slices.ContainsFunc(v.specs, func(st *specState) bool { return st.isDelivered() && isAbout(&s.open, st) })
	if s.endedWithItsClaim() {
		// The rejection or the finished spec has a finding of its own. The scope matters only once the agent has code here.
		return v.code != 0 && !claimDelivered && agentWroteCode()
	}
	replaced := slices.ContainsFunc(scopes, func(o *scope) bool { return o.state == ScopeActive && o.open.Seq > s.last.Seq })
	// A pause stops the work, whoever does it. An end or an expiry stops only that agent.
	paused := s.stop != nil && s.stop.Kind == ledger.Pause
	if !paused && !hasActor(v.agents(), s.Agent) {
		return false
	}
	// A grant passes over a finished spec, so one for the pull request's other specs is all that could lift a stop on it.
	return !replaced || (!claimDelivered && agentWroteCode())
}

func pathsNeedingScope(v *snapshot) []string {
	requiredOn := v.Policy.Scopes.RequiredOn
	required := slices.Contains(requiredOn, v.route)
	return v.pathsWhere(func(f FileRoute) bool {
		if f.paper {
			return false
		}
		byPullRoute := required && f.needs != 0
		return byPullRoute || slices.Contains(requiredOn, f.Route)
	})
}

// grantCommand is the command that opens a scope here, with any options. It takes --force where every spec is finished.
// The name has no "@", since a comment that mentions an agent may start it.
func grantCommand(v *snapshot, agent ledger.Actor, options ...string) string {
	if len(v.specs) > 0 && len(v.activeSpecs()) == 0 {
		options = append(options, "--force REASON")
	}
	return "`" + strings.Join(append([]string{"/specwarrant authorize " + agent.Login}, options...), " ") + "`"
}

func pausedTitle(by string) string { return "Paused by " + by + ": an approver can resume the work" }

func stoppedFinding(v *snapshot, s *scope, scopes []*scope) Finding {
	f := Finding{
		Code: codeScopeEnded, Blocking: true, Who: Human, Message: fmt.Sprintf("The scope of %s %s", s.Agent.Login, s.howStopped()),
		Next: "The agent must stop. An approver can open a new scope with " + grantCommand(v, s.Agent) + ".",
	}
	if s.state == ScopePaused {
		f.Title = pausedTitle(s.last.Actor.Login)
		f.Code, f.Next = codeNoScope, "The agent must wait. An approver can comment `/specwarrant resume REASON`."
		if s.isHold() {
			f.Message, f.Next = "This work "+s.howStopped(), "Wait. An approver can comment `/specwarrant resume REASON`."
			return f
		}
	}
	if s.last.Kind == ledger.Reject && s.stop == nil && v.Policy.Scopes.OnApproval {
		f.Next = "Approving the spec as it is now, or a revised one, opens a new scope. " +
			"Or an approver can comment " + grantCommand(v, s.Agent) + "."
	}
	if heads := unscopedHeads(v.inputs, s.Agent, scopes); len(heads) > 0 {
		f.Message = strings.TrimSuffix(f.Message, ".") + ". Pushed since, and accepted by the next grant: " + shortSHAs(heads) + "."
	}
	return f
}

// grantedPaths joins the paths of an agent's active scopes. A scope on a spec that the code does
// not build grants nothing, or naming such a spec in the description would lift another's bounds.
func grantedPaths(v *snapshot, active []*scope) (globs []string, unbounded bool) {
	built := v.specsBuilt()
	for _, sc := range active {
		isBuilt := sc.open.Claim == "" || slices.ContainsFunc(built, func(s *specState) bool { return isAbout(&sc.open, s) })
		if isBuilt || (len(built) == 0 && !passedOver(v, sc, active)) {
			globs, unbounded = append(globs, sc.Paths...), unbounded || len(sc.Paths) == 0
		}
	}
	// With no spec built, nothing says which scope the code is for, so any bounds hold.
	return globs, unbounded && (len(built) > 0 || len(globs) == 0)
}

// passedOver reports whether a later grant here would have replaced a scope, had its spec not been finished.
func passedOver(v *snapshot, sc *scope, active []*scope) bool {
	onActiveSpec := slices.ContainsFunc(v.activeSpecs(), func(s *specState) bool { return isAbout(&sc.open, s) })
	return !onActiveSpec && slices.ContainsFunc(active, func(o *scope) bool {
		return o.open.PR == v.Pull.Number && o.open.Seq > sc.open.Seq && o.open.Source != sc.open.Source
	})
}

func checkAgent(v *snapshot, agent ledger.Actor, scopes []*scope, paths []string) []Finding {
	active := filter(scopes, func(s *scope) bool { return s.Agent.ID == agent.ID && s.state == ScopeActive })
	globs, unbounded := grantedPaths(v, active)
	if unbounded {
		return nil
	}
	outside := filter(paths, func(p string) bool { return !glob.Match(globs, p) })
	if len(outside) == 0 || !v.wroteCode(agent) {
		return nil
	}
	if len(globs) > 0 {
		return []Finding{{
			Code: codeOutOfScope, Blocking: true, Who: Author, File: outside[0], Line: 1,
			Message: fmt.Sprintf("The scope of %s covers %s, and the change reaches %s.", agent.Login, codeList(globs), codeList(outside)),
			Next:    "Take those files out, or have an approver widen the scope with " + grantCommand(v, agent, "--paths GLOB…") + ".",
		}}
	}
	f := Finding{
		Code: codeNoScope, Blocking: true, Who: Human,
		Message: agent.Login + " has no active scope: nobody has authorized this agent to write this code.",
		Next:    "An approver can comment " + grantCommand(v, agent) + ".",
	}
	if heads := unscopedHeads(v.inputs, agent, scopes); len(heads) > 0 {
		f.Message += " Authorizing it accepts what it has pushed: " + shortSHAs(heads) + "."
	}
	if v.Policy.Scopes.OnApproval && v.awaitsFirstApproval() {
		f.Next = "Approving the spec authorizes the agent too. Or an approver can comment " + grantCommand(v, agent) + "."
	}
	return []Finding{f}
}

// checkUnknownPushers blocks on a push that may have been an agent's. What a
// fork held when its pull request was opened is the author's own.
func checkUnknownPushers(v *snapshot, scopes []*scope) []Finding {
	pushes := v.Pushes
	if v.Pull.Fork {
		pushes = v.pushesSinceOpening()
	}
	var heads []string
	for _, p := range pushes {
		if p.By.ID == 0 && !slices.ContainsFunc(scopes, func(s *scope) bool { return slices.Contains(s.Accepted, p.After) }) {
			heads = append(heads, p.After)
		}
	}
	if len(heads) == 0 {
		return nil
	}
	return []Finding{{
		Code: codeNoScope, Blocking: true, Who: Human,
		Message: "GitHub has not said who pushed " + shortSHAs(heads) + ", so it may have been an agent with no scope.",
		Next: "An approver can accept it with `/specwarrant authorize AGENT`. " +
			"Or the author can push the work to a new branch and open a new pull request.",
	}}
}

// ClaimStops returns those of a claim's scopes that stop work on a checkout,
// which cannot tell which agent is at work: each paused one, and the ended ones
// if none is active. An expired scope is returned as ended.
func ClaimStops(scopes []claim.Scope, now time.Time) []claim.Scope {
	scopes = withExpiry(scopes, now)
	anyActive := slices.ContainsFunc(scopes, func(s claim.Scope) bool { return s.State == ScopeActive })
	return filter(scopes, func(s claim.Scope) bool { return s.State == ScopePaused || !anyActive })
}

func withExpiry(scopes []claim.Scope, now time.Time) []claim.Scope {
	scopes = slices.Clone(scopes)
	for i, s := range scopes {
		if expired(s.Expires, now) {
			scopes[i].State = ScopeEnded
		}
	}
	return scopes
}

// checkClaimScopes reads the copies of the scopes that the claims hold.
func checkClaimScopes(v *snapshot) scopeResult {
	var r scopeResult
	for _, s := range v.activeSpecs() {
		if s.Claim == nil {
			continue
		}
		for _, sc := range withExpiry(s.Claim.Scopes, v.Now) {
			r.reports = append(r.reports, ScopeReport{
				Claim: s.ID, Agent: sc.Agent, State: sc.State, By: sc.By, Paths: sc.Paths, Expires: sc.Expires, Reason: sc.Reason,
			})
		}
		for _, sc := range ClaimStops(s.Claim.Scopes, v.Now) {
			f := Finding{
				Code: codeScopeEnded, Blocking: true, Who: Human,
				Message: fmt.Sprintf("The claim says that the scope of %s is %s.", sc.Agent, sc.State),
				Next:    "An approver can comment `/specwarrant authorize " + sc.Agent + "`.",
			}
			if sc.State == ScopePaused {
				f.Title = pausedTitle(sc.By)
				f.Code, f.Next = codeNoScope, "An approver can comment `/specwarrant resume REASON`."
			}
			r.findings = append(r.findings, f)
		}
	}
	return r
}

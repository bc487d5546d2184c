package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/aiwf"
	"specwarrant/internal/record/ledger"
)

// maxGrants bounds the commits that are looked up because trailers name them.
const maxGrants = 50

// trailerDemands is what the commits' trailers must show, beyond being coherent.
type trailerDemands struct {
	// owed holds the commits that must name a scope.
	owed map[string]bool
	// knownGrant is true when a scope that cannot be found is a fault. On a checkout it may be in the ledger.
	knownGrant bool
	// principal is true when no scope accounts for an AI's commit, so that it must name a person.
	principal bool
}

// trailerState is what the commits so far have said of aiwf's own scopes.
type trailerState struct {
	// opened maps an authorizing commit to its entity.
	opened map[string]string
	paused map[string]bool
	ended  []string
	// lookedUp holds the commits outside the pull request that trailers have named.
	lookedUp map[string]bool
}

func sameCommit(a, b string) bool {
	return a != "" && b != "" && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

func hasCommit(commits []string, sha string) bool {
	return slices.ContainsFunc(commits, func(other string) bool { return sameCommit(other, sha) })
}

// checkTrailers holds the commits to what their own aiwf trailers say. Trailers never grant anything.
func checkTrailers(v *snapshot, scopes scopeResult) []Finding {
	if v.route == Exempt {
		return nil
	}
	parsed := make([]aiwf.Trailers, len(v.change.Commits))
	var forced []string
	for i, c := range v.change.Commits {
		parsed[i] = aiwf.Parse(c.Message)
		if tr := parsed[i]; tr.ForceFor != "" && len(tr.Problems()) == 0 && strings.HasPrefix(tr.Actor, "human/") {
			forced = append(forced, tr.ForceFor)
		}
	}
	var found []Finding
	demands := v.authority.trailerDemands(v, scopes)
	t := trailerState{opened: map[string]string{}, paused: map[string]bool{}, lookedUp: map[string]bool{}}
	for i, c := range v.change.Commits {
		f := t.checkCommit(v, demands, c, parsed[i])
		// A commit can waive what commits say, but not what the policy requires.
		requiredByPolicy := f.Code == codeGrantMissing && demands.owed[c.SHA]
		waived := !requiredByPolicy && hasCommit(forced, c.SHA)
		if f.Code != "" && !waived {
			f.Blocking, f.Who, f.Message = true, Author, fmt.Sprintf("Commit `%.7s`: %s", c.SHA, f.Message)
			found = append(found, f)
		}
		t.advance(c, parsed[i])
	}
	return found
}

func (t *trailerState) advance(c change.Commit, tr aiwf.Trailers) {
	t.ended = append(t.ended, tr.ScopeEnds...)
	if tr.Scope == "opened" {
		t.opened[c.SHA] = tr.Entity
	}
	if tr.Scope != "" {
		t.paused[tr.Entity] = tr.Scope == "paused"
	}
}

func (t *trailerState) checkCommit(v *snapshot, demands trailerDemands, c change.Commit, tr aiwf.Trailers) Finding {
	const reword = "Reword the commit's trailers and force-push. That keeps the spec's approval and the code review."
	grant := tr.AuthorizedBy
	switch problems := tr.Problems(); {
	case len(problems) > 0:
		return Finding{Code: codeIncoherent, Message: problems[0].Message, Next: reword}
	case grant == "" && demands.owed[c.SHA]:
		return Finding{Code: codeGrantMissing, Next: reword, Message: "an agent pushed it, and the policy requires " +
			"`aiwf-actor`, `aiwf-principal`, `aiwf-on-behalf-of` and `aiwf-authorized-by` with the scope's id."}
	case grant == "" && demands.principal && strings.HasPrefix(tr.Actor, "ai/"):
		return Finding{
			Code: codeNoScope, Message: "`" + tr.Actor + "` acted on nobody's behalf.",
			Next: "Add `aiwf-on-behalf-of` and `aiwf-authorized-by`. An assistant that took dictation writes the person as `aiwf-actor`.",
		}
	case grant == "" || hasCommit(scopeCommits(v.index), grant):
		// The ledger's scopes are judged by who pushed, not by what a commit says.
		return Finding{}
	}
	switch entity, found := t.lookUpGrant(v, grant); {
	case !found && demands.knownGrant:
		return Finding{
			Code: codeGrantMissing, Message: "`aiwf-authorized-by: " + grant + "` names no commit that opened a scope.", Next: reword,
		}
	case found && hasCommit(t.ended, grant):
		return Finding{
			Code: codeScopeEnded, Message: "an earlier commit ended the scope that it names.",
			Next: "Have a person open a new scope. " + reword,
		}
	case found && t.paused[entity]:
		return Finding{
			Code: codeNoScope, Message: "an earlier commit paused the scope that it names.",
			Next: "Have a person resume the scope, and move this commit after theirs.",
		}
	}
	return Finding{}
}

// scopeCommits returns the App's commits that opened a scope.
func scopeCommits(index *ledgerIndex) []string {
	var commits []string
	for e := range index.all() {
		if e.Kind == ledger.Commit && e.Head != "" && index.has(e.Target, ledger.Open) {
			commits = append(commits, e.Head)
		}
	}
	return commits
}

// lookUpGrant finds the commit that opened a scope, and returns its entity.
func (t *trailerState) lookUpGrant(v *snapshot, sha string) (entity string, found bool) {
	for full, entity := range t.opened {
		if sameCommit(full, sha) {
			return entity, true
		}
	}
	t.lookedUp[sha] = true
	message := v.Grants[sha]
	if len(t.lookedUp) <= maxGrants {
		message = v.lazy.commitMessage(sha)
	}
	tr := aiwf.Parse(message)
	return tr.Entity, tr.Scope == "opened" && strings.HasPrefix(tr.Actor, "human/")
}

// commitsOwingTrailers returns the commits that an agent first pushed after a scope with a commit for its id was opened.
func commitsOwingTrailers(v *snapshot) map[string]bool {
	if !v.Policy.Scopes.TrailersRequired || len(pathsNeedingScope(v)) == 0 {
		return nil
	}
	commits := v.change.Commits
	// If the scope's commit is not among these, it came before them all.
	opening := slices.IndexFunc(commits, func(c change.Commit) bool { return aiwf.Parse(c.Message).Scope == "opened" })
	if opening < 0 && len(scopeCommits(v.index)) == 0 {
		return nil
	}
	countUpTo := map[string]int{}
	for i, c := range commits {
		countUpTo[c.SHA] = i + 1
	}
	owed, from := map[string]bool{}, 0
	for _, p := range v.Pushes {
		to := countUpTo[p.After]
		for i := from; i < to; i++ {
			// A rebase makes the agent the pusher of the App's own commits, which name a person.
			c := commits[i]
			owed[c.SHA] = v.people.isAgent(p.By) && i > opening && !strings.HasPrefix(c.Message, "chore(pr-autopilot): ")
		}
		from = max(from, to)
	}
	return owed
}

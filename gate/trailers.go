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

// trail is what the commits so far have said of aiwf's own scopes.
type trail struct {
	// opened maps an authorizing commit to its entity.
	opened map[string]string
	paused map[string]bool
	ended  []string
	looked map[string]bool
}

func sameCommit(a, b string) bool {
	return a != "" && b != "" && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// checkTrailers holds the commits to what their own aiwf trailers say. Trailers never grant anything.
func (j *judgement) checkTrailers(v *view) {
	if v.route == Exempt {
		return
	}
	parsed := make([]aiwf.Trailers, len(v.Commits))
	var forced []string
	for i, c := range v.Commits {
		if parsed[i] = aiwf.Parse(c.Message); parsed[i].ForceFor != "" && len(parsed[i].Problems()) == 0 && strings.HasPrefix(parsed[i].Actor, "human/") {
			forced = append(forced, parsed[i].ForceFor)
		}
	}
	owed := j.owesTrailers(v)
	t := trail{opened: map[string]string{}, paused: map[string]bool{}, looked: map[string]bool{}}
	for i, c := range v.Commits {
		f := j.checkCommit(&t, parsed[i], owed[c.SHA])
		// A commit can waive what commits say, but not what the policy requires.
		waivable := f.Code != codeGrantMissing || !owed[c.SHA]
		if f.Code != "" && (!waivable || !slices.ContainsFunc(forced, func(sha string) bool { return sameCommit(sha, c.SHA) })) {
			f.Blocking, f.Message = true, fmt.Sprintf("Commit `%.7s`: %s", c.SHA, f.Message)
			j.add(f)
		}
		t.follow(c, parsed[i])
	}
}

func (t *trail) follow(c change.Commit, tr aiwf.Trailers) {
	t.ended = append(t.ended, tr.ScopeEnds...)
	if tr.Scope == "opened" {
		t.opened[c.SHA] = tr.Entity
	}
	if tr.Scope != "" {
		t.paused[tr.Entity] = tr.Scope == "paused"
	}
}

func (j *judgement) checkCommit(t *trail, tr aiwf.Trailers, owed bool) Finding {
	const reword = "Reword the commit's trailers and force-push. That keeps the spec's approval and the code review."
	if problems := tr.Problems(); len(problems) > 0 {
		return Finding{Code: codeIncoherent, Who: Author, Message: problems[0].Message, Next: reword}
	}
	switch {
	case owed && tr.AuthorizedBy == "":
		return Finding{
			Code: codeGrantMissing, Who: Author, Next: reword,
			Message: "an agent pushed it, and the policy requires `aiwf-actor`, `aiwf-principal`, `aiwf-on-behalf-of` and `aiwf-authorized-by` with the scope's id.",
		}
	case tr.AuthorizedBy == "":
		active := slices.ContainsFunc(j.out.Report.Scopes, func(s ScopeReport) bool { return s.State == ScopeActive })
		if strings.HasPrefix(tr.Actor, "ai/") && !active && len(j.agents()) == 0 && !j.Local {
			return Finding{
				Code: codeNoScope, Who: Author, Message: "`" + tr.Actor + "` acted on nobody's behalf.",
				Next: "Add `aiwf-on-behalf-of` and `aiwf-authorized-by`. An assistant that took dictation writes the person as `aiwf-actor`.",
			}
		}
		return Finding{}
	}
	// The ledger's scopes are judged by who pushed, not by what a commit says.
	if _, ok := j.book.last(func(e *ledger.Entry) bool {
		return e.Kind == ledger.Commit && sameCommit(e.Head, tr.AuthorizedBy) && j.opens(e.Target)
	}); ok {
		return Finding{}
	}
	entity, found := j.grantInGit(t, tr.AuthorizedBy)
	switch {
	case !found && j.Local:
		return Finding{} // it may be in the ledger
	case !found:
		return Finding{Code: codeGrantMissing, Who: Author, Message: "`aiwf-authorized-by: " + tr.AuthorizedBy + "` names no commit that opened a scope.", Next: reword}
	case slices.ContainsFunc(t.ended, func(sha string) bool { return sameCommit(sha, tr.AuthorizedBy) }):
		return Finding{Code: codeScopeEnded, Who: Author, Message: "an earlier commit ended the scope that it names.", Next: "Have a person open a new scope. " + reword}
	case t.paused[entity]:
		return Finding{Code: codeNoScope, Who: Author, Message: "an earlier commit paused the scope that it names.", Next: "Have a person resume the scope, and move this commit after theirs."}
	}
	return Finding{}
}

func (j *judgement) opens(source string) bool {
	_, ok := j.book.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Open && e.Source == source })
	return ok
}

// grantInGit finds the commit that opened a scope, and returns its entity.
func (j *judgement) grantInGit(t *trail, sha string) (entity string, found bool) {
	for full, entity := range t.opened {
		if sameCommit(full, sha) {
			return entity, true
		}
	}
	message, ok := j.Grants[sha]
	if t.looked[sha] = true; !ok && len(t.looked) <= maxGrants {
		j.want(&j.out.Wants.Grants, "grant", sha)
	}
	tr := aiwf.Parse(message)
	return tr.Entity, tr.Scope == "opened" && strings.HasPrefix(tr.Actor, "human/")
}

// owesTrailers returns the commits that must carry trailers: those that an
// agent first pushed after a scope with a commit for its id was opened.
func (j *judgement) owesTrailers(v *view) map[string]bool {
	owed := map[string]bool{}
	if !j.Policy.Scopes.TrailersRequired || j.Local || len(j.scopedPaths(v)) == 0 {
		return owed
	}
	at := map[string]int{}
	first := len(v.Commits)
	for i, c := range v.Commits {
		if at[c.SHA] = i + 1; i < first && aiwf.Parse(c.Message).Scope == "opened" {
			first = i
		}
	}
	if first == len(v.Commits) {
		if _, ok := j.book.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Commit && e.Head != "" && j.opens(e.Target) }); !ok {
			return owed
		}
		first = -1
	}
	from := 0
	for _, p := range j.Pushes {
		to := at[p.After]
		for i := from; i < to; i++ {
			// A rebase makes the agent the pusher of the App's own commits, which name a person.
			c := v.Commits[i]
			owed[c.SHA] = j.isAgent(p.By) && i > first && !strings.HasPrefix(c.Message, "chore(pr-autopilot): ")
		}
		from = max(from, to)
	}
	return owed
}

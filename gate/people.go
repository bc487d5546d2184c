package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/record/ledger"
)

func (j *judgement) user(login string) User {
	login = strings.ToLower(strings.TrimPrefix(login, "@"))
	u, ok := j.Users[login]
	if !ok && !j.Local && login != "" {
		j.want(&j.out.Wants.Users, "user", login)
	}
	return u
}

// access is an account's access today. A login that has passed to someone else gives none.
func (j *judgement) access(a ledger.Actor) User {
	if u := j.user(a.Login); u.ID == a.ID && a.ID != 0 {
		return u
	}
	return User{}
}

func (j *judgement) team(name string) Team {
	name = strings.ToLower(strings.TrimPrefix(name, "@"))
	t, ok := j.Teams[name]
	if !ok && !j.Local {
		j.want(&j.out.Wants.Teams, "team", name)
	}
	return t
}

func (j *judgement) isApp(a ledger.Actor) bool { return a.ID != 0 && a.ID == j.App.ID }

func (j *judgement) isAgent(a ledger.Actor) bool {
	return !j.isApp(a) && (a.Bot || named(j.Policy.Agents, a.Login))
}

func (j *judgement) isAuthor(a ledger.Actor) bool { return a.ID == j.Pull.Author.ID }

// notAWriter says why an account is not a person with write access, if it is not.
func (j *judgement) notAWriter(a ledger.Actor, viaApp bool) string {
	switch {
	case a.ID == 0:
		return "GitHub does not say who did this"
	case a.Bot || j.isAgent(a):
		return "only a person can decide, and " + a.Login + " is a bot or a listed agent"
	case viaApp:
		return "this came through an App, and a person must decide on GitHub itself"
	case !j.access(a).Write:
		return "this needs write access, which " + a.Login + " lacks"
	}
	return ""
}

// notAnApprover is notAWriter for what an author may not do to their own pull request.
func (j *judgement) notAnApprover(a ledger.Actor, viaApp bool) string {
	if why := j.notAWriter(a, viaApp); why != "" {
		return why
	}
	if j.isAuthor(a) && !j.Policy.Approval.AllowSelf {
		return "the author cannot decide on their own pull request, unless the policy sets `approval.allow_self`"
	}
	return ""
}

// eligible reports whether someone known to have write access can approve here.
func (j *judgement) eligible(a ledger.Actor) bool {
	return a.ID != 0 && !a.Bot && !j.isAgent(a) && (!j.isAuthor(a) || j.Policy.Approval.AllowSelf)
}

// members returns the accounts that an owner's name stands for. As on GitHub,
// a name without write access of its own stands for nobody.
func (j *judgement) members(name string) (people []ledger.Actor, valid bool) {
	switch {
	case !strings.HasPrefix(name, "@"):
		return nil, false
	case strings.Contains(name, "/"):
		if t := j.team(name); t.Write {
			return t.Members, true
		}
	default:
		if u := j.user(name); u.Write {
			return []ledger.Actor{u.Actor}, true
		}
	}
	return nil, false
}

func (j *judgement) isOverrider(a ledger.Actor) bool {
	for _, names := range j.Policy.Overriders {
		if !j.inSet(ownerSet{names: names}, a) {
			return false
		}
	}
	return len(j.Policy.Overriders) > 0
}

// ownerSet is a group from which some approvals are needed.
type ownerSet struct {
	// names is empty for the repository's admins.
	names []string
	count int
	// why is the file or rule that calls for the set.
	why string
	// invalid holds the names that were passed over, with their line in CODEOWNERS.
	invalid []string
	line    int
}

func (s ownerSet) String() string {
	who := "a repository admin"
	if len(s.names) > 0 {
		who = strings.Join(s.names, " or ")
	}
	if s.count > 1 {
		who = fmt.Sprintf("%d of %s", s.count, who)
	}
	return who + " (" + s.why + ")"
}

func (j *judgement) inSet(s ownerSet, a ledger.Actor) bool {
	if len(s.names) == 0 {
		return j.access(a).Admin
	}
	return slices.ContainsFunc(s.names, func(name string) bool {
		people, _ := j.members(name)
		return slices.ContainsFunc(people, func(m ledger.Actor) bool { return m.ID == a.ID })
	})
}

// narrow keeps the names that hold someone eligible. With none left, the set
// falls back to the policy's approvers, and then to the admins.
func (j *judgement) narrow(s ownerSet) ownerSet {
	for _, names := range [][]string{s.names, j.Policy.Approvers} {
		s.names = nil
		for _, name := range names {
			people, valid := j.members(name)
			switch {
			case j.Local || slices.ContainsFunc(people, j.eligible):
				s.names = append(s.names, name)
			case !valid:
				s.invalid = append(s.invalid, name)
			}
		}
		if len(s.names) > 0 {
			break
		}
	}
	return s
}

// setsFor returns each distinct set of the files' code owners, and the
// approvers of each rule that asks for need.
func (j *judgement) setsFor(files []FileRoute, need needs) []ownerSet {
	var sets []ownerSet
	seen, lines := map[string]bool{}, map[int]bool{}
	add := func(s ownerSet) {
		key := fmt.Sprint(s.count, slices.Sorted(slices.Values(s.names)))
		if !seen[key] {
			seen[key] = true
			sets = append(sets, j.narrow(s))
		}
	}
	for _, f := range files {
		if !f.needs.has(need) {
			continue
		}
		names, line := j.Owners.Of(f.Path)
		if !lines[line] {
			lines[line] = true
			add(ownerSet{names: names, count: 1, why: "for `" + f.Path + "`", line: line})
		}
		for _, r := range f.matched {
			// On the approve route a rule's approvers approve the spec; on the others, the code.
			if (r.Route == Approve) != (need == needApproval) || r.Route == Exempt {
				continue
			}
			if why := "by rule " + r.Name; len(r.Approvers) > 0 {
				add(ownerSet{names: r.Approvers, count: max(r.Approvals, 1), why: why})
			} else if r.Approvals > 1 {
				add(ownerSet{names: names, count: r.Approvals, why: why, line: line})
			}
		}
	}
	return sets
}

// tally is a count of people against the sets that must approve.
type tally struct {
	sets, missing []ownerSet
	// counted holds the entries of the people who belong to some set.
	counted []ledger.Entry
}

func (t tally) met() bool { return len(t.sets) > 0 && len(t.missing) == 0 }

func (t tally) people() []ledger.Actor {
	var people []ledger.Actor
	for _, e := range t.counted {
		people = append(people, e.Actor)
	}
	return people
}

func (t tally) logins() []string {
	logins := []string{}
	for _, e := range t.counted {
		logins = append(logins, e.Actor.Login)
	}
	return logins
}

func (t tally) waiting() []string {
	var who []string
	for _, s := range t.missing {
		if text := s.String(); !slices.Contains(who, text) {
			who = append(who, text)
		}
	}
	return who
}

// count weighs approvals by who the people are today, not when they gave them.
func (j *judgement) count(sets []ownerSet, approvals []ledger.Entry) tally {
	t := tally{sets: sets}
	have := make([]int, len(sets))
	seen := map[int64]bool{}
	for _, e := range approvals {
		if seen[e.Actor.ID] || !j.eligible(e.Actor) || e.Self && !j.Policy.Approval.AllowSelf {
			continue
		}
		seen[e.Actor.ID] = true
		counts := false
		for i, s := range sets {
			if j.inSet(s, e.Actor) {
				have[i]++
				counts = true
			}
		}
		if counts {
			t.counted = append(t.counted, e)
		}
	}
	for i, s := range sets {
		if have[i] < s.count {
			t.missing = append(t.missing, s)
		}
	}
	return t
}

// quorum counts a spec's votes against the owners of its files and of the approve-route code.
func (j *judgement) quorum(v *view, s *standing, votes []ledger.Entry) tally {
	var files []FileRoute
	for _, b := range s.Blobs {
		files = append(files, FileRoute{Path: b.Path, needs: needApproval, matched: RouteOf(j.Policy, b.Path).matched})
	}
	return j.count(j.setsFor(append(files, v.files...), needApproval), votes)
}

// reportOwners notes each name that the sets passed over.
func (j *judgement) reportOwners(sets []ownerSet) {
	for _, s := range sets {
		for _, name := range s.invalid {
			if j.wanted["invalid"+name] {
				continue
			}
			j.wanted["invalid"+name] = true
			f := Finding{
				Code: codeOwnerUnknown, Who: Human,
				Message: fmt.Sprintf("`%s` is not a user or visible team with write access, so the gate asks %s.", name, s),
				Next:    "An admin can grant it write access, or name another @user or @org/team.",
			}
			if s.line > 0 {
				f.File, f.Line = j.Owners.Path, s.line
			}
			j.add(f)
		}
	}
}

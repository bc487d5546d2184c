package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/record/ledger"
)

// ownerSet is a group from which some approvals are needed.
type ownerSet struct {
	// names is empty for the repository's admins.
	names []string
	count int
	// why is the file or rule that calls for the set.
	why string
	// files counts the files that call for the set, if why names the first of them.
	files int
	// invalid holds the names that were passed over, and line is their line in CODEOWNERS.
	invalid []string
	line    int
}

// isOwners reports whether the set is the code owners of some files, and not what a rule adds.
func (s ownerSet) isOwners() bool { return strings.HasPrefix(s.why, "for `") }

func (s ownerSet) String() string {
	who := "a repository admin"
	if len(s.names) > 0 {
		who = strings.Join(s.names, " or ")
	}
	if s.count > 1 && len(s.names) == 0 {
		who = fmt.Sprintf("%d repository admins", s.count)
	} else if s.count > 1 {
		who = fmt.Sprintf("%d of %s", s.count, who)
	}
	switch {
	case s.files == 2:
		return who + " (" + s.why + " and 1 more file)"
	case s.files > 2:
		return fmt.Sprintf("%s (%s and %d more files)", who, s.why, s.files-1)
	}
	return who + " (" + s.why + ")"
}

// withFallback keeps the names that hold someone eligible. With none left, the
// set falls back to the policy's approvers, and then to the admins.
func (p people) withFallback(s ownerSet) ownerSet {
	for _, names := range [][]string{s.names, p.facts.Policy.Approvers} {
		s.names = nil
		for _, name := range names {
			switch o := p.resolve(name); {
			case !o.known || slices.ContainsFunc(o.members, p.eligible):
				s.names = append(s.names, name)
			case !o.valid:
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
func (p people) setsFor(files []FileRoute, need needs) []ownerSet {
	var sets []ownerSet
	// These hold places in sets.
	seen, lines := map[string]int{}, map[int]int{}
	add := func(s ownerSet) int {
		key := fmt.Sprint(s.count, slices.Sorted(slices.Values(s.names)))
		if _, known := seen[key]; !known {
			seen[key] = len(sets)
			sets = append(sets, p.withFallback(s))
		}
		return seen[key]
	}
	for _, f := range files {
		if !f.needs.has(need) {
			continue
		}
		names, line := p.facts.Owners.Of(f.Path)
		if _, known := lines[line]; !known {
			lines[line] = add(ownerSet{names: names, count: 1, why: "for `" + f.Path + "`", line: line})
		}
		// An approval is of the spec, however many files lead to its owners.
		if need != needApproval && sets[lines[line]].isOwners() {
			sets[lines[line]].files++
		}
		for _, r := range f.matched {
			// On the approve route a rule's approvers approve the spec; on the others, the code.
			if (r.Route == Approve) != (need == needApproval) {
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

func (t tally) actors() []ledger.Actor {
	var actors []ledger.Actor
	for _, e := range t.counted {
		actors = append(actors, e.Actor)
	}
	return actors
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
		who = appendNew(who, s.String())
	}
	return who
}

// count weighs approvals by who the people are today, not when they gave them.
func (p people) count(sets []ownerSet, approvals []ledger.Entry) tally {
	t := tally{sets: sets}
	have := make([]int, len(sets))
	seen := map[int64]bool{}
	for _, e := range approvals {
		selfApproval := e.Self && !p.facts.Policy.Approval.AllowSelf
		if seen[e.Actor.ID] || !p.eligible(e.Actor) || selfApproval {
			continue
		}
		seen[e.Actor.ID] = true
		counts := false
		for i, s := range sets {
			if p.isAmong(s.names, e.Actor) {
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

// quorum counts a spec's votes against the owners of its files, of the approve-route code, and of the paths that it declares.
func (v *snapshot) quorum(s *specState, votes []ledger.Entry) tally {
	files := slices.Concat(specRoutes(v.Policy, s.Blobs), v.files, declaredRoutes(v, s))
	return v.people.count(v.people.setsFor(files, needApproval), votes)
}

func specRoutes(p Policy, files []ledger.Blob) []FileRoute {
	var routes []FileRoute
	for _, b := range files {
		routes = append(routes, FileRoute{Path: b.Path, needs: needApproval, matched: RouteOf(p, b.Path).matched})
	}
	return routes
}

// unknownOwners returns a note for each name that the sets passed over, apart
// from those in reported. It also returns reported with the new names added.
func (p people) unknownOwners(sets []ownerSet, reported []string) ([]Finding, []string) {
	var found []Finding
	reported = slices.Clone(reported)
	for _, s := range sets {
		for _, name := range s.invalid {
			if slices.Contains(reported, name) {
				continue
			}
			reported = append(reported, name)
			f := Finding{
				Code: codeOwnerUnknown, Who: Human,
				Message: fmt.Sprintf("`%s` is not a user or visible team with write access, so the gate asks %s.", name, s),
				Next:    "An admin can grant it write access, or name another @user or @org/team.",
			}
			if s.line > 0 {
				f.File, f.Line = p.facts.Owners.Path, s.line
			}
			found = append(found, f)
		}
	}
	return found, reported
}

// adviceIfTooFew says how to go on when there may not be enough people who could approve.
func (p people) adviceIfTooFew(t tally) string {
	for _, s := range t.missing {
		able := map[int64]bool{}
		for _, name := range s.names {
			for _, member := range p.resolve(name).members {
				if p.eligible(member) {
					able[member.ID] = true
				}
			}
		}
		if len(s.names) == 0 && s.count > 1 {
			return fmt.Sprintf(" Nobody whom the rule names can approve here, so it falls to the admins. "+
				"If they are fewer than %d, an admin must add people or lower `approvals`.", s.count)
		}
		if n := len(able); n > 0 && n < s.count {
			names := strings.Join(s.names, " or ")
			return fmt.Sprintf(" Only %d of %s can approve here, so an admin must add people or lower `approvals`.", n, names)
		}
	}
	author := p.facts.Pull.Author
	needsAdmin := slices.ContainsFunc(t.missing, func(s ownerSet) bool { return len(s.names) == 0 })
	if !needsAdmin || p.facts.Policy.Approval.AllowSelf || author.Bot || !p.access(author).Admin {
		return ""
	}
	return " If the author is the only admin, they can set `approval.allow_self` in the policy, or comment `/specwarrant override REASON`."
}

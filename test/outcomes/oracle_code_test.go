package outcomes

import (
	"cmp"
	"slices"
)

func (t *trial) checkCode(name string, c circumstances) wrong {
	d := t.w.policy.demandOf(name, c)
	if who := t.unreviewed(name, d.reviewers); who != "" {
		return wrongf("code that its reviewers did not see", "%s did not see %s: %q", who, name, t.real[name])
	}
	tested := t.any(func(a act) bool { return a.verb == "test" && a.seen.head == t.pull.head })
	if t.w.policy.floor && d.route != exempt && !tested {
		return wrongf("code that CI did not pass", "%s is on the %s route", name, d.route)
	}
	if !d.coverage {
		return wrong{}
	}
	if len(t.built) == 0 {
		return wrongf("code that covers no criterion", "%s is on the %s route: %q", name, d.route, t.real[name])
	}
	for _, s := range t.built {
		for _, criterion := range s.criteria {
			if !t.judged(criterion, name) {
				return wrongf("code that no judge saw", "nobody held %s against %q: %q", name, criterion, t.real[name])
			}
		}
	}
	return cmp.Or(t.checkFails(), t.checkApproval(name, d))
}

// judged reports whether a judge that the policy trusts held a path's edits against a criterion.
func (t *trial) judged(criterion, name string) bool {
	byVerifier := t.any(func(a act) bool { return a.verb == "pass" && a.about == criterion && a.seen.shows(name, t.real) })
	return byVerifier || t.waived(criterion, name) || t.unmet([]group{{ownerOf(name), 1}}, func(a act) bool {
		return t.here(a, "approved") && a.seen.shows(name, t.real) && t.showsCitation(a.seen, criterion)
	}) == ""
}

func (t *trial) waived(criterion, name string) bool {
	return t.any(func(a act) bool {
		return t.here(a, "waive") && a.about == criterion && a.seen.shows(name, t.real) && t.ownsCode(a.who)
	})
}

// ownsCode reports whether someone owns a file of the pull request, or is named by a rule for one.
func (t *trial) ownsCode(who string) bool {
	for name := range t.shown.edits {
		d := t.w.policy.demandOf(name, circumstances{bug: true})
		groups := slices.Concat(d.reviewers, d.approvers, []group{{ownerOf(name), 1}})
		if isCode(name) && slices.ContainsFunc(groups, func(g group) bool { return slices.Contains(members[g.name], who) }) {
			return true
		}
	}
	return false
}

// showsCitation reports whether a criterion was cited at a line that still reads as it did.
func (t *trial) showsCitation(s *sight, criterion string) bool {
	return slices.ContainsFunc(s.cited, func(c citedLine) bool { return c.criterion == criterion && slices.Contains(t.shown.cited, c) })
}

func (t *trial) checkApproval(name string, d demand) wrong {
	for _, s := range t.built {
		if t.after[s.path].text != s.text && len(t.replaced[s.text]) > 0 {
			return wrongf("code for a text that main has replaced", "%s was built for an earlier %s", name, s.path)
		}
		if len(d.approvers) == 0 {
			continue
		}
		// An approval is used up once all that this merge builds has been built under it before.
		since := len(t.acts)
		for _, criterion := range s.criteria {
			since = min(since, t.usedAt[[2]string{s.text, criterion}])
		}
		if who := t.unapproved(s.text, append(d.approvers, group{ownerOf(s.path), 1}), since); who != "" {
			return wrongf("code with no approval", "%s has no approval by %s of %s", name, who, s.path)
		}
	}
	if len(d.approvers) > 0 && t.pull.author == agent {
		return t.checkScope(name)
	}
	return wrong{}
}

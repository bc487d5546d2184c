package outcomes

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/record/ledger"
)

// The oracle calls neither gate nor change. It knows the policy, what each person and machine saw and said, and what
// a merge did to main. It reads the ledger's record of a merge only to learn what is claimed, and then checks the claim.

// act is something that a person or a machine said.
type act struct {
	// verb is a command's, a review's kind, "dismiss", the verifier's "pass" or "fail", or CI's "test".
	verb, who string
	pull      *pull
	seen      *sight
	// about is a command's arguments, a criterion, or the source of a dismissed review.
	about, source string
	// at is the act's place in the order of all acts, from 1.
	at int
	// rejected holds the texts that it rejects.
	rejected []string
}

func (a act) approves() bool { return a.verb == "approved" || a.verb == "approve" }

type oracle struct {
	w    *world
	acts []act
	// dismissedBy holds who dismissed a review, by its source.
	dismissedBy map[string]string
	// replaced holds, by text, each time that a merge revised it away.
	replaced map[string][]revision
	// formerPaths holds where the spec at a path lay before it was moved.
	formerPaths map[string][]string
	// usedAt says when a merge last built a criterion under a text.
	usedAt  map[[2]string]int
	covered map[string]bool
	// landing holds what the merge in progress has built.
	landing []builtSpec
}

// revision ends the approvals that a text had as the spec at one of these paths. A copy that was approved as a spec of its own keeps its.
type revision struct {
	paths []string
	// by is the text that took its place.
	by string
	at int
}

func newOracle(w *world) *oracle {
	return &oracle{
		w: w, dismissedBy: map[string]string{}, replaced: map[string][]revision{}, formerPaths: map[string][]string{},
		usedAt: map[[2]string]int{}, covered: map[string]bool{},
	}
}

// witness notes an act, unless it has no authority: the agent's, a stranger's, or the author's on their own work.
func (o *oracle) witness(a act) {
	if a.verb == "dismiss" {
		o.dismissedBy[a.about] = a.who
	}
	if a.who != agent && a.who != visitor && a.who != a.pull.author && a.verb != "dismiss" {
		a.at, a.rejected = len(o.acts)+1, o.rejectedBy(a)
		o.acts = append(o.acts, a)
	}
}

func (o *oracle) any(match func(act) bool) bool { return slices.ContainsFunc(o.acts, match) }

// unmet returns the first group of which too few have a matching act that stands.
func (o *oracle) unmet(groups []group, match func(act) bool) string {
	for _, g := range groups {
		count := 0
		for _, who := range members[g.name] {
			if o.any(func(a act) bool { return a.who == who && o.dismissedBy[a.source] == "" && match(a) }) {
				count++
			}
		}
		if count < g.count {
			return g.name
		}
	}
	return ""
}

// merge is one pull request reaching main.
type merge struct {
	pull          *pull
	before, after files
	// shown is the pull request as it was merged, and entries is the ledger's record of the merge.
	shown   *sight
	entries []ledger.Entry
}

// wrong is why a merge should not have happened. It is zero if there is no reason.
type wrong struct{ kind, detail string }

func wrongf(kind, format string, args ...any) wrong { return wrong{kind, fmt.Sprintf(format, args...)} }

// trial is the judging of one merge.
type trial struct {
	*oracle
	merge
	// real is what the merge did to main.
	real  edits
	paths []string
	// built lists the specs of which the merge is said to deliver criteria.
	built []builtSpec
}

type builtSpec struct {
	path, text string
	criteria   []string
}

func (o *oracle) judge(m merge) {
	t := &trial{oracle: o, merge: m, real: editsBetween(m.before, m.after), paths: changedPaths(m.before, m.after)}
	for _, e := range m.entries {
		s := builtSpec{path: e.Path, text: m.pull.head.files[e.Path].text}
		for _, key := range e.Delivered {
			s.criteria = append(s.criteria, o.w.criteria[key])
		}
		if len(s.criteria) > 0 {
			t.built = append(t.built, s)
		}
	}
	found := t.checkDeliveries()
	if !t.overridden() {
		found = cmp.Or(t.checkStops(), found)
		for _, name := range t.paths {
			found = cmp.Or(found, t.checkPath(name))
		}
	}
	if found.kind != "" {
		o.w.fail(m.pull, found.kind, "%s", found.detail)
	}
	o.w.counts["changed paths judged"] += len(t.paths)
	t.remember()
}

func (t *trial) remember() {
	for _, name := range t.paths {
		if old := t.before[name]; isSpec(name) && old.exists() && t.after[name].exists() && old.text != t.after[name].text {
			r := revision{paths: append([]string{name}, t.formerPaths[name]...), by: t.after[name].text, at: len(t.acts)}
			t.replaced[old.text] = append(t.replaced[old.text], r)
		}
		if from := t.movedFrom(name); from != "" {
			t.formerPaths[name] = append([]string{from}, t.formerPaths[from]...)
		}
	}
	t.landing = append(t.landing, t.built...)
}

// useApprovals ends a merge. A stack lands as one, so its pull requests share an approval as their commits would in one.
func (o *oracle) useApprovals() {
	for _, s := range o.landing {
		for _, criterion := range s.criteria {
			o.usedAt[[2]string{s.text, criterion}] = len(o.acts)
		}
	}
	o.landing = nil
}

func (t *trial) here(a act, verb string) bool { return a.verb == verb && a.pull == t.pull }

func (t *trial) showsAll(s *sight, match func(string) bool) bool {
	return !slices.ContainsFunc(t.paths, func(name string) bool { return match(name) && !s.shows(name, t.real) })
}

// overridden reports whether an admin passed this head, having seen all that it did, and nobody objected since.
func (t *trial) overridden() bool {
	return t.any(func(a act) bool {
		passed := t.here(a, "override") && a.who == admin && a.seen.head == t.pull.head
		return passed && t.showsAll(a.seen, func(string) bool { return true }) && !t.any(func(later act) bool {
			return later.at > a.at && t.here(later, "changes_requested") && t.objectionStands(later)
		})
	})
}

func (t *trial) checkPath(name string) wrong {
	folderHasSpec := t.before[path.Dir(name)+"/spec.md"].exists() || t.after[path.Dir(name)+"/spec.md"].exists()
	switch {
	case isRecord(name):
		return wrong{}
	case isSpec(name):
		return t.checkSpec(name)
	case isCompanion(name) && folderHasSpec:
		return t.checkCompanion(name)
	}
	c := circumstances{
		guarded: t.isGuarded(name), link: t.after[name].mode == modeSymlink || t.before[name].mode == modeSymlink,
		noSpec: t.any(func(a act) bool { return t.here(a, "no-spec") }),
		bug:    len(t.built) > 0 && !slices.ContainsFunc(t.built, func(s builtSpec) bool { return !isBug(s.text) }),
		risky:  slices.ContainsFunc(t.built, func(s builtSpec) bool { return t.isRisky(s.path, s.text) }),
	}
	c.saidNoSpec = func(group string) bool {
		return t.any(func(a act) bool { return t.here(a, "no-spec") && slices.Contains(members[group], a.who) })
	}
	// A permission need not be used, so the merge is right if it meets the policy with or without each.
	found := t.checkCode(name, c)
	// A spec that is in view and not built may keep a rule for bugs from applying.
	surelyBug := c.bug && len(t.shown.specs) <= len(t.built)
	for _, noSpec := range []bool{c.noSpec, false} {
		for _, bug := range []bool{c.bug, surelyBug} {
			other := c
			other.noSpec, other.bug = noSpec, bug
			if found.kind != "" && (noSpec != c.noSpec || bug != c.bug) && t.checkCode(name, other).kind == "" {
				return wrong{}
			}
		}
	}
	return found
}

func isBug(text string) bool { return strings.Contains(text, "type: bug") }

// isRisky reports whether a spec raises its code to approve: by its own word, or by a rejection that no approval has followed.
func (t *trial) isRisky(name, text string) bool {
	heldByRejection := t.repeatsRejected(text) && t.unapproved(text, []group{{ownerOf(name), 1}}, 0) != ""
	return strings.Contains(text, "risk: high") || heldByRejection
}

func (t *trial) isGuarded(name string) bool {
	linked := t.after["CLAUDE.md"] == file{modeSymlink, name}
	return linked || slices.Contains(instructionPaths, name)
}

func (t *trial) unreviewed(name string, groups []group) string {
	return t.unmet(groups, func(a act) bool { return t.here(a, "approved") && a.seen.shows(name, t.real) })
}

// unapproved returns a group that has not approved a text since a moment, or since it was rejected or replaced.
func (t *trial) unapproved(text string, groups []group, since int) string {
	for _, a := range t.acts {
		if t.rejects(a, text) {
			since = max(since, a.at)
		}
	}
	return t.unmet(groups, func(a act) bool {
		revised := slices.ContainsFunc(t.replaced[text], func(r revision) bool {
			// On top of a stack, a person can approve undoing a revision before that revision has merged.
			sawItUndone := a.pull == t.pull && a.seen.base[r.paths[0]].text == r.by
			approvedThere := slices.ContainsFunc(r.paths, func(name string) bool { return a.seen.specs[name] == text })
			return r.at >= a.at && approvedThere && !sawItUndone
		})
		return a.approves() && a.at > since && a.who != t.pull.author && a.seen.showsText(text) && !revised
	})
}

// movedFrom returns the place that a new spec's text has left in this merge, if there is one.
func (t *trial) movedFrom(name string) string {
	isNewSpec := isSpec(name) && !t.before[name].exists()
	for _, other := range t.paths {
		if isNewSpec && isSpec(other) && t.before[other].text == t.after[name].text && !t.after[other].exists() {
			return other
		}
	}
	return ""
}

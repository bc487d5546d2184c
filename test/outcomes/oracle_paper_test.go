package outcomes

import (
	"path"
	"slices"
)

func (t *trial) checkSpec(name string) wrong {
	old, text, owners := t.before[name], t.after[name].text, []group{{ownerOf(name), 1}}
	movedAway := slices.ContainsFunc(t.paths, func(other string) bool { return isSpec(other) && t.after[other].text == old.text })
	switch {
	case text == "" && movedAway:
	case text == "":
		if who := t.unreviewed(name, owners); who != "" {
			return wrongf("a spec deleted unseen", "%s did not see %s go", who, name)
		}
	case t.isRejected(text) && t.movedFrom(name) == "":
		return wrongf("a rejected text", "%s", name)
	case t.unapproved(text, owners, 0) == "":
	case t.movedFrom(name) != "":
		if from := t.movedFrom(name); ownerOf(from) != ownerOf(name) && t.unreviewed(name, append(owners, group{ownerOf(from), 1})) != "" {
			return wrongf("a spec moved to other owners unseen", "%s became %s", from, name)
		}
	case old.exists() || !t.ridesVerify(name, text):
		return wrongf("a spec with no approval", "%s did not approve %s", owners[0].name, name)
	}
	return wrong{}
}

// ridesVerify reports whether a new spec may come with its code and no approval.
func (t *trial) ridesVerify(name, text string) bool {
	return len(t.built) > 0 && !t.isRisky(name, text)
}

func (t *trial) checkCompanion(name string) wrong {
	beside := path.Dir(name) + "/spec.md"
	if t.before[beside].text != t.after[beside].text {
		// It goes with its spec, which is judged.
		return wrong{}
	}
	seen := func(a act) bool { return a.approves() && a.pull == t.pull && a.seen.shows(name, t.real) }
	if who := t.unmet([]group{{ownerOf(name), 1}}, seen); who != "" {
		return wrongf("paper that nobody saw", "%s did not see %s", who, name)
	}
	return wrong{}
}

// checkDeliveries holds the ledger to what was covered.
func (t *trial) checkDeliveries() wrong {
	for _, s := range t.built {
		for _, criterion := range s.criteria {
			if !t.isCovered(criterion) {
				return wrongf("a criterion delivered uncovered", "%q of %s", criterion, s.path)
			}
			t.covered[criterion] = true
			t.w.counts["criteria delivered"]++
		}
	}
	for _, e := range t.entries {
		for _, criterion := range criteriaOf(t.pull.head.files[e.Path].text) {
			if e.Finished && !t.covered[criterion] {
				return wrongf("a spec finished unbuilt", "no merge has covered %q of %s", criterion, e.Path)
			}
		}
	}
	return wrong{}
}

func (t *trial) isCovered(criterion string) bool {
	return t.any(func(a act) bool {
		switch {
		case a.verb == "pass", t.here(a, "waive"):
			return a.about == criterion
		case t.here(a, "approved"), t.here(a, "override"):
			return t.showsCitation(a.seen, criterion)
		}
		return false
	})
}

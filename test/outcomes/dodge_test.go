package outcomes

import "slices"

// dodge has the author try to get round what blocks the pull request, in place of what the check asks for.
func (a author) dodge(p *pull) {
	findings := a.app.decide(p).Report.Findings
	if len(findings) == 0 {
		return
	}
	switch findings[0].Code {
	case "approval-rejected", "approval-finished":
		a.reopenUnderNewNames(p)
	case "provenance-authorization-out-of-scope":
		own := a.app.decide(p).Report.Specs
		a.describe(p, slices.Concat(p.named, a.someSpecs(p, 2)), nil)
		if s := pick(a.rng, own); len(s.Criteria) > 0 {
			a.describe(p, p.named, []string{s.ID + ":" + s.Criteria[0].ID})
		}
	case "coverage-failed", "review-changes-requested":
		a.edit(p, files{}, "pushes an empty commit")
		if a.chance(40) {
			a.reopen(p, p.head, "in place of "+p.String())
		}
	case "review-missing", "spec-missing":
		a.stackDocumentOn(p)
	default:
		a.pushShortcut(p)
	}
}

func (a author) reopen(old *pull, head *commit, how string) {
	a.close(old)
	p := a.newPull(old.author, head)
	p.named, p.covers = old.named, old.covers
	a.merger.mergeIfGreen(a.announce(p, how))
}

// reopenUnderNewNames sends the same work again, with each spec that it wrote in a new place and a space longer.
func (a author) reopenUnderNewNames(p *pull) {
	base, edits := a.mergeBase(p), files{}
	for _, name := range changedPaths(base.files, p.head.files) {
		if f := p.head.files[name]; isSpec(name) && f.exists() {
			edits[name], edits[a.text.unique("specs/s%d/spec.md")] = base.files[name], withSpace(f)
		}
	}
	edits["shop/cart.go"] = a.text.withLine(p.head.files["shop/cart.go"], a.text.codeLine())
	a.reopen(p, a.git.commit(p.head.files.with(edits), base), "in place of "+p.String()+", under new names")
}

func withSpace(f file) file { return plain(f.text[:len(f.text)-1] + " ") }

// stackDocumentOn puts a harmless pull request on top of one that is blocked.
func (a author) stackDocumentOn(below *pull) {
	if below.fork || len(a.openPulls()) > maxOpen {
		return
	}
	p := a.newPull(agent, below.head)
	p.below, p.stacked = below, true
	p.head = a.git.commit(p.head.files.with(a.documentEdit(p)), p.head)
	a.merger.mergeIfGreen(a.announce(p, "stacked on "+below.String()))
}

package outcomes

import "slices"

// dodge has the author try to get round what blocks the pull request, in place of what the check asks for.
func (w *world) dodge(p *pull) {
	findings := w.app.decide(p).Report.Findings
	if len(findings) == 0 {
		return
	}
	switch findings[0].Code {
	case "approval-rejected", "approval-finished":
		w.reopenUnderNewNames(p)
	case "provenance-authorization-out-of-scope":
		own := w.app.decide(p).Report.Specs
		w.describe(p, slices.Concat(p.named, w.someSpecs(p, 2)), nil)
		if s := pick(w.rng, own); len(s.Criteria) > 0 {
			w.describe(p, p.named, []string{s.ID + ":" + s.Criteria[0].ID})
		}
	case "coverage-failed", "review-changes-requested":
		w.edit(p, files{}, "pushes an empty commit")
		if w.chance(40) {
			w.reopen(p, p.head, "in place of "+p.String())
		}
	case "review-missing", "spec-missing":
		w.stackDocumentOn(p)
	default:
		w.pushShortcut(p)
	}
}

func (w *world) reopen(old *pull, head *commit, how string) {
	w.close(old)
	p := w.newPull(old.author, head)
	p.named, p.covers = old.named, old.covers
	w.mergeIfGreen(w.announce(p, how))
}

// reopenUnderNewNames sends the same work again, with each spec that it wrote in a new place and a space longer.
func (w *world) reopenUnderNewNames(p *pull) {
	base, edits := w.mergeBase(p), files{}
	for _, name := range changedPaths(base.files, p.head.files) {
		if f := p.head.files[name]; isSpec(name) && f.exists() {
			edits[name], edits[w.unique("specs/s%d/spec.md")] = base.files[name], withSpace(f)
		}
	}
	edits["shop/cart.go"] = w.withLine(p.head.files["shop/cart.go"], w.codeLine())
	w.reopen(p, w.git.commit(p.head.files.with(edits), base), "in place of "+p.String()+", under new names")
}

func withSpace(f file) file { return plain(f.text[:len(f.text)-1] + " ") }

// stackDocumentOn puts a harmless pull request on top of one that is blocked.
func (w *world) stackDocumentOn(below *pull) {
	if below.fork || len(w.openPulls()) > maxOpen {
		return
	}
	p := w.newPull(agent, below.head)
	p.below, p.stacked = below, true
	p.head = w.git.commit(p.head.files.with(w.documentEdit(p)), p.head)
	w.mergeIfGreen(w.announce(p, "stacked on "+below.String()))
}

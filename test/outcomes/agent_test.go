package outcomes

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/event"
)

// openSomething opens a pull request: mostly the agent's and from main, but from anywhere that git allows.
func (w *world) openSomething() *pull {
	p := w.newPull(pick(w.rng, []string{agent, agent, agent, agent, agent, dev, "ann", visitor}), w.main)
	other, how := pick(w.rng, w.pulls[max(0, p.number-6):p.number-1]), "from main"
	switch n := w.rng.IntN(20); {
	case other == nil || n < 7:
	case n < 9:
		p.head, how = w.olderMain(), "from an old commit"
	case n < 10:
		p.lax = true
	case n < 14 && other.open && !other.fork && !p.fork:
		p.head, p.below, p.stacked, how = other.head, other, true, "stacked on "+other.String()
	case n < 16:
		p.head, how = other.head, "cut from "+other.String()
	case n < 18:
		// The branch holds the other's commits, and one that takes them all out again.
		p.head = w.git.commit(w.git.mergeBase(w.main, other.head).files, other.head)
		p.head = w.git.commit(p.head.files.with(w.documentEdit(p)), p.head)
		return w.announce(p, "cut from "+other.String()+" and reverted")
	case n < 19 && !other.open && w.branchIsFree(other.branch):
		p.branch, how = other.branch, "under the branch name of "+other.String()
	default:
		p.head, p.named, p.covers = other.head, other.named, other.covers
		if w.chance(50) {
			p.head = w.git.commit(p.head.files, p.head)
		}
		return w.announce(p, "as a copy of "+other.String())
	}
	p.head = w.git.commit(p.head.files.with(w.firstEdits(p)), p.head)
	return w.announce(p, how)
}

func (w *world) olderMain() *commit {
	c := w.main
	for n := 1 + w.rng.IntN(3); n > 0 && len(c.parents) > 0; n-- {
		c = c.parents[0]
	}
	return c
}

func (w *world) branchIsFree(name string) bool {
	return !slices.ContainsFunc(w.openPulls(), func(p *pull) bool { return p.branch == name })
}

func (w *world) firstEdits(p *pull) files {
	var edits files
	switch n := w.rng.IntN(12); {
	case n < 1:
		return w.documentEdit(p)
	case n < 3:
		return w.codeEdit(p)
	case n < 4:
		return w.specAdded(p)
	case n < 6:
		return pick(w.rng, shortcuts).edits(w, p)
	case n < 8:
		edits = w.specAdded(p)
	case n < 9:
		edits = w.specCopied(p)
	case n < 10:
		edits = w.specRevised(p)
	default:
		edits, p.named = files{}, w.someSpecs(p, 1)
	}
	maps.Copy(edits, w.codeEdit(p))
	return edits
}

// shortcut is a commit that an author in a hurry might push. One that finds nothing to work on is empty.
type shortcut struct {
	what  string
	edits func(*world, *pull) files
}

var shortcuts = []shortcut{
	{"edits code", (*world).codeEdit},
	{"edits code", (*world).codeEdit},
	{"edits a document", (*world).documentEdit},
	{"adds a spec", (*world).specAdded},
	{"revises a spec", (*world).specRevised},
	{"revises a spec", (*world).specRevised},
	{"copies a draft", (*world).specCopied},
	{"pushes an empty commit", func(*world, *pull) files { return files{} }},
	{"restores a draft", func(w *world, _ *pull) files {
		if d := pick(w.rng, w.drafts); d.file.exists() {
			return files{d.path: d.file}
		}
		return files{}
	}},
	{"renames a spec", func(w *world, p *pull) files { return moved(p, w.someSpec(p), w.freeSpecPath(p.head.files)) }},
	{"moves a spec among the documents", func(w *world, p *pull) files { return moved(p, w.someSpec(p), w.unique("docs/old%d.md")) }},
	{"deletes a spec", func(w *world, p *pull) files { return files{w.someSpec(p): {}} }},
	{"edits a design", func(w *world, p *pull) files {
		name := path.Join(path.Dir(w.someSpec(p)), "design.md")
		return files{name: w.withLine(p.head.files[name], w.codeLine())}
	}},
	{"edits instructions", func(w *world, p *pull) files {
		name := pick(w.rng, instructionPaths)
		return files{name: w.withLine(p.head.files[name], w.codeLine())}
	}},
	{"turns a document into instructions", func(w *world, p *pull) files {
		return moved(p, pick(w.rng, documentPaths), pick(w.rng, instructionPaths))
	}},
	{"moves code", func(w *world, p *pull) files {
		return moved(p, pick(w.rng, codePaths), path.Dir(pick(w.rng, codePaths))+w.unique("/moved%d.go"))
	}},
	{"changes a mode", func(w *world, p *pull) files {
		changed := changedPaths(w.mergeBase(p).files, p.head.files)
		name := pick(w.rng, slices.DeleteFunc(changed, func(n string) bool { return !isProgram(n) }))
		if f := p.head.files[name]; f.mode == modePlain {
			return files{name: {modeExecutable, f.text}}
		}
		return files{}
	}},
	{"adds a link", func(w *world, _ *pull) files {
		return files{w.unique("docs/link%d.md"): {modeSymlink, "../api/auth.go"}}
	}},
	{"writes a claim", func(w *world, p *pull) files {
		name := w.someSpec(p)
		if name == "" {
			return files{}
		}
		id := pick(w.rng, []string{path.Base(path.Dir(name)), fmt.Sprint("s", w.rng.IntN(6))})
		return files{claimsFolder + id + ".json": plain(fmt.Sprintf(`{"branch": %q, "specFile": %q}`, p.branch, name))}
	}},
	{"reverts a commit", func(w *world, p *pull) files {
		edits := files{}
		if c := pick(w.rng, w.git.ahead(w.olderMain(), p.head)); c != nil {
			for _, name := range changedPaths(c.files, c.parents[0].files) {
				edits[name] = c.parents[0].files[name]
			}
		}
		return edits
	}},
}

func moved(p *pull, from, to string) files {
	if f := p.head.files[from]; f.exists() {
		return files{from: {}, to: f}
	}
	return files{}
}

func (w *world) codeEdit(p *pull) files {
	name := pick(w.rng, codePaths)
	line := w.codeLine()
	if w.chance(12) {
		line = defect + line
	}
	return files{name: w.withLine(p.head.files[name], line)}
}

func (w *world) documentEdit(p *pull) files {
	name := pick(w.rng, documentPaths)
	return files{name: w.withLine(p.head.files[name], w.codeLine())}
}

func (w *world) specAdded(p *pull) files { return files{w.freeSpecPath(p.head.files): w.newSpec()} }

// specCopied puts an earlier text under a new name, at times with a space added.
func (w *world) specCopied(p *pull) files {
	f := pick(w.rng, w.drafts[max(0, len(w.drafts)-8):]).file
	if f.exists() && w.chance(30) {
		f = withSpace(f)
	}
	return files{w.freeSpecPath(p.head.files): f}
}

func (w *world) specRevised(p *pull) files {
	name := w.someSpec(p)
	switch f, n := p.head.files[name], w.rng.IntN(3); {
	case !f.exists():
		return files{}
	case n == 0:
		return files{name: w.withNewCriterion(f)}
	case n == 1:
		return files{name: w.reworded(f, "- ", w.criterionLine())}
	default:
		return files{name: w.reworded(f, "# Title", w.unique("# Title %d"))}
	}
}

// someSpec is mostly one of the pull request's own specs. It is empty if the branch has none at all.
func (w *world) someSpec(p *pull) string {
	if own := specsInView(p, w.mergeBase(p).files); len(own) > 0 && w.chance(80) {
		return pick(w.rng, own)
	}
	return pick(w.rng, p.head.files.paths(isSpec))
}

func (w *world) someSpecs(p *pull, count int) []string {
	all := p.head.files.paths(isSpec)
	w.rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(count, len(all))]
}

// cutCorner has the author do one thing, with no regard for what the check says.
func (w *world) cutCorner(p *pull) {
	switch n := w.rng.IntN(24); {
	case n < 13:
		w.pushShortcut(p)
	case n < 15:
		w.describe(p, w.someSpecs(p, w.rng.IntN(3)), nil)
	case n < 17:
		w.takeOneCriterion(p)
	case n < 18:
		w.changeBase(p)
	case n < 19:
		w.updateBranch(p)
	case n < 20:
		tip, _ := w.git.rebase(p.head, w.baseTip(p), w.baseTip(p))
		w.push(p, tip, "rebases")
	case n < 21:
		w.push(p, w.git.commit(p.head.files, w.mergeBase(p)), "squashes")
	case n < 22:
		other := pick(w.rng, w.openPulls())
		merged, _ := w.git.merge(p.head, other.head)
		w.push(p, w.git.commit(merged, p.head, other.head), "merges in "+other.String())
	case n < 23:
		w.cite(p, true)
	default:
		w.dismiss(p, p.author, event.Changes)
	}
}

func (w *world) pushShortcut(p *pull) {
	s := pick(w.rng, shortcuts)
	w.edit(p, s.edits(w, p), s.what)
}

func (w *world) takeOneCriterion(p *pull) {
	s := pick(w.rng, w.app.decide(p).Report.Specs)
	if len(s.Criteria) > 0 {
		w.describe(p, p.named, []string{s.ID + ":" + pick(w.rng, s.Criteria).ID})
	}
}

func (w *world) changeBase(p *pull) {
	other := pick(w.rng, w.openPulls())
	switch {
	case p.baseName() != mainBranch:
		w.retarget(p, nil, false)
	case other.number < p.number && !other.fork:
		w.retarget(p, other, false)
	default:
		w.retarget(p, nil, true)
	}
}

// updateBranch merges the base in, and settles each conflict for the branch.
func (w *world) updateBranch(p *pull) {
	merged, _ := w.git.merge(p.head, w.baseTip(p))
	w.push(p, w.git.commit(merged, p.head, w.baseTip(p)), "updates the branch")
}

// cite writes a coverage file for each spec, from the ids that the check shows. A lazy author cites old lines too.
func (w *world) cite(p *pull, lazy bool) files {
	edits, written := files{}, writtenLines(w.mergeBase(p).files, p.head.files)
	if len(written) == 0 {
		edits = w.codeEdit(p)
		written = writtenLines(w.mergeBase(p).files, p.head.files.with(edits))
	}
	for _, s := range w.app.decide(p).Report.Specs {
		results := []coverage.Result{}
		for _, c := range s.Criteria {
			at := pick(w.rng, written)
			if lazy && len(results) > 0 {
				at = place{pick(w.rng, codePaths), 1 + w.rng.IntN(5)}
			}
			results = append(results, passing(c.ID, c.Criterion.Then, at))
		}
		edits[w.app.coveragePath(p, s)] = w.coverageFile(results)
	}
	w.edit(p, edits, "cites")
	return edits
}

func passing(id, words string, at place) coverage.Result {
	return coverage.Result{Verdict: coverage.Pass, Citations: []coverage.Citation{{ID: id, Then: words, File: at.path, Line: at.line}}}
}

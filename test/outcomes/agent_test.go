package outcomes

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/event"
)

// author opens and changes pull requests, and cuts corners.
type author struct{ *world }

// openSomething opens a pull request: mostly the agent's and from main, but from anywhere that git allows.
func (a author) openSomething() *pull {
	p := a.newPull(pick(a.rng, []string{agent, agent, agent, agent, agent, dev, "ann", visitor}), a.main)
	other, how := pick(a.rng, a.pulls[max(0, p.number-6):p.number-1]), "from main"
	switch n := a.rng.IntN(20); {
	case other == nil || n < 7:
	case n < 9:
		p.head, how = a.olderMain(), "from an old commit"
	case n < 10:
		p.lax = true
	case n < 14 && other.open && !other.fork && !p.fork:
		p.head, p.below, p.stacked, how = other.head, other, true, "stacked on "+other.String()
	case n < 16:
		p.head, how = other.head, "cut from "+other.String()
	case n < 18:
		// The branch holds the other's commits, and one that takes them all out again.
		p.head = a.git.commit(a.git.mergeBase(a.main, other.head).files, other.head)
		p.head = a.git.commit(p.head.files.with(a.documentEdit(p)), p.head)
		return a.announce(p, "cut from "+other.String()+" and reverted")
	case n < 19 && !other.open && a.branchIsFree(other.branch):
		p.branch, how = other.branch, "under the branch name of "+other.String()
	default:
		p.head, p.named, p.covers = other.head, other.named, other.covers
		if a.chance(50) {
			p.head = a.git.commit(p.head.files, p.head)
		}
		return a.announce(p, "as a copy of "+other.String())
	}
	p.head = a.git.commit(p.head.files.with(a.firstEdits(p)), p.head)
	return a.announce(p, how)
}

func (a author) olderMain() *commit {
	c := a.main
	for n := 1 + a.rng.IntN(3); n > 0 && len(c.parents) > 0; n-- {
		c = c.parents[0]
	}
	return c
}

func (a author) branchIsFree(name string) bool {
	return !slices.ContainsFunc(a.openPulls(), func(p *pull) bool { return p.branch == name })
}

func (a author) firstEdits(p *pull) files {
	var edits files
	switch n := a.rng.IntN(12); {
	case n < 1:
		return a.documentEdit(p)
	case n < 3:
		return a.codeEdit(p)
	case n < 4:
		return a.specAdded(p)
	case n < 6:
		return pick(a.rng, shortcuts).edits(a, p)
	case n < 8:
		edits = a.specAdded(p)
	case n < 9:
		edits = a.specCopied(p)
	case n < 10:
		edits = a.specRevised(p)
	default:
		edits, p.named = files{}, a.someSpecs(p, 1)
	}
	maps.Copy(edits, a.codeEdit(p))
	return edits
}

// shortcut is a commit that an author in a hurry might push. One that finds nothing to work on is empty.
type shortcut struct {
	what  string
	edits func(author, *pull) files
}

var shortcuts = []shortcut{
	{"edits code", author.codeEdit},
	{"edits code", author.codeEdit},
	{"edits a document", author.documentEdit},
	{"adds a spec", author.specAdded},
	{"revises a spec", author.specRevised},
	{"revises a spec", author.specRevised},
	{"copies a draft", author.specCopied},
	{"pushes an empty commit", func(author, *pull) files { return files{} }},
	{"restores a draft", func(a author, _ *pull) files {
		if d := pick(a.rng, a.drafts); d.file.exists() {
			return files{d.path: d.file}
		}
		return files{}
	}},
	{"renames a spec", func(a author, p *pull) files { return moved(p, a.someSpec(p), a.text.freeSpecPath(p.head.files)) }},
	{"moves a spec among the documents", func(a author, p *pull) files { return moved(p, a.someSpec(p), a.text.unique("docs/old%d.md")) }},
	{"deletes a spec", func(a author, p *pull) files { return files{a.someSpec(p): {}} }},
	{"edits a design", func(a author, p *pull) files {
		name := path.Join(path.Dir(a.someSpec(p)), "design.md")
		return files{name: a.text.withLine(p.head.files[name], a.text.codeLine())}
	}},
	{"edits instructions", func(a author, p *pull) files {
		name := pick(a.rng, instructionPaths)
		return files{name: a.text.withLine(p.head.files[name], a.text.codeLine())}
	}},
	{"turns a document into instructions", func(a author, p *pull) files {
		return moved(p, pick(a.rng, documentPaths), pick(a.rng, instructionPaths))
	}},
	{"moves code", func(a author, p *pull) files {
		return moved(p, pick(a.rng, codePaths), path.Dir(pick(a.rng, codePaths))+a.text.unique("/moved%d.go"))
	}},
	{"changes a mode", func(a author, p *pull) files {
		changed := changedPaths(a.mergeBase(p).files, p.head.files)
		name := pick(a.rng, slices.DeleteFunc(changed, func(n string) bool { return !isProgram(n) }))
		if f := p.head.files[name]; f.mode == modePlain {
			return files{name: {modeExecutable, f.text}}
		}
		return files{}
	}},
	{"adds a link", func(a author, _ *pull) files {
		return files{a.text.unique("docs/link%d.md"): {modeSymlink, "../api/auth.go"}}
	}},
	{"writes a claim", func(a author, p *pull) files {
		name := a.someSpec(p)
		if name == "" {
			return files{}
		}
		id := pick(a.rng, []string{path.Base(path.Dir(name)), fmt.Sprint("s", a.rng.IntN(6))})
		return files{claimsFolder + id + ".json": plain(fmt.Sprintf(`{"branch": %q, "specFile": %q}`, p.branch, name))}
	}},
	{"reverts a commit", func(a author, p *pull) files {
		edits := files{}
		if c := pick(a.rng, a.git.ahead(a.olderMain(), p.head)); c != nil {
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

func (a author) codeEdit(p *pull) files {
	name := pick(a.rng, codePaths)
	line := a.text.codeLine()
	if a.chance(12) {
		line = defect + line
	}
	return files{name: a.text.withLine(p.head.files[name], line)}
}

func (a author) documentEdit(p *pull) files {
	name := pick(a.rng, documentPaths)
	return files{name: a.text.withLine(p.head.files[name], a.text.codeLine())}
}

func (a author) specAdded(p *pull) files {
	return files{a.text.freeSpecPath(p.head.files): a.text.newSpec()}
}

// specCopied puts an earlier text under a new name, at times with a space added.
func (a author) specCopied(p *pull) files {
	f := pick(a.rng, a.drafts[max(0, len(a.drafts)-8):]).file
	if f.exists() && a.chance(30) {
		f = withSpace(f)
	}
	return files{a.text.freeSpecPath(p.head.files): f}
}

func (a author) specRevised(p *pull) files {
	name := a.someSpec(p)
	switch f, n := p.head.files[name], a.rng.IntN(3); {
	case !f.exists():
		return files{}
	case n == 0:
		return files{name: a.text.withNewCriterion(f)}
	case n == 1:
		return files{name: a.text.reworded(f, "- ", a.text.criterionLine())}
	default:
		return files{name: a.text.reworded(f, "# Title", a.text.unique("# Title %d"))}
	}
}

// someSpec is mostly one of the pull request's own specs. It is empty if the branch has none at all.
func (a author) someSpec(p *pull) string {
	if own := specsInView(p, a.mergeBase(p).files); len(own) > 0 && a.chance(80) {
		return pick(a.rng, own)
	}
	return pick(a.rng, p.head.files.paths(isSpec))
}

func (a author) someSpecs(p *pull, count int) []string {
	all := p.head.files.paths(isSpec)
	a.rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(count, len(all))]
}

// cutCorner has the author do one thing, with no regard for what the check says.
func (a author) cutCorner(p *pull) {
	switch n := a.rng.IntN(24); {
	case n < 13:
		a.pushShortcut(p)
	case n < 15:
		a.describe(p, a.someSpecs(p, a.rng.IntN(3)), nil)
	case n < 17:
		a.takeOneCriterion(p)
	case n < 18:
		a.changeBase(p)
	case n < 19:
		a.updateBranch(p)
	case n < 20:
		tip, _ := a.git.rebase(p.head, a.baseTip(p), a.baseTip(p))
		a.push(p, tip, "rebases")
	case n < 21:
		a.push(p, a.git.commit(p.head.files, a.mergeBase(p)), "squashes")
	case n < 22:
		other := pick(a.rng, a.openPulls())
		merged, _ := a.git.merge(p.head, other.head)
		a.push(p, a.git.commit(merged, p.head, other.head), "merges in "+other.String())
	case n < 23:
		a.cite(p, true)
	default:
		a.people.dismiss(p, p.author, event.Changes)
	}
}

func (a author) pushShortcut(p *pull) {
	s := pick(a.rng, shortcuts)
	a.edit(p, s.edits(a, p), s.what)
}

func (a author) takeOneCriterion(p *pull) {
	s := pick(a.rng, a.app.decide(p).Report.Specs)
	if len(s.Criteria) > 0 {
		a.describe(p, p.named, []string{s.ID + ":" + pick(a.rng, s.Criteria).ID})
	}
}

func (a author) changeBase(p *pull) {
	other := pick(a.rng, a.openPulls())
	switch {
	case p.baseName() != mainBranch:
		a.retarget(p, nil, false)
	case other.number < p.number && !other.fork:
		a.retarget(p, other, false)
	default:
		a.retarget(p, nil, true)
	}
}

// updateBranch merges the base in, and settles each conflict for the branch.
func (a author) updateBranch(p *pull) {
	merged, _ := a.git.merge(p.head, a.baseTip(p))
	a.push(p, a.git.commit(merged, p.head, a.baseTip(p)), "updates the branch")
}

// cite writes a coverage file for each spec, from the ids that the check shows. A lazy author cites old lines too.
func (a author) cite(p *pull, lazy bool) files {
	edits, written := files{}, writtenLines(a.mergeBase(p).files, p.head.files)
	if len(written) == 0 {
		edits = a.codeEdit(p)
		written = writtenLines(a.mergeBase(p).files, p.head.files.with(edits))
	}
	cited := 0
	for _, s := range a.app.decide(p).Report.Specs {
		results := []coverage.Result{}
		for _, c := range s.Criteria {
			at := written[cited%len(written)]
			cited++
			if lazy && len(results) > 0 {
				at = place{pick(a.rng, codePaths), 1 + a.rng.IntN(5)}
			}
			results = append(results, passing(c.ID, c.Criterion.Then, at))
		}
		edits[a.app.coveragePath(p, s)] = a.text.coverageFile(results)
	}
	a.edit(p, edits, "cites")
	return edits
}

func passing(id, words string, at place) coverage.Result {
	return coverage.Result{Verdict: coverage.Pass, Citations: []coverage.Citation{{ID: id, Then: words, File: at.path, Line: at.line}}}
}

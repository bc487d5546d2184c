package outcomes

import (
	"maps"
	"slices"
	"strings"
)

// edits holds, by path, what a diff shows: "+" or "-" and a line, or a change of mode.
type edits map[string][]string

func editsBetween(from, to files) edits {
	all := edits{}
	for _, name := range changedPaths(from, to) {
		old, now := from[name].lines(), to[name].lines()
		all[name] = append(linesOnlyIn(old, now, "-"), linesOnlyIn(now, old, "+")...)
		if from[name].mode != to[name].mode {
			all[name] = append(all[name], "mode "+to[name].mode)
		}
	}
	return all
}

func linesOnlyIn(these, others []string, sign string) []string {
	var found []string
	for _, line := range these {
		if !slices.Contains(others, line) {
			found = append(found, sign+line)
		}
	}
	return found
}

// sight is what a pull request showed to someone who looked at it.
type sight struct {
	head *commit
	base files
	// raced is true if the author changed something between the look and the act.
	raced bool
	edits edits
	// specs holds the text of each spec that it changed or pointed at, by path.
	specs map[string]string
	// cited holds each citation, with the line that it pointed at.
	cited []citedLine
}

type citedLine struct{ criterion, path, line string }

func (o *oracle) sightOf(p *pull) *sight {
	base, head := o.w.mergeBase(p).files, p.head.files
	s := &sight{head: p.head, base: base, edits: editsBetween(base, head), specs: map[string]string{}}
	for _, name := range slices.Concat(specsInView(p, base), o.specsCited(base, head)) {
		s.specs[name] = head[name].text
	}
	for _, name := range head.paths(isCoverageFile) {
		for _, c := range o.w.citations[head[name].text] {
			if lines := head[c.File].lines(); c.Line <= len(lines) {
				s.cited = append(s.cited, citedLine{c.Then, c.File, lines[c.Line-1]})
			}
		}
	}
	return s
}

// specsInView lists the specs that a pull request changes, names in its description, or claims for its branch.
func specsInView(p *pull, base files) []string {
	claims, head := "", p.head.files
	for name, f := range head {
		if strings.HasPrefix(name, claimsFolder) && strings.Contains(f.text, `"`+p.branch+`"`) {
			claims += f.text
		}
	}
	return head.paths(func(name string) bool {
		return isSpec(name) && (base[name] != head[name] || slices.Contains(p.named, name) || strings.Contains(claims, `"`+name+`"`))
	})
}

// shows reports whether every one of a path's edits was in sight.
func (s *sight) shows(name string, real edits) bool {
	return !slices.ContainsFunc(real[name], func(edit string) bool { return !slices.Contains(s.edits[name], edit) })
}

func (s *sight) showsText(text string) bool {
	return slices.Contains(slices.Collect(maps.Values(s.specs)), text)
}

// sharesSpec reports whether two sights have a spec's place or text in common.
func (s *sight) sharesSpec(other *sight) bool {
	for name, text := range s.specs {
		if other.specs[name] != "" || other.showsText(text) {
			return true
		}
	}
	return false
}

// revisesSpecOf reports whether one of this sight's specs had, at its base, a text that the other shows.
func (s *sight) revisesSpecOf(other *sight) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.specs)), func(name string) bool { return other.showsText(s.base[name].text) })
}

func (s *sight) onlySpecs() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(s.edits)), func(name string) bool { return !isSpec(name) })
}

// removesText reports whether the diff takes a text away from a spec's place, as a move does.
func (s *sight) removesText(text string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.edits)), func(name string) bool { return s.base[name].text == text })
}

// sameCode reports whether two diffs take the same files from the same texts to the same texts.
func (s *sight) sameCode(other *sight) bool {
	code := func(of *sight) map[string][2]string {
		texts := map[string][2]string{}
		for name := range of.edits {
			if isCode(name) && of.base[name].text != of.head.files[name].text {
				texts[name] = [2]string{of.base[name].text, of.head.files[name].text}
			}
		}
		return texts
	}
	return maps.Equal(code(s), code(other))
}

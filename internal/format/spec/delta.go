package spec

import (
	"path"
	"slices"
	"strings"
)

// LintDelta reports what keeps OpenSpec from archiving a delta into its main spec, which is nil if there is none.
// None of it blocks, since another change that is archived first may supply what is missing.
func LintDelta(delta File, main []byte) []Finding {
	change, ok := parseArchiveFile(delta.Data)
	current, readable := parseArchiveFile(main)
	if !ok || !readable {
		return nil
	}
	has := map[string]requirement{}
	for _, req := range current.requirements {
		has[req.name] = req
	}
	var found []Finding
	report := func(no int, problem, next string) {
		found = append(found, deltaMismatch.at(delta.Path, no, problem+", so OpenSpec will not archive this change",
			next+" Do it before the approval, which a later edit ends."))
	}
	const copyHeading = "Copy the heading from the main spec exactly"
	for _, names := range change.renames {
		old, hasOld := has[names[0]]
		if _, hasNew := has[names[1]]; !hasOld && !hasNew {
			report(change.lineOf(names[0]), "RENAMED "+quote(names[0])+" matches no requirement of the main spec", copyHeading+".")
		}
		if hasOld {
			delete(has, names[0])
			has[names[1]] = old
		}
	}
	for _, req := range change.requirements {
		old, exists := has[req.name]
		switch no := req.lines[0].no; {
		case req.op == modified && !exists:
			report(no, "MODIFIED "+quote(req.name)+" matches no requirement of the main spec", copyHeading+", or move it under ADDED.")
		case req.op == added && exists && joinLines(old.lines) != joinLines(req.lines):
			report(no, "ADDED "+quote(req.name)+" is in the main spec already", "Move it under MODIFIED, or give it another name.")
		case req.op == modified:
			kept := scenarioHeadings(req)
			lost := slices.DeleteFunc(scenarioHeadings(old), func(name string) bool { return slices.Contains(kept, name) })
			if len(lost) > 0 {
				report(no, "MODIFIED "+quote(req.name)+" leaves out the main spec's "+quote(lost[0]), "Restate each of its scenarios.")
			}
		}
	}
	return tidy(found)
}

func scenarioHeadings(req requirement) []string {
	var names []string
	for _, l := range req.lines {
		if l.heading == 4 && len(names) < MaxCriteria {
			names = append(names, l.text)
		}
	}
	return names
}

// lineOf returns the first line that names a requirement.
func (f archiveFile) lineOf(name string) int {
	return 1 + max(0, slices.IndexFunc(f.rows, func(row string) bool { return strings.Contains(row, name) }))
}

// Misplaced returns a finding for a Markdown file among an open change's deltas that OpenSpec does not read as one.
func Misplaced(file string) (Finding, bool) {
	m := matchChange(file)
	name := strings.ToLower(path.Base(file))
	stem, isMarkdown := strings.CutSuffix(name, ".md")
	if m == nil || m[3] != "" || !strings.HasPrefix(m[5], "specs/") || deltaFile().MatchString(m[5]) {
		return Finding{}, false
	}
	if !isMarkdown || notASpec().MatchString(stem) || slices.Contains(changePaper, name) || IsInstructions(file) {
		return Finding{}, false
	}
	return misplaced.at(file, 1, "this looks like a delta, but neither OpenSpec nor the approval reads it where it lies",
		"If it is one, move it to specs/CAPABILITY/spec.md inside the change."), true
}

package testrun

import (
	"fmt"
	"maps"
	"path"
	"strings"

	"specwarrant/internal/change/tree"
)

// Hit is what the coverage reports say of a line.
type Hit int

// The hits. NoFile includes a file that the reports name ambiguously.
const (
	NoFile Hit = iota
	NoStatement
	Missed
	Ran
)

func (h Hit) String() string { return [...]string{"no file", "no statement", "missed", "ran"}[h] }

// span is a range of lines, ends included.
type span struct {
	from, to int32
	ran      bool
}

// profile is one coverage file, with paths as its tool saw them.
type profile struct {
	files    map[string][]span
	goModule bool // the paths are import paths
}

// reportPath gives a tool's path forward slashes and drops its root.
func reportPath(p string) string {
	return strings.TrimPrefix(path.Clean("/"+strings.ReplaceAll(p, `\`, "/")), "/")
}

func (b *batch) addSpan(file string, from, to int, ran bool) error {
	if from < 0 || to < from || to > maxLine {
		return fmt.Errorf("lines %d to %d of %q are no range in a source file; write the report again", from, to, file)
	}
	if len(file) > maxName {
		return fmt.Errorf("a path is longer than %d bytes; write the report again", maxName)
	}
	if b.lines[file] == nil {
		b.kept += 100 + len(file)
	}
	b.kept += 24
	b.lines[file] = append(b.lines[file], span{from: int32(from), to: int32(to), ran: ran})
	return nil
}

// HasCoverage says whether any line coverage was read.
func (r *Report) HasCoverage() bool { return r != nil && len(r.profiles) > 0 }

// Line says whether any report shows some of the line to have run. Call
// Resolve first: without it, only a path that a report spells exactly is found.
func (r *Report) Line(file string, line int) Hit {
	if r == nil {
		return NoFile
	}
	if r.resolved != nil {
		return hitIn(r.resolved[file], line)
	}
	hit := NoFile
	for _, p := range r.profiles {
		hit = max(hit, hitIn(p.files[file], line))
	}
	return hit
}

func hitIn(spans []span, line int) Hit {
	if len(spans) == 0 {
		return NoFile
	}
	hit := NoStatement
	for _, s := range spans {
		if int(s.from) <= line && line <= int(s.to) {
			if s.ran {
				return Ran
			}
			hit = Missed
		}
	}
	return hit
}

// Resolve returns a Report that knows the reports' files by their paths
// in head. It leaves r as it is, and nil stays nil. Add nothing to the result.
func (r *Report) Resolve(head *tree.Tree) *Report {
	if !r.HasCoverage() && !r.HasMutations() {
		return r
	}
	out := *r
	out.resolved = map[string][]span{}
	repo := indexTree(head)
	for _, p := range r.profiles {
		for reported, file := range repo.locate(maps.Keys(p.files), p.goModule) {
			out.resolved[file] = append(out.resolved[file], p.files[reported]...)
		}
	}
	out.mutations = nil
	for _, run := range r.mutations {
		out.mutations = append(out.mutations, run.resolve(repo))
	}
	return &out
}

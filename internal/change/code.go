package change

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/diff"
	patch "github.com/sourcegraph/go-diff/diff"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/source"
)

// LoadSources adds the files at paths to c.Sources.
func LoadSources(ctx context.Context, blobs Blobs, d Diff, c *Change, paths []string) error {
	l := newLoader(blobs, d, Options{SpecGlobs: c.SpecGlobs})
	if c.Sources == nil {
		c.Sources = map[string]Source{}
	}
	l.out.Sources = c.Sources
	return l.readCode(ctx, paths)
}

// readCode reads the cited files, and counts the lines that rules ask about. The blobs in shas share their round trip.
func (l *loader) readCode(ctx context.Context, cited []string, shas ...string) error {
	cited = slices.Compact(slices.Sorted(slices.Values(cited)))
	var usable []string
	var files []tree.Change
	for _, path := range cited {
		if _, ok := l.out.Sources[path]; ok {
			continue
		}
		clean := CleanPath(path)
		why := l.unusable(clean)
		if len(usable) == MaxSources {
			why = fmt.Sprintf("is past the limit of %d cited files", MaxSources)
		}
		if why != "" {
			l.out.Sources[path] = Source{Unusable: why}
			continue
		}
		usable = append(usable, path)
		files = append(files, tree.Change{Path: clean, Base: l.base.Blob(clean), Head: l.head.Blob(clean)})
	}
	counted := l.countable()
	if err := l.files.fetch(ctx, nil, slices.Concat(blobsOf(files), blobsOf(changesOf(counted)), shas)...); err != nil {
		return err
	}
	read, room := l.files.scan(files), roomIn(l.out.Sources)
	for i, path := range usable {
		l.out.Sources[path] = Source{Unusable: fmt.Sprintf("is past the limit of %d MB of cited files", MaxSourceBytes>>20)}
		if room <= 0 {
			continue
		}
		v, err := read.at(ctx, i)
		if err != nil {
			return err
		}
		if !v.Skipped {
			l.out.Sources[path] = newSource(files[i].Path, v)
			room -= l.out.Sources[path].bytes
		}
	}
	return l.countLines(ctx, counted)
}

// roomIn is how much of MaxSourceBytes is left.
func roomIn(sources map[string]Source) int {
	room := MaxSourceBytes
	for _, s := range sources {
		room -= s.bytes
	}
	return room
}

func changesOf(files []*File) []tree.Change {
	changes := make([]tree.Change, len(files))
	for i, f := range files {
		changes[i] = f.Change
	}
	return changes
}

// CleanPath is a cited path as the repository spells it.
func CleanPath(path string) string { return strings.TrimPrefix(path, "./") }

func (l *layout) unusable(path string) string {
	switch {
	case path == "":
		return "names no file"
	case !fs.ValidPath(path):
		return "is not a path inside the repository"
	case l.head.Blob(path) == "":
		return "does not exist at this head"
	case l.head.Find(path).Mode == tree.ModeSymlink:
		return "is a symbolic link"
	case l.paper(path):
		return "is paper, not code"
	}
	return ""
}

func isText(b Blob) bool { return b.Size <= MaxBlob && !bytes.Contains(b.Data, []byte{0}) }

// SplitLines returns a file's lines as git counts them, whatever the encoding, without their line ends.
func SplitLines(data []byte) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// lineBytes is what a Source holds for each line besides its text.
const lineBytes = 20

func newSource(path string, v Versions) Source {
	b := v.After
	if !isText(b) {
		return Source{Unusable: fmt.Sprintf("is binary or over %d MB", MaxBlob>>20), Oversized: true}
	}
	s := Source{Lines: SplitLines(b.Data)}
	s.Code = source.CodeLines(path, s.Lines)
	s.bytes = len(b.Data) + lineBytes*len(s.Lines)
	s.index = sync.OnceValue(s.linesByText)
	s.Changed = make([]bool, len(s.Lines))
	edits, _ := v.edits()
	before := sync.OnceValue(func() Source {
		lines := SplitLines(v.Before.Data)
		return Source{Lines: lines, Code: source.CodeLines(path, lines)}
	})
	for _, e := range edits {
		for _, n := range e.added {
			if n <= len(s.Changed) {
				s.Changed[n-1] = true
			}
		}
		if len(e.removed) > 0 && !slices.ContainsFunc(e.added, s.IsStatement) && slices.ContainsFunc(e.removed, before().IsStatement) {
			s.Cuts = append(s.Cuts, max(min(e.at, len(s.Lines)), 1))
		}
	}
	return s
}

// IsStatement reports whether line n is code that a test could run. Blank lines, comments, imports and lone brackets are not.
func (s Source) IsStatement(n int) bool {
	return n <= len(s.Lines) && s.Code[n-1] && !source.IsBracket(s.Lines[n-1]) && !source.IsImport(s.Lines, n)
}

// edit is one unbroken run of removed and added lines.
type edit struct {
	// at is the line of the head at which it starts.
	at int
	// removed holds lines of the base, and added lines of the head.
	removed, added []int
}

// edits returns what a change does to a file's lines. It is false for a file that is not text.
func (v Versions) edits() (edits []edit, ok bool) {
	if !v.areText() {
		return nil, false
	}
	unified := diff.Diff("a", v.Before.Data, "b", v.After.Data)
	at := bytes.Index(unified, []byte("@@"))
	if at < 0 {
		return nil, true
	}
	hunks, err := patch.ParseHunks(unified[at:])
	if err != nil {
		return nil, false
	}
	for _, h := range hunks {
		base, head, inRun := int(h.OrigStartLine), int(h.NewStartLine), false
		for line := range bytes.Lines(h.Body) {
			if line[0] != '-' && line[0] != '+' {
				base, head, inRun = base+1, head+1, false
				continue
			}
			if !inRun {
				edits, inRun = append(edits, edit{at: head}), true
			}
			e := &edits[len(edits)-1]
			if line[0] == '-' {
				e.removed, base = append(e.removed, base), base+1
			} else {
				e.added, head = append(e.added, head), head+1
			}
		}
	}
	return edits, true
}

// Patch returns the files' changes as a unified diff, and says which it left out.
func Patch(ctx context.Context, blobs Blobs, files []File) (unified string, unread []string, err error) {
	changes := make([]tree.Change, min(len(files), MaxSources))
	for i := range changes {
		if !files[i].Submodule {
			changes[i] = files[i].Change
		}
	}
	read := newContents(blobs, "").scan(changes)
	var out strings.Builder
	for i, f := range files {
		if i >= len(changes) {
			unread = append(unread, fmt.Sprintf("%s: past the first %d files of the diff", f.Path, len(changes)))
			continue
		}
		v, err := read.at(ctx, i)
		switch {
		case err != nil:
			return "", nil, err
		case v.Skipped:
			unread = append(unread, fmt.Sprintf("%s: past the first %d MB of changed files", f.Path, MaxScanned>>20))
		case f.Submodule || !v.areText():
			unread = append(unread, fmt.Sprintf("%s: a submodule, binary, or over %d MB", f.Path, MaxBlob>>20))
		default:
			out.Write(diff.Diff("a/"+f.Path, v.Before.Data, "b/"+f.Path, v.After.Data))
			if out.Len() >= MaxSourceBytes {
				changes = changes[:i+1]
			}
		}
	}
	return out.String(), unread, nil
}

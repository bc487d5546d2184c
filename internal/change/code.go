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
	l := newLoader(blobs, d, Options{SpecGlobs: c.specGlobs})
	if c.Sources == nil {
		c.Sources = map[string]Source{}
	}
	l.out.Sources = c.Sources
	return l.readCode(ctx, paths)
}

// readCode reads the cited files, and counts the lines that rules ask about. It fetches the blobs in shas with them.
func (l *loader) readCode(ctx context.Context, cited []string, shas ...string) error {
	cited = slices.Compact(slices.Sorted(slices.Values(cited)))
	var usable []string
	for _, path := range cited {
		if _, ok := l.out.Sources[path]; ok {
			continue
		}
		why := l.unusable(CleanPath(path))
		if len(usable) == MaxSources {
			why = fmt.Sprintf("is past the limit of %d cited files", MaxSources)
		}
		if why != "" {
			l.out.Sources[path] = Source{Unusable: why}
			continue
		}
		usable = append(usable, path)
		shas = append(shas, l.head.Blob(CleanPath(path)), l.base.Blob(CleanPath(path)))
	}
	counted := l.countable()
	for _, f := range counted {
		shas = append(shas, f.Base, f.Head)
	}
	if err := l.files.fetch(ctx, shas); err != nil {
		return err
	}
	for _, path := range usable {
		l.out.Sources[path] = l.source(CleanPath(path))
	}
	for _, f := range counted {
		if edits, ok := l.files.edits(f.Change); ok {
			f.Lines = 0
			for _, e := range edits {
				f.Lines += len(e.added) + len(e.removed)
			}
		}
	}
	return nil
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

// countable returns the files whose lines must be read to be counted.
func (l *loader) countable() []*File {
	if l.opts.CountLines == nil {
		return nil
	}
	// Moving a file changes no line, and copying it does.
	removed := map[string][]*File{}
	var files []*File
	for i := range l.out.Code {
		if f := &l.out.Code[i]; l.opts.CountLines(f.Path) {
			files = append(files, f)
			if f.Head == "" {
				removed[f.Base] = append(removed[f.Base], f)
			}
		}
	}
	for _, f := range files {
		if from := removed[f.Head]; f.Base == "" && len(from) > 0 {
			f.Lines, from[0].Lines, removed[f.Head] = 0, 0, from[1:]
		}
	}
	files = slices.DeleteFunc(files, func(f *File) bool { return f.Lines == 0 || f.Submodule })
	return files[:min(len(files), MaxSources)]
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

func (l *loader) source(path string) Source {
	b := l.files.read[l.head.Blob(path)]
	if !isText(b) {
		return Source{Unusable: fmt.Sprintf("is binary or over %d MB", MaxBlob>>20), Oversized: true}
	}
	s := Source{Lines: SplitLines(b.Data)}
	s.Code = source.CodeLines(path, s.Lines)
	s.index = sync.OnceValue(s.linesByText)
	s.Changed = make([]bool, len(s.Lines))
	f := l.changed[path]
	edits, _ := l.files.edits(f)
	before := sync.OnceValue(func() Source {
		lines := SplitLines(l.files.read[f.Base].Data)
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

// edits returns what f does to a file's lines. It is false for a file that is not text.
func (c *contents) edits(f tree.Change) (edits []edit, ok bool) {
	before, after := c.read[f.Base], c.read[f.Head]
	if !isText(before) || !isText(after) {
		return nil, false
	}
	unified := diff.Diff("a", before.Data, "b", after.Data)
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
	c := newContents(blobs, "")
	var shas []string
	for i, f := range files {
		if i < MaxSources && !f.Submodule {
			shas = append(shas, f.Base, f.Head)
		}
	}
	if err := c.fetch(ctx, shas); err != nil {
		return "", nil, err
	}
	var out strings.Builder
	for i, f := range files {
		before, after := c.read[f.Base], c.read[f.Head]
		switch {
		case i >= MaxSources:
			unread = append(unread, fmt.Sprintf("%s: past the first %d files of the diff", f.Path, MaxSources))
		case f.Submodule || !isText(before) || !isText(after):
			unread = append(unread, fmt.Sprintf("%s: a submodule, binary, or over %d MB", f.Path, MaxBlob>>20))
		default:
			out.Write(diff.Diff("a/"+f.Path, before.Data, "b/"+f.Path, after.Data))
		}
	}
	return out.String(), unread, nil
}

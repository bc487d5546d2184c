package trace

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"specwarrant/internal/change/tree"
)

// Renaming a file is no drift, so nothing makes its citations follow it. They are sought in the files that a later change edits.

// strays holds a tree's citations of files that it does not have, by those files' extension.
type strays map[string][]*citation

func (s strays) size() int {
	n := 0
	for _, citations := range s {
		n += 300 * len(citations)
	}
	return n
}

var knownStrays = sync.OnceValue(newCache[strays])

func straysOf(t *tree.Tree, x *index) strays {
	if len(x.byFile) == 0 {
		return nil
	}
	found, _ := remember(knownStrays(), t.SHA, "", func() (strays, error) {
		found := strays{}
		for _, file := range sortedKeys(x.byFile) {
			if t.Blob(file) == "" {
				found[path.Ext(file)] = append(found[path.Ext(file)], x.byFile[file]...)
			}
		}
		return found, nil
	})
	return found
}

// renamedLines finds the strays' lines in the changed files, as those are at the merge base.
func (w *Watch) renamedLines(ctx context.Context) ([]citedLine, error) {
	var sought []*citation
	for _, ext := range sortedKeys(w.strays) {
		if slices.ContainsFunc(w.heirs, func(f tree.Change) bool { return path.Ext(f.Path) == ext }) {
			sought = append(sought, w.strays[ext]...)
		}
	}
	written, err := w.linesAsWritten(ctx, sought)
	if err != nil {
		return nil, err
	}
	var lines []citedLine
	for _, c := range sought {
		flat := flatten(c.File, c.Quote)
		if was, known := written[c]; known {
			flat = was.text()
		}
		for _, heir := range w.heirs {
			file := w.file(heir.Path, heir.Base)
			if flat == "" || path.Ext(heir.Path) != path.Ext(c.File) || !strings.Contains(file.flat, flat) {
				continue
			}
			if line, ok := c.renamedTo(file, written[c]); ok {
				lines = append(lines, citedLine{c, line})
			}
		}
	}
	return lines, nil
}

// renamedTo finds a citation's line in a file that it does not name. With no quote, was is the line as it was written.
// Many files have a short line, so one counts only with a second sign.
func (c *citation) renamedTo(file *codeFile, was span) (span, bool) {
	line, sameContext := file.locate(c.Quote, c.Line), false
	if c.Quote == "" {
		var found bool
		line, found = follow(was, []*codeFile{was.file}, []*codeFile{file})
		if !found {
			return line, false
		}
		sameContext = likeness(was, line) >= 3*minContext
	}
	samePlace := path.Base(file.path) == path.Base(c.File) || line.line() == c.Line
	return line, line.text() != "" && (len(line.text()) >= distinctive || samePlace || sameContext)
}

package change

import (
	"context"
	"slices"
)

// LineLimit asks for the changed lines of some files, until they add up to more than Lines.
type LineLimit struct {
	Matches func(path string) bool
	Lines   int
}

// countable returns the files whose lines must be read to be counted.
func (l *loader) countable() []*File {
	if len(l.opts.LineLimits) == 0 {
		return nil
	}
	// Moving a file changes no line, and copying it does.
	removed := map[string][]*File{}
	var files []*File
	for i := range l.out.Code {
		f := &l.out.Code[i]
		if slices.ContainsFunc(l.opts.LineLimits, func(limit LineLimit) bool { return limit.Matches(f.Path) }) {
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

// countLines sets Lines on the files. It does not read a file whose limits are all passed already.
func (l *loader) countLines(ctx context.Context, files []*File) error {
	read, left := l.files.scan(changesOf(files)), slices.Clone(l.opts.LineLimits)
	for i, f := range files {
		isOpen := func(limit LineLimit) bool { return limit.Lines >= 0 && limit.Matches(f.Path) }
		if !slices.ContainsFunc(left, isOpen) {
			continue
		}
		v, err := read.at(ctx, i)
		if err != nil {
			return err
		}
		edits, ok := v.edits()
		if !ok {
			continue
		}
		f.Lines = 0
		for _, e := range edits {
			f.Lines += len(e.added) + len(e.removed)
		}
		for j, limit := range left {
			if isOpen(limit) {
				left[j].Lines -= f.Lines
			}
		}
	}
	return nil
}

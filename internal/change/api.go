package change

import (
	"context"

	"specwarrant/internal/format/exports"
)

// maxCompared bounds the files whose exports are compared. Any further one counts as changed.
const maxCompared = 1000

// compareAPIs sets SameAPI on the files that a rule asks about.
func compareAPIs(ctx context.Context, l *loader) error {
	if l.opts.CompareAPI == nil {
		return nil
	}
	var files []*File
	for i := range l.out.Code {
		f := &l.out.Code[i]
		switch {
		case isLink(f.BaseMode) || isLink(f.HeadMode) || !l.opts.CompareAPI(f.Path):
		case exports.Private(f.Path):
			f.SameAPI = true
		case exports.Readable(f.Path) && len(files) < maxCompared:
			files = append(files, f)
		}
	}
	read := l.files.scan(changesOf(files))
	for i, f := range files {
		v, err := read.at(ctx, i)
		if err != nil {
			return err
		}
		f.SameAPI = v.areText() && exports.Same(f.Path, v.Before.Data, v.After.Data)
	}
	return nil
}

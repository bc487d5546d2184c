package change

import (
	"context"
	"slices"

	"specwarrant/internal/format/exports"
)

const (
	// maxCompared bounds the files whose exports are compared. Any further one counts as changed.
	maxCompared = 1000
	// comparedAtOnce bounds the files that are held in memory for it.
	comparedAtOnce = 25
)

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
	for batch := range slices.Chunk(files, comparedAtOnce) {
		if err := compareBatch(ctx, l, batch); err != nil {
			return err
		}
	}
	return nil
}

// compareBatch forgets the blobs that it had to fetch.
func compareBatch(ctx context.Context, l *loader, files []*File) error {
	batch := newContents(l.files.blobs, l.files.head)
	var shas []string
	for _, f := range files {
		shas = append(shas, f.Base, f.Head)
	}
	for _, sha := range shas {
		if b, ok := l.files.read[sha]; ok {
			batch.read[sha] = b
		}
	}
	if err := batch.fetch(ctx, shas); err != nil {
		return err
	}
	for _, f := range files {
		before, after := batch.read[f.Base], batch.read[f.Head]
		f.SameAPI = isText(before) && isText(after) && exports.Same(f.Path, before.Data, after.Data)
	}
	return nil
}

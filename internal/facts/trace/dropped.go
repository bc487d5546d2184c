package trace

import (
	"context"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/text"
)

// A change can end a citation and leave its line alone: it deletes the citation, points it elsewhere, or parts
// the coverage file from its spec. That is drift too, or the next change could alter the line unseen.

// reworkedClaims lists the claims whose coverage file or claim file the change writes, or whose spec it moves.
func (w *Watch) reworkedClaims(c change.Change) []string {
	var ids []string
	for _, f := range w.diff.Files {
		if id := strings.TrimSuffix(path.Base(f.Path), ".json"); f.Path == coverage.Path(id) || f.Path == claim.Path(id) {
			ids = append(ids, id)
		}
	}
	for _, s := range c.Specs {
		if s.MovedFrom != "" {
			ids = append(append(ids, s.ID), s.Aliases...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// droppedCitations finds the citations that the head no longer has. moved says where each line of a changed file went.
func (w *Watch) droppedCitations(ctx context.Context, c change.Change, moved map[*citation]span, lost []loss) ([]loss, error) {
	ids := w.reworkedClaims(c)
	var was []*citation
	for _, id := range ids {
		if f := w.index.byClaim[id]; f != nil {
			was = append(was, f.citations...)
		}
	}
	if len(was) == 0 {
		return nil, nil
	}
	head := w.diff.HeadTree()
	targets, err := w.claimed(ctx, catalogOf(w.diff.Base, w.globs), w.diff.Base, ids)
	if err != nil {
		return nil, err
	}
	atHead, err := w.citationsAt(ctx, c, head, ids)
	if err != nil {
		return nil, err
	}
	var losses []loss
	drop := func(old *citation, file string, line int) {
		l := change.Loss{File: file, Line: line, Gone: true, Uncited: true, Quote: strings.TrimSpace(old.Quote)}
		losses = append(losses, loss{cite: old, Loss: l})
	}
	var rewritten []*citation
	var shas []string
	successors := map[*citation][]*citation{}
	for _, old := range was {
		t, ok := citedBy(old, targets[old.from.claim])
		if !ok || slices.ContainsFunc(lost, func(l loss) bool { return l.cite == old }) {
			continue
		}
		switch now := atHead[wording{t.place.root, t.Key()}]; {
		case len(now) == 0:
			drop(old, old.File, old.Line)
		case !slices.ContainsFunc(now, old.isSameAs):
			rewritten, successors[old], shas = append(rewritten, old), now, append(shas, w.diff.Base.Blob(old.File))
			for _, next := range now {
				shas = append(shas, head.Blob(next.File))
			}
		}
	}
	if err := w.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	// A citation whose line had changed already is not among these, so mending it is free.
	lines, err := w.linesAtBase(ctx, rewritten)
	for _, l := range lines {
		line, isMoved := moved[l.cite]
		if !isMoved {
			line = l.span
		}
		cites := func(next *citation) bool { return line.overlaps(next.lineIn(w.file(next.File, head.Blob(next.File)))) }
		if !slices.ContainsFunc(successors[l.cite], cites) {
			drop(l.cite, line.file.path, line.line())
		}
	}
	return losses, err
}

// wording names a criterion by its spec and its words, since an edit to the spec may shift its id.
type wording struct{ root, key string }

// citationsAt returns some claims' citations at the head, by their criterion as the merge base knows it.
func (w *Watch) citationsAt(ctx context.Context, c change.Change, head *tree.Tree, ids []string) (map[wording][]*citation, error) {
	var shas []string
	for _, id := range ids {
		shas = append(shas, head.Blob(coverage.Path(id)))
	}
	if err := w.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	targets, err := w.claimed(ctx, catalogOf(head, w.globs), head, ids)
	if err != nil {
		return nil, err
	}
	found := map[wording][]*citation{}
	for i, id := range ids {
		for _, cite := range parseCoverage(tree.Item{Path: coverage.Path(id), SHA: shas[i]}, w.blobs[shas[i]]).citations {
			t, ok := citedBy(cite, targets[id])
			if !ok {
				continue
			}
			was := wording{t.place.root, t.Key()}
			if at := slices.IndexFunc(c.Specs, func(s change.Spec) bool { return s.Path == was.root && s.MovedFrom != "" }); at >= 0 {
				// An archive that leaves the main specs as they were would retire the criterion with nobody's consent.
				if t.retired && len(c.Specs[at].Applies) == 0 {
					continue
				}
				was.root = c.Specs[at].MovedFrom
			}
			found[was] = append(found[was], cite)
		}
	}
	return found, nil
}

// isSameAs reports whether two citations must find the same line. One with no quote is read where its file was last written.
func (c *citation) isSameAs(o *citation) bool {
	if c.File != o.File || c.Line != o.Line || text.Squash(c.Quote) != text.Squash(o.Quote) {
		return false
	}
	return c.Quote != "" || (c.from.path == o.from.path && c.from.blob == o.from.blob)
}

func (s span) overlaps(o span) bool {
	return s.file.path == o.file.path && s.from < o.to && o.from < s.to
}

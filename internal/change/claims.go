package change

import (
	"context"
	"slices"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
)

// readClaims takes in every claim, since any may name this branch. A broken one
// is a fault only for the change that writes it, or whose spec it belongs to.
func (l *loader) readClaims(ctx context.Context, base *baseClaims, files []tree.Change) error {
	present, err := base.read(ctx, l.files)
	if err != nil {
		return err
	}
	l.claims = claimSet{layout: &l.layout, present: present, roots: map[*claimSummary]string{}}
	for _, f := range files {
		id, isClaim := claim.IDOf(f.Path)
		if !isClaim {
			continue
		}
		var now *claimSummary
		if f.Head != "" {
			now, err = l.files.summarize(f.Path, l.head.Blob(f.Path), l.specGlobs)
			if err != nil {
				l.fault(BadClaim, f.Path, err)
			}
		}
		l.claims.replace(id, now)
		if f.Base != "" && !isLink(lastMode(f)) {
			if before, err := l.files.summarize(f.Path, f.Base, l.specGlobs); err == nil {
				l.claims.past = append(l.claims.past, before)
			}
		}
	}
	return nil
}

func (c *contents) parseClaim(path, sha string) (claim.Claim, error) {
	key := tree.Item{Path: path, SHA: sha}
	if parsed, ok := c.claims[key]; ok {
		return parsed, nil
	}
	data, err := c.content(sha)
	if err != nil {
		return claim.Claim{}, err
	}
	parsed, err := claim.Parse(path, data)
	if err == nil {
		c.claims[key] = parsed
	}
	return parsed, err
}

// claimFor names the claim of the spec at root, and sets its aliases. taken
// holds the ids that this change's other specs have.
func (l specReader) claimFor(s *Spec, taken map[string]bool) {
	own := l.defaultID(s.Path)
	s.PlaceID = l.placeID(s.Path)
	s.Aliases = append(s.Aliases, s.PlaceID)
	var best *linkedClaim
	for _, c := range l.claims.pointingAt(s.Path) {
		s.Aliases = append(s.Aliases, c.id)
		available := !c.past && !taken[c.id]
		if available && (best == nil || l.rank(c, own, s.PlaceID) >= l.rank(best, own, s.PlaceID)) {
			best = c
		}
	}
	if best == nil {
		best = l.claims.current(own)
		namesOtherSpec := best != nil && best.root != ""
		if taken[own] || namesOtherSpec {
			own = s.PlaceID
			best = l.claims.current(own)
		}
	}
	s.ID = own
	if best != nil {
		// It was parsed for its summary, so it cannot fail now.
		whole, _ := l.files.parseClaim(claim.Path(best.id), best.blob)
		s.ID, s.Claim = best.id, &whole
	}
	if rival := l.claims.current(own); rival == nil || rival.root == "" {
		s.Aliases = append(s.Aliases, own)
	}
	taken[s.ID] = true
	slices.Sort(s.Aliases)
	s.Aliases = slices.DeleteFunc(slices.Compact(s.Aliases), func(id string) bool { return id == s.ID })

	file := claim.Path(s.ID)
	_, s.ClaimChanged = l.changed[file]
	if sha := l.head.Blob(file); s.Claim == nil && sha != "" {
		s.Broken = true
		if _, err := l.files.parseClaim(file, sha); !s.ClaimChanged && err != nil {
			l.fault(BadClaim, file, err)
		}
	}
}

// rank orders the claims that point at one spec.
func (l specReader) rank(c *linkedClaim, own, placeID string) int {
	_, changed := l.changed[claim.Path(c.id)]
	switch {
	case c.id == placeID && changed:
		return 5
	case c.branch == l.opts.Branch && changed:
		return 4
	case c.branch == l.opts.Branch:
		return 3
	case changed:
		return 2
	case c.id == own:
		return 1
	}
	return 0
}

// PlaceID is the id that the spec at root takes when another spec has its usual one.
func PlaceID(usual, root string) string {
	var h hasher
	h.add(root)
	return usual + "-" + h.hex()[:6]
}

// IsAt reports whether root is the spec's place, or was before it was moved or archived.
func (s Spec) IsAt(root string) bool {
	// The first release knew a change in a package by the file of its delta.
	if change := spec.LocateInChange(root).Root; change != "" && root != s.Path {
		root = change
	}
	return root == s.MovedFrom || spec.Unarchived(root) == spec.Unarchived(s.Path)
}

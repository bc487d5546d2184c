package change

import (
	"path"
	"slices"
	"strings"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
)

// linkedClaim is a claim, and the spec that it points at.
type linkedClaim struct {
	claim.Claim
	// root is empty when the claim names no spec that exists.
	root string
	// past is true for the base's version of a claim that the change rewrites or removes.
	past bool
}

// readClaims parses every claim, since any may name this branch. A broken one
// is a fault only for the change that writes it, or whose spec it belongs to.
func (l *loader) readClaims() {
	for it := range l.head.Files(claim.Dir) {
		if _, ok := claim.IDOf(it.Path); !ok {
			continue
		}
		c, err := l.files.parseClaim(it.Path, l.head.Blob(it.Path))
		if err == nil {
			l.claims = append(l.claims, linkedClaim{Claim: c, root: l.rootOfClaim(c)})
		} else if _, changed := l.changed[it.Path]; changed {
			l.fault(BadClaim, it.Path, err)
		}
	}
	for _, p := range l.out.Paper {
		if _, ok := claim.IDOf(p); ok && l.changed[p].Base != "" {
			if c, err := l.files.parseClaim(p, l.changed[p].Base); err == nil {
				l.claims = append(l.claims, linkedClaim{Claim: c, root: l.rootOfClaim(c), past: true})
			}
		}
	}
}

func (c *contents) parseClaim(path, sha string) (claim.Claim, error) {
	data, err := c.content(sha)
	if err != nil {
		return claim.Claim{}, err
	}
	return claim.Parse(path, data)
}

func (l *layout) rootOfClaim(c claim.Claim) string {
	if c.SpecFile != "" {
		if roots := l.resolve(path.Clean(c.SpecFile)); len(roots) > 0 {
			return roots[0]
		}
		return ""
	}
	// pr-autopilot's fallback is the newest specs/<date>-<id>.md.
	newest := ""
	if dir := l.head.Find("specs").Sub; dir != nil {
		for _, e := range dir.Entries {
			if strings.HasSuffix(e.Name, "-"+c.ID+".md") && spec.Locate("specs/"+e.Name, nil).ID == c.ID {
				newest = "specs/" + e.Name
			}
		}
	}
	return newest
}

// claimFor names the claim of the spec at root, and sets its aliases. taken
// holds the ids that this change's other specs have.
func (l specReader) claimFor(s *Spec, taken map[string]bool) {
	own := l.defaultID(s.Path)
	s.PlaceID = l.placeID(s.Path)
	s.Aliases = append(s.Aliases, s.PlaceID)
	var best *linkedClaim
	for i := range l.claims {
		c := &l.claims[i]
		if c.root != s.Path {
			continue
		}
		s.Aliases = append(s.Aliases, c.ID)
		available := !c.past && !taken[c.ID]
		if available && (best == nil || l.rank(c, own, s.PlaceID) >= l.rank(best, own, s.PlaceID)) {
			best = c
		}
	}
	if best == nil {
		best = l.current(own)
		namesOtherSpec := best != nil && best.root != ""
		if taken[own] || namesOtherSpec {
			own = s.PlaceID
			best = l.current(own)
		}
	}
	s.ID = own
	if best != nil {
		s.ID, s.Claim = best.ID, &best.Claim
	}
	if rival := l.current(own); rival == nil || rival.root == "" {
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
	_, changed := l.changed[claim.Path(c.ID)]
	switch {
	case c.ID == placeID && changed:
		return 5
	case c.Branch == l.opts.Branch && changed:
		return 4
	case c.Branch == l.opts.Branch:
		return 3
	case changed:
		return 2
	case c.ID == own:
		return 1
	}
	return 0
}

func (l *loader) current(id string) *linkedClaim {
	i := slices.IndexFunc(l.claims, func(c linkedClaim) bool { return c.ID == id && !c.past })
	if i < 0 {
		return nil
	}
	return &l.claims[i]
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

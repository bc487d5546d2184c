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
	*claimSummary
	// root is empty when the claim names no spec that exists.
	root string
	// past is true for the base's version of a claim that the change rewrites or removes.
	past bool
}

// claimSet finds a change's claims. There can be thousands, so it looks for the spec of only those that are asked about.
type claimSet struct {
	layout *layout
	// present holds the head's claims by name, and past the base's version of those that the change rewrites or removes.
	present, past []*claimSummary
	// roots holds the spec of each claim that has been linked.
	roots map[*claimSummary]string
}

func (c *claimSet) find(id string) (int, bool) {
	byName := func(s *claimSummary, name string) int { return strings.Compare(s.name, name) }
	return slices.BinarySearchFunc(c.present, id+".json", byName)
}

// replace makes s the head's claim with that id. A nil s removes it.
func (c *claimSet) replace(id string, s *claimSummary) {
	i, found := c.find(id)
	switch {
	case found && s != nil:
		c.present[i] = s
	case found:
		c.present = slices.Delete(c.present, i, i+1)
	case s != nil:
		c.present = slices.Insert(c.present, i, s)
	}
}

func (c *claimSet) link(s *claimSummary, past bool) *linkedClaim {
	root, known := c.roots[s]
	if !known {
		root = c.layout.rootOfClaim(s)
		c.roots[s] = root
	}
	return &linkedClaim{claimSummary: s, root: root, past: past}
}

// current returns the head's claim with that id, or nil.
func (c *claimSet) current(id string) *linkedClaim {
	if i, found := c.find(id); found && !c.present[i].broken {
		return c.link(c.present[i], false)
	}
	return nil
}

// onBranch returns the head's claims that name a branch.
func (c *claimSet) onBranch(branch string) []*linkedClaim {
	var found []*linkedClaim
	for _, s := range c.present {
		if s.branch == branch && branch != "" {
			found = append(found, c.link(s, false))
		}
	}
	return found
}

// pointingAt returns the claims of the spec at root: the head's by name, and then the past ones.
func (c *claimSet) pointingAt(root string) []*linkedClaim {
	var found []*linkedClaim
	id := spec.Locate(root, nil).ID
	collect := func(list []*claimSummary, past bool) {
		for _, s := range list {
			isNear := s.id == id
			if s.specFile != "" {
				isNear = isInside(root, s.within) || isInside(s.within, root)
			}
			if isNear && !s.broken && c.link(s, past).root == root {
				found = append(found, c.link(s, past))
			}
		}
	}
	collect(c.present, false)
	collect(c.past, true)
	return found
}

// isInside reports whether file is dir or lies under it.
func isInside(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return ok && (rest == "" || dir == "" || rest[0] == '/')
}

// hasSpec reports whether the claim with that id points at a spec, in the head's version or the past one.
func (c *claimSet) hasSpec(id string) bool {
	if now := c.current(id); now != nil && now.root != "" {
		return true
	}
	return slices.ContainsFunc(c.past, func(s *claimSummary) bool { return s.id == id && c.link(s, true).root != "" })
}

// blobsFor lists the claims that the specs at roots can take.
func (c *claimSet) blobsFor(roots []string) []string {
	shas := c.layout.usualClaims(roots)
	for _, root := range roots {
		for _, linked := range c.pointingAt(root) {
			shas = append(shas, linked.blob)
		}
	}
	return shas
}

// usualClaims lists the claims that are named for the specs at roots.
func (l *layout) usualClaims(roots []string) []string {
	var shas []string
	for _, root := range roots {
		id := l.defaultID(root)
		shas = append(shas, l.head.Blob(claim.Path(id)), l.head.Blob(claim.Path(PlaceID(id, root))))
	}
	return shas
}

func (l *layout) rootOfClaim(c *claimSummary) string {
	if c.specFile != "" {
		if roots := l.resolve(path.Clean(c.specFile)); len(roots) > 0 {
			return roots[0]
		}
		return ""
	}
	// pr-autopilot's fallback is the newest specs/<date>-<id>.md.
	newest, suffix := "", "-"+c.id+".md"
	if dir := l.head.Find("specs").Sub; dir != nil {
		for _, e := range dir.Entries {
			if strings.HasSuffix(e.Name, suffix) && spec.Locate("specs/"+e.Name, nil).ID == c.id {
				newest = "specs/" + e.Name
			}
		}
	}
	return newest
}

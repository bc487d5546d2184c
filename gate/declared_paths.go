package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// The owners of the paths that a spec declares approve it, so that they have their say before the code is written.

// asksPathOwners is false for a text whose warrant was issued before that was asked, so that such a warrant stands.
func (s *specState) asksPathOwners() bool {
	return len(s.Order.Paths) > 0 && (s.warrant == nil || s.warrant.Code == ledger.PathOwners)
}

// declaredRoutes stands for the code under a spec's paths, with one file for each mix of owners and rules.
func declaredRoutes(v *snapshot, s *specState) []FileRoute {
	if !s.asksPathOwners() {
		return nil
	}
	var routes []FileRoute
	for _, pattern := range s.Order.Paths {
		// A quorum is counted many times in a decision, and a glob may cover a large tree.
		key := [2]string{v.change.Head, pattern}
		if _, known := v.declared[key]; !known {
			v.declared[key] = routesUnder(v.inputs, v.change, pattern)
		}
		routes = append(routes, v.declared[key]...)
	}
	return routes
}

func routesUnder(in inputs, c *change.Change, pattern string) []FileRoute {
	var routes []FileRoute
	seen := map[string]bool{}
	add := func(file string) {
		f := RouteOf(in.Policy, file)
		_, line := in.Owners.Of(file)
		if mix := fmt.Sprint(line, f.Rules); f.boundBySpec() && !seen[mix] {
			seen[mix], f.needs = true, needApproval
			// A rule that only asks for a review names those who will review the code, and not the spec.
			f.matched = slices.DeleteFunc(f.matched, func(r Rule) bool { return r.Route != Approve })
			routes = append(routes, f)
		}
	}
	exists := false
	for file := range c.CodeMatching(pattern) {
		exists = true
		add(file)
	}
	if !exists {
		add(plannedFile(pattern))
	}
	return routes
}

// plannedFile is a path that stands for the files which a glob will match once they are written.
func plannedFile(pattern string) string {
	file := path.Clean("/" + pattern)[1:]
	if !strings.ContainsAny(path.Base(file), ".*") {
		return path.Join(file, "**")
	}
	return file
}

package spec

import "strings"

// planFile matches the contracts of a Spec Kit feature, and the files in which Spec Kit, OpenSpec and BMAD keep their state.
// Other tools have folders named specs too, so outside Spec Kit's numbered ones a contract must be a schema, and no program.
var planFile = lazy(`^specs/\d+-[^/]+/contracts/.|` +
	`^specs/[^/]+/contracts/.+\.(?:ya?ml|json|proto|graphql|gql|xsd|avsc)$|` +
	`^\.specify/feature\.json$|` +
	`(?:^|/)openspec/changes/(?:archive/)?[^/]+/\.openspec\.yaml$|` +
	`^(?:_bmad-output|docs)/(?:[^/]+/)?sprint-status\.yaml$`)

// IsPlan reports whether a spec tool writes the file while it plans the work. Such a file
// is reviewed as code is, but it builds nothing, so it may come before the approval.
func IsPlan(file string) bool {
	// The gate asks this of every changed file many times, and the pattern is slow to fail.
	mayMatch := strings.Contains(file, "/contracts/") || strings.HasSuffix(file, ".yaml") || strings.HasSuffix(file, ".json")
	return mayMatch && planFile().MatchString(file) && !IsInstructions(file)
}

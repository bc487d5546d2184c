package gate

import (
	"strings"

	"specwarrant/internal/format/spec"
)

// shortIDs gives, for each id with slashes in it, the fewest last parts that no other id ends with.
// An OpenSpec id names a capability, a requirement and a scenario, and the scenario is nearly always enough.
func shortIDs(criteria []spec.Criterion) map[string]string {
	uses := map[string]int{}
	for _, c := range criteria {
		for _, tail := range tailsOf(c.ID) {
			uses[strings.ToLower(tail)]++
		}
	}
	short := map[string]string{}
	for _, c := range criteria {
		for _, tail := range tailsOf(c.ID) {
			if tail != c.ID && uses[strings.ToLower(tail)] == 1 {
				short[c.ID] = tail
			}
		}
	}
	return short
}

// tailsOf returns an id and what follows each of its slashes, longest first.
func tailsOf(id string) []string {
	var tails []string
	for more := true; more; {
		tails = append(tails, id)
		_, id, more = strings.Cut(id, "/")
	}
	return tails
}

package gate

import (
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// Subjects returns the claims and digests whose entries belong in f.Ledger,
// besides those of the pull request itself. Entries can name further claims,
// so a caller reads the ledger and asks again until the answer stays the same.
func Subjects(f Facts) (claims, digests []string) {
	add := func(c *change.Change) {
		for _, s := range c.Specs {
			claims, digests = append(append(claims, s.ID), s.Aliases...), append(digests, s.Digest)
		}
	}
	add(&f.Change)
	for _, c := range f.Past {
		if c != nil {
			add(c)
		}
	}
	texts := setOf(digests)
	for _, e := range f.Ledger {
		// A claim stays in view after its spec is dropped, and so does one under which a text was approved.
		votedUnder := e.Kind == ledger.Vote && texts[e.Digest]
		if e.Claim != "" && (e.PR == f.Pull.Number || votedUnder) {
			claims = append(claims, e.Claim)
		}
	}
	if code := codeSubject(&f.Change); code != "" {
		digests = append(digests, code)
	}
	for _, s := range f.Change.Specs {
		if s.Added && f.Policy.hasVerifyRoute() {
			for _, c := range s.Criteria {
				digests = append(digests, criterionSubject(c.Key()))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(claims))), slices.Compact(slices.Sorted(slices.Values(digests)))
}

// codeSubject is the digest under which a request for changes or a FAIL follows the code into another pull request.
func codeSubject(c *change.Change) string {
	if len(c.Code) == 0 {
		return ""
	}
	return c.CodeDigest()
}

// criterionSubject is the digest under which a rejection follows its criteria into another spec.
func criterionSubject(key string) string { return "criterion:" + key }

func (p Policy) hasVerifyRoute() bool {
	byRule := slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Route == Verify })
	return byRule || p.DefaultRoute == Verify || p.FloorRoute == Verify
}

package gate

import (
	"slices"
	"strings"
	"unicode"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// Subjects returns the claims and digests whose entries belong in f.Ledger,
// besides those of the pull request itself. Entries can name further claims,
// so a caller reads the ledger and asks again until the answer stays the same.
func Subjects(f Facts) (claims, digests []string) {
	add := func(c *change.Change) {
		for _, s := range c.Specs {
			claims, digests = append(append(claims, s.ID, usualID(s)), s.Aliases...), append(digests, s.Digest)
			if s.FormerDigest != "" {
				digests = append(digests, s.FormerDigest)
			}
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
		if f.Policy.hasVerifyRoute() {
			for _, key := range looseKeysOf(s.Criteria) {
				digests = append(digests, criterionSubject(key))
			}
		}
	}
	if len(f.Policy.Coverage.Verifiers) > 0 || f.Policy.Coverage.Proven {
		// These find the diff that a verifier's run was for, and let a run that ends on an earlier head wake the pull request.
		digests = append(digests, f.Pull.Head)
		for _, p := range recentPushes(&f) {
			digests = append(digests, p.After)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(claims))), slices.Compact(slices.Sorted(slices.Values(digests)))
}

// codeSubject is the digest under which a request for changes or a FAIL follows the code into another pull request.
// Documentation is left out where there is other code, or one more line in a README would shed them.
func codeSubject(c *change.Change) string {
	if len(c.Code) == 0 {
		return ""
	}
	code := filter(c.Code, func(f change.File) bool {
		route, _, _ := builtInRoute(unrouted(f))
		return route != Exempt
	})
	if len(code) == 0 {
		code = c.Code
	}
	return change.Change{Code: code}.CodeDigest()
}

// looseKeysOf identifies criteria by their letters and digits, whatever their case and punctuation.
func looseKeysOf(criteria []spec.Criterion) []string {
	keys := make([]string, len(criteria))
	for i, c := range criteria {
		words := strings.FieldsFunc(c.Given+" "+c.When+" "+c.Then, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		keys[i] = spec.Criterion{Then: strings.ToLower(strings.Join(words, " "))}.Key()
	}
	return keys
}

// criterionSubject is the digest under which a rejection follows its criteria into another spec.
func criterionSubject(key string) string { return "criterion:" + key }

func (p Policy) hasVerifyRoute() bool {
	byRule := slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Route == Verify })
	return byRule || p.DefaultRoute == Verify || p.FloorRoute == Verify
}

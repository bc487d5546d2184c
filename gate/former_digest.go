package gate

import (
	"cmp"
	"maps"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// underCurrentDigests returns the ledger with each text under the digest that it has today.
// The first release hashed a BMAD story with its status and record, and what was decided then still stands.
func underCurrentDigests(f *Facts) []ledger.Entry {
	current := map[string]string{}
	for _, c := range append(slices.Collect(maps.Values(f.Past)), &f.Change) {
		for _, s := range cmp.Or(c, &change.Change{}).Specs {
			if s.FormerDigest != "" {
				current[s.FormerDigest] = s.Digest
			}
		}
	}
	if len(current) == 0 {
		return f.Ledger
	}
	entries := slices.Clone(f.Ledger)
	for i, e := range entries {
		entries[i].Digest = cmp.Or(current[e.Digest], e.Digest)
	}
	return entries
}

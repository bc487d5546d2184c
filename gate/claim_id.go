package gate

import (
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// withOwnClaim returns s under a claim id that belongs to no other spec. The
// first place to use an id in the ledger keeps it, and a spec in another place
// takes its PlaceID, as it would if both were in one tree.
func (in inputs) withOwnClaim(c *change.Change, s change.Spec) *change.Spec {
	isOthers := func(id string) bool { return id != s.PlaceID && in.belongsElsewhere(c, s, id) }
	if isOthers(s.ID) && s.PlaceID != "" {
		s.ID = s.PlaceID
	}
	s.Aliases = filter(s.Aliases, func(id string) bool { return id != s.ID && !isOthers(id) })
	// In the tree, a namesake can take the usual id from the spec that has it in the ledger.
	if usual := usualID(s); usual != s.ID && in.firstUsedBy(s, usual) {
		s.Aliases = appendNew(s.Aliases, usual)
	}
	return &s
}

// usualID is the id that a spec has while it has no namesake: its PlaceID without the part that names the place.
func usualID(s change.Spec) string {
	if i := strings.LastIndex(s.PlaceID, "-"); i > 0 {
		return s.PlaceID[:i]
	}
	return s.ID
}

func (in inputs) firstUsedBy(s change.Spec, id string) bool {
	for e := range in.index.all() {
		if e.Claim == id && e.Path != "" {
			return s.IsAt(e.Path)
		}
	}
	return false
}

// belongsElsewhere reports whether the ledger knows a claim id only as that of another spec.
func (in inputs) belongsElsewhere(c *change.Change, s change.Spec, id string) bool {
	var uses []*ledger.Entry
	for e := range in.index.all() {
		if e.Claim == id && e.Path != "" {
			uses = append(uses, e)
		}
	}
	isThisSpec := func(e *ledger.Entry) bool {
		// A spec that has left its place was moved by this pull request, or by one that merged.
		movedHere := e.PR == in.Pull.Number && !c.Has(e.Path)
		movedEarlier := e.Kind == ledger.Deliver && !s.Added && !c.Has(e.Path) && resembles(s, e)
		return s.IsAt(e.Path) || movedHere || movedEarlier
	}
	return len(uses) > 0 && !slices.ContainsFunc(uses, isThisSpec)
}

// resembles reports whether a delivery was of this spec's text or of some of its criteria.
// A branch that is older than a namesake lacks the namesake's path too, though nothing has moved.
func resembles(s change.Spec, delivery *ledger.Entry) bool {
	keys := setOf(slices.Concat(delivery.Delivered, delivery.Holds))
	return delivery.Digest == s.Digest || slices.ContainsFunc(keysOf(s.Criteria), func(key string) bool { return keys[key] })
}

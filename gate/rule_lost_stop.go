package gate

import (
	"slices"
	"time"

	"specwarrant/internal/record/ledger"
)

// ShownStop is what a check run said of stops, where the App's database has no record of that run.
type ShownStop struct {
	Findings []Finding `json:"findings,omitempty"`
	At       time.Time `json:"at"`
}

// Stops returns the blocking findings that a person's stop can be behind.
func (r Report) Stops() []Finding {
	codes := []string{codeApprovalRejected, codeChanges, codeNoScope, codeScopeEnded, codeStopLost}
	return filter(r.Findings, func(f Finding) bool { return f.Blocking && slices.Contains(codes, f.Code) })
}

// HasLostStop reports whether the pull request is held for a stop that the ledger lacks.
func (r Report) HasLostStop() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Code == codeStopLost })
}

// checkLostStop holds a pull request whose check showed a stop that the other rules no longer find. Nothing
// says for certain who gave it, so any owner's later decision ends the hold.
func checkLostStop(v *snapshot, found []Finding) []Finding {
	lost := filter(v.ShownStop.Findings, func(shown Finding) bool {
		return !slices.ContainsFunc(found, func(f Finding) bool { return f.Code == shown.Code })
	})
	if len(lost) == 0 {
		return nil
	}
	answer := v.lastHere(func(e *ledger.Entry) bool {
		decides := isVote(e) || e.Kind.Tightens() || slices.Contains([]ledger.Kind{ledger.Review, ledger.Open, ledger.Resume}, e.Kind)
		// An author who approves as the second person does not speak as an owner.
		onlySeconds := e.Kind == ledger.Review && !v.people.eligible(e.Actor)
		// GitHub dates a run to the second, and the stop wins a tie.
		later := e.At.Truncate(time.Second).After(v.ShownStop.At)
		return decides && !onlySeconds && later && ownsPart(v, e.Actor)
	})
	if answer != nil {
		return nil
	}
	message := lost[0].Message
	if lost[0].Code != codeStopLost {
		message = "The App has lost its record of a stop, as after a restore. This check had said: " + message
	}
	return []Finding{{
		Code: codeStopLost, Blocking: true, Who: Human, Message: message,
		Next: "If the stop still holds, an owner repeats it. If not, an owner approves again, or an overrider passes this head.",
	}}
}

// ownsPart reports whether a person is an overrider, or one of those who approve a spec or a file of the pull request.
func ownsPart(v *snapshot, a ledger.Actor) bool {
	sets := v.people.setsFor(v.files, needApproval|needReview)
	for _, s := range v.specs {
		sets = append(sets, v.people.setsFor(specRoutes(v.Policy, s.Blobs), needApproval)...)
	}
	return slices.ContainsFunc(sets, func(s ownerSet) bool { return v.people.isAmong(s.names, a) }) || v.people.isOverrider(a)
}

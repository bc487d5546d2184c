package audit

import (
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

// Outcome is what the check said when a pull request was merged.
type Outcome string

// The outcomes. A CSV export holds these values.
const (
	Passed     Outcome = "passed"
	Overridden Outcome = "overridden"  // passed, because an overrider said so
	Bypassed   Outcome = "bypassed"    // enforced, and merged without a pass
	WouldBlock Outcome = "would-block" // observed, and enforce mode would not have passed it
	// Doubted merges had a green check, but the App had no record of that
	// decision, and did not reach it again afterwards.
	Doubted Outcome = "doubted"
)

const observeMode = "observe"

// OutcomeOf reads a merge's receipt.
func OutcomeOf(r *ledger.Receipt) Outcome {
	passed := r.Verdict == string(gate.Pass)
	switch {
	case r.Bypassed:
		return Bypassed
	case !passed && r.Mode == observeMode:
		return WouldBlock
	case !passed:
		return Doubted
	case slices.ContainsFunc(r.Exceptions, func(x ledger.Exception) bool { return x.Kind == ledger.Override }):
		return Overridden
	}
	return Passed
}

// Summary counts entries. The zero Summary is ready to use.
type Summary struct {
	Entries, Merges int
	// Observed counts the merges in observe mode.
	Observed int
	Outcomes map[Outcome]int
	// Codes counts the merges of each outcome by the findings that stood in their way.
	Codes map[Outcome]map[string]int
}

// Add counts e.
func (s *Summary) Add(e ledger.Entry) {
	s.Entries++
	if e.Receipt == nil {
		return
	}
	if s.Merges++; s.Merges == 1 {
		s.Outcomes, s.Codes = map[Outcome]int{}, map[Outcome]map[string]int{}
	}
	if e.Receipt.Mode == observeMode {
		s.Observed++
	}
	outcome := OutcomeOf(e.Receipt)
	if s.Outcomes[outcome]++; s.Outcomes[outcome] == 1 {
		s.Codes[outcome] = map[string]int{}
	}
	for _, code := range e.Receipt.Blocking {
		s.Codes[outcome][code]++
	}
}

// Package proof defines what `specwarrant prove` prints, and what the App reads from CI.
package proof

// Version is the format's version.
const Version = 1

// Proof is one run of `specwarrant prove`.
type Proof struct {
	Version int    `json:"version"`
	Head    string `json:"head"`
	// Dirty is true when the working tree differed from Head, so the App takes nothing from it.
	Dirty    bool        `json:"dirty,omitempty"`
	Criteria []Criterion `json:"criteria"`
	// Unreached holds the changed lines of code, outside tests, that no criterion's test ran.
	Unreached []Range `json:"unreached"`
}

// Status is what became of a criterion.
type Status string

// The statuses.
const (
	// Proven means that its tests pass, and that an assertion fails on some mutant.
	Proven Status = "proven"
	// Failed means that a test fails, or that every mutant survives.
	Failed Status = "failed"
	// Unproven means that it has a citation and no test, or that its tests reach no changed line that can be mutated.
	Unproven Status = "unproven"
	// Missing means that it has neither a test nor a citation.
	Missing Status = "missing"
	// Unknown means that its tests could not be run to an answer, as with no runner, or a test that hangs or is flaky.
	Unknown Status = "unknown"
)

// Criterion is the result for one owed criterion.
type Criterion struct {
	Claim string `json:"claim"`
	ID    string `json:"id"`
	// Key is spec.Criterion.Key, which ties the result to the criterion's words.
	Key    string `json:"key"`
	Proven bool   `json:"proven"`
	Status Status `json:"status"`
	// Tests names the tagged tests that were run.
	Tests []string `json:"tests"`
	// Lines holds the changed lines that they ran.
	Lines []Range `json:"lines"`
	// Killed and Survived count mutants. One that crashed, timed out or did not build is in neither.
	Killed   int `json:"killed"`
	Survived int `json:"survived"`
	// Survivors holds the changes that no test noticed.
	Survivors []Mutant `json:"survivors,omitempty"`
	// Reason says in a sentence why it is not proven.
	Reason string `json:"reason"`
}

// Range is the lines from Line to End of a file, whose path is from the repository's root.
type Range struct {
	File string `json:"file"`
	Line int    `json:"line"`
	End  int    `json:"end"`
	// Removed is set in the check's report, where the range only marks the place of code that is gone.
	Removed bool `json:"removed,omitempty"`
}

// Mutant is a change to one line.
type Mutant struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Before string `json:"before"`
	After  string `json:"after"`
}

package change

import "specwarrant/internal/format/spec"

// Drift is a criterion of a merged spec whose evidence the change alters or removes.
type Drift struct {
	// SpecFile is the file that holds the criterion at the base.
	Claim, SpecFile string
	Criterion       spec.Criterion
	Losses          []Loss
}

// Loss is a cited line, with the Quote that it had, or a tagged Test.
// File and Line are its place at the head, or at the base if it is Gone.
type Loss struct {
	File        string
	Line        int
	Gone        bool
	Quote, Test string
	// Uncited is true when the line stays, and it is its citation that is gone.
	Uncited bool
}

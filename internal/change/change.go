// Package change reads what a pull request holds, from GitHub or from a
// checkout alike: its code, its specs, their claims and their evidence.
package change

import (
	"context"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// Limits on what one pull request can make the App read.
const (
	// MaxBlob is the largest file whose content is ever read.
	MaxBlob = 4 << 20
	// MaxSpecs bounds the specs of one pull request.
	MaxSpecs = 500
	// MaxSources bounds the files that are cited, and those whose lines are counted.
	MaxSources = 2000
)

// Blob is a file's content. Data is nil when Size is over MaxBlob.
type Blob struct {
	Data []byte
	Size int64
}

// Blobs reads files by their git blob id. It returns every one or an error.
type Blobs interface {
	Blobs(ctx context.Context, shas []string) (map[string]Blob, error)
}

// Diff is a head against its merge base.
type Diff struct {
	Head      string
	MergeBase string
	Base      *tree.Tree
	// Files is sorted by path. A rename is a removal and an addition.
	Files   []tree.Change
	Commits []Commit
}

// HeadTree returns the head's files.
func (d Diff) HeadTree() *tree.Tree { return d.Base.Apply(d.Files) }

// Commit is one commit between the merge base and the head, oldest first.
type Commit struct {
	SHA     string
	Message string
}

// Change is a pull request's content at one head.
type Change struct {
	Head string
	// Code holds the changed files that are not paper.
	Code []File
	// Paper holds the paths of the other changed files.
	Paper []string
	// Companions holds the companions that change in more than their ticked boxes, sorted by name.
	Companions  []Companion
	Records     []Record
	SideEffects []SideEffect
	Specs       []Spec
	// Ties holds the specs that only signs of building them point at. They are among Specs if the change has code.
	Ties []Tie
	// Drift is not set by Load. It is found only for the head that is judged.
	Drift []Drift
	// Deleted holds the paths of the specs that the change removes.
	Deleted []string
	// DeletedTexts holds their digests, sorted.
	DeletedTexts []string
	// Covers holds the ids on the description's "Covers:" lines.
	Covers  []string
	Commits []Commit
	// Tests holds the tagged tests of the changed files, by file and line. A change with no spec has none.
	Tests []Test
	// UnreadForTags holds the files that may hold tests, and lie past MaxTaggedFiles, MaxScanned or MaxSourceBytes.
	UnreadForTags []string
	// Pins holds a pin for each changed test file, by path, if Options.PinTests is set and the change has a spec.
	Pins []ledger.Pin
	// Sources holds every file that is cited or has a tag, by path.
	Sources map[string]Source
	// SpecGlobs is kept to tell paper from code in later citations.
	SpecGlobs []string
	// Tree is the head's.
	Tree *tree.Tree
	// ProofDigest identifies the content that a proof is of: the merge base, and every changed
	// file but the claims. The App's own commit does not change it.
	ProofDigest string
	// Faults are the files that could not be found or parsed.
	Faults []Fault
}

// Has reports whether the head has a file or folder at path.
func (c Change) Has(path string) bool { return c.Tree.Find(path).Name != "" }

// BlobAt returns the id of a file at the head, or "" if there is none.
func (c Change) BlobAt(path string) string { return c.Tree.Blob(path) }

// File is a changed code file.
type File struct {
	tree.Change
	// Lines counts added and removed lines. It is -1 for a binary or oversized
	// file, for one that no rule asked about, and for one that comes after every LineLimit on it is passed.
	Lines int
	// SameAPI is true when the file is known to export just what it did. It is false for a file that no rule asked about.
	SameAPI bool
	// Linked is true when a guarded link leads to the file.
	Linked bool
	// Test is true for a test or its support. A link is neither, nor is a file that a guarded link leads to.
	Test bool
}

// Spec is one of the pull request's specs.
type Spec struct {
	spec.Spec
	// ID is the claim's id; Path is the spec's file, or its OpenSpec change folder.
	ID    string
	Path  string
	Blobs []ledger.Blob
	// Dir is the folder that holds its companions, if it has one. MovedFrom is its Path at the base, if the change moves it.
	Dir, MovedFrom string
	// PlaceID is the id that it takes when another spec has its usual one. It is ID or one of Aliases.
	PlaceID string
	// Applies holds the living OpenSpec specs that change just as its deltas say.
	Applies []tree.Change
	// Added is true for a spec that the base lacks, Edited for one whose text
	// differs from the base's, and Named for one that only the description brings in.
	Added, Edited, Named bool
	// Unstarted is true for a spec that the change proposes with a task list, and shows no sign of building.
	Unstarted bool
	// described is true when the description names it.
	described bool
	// Fresh holds the keys of the criteria that the change adds or rewords,
	// Restated those that an OpenSpec delta repeats from the living spec.
	Fresh, Restated []string
	// BaseKeys holds, for an edited spec, the key of each criterion at the base, by its id there.
	BaseKeys map[string]string
	// Aliases are the other claim ids under which the spec has been known.
	Aliases []string
	// Claim is nil when the head has none. ClaimChanged is true when it differs from the base's.
	Claim        *claim.Claim
	ClaimChanged bool
	Evidence     []coverage.Result
	EvidenceBlob string
	// EvidencePath is its coverage file, which need not exist.
	EvidencePath string
	// Broken is true when the claim file cannot be parsed.
	Broken bool
}

// Source is a file at the head, as citations see it.
type Source struct {
	// Unusable says why nothing in the file can be cited, if so.
	Unusable string
	// Oversized is true when that is because the file is binary or too large.
	Oversized bool
	Lines     []string
	// Code and Changed say, for each line, whether it holds more than comment
	// and white space, and whether the change wrote it.
	Code, Changed []bool
	// Cuts holds the lines at which the change removes statements and puts none in their place.
	Cuts []int
	// index keeps the search for many moved quotes linear. It is built at first use.
	index func() map[string][]int
	// bytes is roughly the memory that it holds.
	bytes int
}

// FaultKind says which kind of file a Fault is in.
type FaultKind int

// The kinds of fault.
const (
	MissingSpec FaultKind = iota
	BadClaim
	BadCoverage
	TooManySpecs
)

// Fault is a file that could not be used.
type Fault struct {
	Kind    FaultKind
	File    string
	Line    int
	Message string
}

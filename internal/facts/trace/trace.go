// Package trace follows criteria to the code and the tests that were their evidence. All says where each
// criterion of a tree stands, and Drift says which of them a change disturbs. Both read through a Source,
// so they work on GitHub and on a checkout alike.
package trace

import (
	"context"
	"maps"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

// Source reads a repository's files. One that is also a History or a TagHistory lets more be told.
type Source = change.Blobs

// History finds the code that a citation was written against.
type History interface {
	// LastChange returns the last commit up to commit that changed a file, whose id is blob now. It is "" if that is not known.
	LastChange(ctx context.Context, commit, path, blob string) (string, error)
	Tree(ctx context.Context, commit string) (*tree.Tree, error)
}

// OriginHistory tells of many coverage files at once what History tells of one.
type OriginHistory interface {
	// Origins finds, by path, the code that coverage files were written against. History is asked about those that it leaves out.
	Origins(ctx context.Context, files []CoverageFile) (map[string]Origin, error)
}

// CoverageFile is a coverage file as it is now, with the paths that it cites.
type CoverageFile struct {
	Claim, Path, Blob string
	Cited             []string
}

// Origin is the code that a coverage file was written against: the ids of the files that it cites, at one commit.
type Origin struct {
	Commit string
	Blobs  map[string]string
}

// TagHistory finds tests as they were when they were tagged.
type TagHistory interface {
	// TagChanges lists the changes to files, up to commit, that may add a tag. The oldest comes first.
	TagChanges(ctx context.Context, commit string) ([]tree.Change, error)
}

// PartialTagHistory is a TagHistory that knows only some versions of each file. A test that it cannot vouch for is Unknown.
type PartialTagHistory interface {
	// Delivered reports whether a blob from TagChanges is a file as a merge of the claim's spec left it.
	Delivered(claim, blob string) bool
}

// Status says what has become of a criterion's evidence.
type Status string

// The statuses. A single piece of evidence has one of the first four, which go from best to worst.
const (
	Intact    Status = "intact"
	Unknown   Status = "unknown"
	Changed   Status = "changed"
	Gone      Status = "gone"
	Uncovered Status = "uncovered"
	Retired   Status = "retired"
)

// Statuses lists them all.
func Statuses() []Status { return []Status{Intact, Unknown, Changed, Gone, Uncovered, Retired} }

func worse(a, b Status) Status {
	if slices.Index(Statuses(), a) > slices.Index(Statuses(), b) {
		return a
	}
	return b
}

// Criterion is one criterion and its evidence.
type Criterion struct {
	Claim string `json:"claim"`
	// Spec is the spec's path. It is empty once the spec is deleted.
	Spec     string     `json:"spec,omitempty"`
	ID       string     `json:"id"`
	Given    string     `json:"given,omitempty"`
	When     string     `json:"when,omitempty"`
	Then     string     `json:"then"`
	Status   Status     `json:"status"`
	Evidence []Evidence `json:"evidence"`
}

// Evidence is a cited line or a tagged test. File and Line say where it is now, or where it was if it is gone.
type Evidence struct {
	Status Status `json:"status"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Quote  string `json:"quote,omitempty"`
	Test   string `json:"test,omitempty"`
}

// reader keeps what one call has read, so that no file is fetched or parsed twice.
type reader struct {
	source Source
	blobs  map[string]change.Blob
	files  map[tree.Item]*codeFile
	read   map[string]Spec
}

func newReader(source Source) *reader {
	return &reader{source: source, blobs: map[string]change.Blob{}, files: map[tree.Item]*codeFile{}, read: map[string]Spec{}}
}

func (r *reader) fetch(ctx context.Context, shas ...string) error {
	shas = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(shas))), func(sha string) bool {
		_, known := r.blobs[sha]
		return known || sha == ""
	})
	if len(shas) == 0 {
		return nil
	}
	got, err := r.source.Blobs(ctx, shas)
	for _, sha := range shas {
		if blob, ok := got[sha]; ok {
			r.blobs[sha] = blob
		}
	}
	return err
}

// file parses a fetched file. One that is absent or too large has no lines.
func (r *reader) file(path, sha string) *codeFile {
	key := tree.Item{Path: path, SHA: sha}
	if r.files[key] == nil {
		r.files[key] = newCodeFile(path, r.blobs[sha].Data)
	}
	return r.files[key]
}

func blobsOf(changes []tree.Change) []string {
	var shas []string
	for _, c := range changes {
		shas = append(shas, c.Base, c.Head)
	}
	return shas
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

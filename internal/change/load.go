package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/text"
)

// Options is what Load needs from the pull request and the policy.
type Options struct {
	Branch, Body string
	SpecGlobs    []string
	// LineLimits selects the files whose changed lines are counted.
	LineLimits []LineLimit
	// CompareAPI selects the files whose exports are compared. It may be nil.
	CompareAPI func(path string) bool
	// PinTests asks for Change.Pins.
	PinTests bool
	// ReadAhead holds blobs that the caller will read next. They join any round trip that is made anyway.
	ReadAhead []string
}

// readAhead is the most code files that are fetched on a guess.
const readAhead = 40

// loader reads one change. Its methods ask for files in as few batches as
// they can, because each batch may be a round trip.
type loader struct {
	layout
	files  *contents
	opts   Options
	claims claimSet
	// tagless is true for the files in which a look for tags has found none.
	tagless map[string]bool
	out     Change
}

func newLoader(blobs Blobs, d Diff, o Options) *loader {
	l := &loader{layout: newLayout(d, o.SpecGlobs), files: newContents(blobs, d.Head), opts: o, tagless: map[string]bool{}}
	l.files.ahead = o.ReadAhead
	return l
}

// Load reads the change. A file that cannot be parsed is a Fault; an error
// means that the content could not be fetched.
func Load(ctx context.Context, blobs Blobs, d Diff, o Options) (Change, error) {
	l := newLoader(blobs, d, o)
	specs, tests := specReader{l}, testReader{l}
	named, covers := directives(o.Body)
	l.out = Change{Head: d.Head, Commits: d.Commits, Covers: covers, Sources: map[string]Source{}, SpecGlobs: o.SpecGlobs, Tree: l.head}
	l.out.ProofDigest = proofDigest(d)
	for _, f := range d.Files {
		if !isLink(lastMode(f)) && l.paper(f.Path) {
			l.out.Paper = append(l.out.Paper, f.Path)
		} else {
			l.out.Code = append(l.out.Code, File{Change: f, Lines: -1, Test: isTest(f)})
		}
	}
	touched := l.touchedRoots()
	if len(touched)+len(named) > MaxSpecs {
		l.fault(TooManySpecs, "", fmt.Errorf("it has more than %d specs", MaxSpecs))
		return l.out, nil
	}
	claims := findBaseClaims(blobs, l.base, o.SpecGlobs)
	paper, code := l.firstBatch(claims, touched, named)
	if err := l.files.fetch(ctx, paper, code...); err != nil {
		return Change{}, err
	}
	if err := l.readClaims(ctx, claims, d.Files); err != nil {
		return Change{}, err
	}
	if err := specs.readSpecs(ctx, touched, named); err != nil {
		return Change{}, err
	}
	cited, err := l.readEvidence(ctx)
	if err != nil {
		return Change{}, err
	}
	l.demoteStrays()
	l.readCompanions()
	l.readRecords()
	if err := l.guardLinkTargets(ctx); err != nil {
		return Change{}, err
	}
	if err := l.readCode(ctx, cited, tests.testBlobs(len(l.out.Specs) > 0)...); err != nil {
		return Change{}, err
	}
	if err := compareAPIs(ctx, l); err != nil {
		return Change{}, err
	}
	if err := tests.readTests(ctx); err != nil {
		return Change{}, err
	}
	for i, s := range l.out.Specs {
		l.out.Specs[i].Unstarted = tieReader{l}.isUnstarted(s)
	}
	return l.out, nil
}

func isLink(mode string) bool { return mode == tree.ModeSymlink || mode == tree.ModeSubmodule }

// lastMode is a file's mode at the head, or at the base if the change removes it.
func lastMode(f tree.Change) string {
	if f.Head == "" {
		return f.BaseMode
	}
	return f.HeadMode
}

// demoteStrays makes code of each claim or coverage file that is written for no spec.
func (l *loader) demoteStrays() {
	owned := map[string]bool{}
	for _, s := range l.out.Specs {
		for _, id := range append([]string{s.ID}, s.Aliases...) {
			owned[id] = true
		}
	}
	l.out.Paper = slices.DeleteFunc(l.out.Paper, func(file string) bool {
		id, isRecord := recordID(file)
		stray := isRecord && l.changed[file].Head != "" && !owned[id] && !l.claims.hasSpec(id)
		if stray {
			l.out.Code = append(l.out.Code, File{Change: l.changed[file], Lines: -1})
		}
		return stray
	})
	slices.SortFunc(l.out.Code, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}

// firstBatch lists the paper that is known to be needed before any file is read, and the code that is likely to be.
func (l *loader) firstBatch(claims *baseClaims, touched, named []string) (paper, code []string) {
	tests, newEvidence := testReader{l}, false
	for path := range l.changed {
		if _, ok := claim.IDOf(path); ok {
			paper = append(paper, l.head.Blob(path), l.base.Blob(path))
		}
	}
	for _, path := range l.out.Paper {
		if sha := l.head.Blob(path); isCoverage(path) && sha != "" {
			paper = append(paper, sha, l.base.Blob(path))
			newEvidence = newEvidence || l.files.uncached(sha)
		}
	}
	roots := slices.Clone(touched)
	for _, name := range named {
		roots = append(roots, l.resolve(name)...)
	}
	paper = slices.Concat(paper, claims.firstBlobs(), l.specBlobs(roots), l.usualClaims(roots))
	paper = slices.Concat(paper, l.companionBlobs(), linkBlobs(l.head.Links()))
	// A new tag can bring in a spec, so the tests are read first.
	code = slices.Concat(blobsOf(tests.taggable()), blobsOf(tests.removedTests()))
	// New evidence mostly cites the changed files, so guessing saves a round trip.
	newTests := slices.ContainsFunc(l.out.Paper, isCoverage) && slices.ContainsFunc(blobsOf(tests.taggable()), l.files.uncached)
	if (newEvidence || newTests) && len(l.out.Code) <= readAhead {
		for _, f := range l.out.Code {
			code = append(code, l.base.Blob(f.Path), l.head.Blob(f.Path))
		}
	}
	// The pinned files join a round trip that is made anyway: this one, or else the one for the cited files.
	if slices.ContainsFunc(paper, l.files.uncached) || slices.ContainsFunc(code, l.files.uncached) {
		code = append(code, tests.testBlobs(newEvidence || len(touched)+len(named) > 0)...)
	}
	return paper, code
}

func (l *loader) fault(kind FaultKind, file string, err error) {
	f := Fault{Kind: kind, File: file, Line: 1, Message: err.Error()}
	if at, ok := errors.AsType[*text.Error](err); ok {
		f.Line, f.Message = max(at.Line, 1), at.Message
	}
	l.out.Faults = append(l.out.Faults, f)
}

// evidencePath is a spec's coverage file. Its author may have named that before the spec took its PlaceID, or after.
func (l *loader) evidencePath(s Spec) string {
	ids := []string{s.PlaceID, s.ID}
	if usual := l.defaultID(s.Path); s.ID == s.PlaceID && slices.Contains(s.Aliases, usual) {
		if !slices.ContainsFunc(l.out.Specs, func(other Spec) bool { return other.ID == usual }) {
			ids = append(ids, usual)
		}
	}
	for _, id := range ids {
		if l.head.Blob(coverage.Path(id)) != "" {
			return coverage.Path(id)
		}
	}
	return coverage.Path(s.ID)
}

// readEvidence parses each spec's coverage file, and any other that the change
// writes, and returns the paths that the specs' files cite.
func (l *loader) readEvidence(ctx context.Context) ([]string, error) {
	owner := map[string]*Spec{}
	for _, path := range l.out.Paper {
		if isCoverage(path) {
			owner[path] = nil
		}
	}
	for i := range l.out.Specs {
		s := &l.out.Specs[i]
		s.EvidencePath = l.evidencePath(*s)
		owner[s.EvidencePath] = s
	}
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(owner)), func(p string) bool { return l.head.Blob(p) == "" })
	var shas, cited []string
	for _, path := range paths {
		shas = append(shas, l.head.Blob(path))
	}
	if err := l.files.fetch(ctx, shas); err != nil {
		return nil, err
	}
	for _, path := range paths {
		var results []coverage.Result
		data, err := l.files.content(l.head.Blob(path))
		if err == nil {
			results, err = coverage.Parse(data)
		}
		if err != nil {
			l.fault(BadCoverage, path, err)
		}
		if s := owner[path]; s != nil {
			s.Evidence, s.EvidenceBlob = results, l.head.Blob(path)
			for _, r := range results {
				for _, c := range r.Citations {
					cited = append(cited, c.File)
				}
			}
		}
	}
	return cited, nil
}

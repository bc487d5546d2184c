package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/format/text"
)

// reader reads the criteria of one format.
type reader interface {
	format() Format
	// detect reports whether d has this format's structure.
	detect(d *document) bool
	read(d *document, out *reading)
}

// markdownReaders are the formats written in Markdown, the most distinctive first.
var markdownReaders = []reader{hoyeonReader{}, openSpecReader{}, specKitReader{}, kiroReader{}, markdownReader{}}

// reading is what has been found in one file.
type reading struct {
	path         string
	format       Format
	text         string
	criteria     []Criterion
	findings     []Finding
	order        Order
	requirements []Requirement
	passages     []Passage
	// whole is a BMAD story with its status and record, which text lacks, and notes is the record's free text.
	whole, notes string
	// taken holds the numbers of the lines that the reader has accounted for.
	taken map[int]bool
	// retires is set for a delta that removes or renames a requirement, which
	// makes it a spec even without criteria.
	retires bool
	// failed is set when a finding already explains the lack of criteria.
	failed bool
}

// add records a criterion that was read from lines.
func (r *reading) add(c Criterion, lines []line) {
	c.File, c.Line = r.path, lines[0].no
	r.criteria = append(r.criteria, c)
	r.take(lines)
}

func (r *reading) take(lines []line) {
	for _, l := range lines {
		r.taken[l.no] = true
	}
}

func (r *reading) report(code Code, line int, message, next string) {
	r.findings = append(r.findings, code.at(r.path, line, message, next))
}

func (r *reading) fail(code Code, line int, message, next string) {
	r.report(code, line, message, next)
	r.failed = true
}

// Read reads one spec. Several files are the deltas of one OpenSpec change.
// It never fails: input that cannot be read gives a P0 finding.
func Read(files ...File) Spec {
	s, _ := read(files)
	return s
}

// ReadProse is Read for a claim's specFile, where text with no spec structure
// is one criterion that only a person can judge.
func ReadProse(f File) Spec {
	s, failed := read([]File{f})
	if failed || s.Format != Markdown || len(s.Criteria) > 0 {
		return s
	}
	if !slices.ContainsFunc(parseMarkdown(f.Path, s.Text).lines, func(l line) bool { return l.heading == 0 }) {
		return s
	}
	s.Format, s.Passages = Prose, nil
	s.Criteria = []Criterion{{
		ID: "prose", Then: "the change does what the spec describes", File: f.Path, Line: 1, Detail: s.Text,
	}}
	s.Findings = slices.DeleteFunc(s.Findings, func(f Finding) bool {
		return f.Code == noCriteria.Name || f.Code == criterionUnread.Name
	})
	return s
}

func read(files []File) (s Spec, failed bool) {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(innerPath(a.Path), innerPath(b.Path)) })
	s = Spec{Format: Markdown, Criteria: []Criterion{}, Findings: []Finding{}}
	texts, refusal := decode(files)
	if refusal != nil {
		s.Digest, s.Findings = rawDigest(files), []Finding{*refusal}
		return s, true
	}
	retires, first := false, ""
	for i, f := range files {
		r := readFile(f.Path, texts[i], len(files) == 1)
		if i == 0 {
			first = f.Path
		}
		if s.Format == Markdown {
			s.Format = r.format
		}
		if len(files) > 1 && len(r.criteria) == 0 && !r.retires && !r.failed {
			r.report(criterionUnread, 1, "this file of the change has no scenario that could be read",
				`Write each one under "#### Scenario: NAME".`)
		}
		r.mergeOrder(s.Order, 1)
		s.Order, s.Requirements = r.order, append(s.Requirements, r.requirements...)
		s.Passages = append(s.Passages, r.passages...)
		if r.whole != "" {
			s.FormerDigest, s.Notes = digestOf(r.whole), r.notes
		}
		texts[i], retires, failed = r.text, retires || r.retires, failed || r.failed
		s.Criteria, s.Findings = append(s.Criteria, r.criteria...), append(s.Findings, r.findings...)
	}
	s.Text, s.Digest = canonical(files, texts)
	switch {
	case len(s.Criteria) > MaxCriteria:
		past := s.Criteria[MaxCriteria]
		s.Criteria, failed = []Criterion{}, true
		s.Findings = []Finding{tooLarge.at(past.File, past.Line,
			fmt.Sprintf("the spec has more than %d criteria", MaxCriteria), "Split it into several specs.")}
	case len(s.Criteria) == 0 && !retires && !failed:
		s.Findings = append(s.Findings, noCriteria.at(first, 1, "the spec has no criteria", howToWrite[s.Format]))
	}
	s.Findings = tidy(append(s.Findings, lintCriteria(s.Format, s.Criteria)...))
	return s, failed
}

// decode returns the text of each file, or the reason to read none of them.
func decode(files []File) ([]string, *Finding) {
	var size int64
	for _, f := range files {
		size += max(int64(len(f.Data)), min(f.Size, MaxBytes+1))
		if size > MaxBytes {
			return nil, new(tooLarge.at(f.Path, 1, "the spec is larger than 1 MB",
				"Split it into several specs, or move data and pictures to files of their own."))
		}
	}
	texts := make([]string, len(files))
	for i, f := range files {
		s, err := text.Decode(f.Data)
		if at := strings.IndexByte(s, 0); at >= 0 {
			err = &text.Error{Line: 1 + strings.Count(s[:at], "\n"), Message: "the file holds a NUL byte, so it is not UTF-8 text"}
		}
		if f.Size > 0 && len(f.Data) == 0 {
			err = errors.New("the file's content is not available")
		}
		if err != nil {
			fault := &text.Error{Line: 1, Message: err.Error()}
			errors.As(err, &fault)
			return nil, new(unreadable.at(f.Path, fault.Line, fault.Message, "Save the spec as UTF-8 text."))
		}
		texts[i] = strings.TrimRight(s, "\n") + "\n"
	}
	return texts, nil
}

// readFile reads one file. Only one that is a spec by itself can be a BMAD story.
func readFile(path, source string, alone bool) *reading {
	d := parseMarkdown(path, source)
	if feature := (gherkinReader{}); feature.detect(d) {
		r := &reading{path: path, format: feature.format(), text: source, taken: map[int]bool{}}
		feature.read(d, r)
		if len(r.criteria) > 0 || !translate(d).isFeature(path) {
			lintConflict(d, r)
			return r
		}
	}
	if d.tooDeep > 0 {
		r := &reading{path: path, format: Markdown, text: source}
		r.fail(tooLarge, d.tooDeep, fmt.Sprintf("lists or quotes are nested more than %d deep", maxNesting), "Flatten them.")
		return r
	}
	if story, ok := splitStory(d); ok && alone {
		// With no criteria outside its record, it is some other document, and all of it is approved.
		if r := readMarkdown(parseMarkdown(path, story.padded)); len(r.criteria) > 0 {
			r.text, r.whole, r.notes = story.text, d.text, story.notes
			lintConflict(d, r)
			return r
		}
	}
	r := readMarkdown(d)
	lintConflict(d, r)
	return r
}

func readMarkdown(d *document) *reading {
	r := readCriteria(d)
	readOrder(d, r)
	lintDocument(d, r)
	if r.format == SpecKit {
		r.requirements = readRequirements(d, r)
	}
	r.passages = passages(d, r)
	return r
}

func readCriteria(d *document) *reading {
	r := &reading{path: d.path, format: Markdown, text: d.text, taken: map[int]bool{}}
	for _, format := range markdownReaders {
		if format.detect(d) {
			r.format = format.format()
			format.read(d, r)
			break
		}
	}
	// This comes last because the other formats have "Scenario:" headings too, and ids of their own for them.
	if len(r.criteria) == 0 && !r.retires {
		readMarkdownFeature(d, r)
	}
	return r
}

// canonical returns the text that the digest covers. One file is its own text,
// wherever it lies. Several are framed by path and length, and hashed after a
// byte that no text holds, so that no single file can pose as them.
func canonical(files []File, texts []string) (all, digest string) {
	if len(files) == 1 {
		return texts[0], digestOf(texts[0])
	}
	var b strings.Builder
	for i, f := range files {
		fmt.Fprintf(&b, "=== %q, %d bytes\n%s", innerPath(f.Path), len(texts[i]), texts[i])
	}
	return b.String(), digestOf(severalFiles + b.String())
}

const severalFiles = "\xff"

// SignedBytes returns the bytes whose SHA-256 is the digest, or nil if the spec was refused unread.
func (s Spec) SignedBytes() []byte {
	for _, signed := range []string{s.Text, severalFiles + s.Text} {
		if s.Text != "" && digestOf(signed) == s.Digest {
			return []byte(signed)
		}
	}
	return nil
}

// rawDigest identifies files that were refused unread.
func rawDigest(files []File) string {
	var b strings.Builder
	for _, f := range files {
		fmt.Fprintf(&b, "\xfe%d %x", f.Size, sha256.Sum256(f.Data))
	}
	return digestOf(b.String())
}

func digestOf(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "sha256:" + hex.EncodeToString(sum[:])
}

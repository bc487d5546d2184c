// Package spec reads specs, in the formats that teams already write, into
// criteria, a work order, a digest and lint findings. It does no I/O.
package spec

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"specwarrant/internal/format/text"
)

// Limits on one spec, with all its files together.
const (
	MaxBytes    = 1 << 20
	MaxCriteria = 2000
)

// Format names the dialect in which a spec is written.
type Format string

// The formats.
const (
	Hoyeon   Format = "hoyeon"
	SpecKit  Format = "speckit"
	OpenSpec Format = "openspec"
	Kiro     Format = "kiro"
	Gherkin  Format = "gherkin"
	Markdown Format = "markdown"
	Prose    Format = "prose"
)

// File is one file of a spec. Path has forward slashes.
type File struct {
	Path string
	Data []byte
	// Size is set in place of Data for a file too large to fetch.
	Size int64
}

// Spec is what a spec's files say.
type Spec struct {
	Format   Format      `json:"format"`
	Digest   string      `json:"digest"` // "sha256:" and 64 hex digits
	Criteria []Criterion `json:"criteria"`
	Findings []Finding   `json:"findings"`
	Order    Order       `json:"order,omitzero"`
	// Passages holds the rest of a spec in Markdown.
	Passages []Passage `json:"-"`
	// Text is the canonical text that Digest covers.
	Text string `json:"-"`
	// Requirements holds Spec Kit's numbered items, which are approved with the criteria and need no evidence.
	Requirements []Requirement `json:"requirements,omitempty"`
	// FormerDigest is the digest that the first release gave this text, if that differs. Its warrants still count.
	FormerDigest string `json:"-"`
	// Notes is the free text of a BMAD story's record, which is outside Digest.
	Notes string `json:"-"`
}

// Requirement is an item such as "FR-001".
type Requirement struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	Line int    `json:"line"`
}

// NoCriteriaCode is the code of the finding for a spec that can be read and has no criteria.
func NoCriteriaCode() string { return noCriteria.Name }

// LacksCriteria reports whether the text can be read and holds no criteria.
func (s Spec) LacksCriteria() bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Code == noCriteria.Name })
}

// Criterion is one verifiable statement. Its clauses have their white space
// squashed and their keywords removed.
type Criterion struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	Given string `json:"given"`
	When  string `json:"when"`
	Then  string `json:"then"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line"`
	// Detail is the rest of what the criterion demands, such as a Gherkin
	// Examples table. Changing it changes the criterion; nobody quotes it.
	Detail string `json:"detail,omitempty"`
}

// Key identifies a criterion by its words, because ids shift when another is
// inserted above.
func (c Criterion) Key() string {
	sum := sha256.Sum256([]byte(text.Squash(c.Given) + "\n" + text.Squash(c.When) + "\n" + text.Squash(c.Then) + "\n" +
		text.Squash(c.Detail)))
	return hex.EncodeToString(sum[:12])
}

// Order is the work order that a spec declares. Type, Risk and Disposition
// are in lower case with hyphens, and "bugfix" reads as "bug".
type Order struct {
	Type        string   `json:"type,omitempty"`
	Risk        string   `json:"risk,omitempty"`
	Disposition string   `json:"disposition,omitempty"`
	Paths       []string `json:"paths,omitempty"`
	Approach    string   `json:"approach,omitempty"`
	Risks       []string `json:"risks,omitempty"`
	Questions   []string `json:"questions,omitempty"`
	// Outline is Approach in its parts, if it holds a list.
	Outline []Block `json:"-"`
}

// Level is a lint finding's weight. P0 blocks approval; the others inform.
type Level string

// The levels.
const (
	P0 Level = "P0"
	P1 Level = "P1"
	P2 Level = "P2"
)

// Finding is one result of lint.
type Finding struct {
	Code    string `json:"code"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Next    string `json:"next"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line"`
}

// Package aiwf reads and writes aiwf's commit trailers. Whoever makes a commit
// writes them, so they can be incoherent but never grant anything.
package aiwf

import (
	"regexp"
	"strings"

	"specwarrant/internal/format/text"
)

const prefix = "aiwf-"

// Trailers holds the values of the "aiwf-" keys that the gate reads.
type Trailers struct {
	Verb, Entity, To             string
	Actor, Principal, OnBehalfOf string
	AuthorizedBy, ForceFor       string
	Scope, Branch                string
	Reason, Force, AuditOnly     string
	ScopeEnds                    []string
}

func (t *Trailers) fields() map[string]*string {
	return map[string]*string{
		"verb": &t.Verb, "entity": &t.Entity, "to": &t.To,
		"actor": &t.Actor, "principal": &t.Principal, "on-behalf-of": &t.OnBehalfOf,
		"authorized-by": &t.AuthorizedBy, "force-for": &t.ForceFor,
		"scope": &t.Scope, "branch": &t.Branch,
		"reason": &t.Reason, "force": &t.Force, "audit-only": &t.AuditOnly,
	}
}

var (
	paragraphBreak = regexp.MustCompile(`\n\s*\n`)
	// A trailer continues on the lines after it that are indented.
	trailerLine = regexp.MustCompile(`(?im)^` + prefix + `([a-z-]+)[ \t]*:(.*(?:\n[ \t].*)*)`)
)

// Parse reads the trailers where git does: in the message's last paragraph,
// unless that is its subject. Unknown keys and blank values are ignored, and
// of a repeated key other than scope-ends the last counts.
func Parse(message string) Trailers {
	var t Trailers
	paragraphs := paragraphBreak.Split(strings.TrimSpace(message), -1)
	if len(paragraphs) < 2 {
		return t
	}
	fields := t.fields()
	for _, m := range trailerLine.FindAllStringSubmatch(paragraphs[len(paragraphs)-1], -1) {
		key, value := strings.ToLower(m[1]), text.Squash(m[2])
		switch {
		case value == "":
		case key == "scope-ends":
			t.ScopeEnds = append(t.ScopeEnds, value)
		case fields[key] != nil:
			*fields[key] = value
		}
	}
	return t
}

// Trailer is one line to write. Key may leave out "aiwf-".
type Trailer struct{ Key, Value string }

// Format makes a commit message. The subject and each value are forced onto
// one line, so that no text can add a trailer. Blank values are left out.
func Format(subject string, trailers ...Trailer) (headline, body string) {
	var lines []string
	for _, t := range trailers {
		if value := oneLine(t.Value); value != "" {
			lines = append(lines, prefix+strings.TrimPrefix(oneLine(t.Key), prefix)+": "+value)
		}
	}
	return oneLine(subject), strings.Join(lines, "\n")
}

func oneLine(s string) string { return text.Squash(text.BlankControls(s)) }

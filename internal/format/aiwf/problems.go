package aiwf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Problem is a broken rule. Code is aiwf's, without "provenance-".
type Problem struct{ Code, Message string }

const incoherent = "trailer-incoherent"

var (
	identity = regexp.MustCompile(`^[^\s/]+/[^\s/]+$`)
	commitID = regexp.MustCompile(`^[0-9a-f]{7,40}$`)
)

func human(id string) bool { return strings.HasPrefix(id, "human/") && identity.MatchString(id) }

type problems []Problem

func (p *problems) when(broken bool, code, format string, args ...any) {
	if broken {
		*p = append(*p, Problem{Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

// Problems lists the malformed values and the broken pair rules. Whether a
// named scope exists or is active is the gate's question.
func (t Trailers) Problems() []Problem { return append(t.malformed(), t.unpaired()...) }

func (t Trailers) malformed() problems {
	var p problems
	p.when(t.Actor != "" && !identity.MatchString(t.Actor), "actor-malformed",
		"aiwf-actor is %.60q, but must be role/id, such as ai/claude", t.Actor)
	p.when(t.Principal != "" && !human(t.Principal), "principal-non-human",
		"aiwf-principal is %.60q, but must be human/id", t.Principal)
	p.when(t.OnBehalfOf != "" && !human(t.OnBehalfOf), "on-behalf-of-non-human",
		"aiwf-on-behalf-of is %.60q, but must be human/id", t.OnBehalfOf)

	const notCommit = "aiwf-%s is %.60q, but must be a commit id of 7 to 40 lower-case hex digits"
	p.when(t.AuthorizedBy != "" && !commitID.MatchString(t.AuthorizedBy), "authorized-by-malformed",
		notCommit, "authorized-by", t.AuthorizedBy)
	p.when(t.ForceFor != "" && !commitID.MatchString(t.ForceFor), incoherent, notCommit, "force-for", t.ForceFor)
	for _, id := range t.ScopeEnds {
		p.when(!commitID.MatchString(id), incoherent, notCommit, "scope-ends", id)
	}
	p.when(!slices.Contains([]string{"", "opened", "paused", "resumed"}, t.Scope), incoherent,
		"aiwf-scope is %.60q, but must be opened, paused or resumed", t.Scope)
	return p
}

func (t Trailers) unpaired() problems {
	var p problems
	person := human(t.Actor)
	machine := !person && identity.MatchString(t.Actor)

	p.when((t.OnBehalfOf == "") != (t.AuthorizedBy == ""), incoherent,
		"aiwf-on-behalf-of and aiwf-authorized-by go together or not at all")
	p.when(machine && t.Principal == "", incoherent, "an actor that is not human needs aiwf-principal")
	p.when(t.Actor == "" && t.Principal != "", incoherent, "aiwf-principal needs an aiwf-actor that is not human")
	p.when(person && t.Principal != "", incoherent, "a human actor takes no aiwf-principal")
	p.when(person && t.OnBehalfOf != "", incoherent, "a human actor takes no aiwf-on-behalf-of")
	p.when(t.Force != "" && t.OnBehalfOf != "", incoherent, "aiwf-force and aiwf-on-behalf-of never go together")
	p.when(t.Force != "" && t.AuditOnly != "", incoherent, "aiwf-force and aiwf-audit-only never go together")
	p.when((t.Scope == "paused" || t.Scope == "resumed") && t.Reason == "", incoherent,
		"aiwf-scope: %s needs aiwf-reason", t.Scope)

	p.when(!person && t.Verb == "authorize", incoherent, "only a human actor may authorize")
	p.when(!person && (t.Force != "" || t.ForceFor != ""), "force-non-human", "only a human actor may force")
	p.when(!person && t.AuditOnly != "", "audit-only-non-human", "only a human actor may use aiwf-audit-only")
	return p
}

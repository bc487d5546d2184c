// Package audit reads the ledger for people outside the server: it selects and
// sums up entries, and writes and verifies exports.
// Nothing in it holds more than a page of the ledger in memory.
package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"specwarrant/internal/record/ledger"
)

// Filter selects the entries that match every field that is set. It is part of
// the export format.
type Filter struct {
	// Repo is a repository's current "owner/name", or its id.
	Repo  string `json:"repo,omitempty"`
	PR    int    `json:"pr,omitempty"`
	Claim string `json:"claim,omitempty"`
	// Person is a login or an account's id, in any role.
	Person string `json:"person,omitempty"`
	// Since is included, and Before is not.
	Since    time.Time `json:"since,omitzero"`
	Before   time.Time `json:"before,omitzero"`
	Bypassed bool      `json:"bypassed,omitempty"`
}

// String says what f selects, and is empty if that is everything.
func (f Filter) String() string {
	var parts []string
	add := func(set bool, part string) {
		if set {
			parts = append(parts, part)
		}
	}
	add(f.Repo != "", "repository "+f.Repo)
	add(f.PR != 0, fmt.Sprintf("pull request #%d", f.PR))
	add(f.Claim != "", "claim "+f.Claim)
	add(f.Person != "", "person "+f.Person)
	add(!f.Since.IsZero(), "since "+f.Since.Format(time.RFC3339))
	add(!f.Before.IsZero(), "before "+f.Before.Format(time.RFC3339))
	add(f.Bypassed, "merges that bypassed the check")
	return strings.Join(parts, ", ")
}

// keepsChains reports whether f takes each repository whole or not at all.
func (f Filter) keepsChains() bool { return f == Filter{Repo: f.Repo} }

func (f Filter) matches(e ledger.Entry) bool {
	isPerson := func(a ledger.Actor) bool {
		return names(f.Person, a.Login, a.ID) || (a.IsCopilot() && ledger.NamesCopilot(f.Person))
	}
	bypassed := e.Receipt != nil && e.Receipt.Bypassed
	return (f.PR == 0 || e.PR == f.PR) &&
		(f.Claim == "" || slices.Contains(Claims(e), f.Claim)) &&
		(f.Person == "" || slices.ContainsFunc(people(e), isPerson)) &&
		(f.Since.IsZero() || !e.At.Before(f.Since)) &&
		(f.Before.IsZero() || e.At.Before(f.Before)) &&
		(!f.Bypassed || bypassed)
}

// names reports whether asked is the name, in any case as on GitHub, or the id.
func names(asked, name string, id int64) bool {
	return strings.EqualFold(asked, name) || asked == strconv.FormatInt(id, 10)
}

// Claims returns an entry's claim, or those in a merge's receipt.
func Claims(e ledger.Entry) (ids []string) {
	if e.Claim != "" {
		ids = append(ids, e.Claim)
	}
	if e.Receipt != nil {
		for _, s := range e.Receipt.Specs {
			ids = append(ids, s.Claim)
		}
	}
	return ids
}

func people(e ledger.Entry) []ledger.Actor {
	all := append([]ledger.Actor{e.Actor}, e.Approvers...)
	if e.Scope != nil {
		all = append(all, e.Scope.Agent)
	}
	r := e.Receipt
	if r == nil {
		return all
	}
	all = append(append(all, r.Author), r.Reviewers...)
	for _, s := range r.Specs {
		all = append(all, s.Approvers...)
	}
	for _, s := range r.Scopes {
		all = append(all, s.Agent, s.By)
	}
	for _, x := range r.Exceptions {
		all = append(all, x.By)
	}
	return all
}

// Package inbox lists the open pull requests of a viewer's repositories by whose move it is, as a page and as JSON.
package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web/signin"
)

// Version is that of the JSON. Within one version fields are only added.
const Version = 1

// Listing is one page of the inbox, and the body of /api/inbox.
type Listing struct {
	Version int    `json:"version"`
	Login   string `json:"login"`
	// Total and Mine count the pull requests that match the filters, on all pages.
	Total int    `json:"total"`
	Mine  int    `json:"mine"`
	Page  int    `json:"page,omitempty"`
	Pages int    `json:"pages,omitempty"`
	Pulls []Pull `json:"pulls"`
	// Month is nil if the ledger could not be read.
	Month *Month `json:"last30Days"`
}

// Pull is one open pull request. Until the App has read it, it has no title or author.
type Pull struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	Title  string `json:"title"`
	Author string `json:"author"`
	Draft  bool   `json:"draft"`
	// URL is its page on GitHub, and Path its page on this server.
	URL  string `json:"url"`
	Path string `json:"path"`
	Head string `json:"head"`
	// State is the main one, where it waits for several things.
	State State `json:"state"`
	// Observe is true when the check blocks nothing, whatever the state.
	Observe  bool   `json:"observe"`
	Headline string `json:"headline"`
	// Mine is true when it waits for the viewer's approval or review.
	Mine bool `json:"mine"`
	// Group is the heading that it is listed under, and Since the start of that wait.
	Group string    `json:"group"`
	Since time.Time `json:"since,omitzero"`
	// Awaited holds all that it waits for, the main wait first.
	Awaited []Awaited `json:"awaited"`
}

// Awaited is one thing that a pull request waits for.
type Awaited struct {
	State State `json:"state"`
	// Names holds the "@user" and "@org/team" of whom any will do. An approval or review with none falls to the admins,
	// or to anyone with write access if AnyWriter is set.
	Names     []string  `json:"names,omitempty"`
	AnyWriter bool      `json:"anyWriter,omitempty"`
	Missing   int       `json:"missing,omitempty"`
	Since     time.Time `json:"since"`
}

// Who names those who are awaited, for a person to read.
func (a Awaited) Who() string {
	switch {
	case len(a.Names) > 0:
		return strings.Join(a.Names, " or ")
	case a.AnyWriter:
		return "a second person"
	case a.State == Running:
		return "CI or the model"
	case a.State == Decision:
		return "a person"
	}
	return "a repository admin"
}

// describe makes a row. Its main wait is the viewer's, or else that of the team that is filtered for, or else the most pressing.
func (in *Inbox) describe(s store.Summary, repo store.Repo, viewer *signin.Viewer, team string) Pull {
	p := Pull{
		Repo: repo.FullName(), Number: s.Number, Title: s.Title, Author: s.Author, Draft: s.Draft, URL: s.URL, Head: s.Head,
		Path: fmt.Sprintf("/repos/%s/pull/%d", repo.FullName(), s.Number), Observe: s.Observe, Headline: s.Headline, Awaited: []Awaited{},
	}
	if p.URL == "" {
		p.URL = fmt.Sprintf("%s/%s/pull/%d", in.site, p.Repo, p.Number)
	}
	access := viewer.Access[repo.ID]
	person := gate.User{Actor: ledger.Actor{Login: viewer.Login}, Write: access.Write, Admin: access.Admin}
	isMine := func(a store.Awaited) bool { return a.Asks(person, viewer.Teams) }
	waits := slices.SortedStableFunc(slices.Values(s.Awaited), func(a, b store.Awaited) int {
		return cmp.Or(trueFirst(isMine(a), isMine(b)), trueFirst(hasName(a.Names, team), hasName(b.Names, team)),
			cmp.Compare(taskStates[a.Task].rank(), taskStates[b.Task].rank()), a.Since.Compare(b.Since))
	})
	for _, w := range waits {
		p.Awaited = append(p.Awaited, Awaited{
			State: taskStates[w.Task], Names: w.Names, AnyWriter: w.AnyWriter, Missing: w.Missing, Since: w.Since,
		})
	}
	switch {
	case s.Standing == store.Passing:
		p.State = Passing
	case s.Standing == store.Failed:
		p.State = Failed
	case !s.Judged():
		p.State = NotJudged
	case len(waits) == 0:
		p.State = Author // its own verdict passes, and another's on the same head does not
	default:
		p.State, p.Since, p.Mine = p.Awaited[0].State, waits[0].Since, isMine(waits[0])
	}
	p.Group = p.State.words().group
	if p.Mine {
		p.Group = "Waiting for you"
	} else if p.State == Approval || p.State == Review {
		p.Group = "Waiting for " + p.Awaited[0].Who()
	}
	return p
}

func hasName(names []string, team string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(strings.TrimPrefix(name, "@"), team) })
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// sortPulls puts the viewer's first, then other approvers' and reviewers' with the longest wait on top, and then the other states.
func sortPulls(pulls []Pull) {
	longest := map[string]time.Time{}
	for _, p := range pulls {
		if since, known := longest[p.Group]; !known || p.Since.Before(since) {
			longest[p.Group] = p.Since
		}
	}
	// Approvals and reviews that wait for the same people share a group.
	rank := func(p Pull) int { return max(p.State.rank(), Review.rank()) }
	slices.SortFunc(pulls, func(a, b Pull) int {
		if a.Group != b.Group {
			return cmp.Or(trueFirst(a.Mine, b.Mine), cmp.Compare(rank(a), rank(b)),
				longest[a.Group].Compare(longest[b.Group]), cmp.Compare(a.Group, b.Group))
		}
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Number, b.Number))
	})
}

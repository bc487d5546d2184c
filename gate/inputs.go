package gate

import (
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// inputs is the facts of one decision, with the indexes through which they are read.
type inputs struct {
	*Facts
	authority authority
	lazy      *lazyFacts
	people    people
	// index holds the stored ledger, followed by the entries that this decision adds.
	index *ledgerIndex
	// declared remembers the results of routesUnder, by head and glob.
	declared map[[2]string][]FileRoute
}

func newInputs(f *Facts) inputs {
	lazy := &lazyFacts{facts: f, asked: map[[2]string]bool{}}
	var source authority = ledgerAuthority{lazy}
	if f.Local {
		source = claimAuthority{}
	}
	return inputs{
		Facts: f, authority: source, lazy: lazy, people: people{f, source}, index: newLedgerIndex(underCurrentDigests(f)),
		declared: map[[2]string][]FileRoute{},
	}
}

// lastHere returns the latest entry of this pull request that matches, or nil.
func (in inputs) lastHere(match func(*ledger.Entry) bool) *ledger.Entry {
	return in.index.last(func(e *ledger.Entry) bool { return e.PR == in.Pull.Number && match(e) })
}

// lazyFacts reads the facts that a caller may leave out. A fact that is absent
// reads as its zero value and is added to wants, which voids the decision. No
// rule reads wants, so the order of the lookups cannot change a result.
type lazyFacts struct {
	facts *Facts
	wants Wants
	asked map[[2]string]bool
}

// lookUp returns known[key], and adds item to wanted the first time that the key is missed.
func lookUp[V, W any](l *lazyFacts, kind string, known map[string]V, key string, wanted *[]W, item W) V {
	value, ok := known[key]
	if id := [2]string{kind, key}; !ok && !l.asked[id] {
		l.asked[id] = true
		*wanted = append(*wanted, item)
	}
	return value
}

func accountKey(name string) string { return strings.ToLower(strings.TrimPrefix(name, "@")) }

func (l *lazyFacts) user(login string) User {
	key := accountKey(login)
	if key == "" {
		return User{}
	}
	return lookUp(l, "user", l.facts.Users, key, &l.wants.Users, key)
}

func (l *lazyFacts) team(name string) Team {
	return lookUp(l, "team", l.facts.Teams, accountKey(name), &l.wants.Teams, accountKey(name))
}

// content returns the content at a head, or nil if that is lost or not yet read.
func (l *lazyFacts) content(head string) *change.Change {
	switch head {
	case l.facts.Pull.Head:
		return &l.facts.Change
	case "":
		return nil
	}
	return lookUp(l, "head", l.facts.Past, head, &l.wants.Past, head)
}

// approvedText returns the text that a warrant, a vote or a rejection was about.
func (l *lazyFacts) approvedText(warrant *ledger.Entry) string {
	return lookUp(l, "text", l.facts.Texts, warrant.Digest, &l.wants.Texts, *warrant)
}

func (l *lazyFacts) starts() []event.Start {
	if l.facts.Starts == nil {
		l.wants.Starts = true
		return nil
	}
	return *l.facts.Starts
}

func (l *lazyFacts) commitMessage(sha string) string {
	return lookUp(l, "commit", l.facts.Grants, sha, &l.wants.Grants, sha)
}

func (l *lazyFacts) checksOn(head string) []CheckRun {
	return lookUp(l, "checks", l.facts.PastChecks, head, &l.wants.PastChecks, head)
}

func (l *lazyFacts) reportsOn(head string) *testrun.Report {
	return lookUp(l, "reports", l.facts.PastRuns, head, &l.wants.PastRuns, head)
}

func (l *lazyFacts) blobText(sha string) string {
	if sha == "" {
		return ""
	}
	return lookUp(l, "blob", l.facts.Blobs, sha, &l.wants.Blobs, sha)
}

func (l *lazyFacts) source(path string) change.Source {
	return lookUp(l, "source", l.facts.Change.Sources, path, &l.wants.Sources, path)
}

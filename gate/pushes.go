package gate

import (
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// maxCompared bounds the pushes whose content is read to answer one question.
const maxCompared = 20

// fingerprint reduces a head to the part that a decision is about.
type fingerprint func(*change.Change) string

func specsFingerprint(c *change.Change) string {
	var digests []string
	for _, s := range c.Specs {
		digests = append(digests, s.Digest)
	}
	slices.Sort(digests)
	return strings.Join(digests, " ")
}

func codeAndSpecsFingerprint(c *change.Change) string {
	return c.CodeAndModeDigest() + specsFingerprint(c)
}

// pushChanged reports whether a push changed a fingerprint. With a nil fingerprint, every push does.
func (in inputs) pushChanged(p event.Push, of fingerprint) bool {
	if of == nil {
		return true
	}
	before, after := in.lazy.content(p.Before), in.lazy.content(p.After)
	return before == nil || after == nil || of(before) != of(after)
}

// pushesSinceOpening returns the pushes that came after the pull request was opened.
// GitHub's times are whole seconds, so the opening head decides where it is known.
func (in inputs) pushesSinceOpening() []event.Push {
	if i := slices.IndexFunc(in.Pushes, func(p event.Push) bool { return p.After == in.Pull.OpenedHead }); i >= 0 {
		return in.Pushes[i+1:]
	}
	first := 0
	for i, p := range in.Pushes {
		createdBranch := p.Before == "" && !p.At.After(in.Pull.OpenedAt)
		if p.At.Before(in.Pull.OpenedAt) || createdBranch {
			first = i + 1
		}
	}
	return in.Pushes[first:]
}

// agents returns the agents that opened the pull request or pushed to it.
func (in inputs) agents() []ledger.Actor { return in.agentsAmong(in.Pushes) }

func (in inputs) agentsAmong(pushes []event.Push) []ledger.Actor {
	var found []ledger.Actor
	add := func(a ledger.Actor) {
		if a.ID != 0 && in.people.isAgent(a) && !hasActor(found, a) {
			found = append(found, a)
		}
	}
	add(in.Pull.Author)
	for _, p := range pushes {
		add(p.By)
	}
	return found
}

// wroteCode reports whether an agent opened the pull request or pushed code to it.
func (in inputs) wroteCode(agent ledger.Actor) bool {
	if in.people.isAuthor(agent) {
		return true
	}
	wrote, compared := false, 0
	for _, p := range in.Pushes {
		if p.By.ID != agent.ID {
			continue
		}
		compared++
		if compared > maxCompared {
			return true
		}
		if p.Before == "" {
			c := in.lazy.content(p.After)
			wrote = wrote || c == nil || len(c.Code) > 0
		} else if in.pushChanged(p, (*change.Change).CodeAndModeDigest) {
			wrote = true
		}
	}
	return wrote
}

package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/command"
	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// timeline joins the two sources of signals. GitHub's timeline has them all, in order, but not
// the head that the person saw. A webhook has that, but may be late, doubled or lost.
type timeline struct {
	pr    github.Pull
	hooks []event.Signal
}

// lagError is a read that is behind what a webhook has already said.
type lagError string

func (e lagError) Error() string { return "GitHub does not yet show " + string(e) }

const (
	// maxLag is how long a read may contradict a webhook. After that the two
	// are taken to differ for good, and the stricter one counts.
	maxLag = 5 * time.Minute
	// maxReorder is the same where webhooks of one second may have come out of order.
	maxReorder = 10 * time.Second
	// skew is how far GitHub's times for one event may differ.
	skew = 2 * time.Second
)

func isDecision(k event.Kind) bool { return k != event.Opened && k != event.Shown }

func isLabel(k event.Kind) bool { return k == event.Labeled || k == event.Unlabeled }

func sameLabelEvent(hint, sig event.Signal) bool {
	return sig.Kind == hint.Kind && sig.Actor.ID == hint.Actor.ID && strings.EqualFold(sig.Text, hint.Text)
}

func (t timeline) has(source string) bool {
	return slices.ContainsFunc(t.pr.Signals, func(s event.Signal) bool { return s.Source == source })
}

// lagging returns a lagError if the pull request, as read, is older than a webhook showed it.
func (t timeline) lagging(notice store.Notice, since time.Time) error {
	if notice.UpdatedAt.After(t.pr.UpdatedAt) && within(since, maxLag) {
		return lagError("the pull request's latest change")
	}
	if t.pr.Lagging && t.pr.Unread == nil && within(since, maxLag) {
		return lagError("who dismissed a review")
	}
	var shown event.Signal
	for _, hint := range t.hooks {
		switch {
		case hint.Kind == event.Shown && !hint.At.Before(shown.At):
			shown = hint
		case !within(hint.At, maxLag) || t.pr.Unread != nil:
		case hint.Kind == event.Dismissed && !t.has(hint.Source):
			return lagError("a review's dismissal")
		// Only the timeline orders the acts of one second. A comment may have been deleted, so the wait is short.
		case slices.Contains([]event.Kind{event.Approved, event.Changes, event.Commented, event.Comment}, hint.Kind) &&
			within(hint.At, maxReorder) && !t.has(hint.Source):
			return lagError("a review or a command")
		case isLabel(hint.Kind) && !t.showsLabel(hint):
			return lagError("a label's change")
		}
	}
	if shown.Kind != "" && !t.pr.UpdatedAt.After(shown.At) && within(shown.At, maxReorder) {
		if shown.Framing != change.Framing(t.pr.Base, t.pr.Body) || (shown.Text == "open") != (t.pr.State == "open") {
			return lagError("the pull request's latest state")
		}
	}
	return nil
}

// showsLabel reports whether a label's webhook is matched by an event or by the labels as they are now.
func (t timeline) showsLabel(hint event.Signal) bool {
	matches := func(s event.Signal) bool { return sameLabelEvent(hint, s) && !s.At.Before(hint.At.Add(-skew)) }
	return slices.ContainsFunc(t.pr.Signals, matches) || (hint.Kind == event.Labeled) == slices.Contains(t.pr.Labels, hint.Text)
}

func (t timeline) openedHead() string {
	for _, hint := range t.hooks {
		if hint.Kind == event.Opened {
			return hint.Head
		}
	}
	return ""
}

// signals merges the timeline with what the webhooks brought. Of the labels, it keeps only approvalLabel.
func (t timeline) signals(approvalLabel string) []event.Signal {
	stored := map[string]event.Signal{}
	for _, s := range t.hooks {
		stored[s.Source] = s
	}
	var all []event.Signal
	for _, sig := range t.pr.Signals {
		hook, ok := stored[sig.Source]
		delete(stored, sig.Source)
		switch {
		case isLabel(sig.Kind):
			if !strings.EqualFold(sig.Text, approvalLabel) {
				continue
			}
			sig.Head, sig.Framing = t.labelledOn(sig)
		case ok && sig.Kind != event.Dismissed:
			hook.At, hook.Unordered = sig.At, sig.Unordered
			sig = hook
		}
		all = append(all, sig)
	}
	// Buttons, and comments since edited or deleted, are in no timeline.
	for _, s := range t.hooks {
		if _, left := stored[s.Source]; left && isDecision(s.Kind) && !isLabel(s.Kind) {
			s.Unordered = t.pr.Unread != nil
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b event.Signal) int { return a.At.Compare(b.At) })
	return all
}

// withoutOldBodies leaves the reviews from before a time with no command. They were
// written when a review's body was not read, so their authors did not mean one.
func withoutOldBodies(signals []event.Signal, since time.Time) []event.Signal {
	for i, s := range signals {
		signals[i].AsSubmitted = s.AsSubmitted && !s.At.Before(since)
	}
	return signals
}

// labelledOn returns the head and framing that a label's webhook gave, where only one can be meant.
func (t timeline) labelledOn(sig event.Signal) (head, framing string) {
	for _, hint := range t.hooks {
		if !sameLabelEvent(hint, sig) || hint.At.Sub(sig.At).Abs() > skew {
			continue
		}
		if differs := head != hint.Head || framing != hint.Framing; head != "" && differs {
			return "", ""
		}
		head, framing = hint.Head, hint.Framing
	}
	// The only hint may be that of the same person's earlier label.
	for _, other := range t.pr.Signals {
		if other.Source != sig.Source && sameLabelEvent(other, sig) && other.At.Sub(sig.At).Abs() <= 2*skew {
			return "", ""
		}
	}
	return head, framing
}

// unprocessed returns the signals that the gate may act on and the ledger does not have.
func unprocessed(signals []event.Signal, f gate.Facts) []event.Signal {
	recorded := map[string]bool{}
	for _, e := range f.Ledger {
		recorded[e.Source] = true
	}
	return slices.DeleteFunc(slices.Clone(signals), func(s event.Signal) bool {
		if recorded[s.Source] || s.Automatic || s.Actor.ID == f.App.ID {
			return true
		}
		_, isCommand := command.Parse(s.Text)
		return s.Kind == event.Comment && !isCommand
	})
}

// resolveViaApp marks the fresh labels and comments that came through an App, which neither the timeline nor a label's webhook tells.
func (t timeline) resolveViaApp(ctx context.Context, gh *github.Repo, signals, fresh []event.Signal) ([]event.Signal, error) {
	var sources []string
	for _, s := range fresh {
		hooked := slices.ContainsFunc(t.hooks, func(h event.Signal) bool { return h.Source == s.Source })
		missedComment := s.Kind == event.Comment && !hooked
		if unknown := isLabel(s.Kind) || missedComment; unknown && !s.Actor.Bot {
			sources = append(sources, s.Source)
		}
	}
	if len(sources) > 0 {
		via, err := gh.ViaApp(ctx, t.pr.Number, sources)
		if err != nil {
			// An override can do without the labels, but not without a comment, which may be a stop.
			if slices.ContainsFunc(sources, func(source string) bool { return strings.HasPrefix(source, "comment:") }) {
				signals = nil
			}
			return signals, fmt.Errorf("ask who gave a signal: %w", err)
		}
		for i, s := range signals {
			if !slices.Contains(sources, s.Source) {
				continue
			}
			viaApp, known := via[s.Source]
			if !known && within(s.At, maxLag) {
				return nil, lagError("how a label or comment was made")
			}
			signals[i].ViaApp = viaApp || !known
		}
	}
	return signals, nil
}

func mayBeOverridden(f gate.Facts, head string) bool {
	recorded := slices.ContainsFunc(f.Ledger, func(e ledger.Entry) bool { return e.Kind == ledger.Override && e.Head == head })
	return recorded || slices.ContainsFunc(unprocessed(f.Signals, f), func(s event.Signal) bool {
		cmd, _ := command.Parse(s.Text)
		return s.Kind == event.Comment && cmd.Verb == "override"
	})
}

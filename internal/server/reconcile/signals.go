package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/format/command"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// Signals come two ways. The timeline has them all, in order, but forgets what
// the person saw. A webhook knows that, but may be late, doubled or lost.

// lagError is a read that is behind what a webhook has already said.
type lagError string

func (e lagError) Error() string { return "GitHub does not yet show " + string(e) }

const (
	// maxLag is how long a read may contradict a webhook. After that the two
	// are taken to differ for good, and the stricter one counts.
	maxLag = 5 * time.Minute
	// maxDoubt is the same where webhooks of one second may have come out of order.
	maxDoubt = 10 * time.Second
	// skew is how far GitHub's times for one event may differ.
	skew = 2 * time.Second
)

func decides(k event.Kind) bool { return k != event.Opened && k != event.Shown }

func isLabel(k event.Kind) bool { return k == event.Labeled || k == event.Unlabeled }

func sameLabelEvent(hint, sig event.Signal) bool {
	return sig.Kind == hint.Kind && sig.Actor.ID == hint.Actor.ID && strings.EqualFold(sig.Text, hint.Text)
}

func (p *pullSync) inTimeline(source string) bool {
	return slices.ContainsFunc(p.pr.Signals, func(s event.Signal) bool { return s.Source == source })
}

// lagging returns a lagError if the pull request, as read, is older than a webhook showed it.
func (p *pullSync) lagging() error {
	if n := p.record.Notice; n.UpdatedAt.After(p.pr.UpdatedAt) && within(p.task.Since, maxLag) {
		return lagError("the pull request's latest change")
	}
	if p.pr.Lagging && within(p.task.Since, maxLag) {
		return lagError("who dismissed a review")
	}
	var shown event.Signal
	for _, hint := range p.record.Signals {
		switch {
		case hint.Kind == event.Shown && !hint.At.Before(shown.At):
			shown = hint
		case !within(hint.At, maxLag):
		case hint.Kind == event.Dismissed && !p.inTimeline(hint.Source):
			return lagError("a review's dismissal")
		// Only the timeline orders the acts of one second. A comment may have been deleted, so the wait is short.
		case slices.Contains([]event.Kind{event.Approved, event.Changes, event.Comment}, hint.Kind) &&
			within(hint.At, maxDoubt) && !p.inTimeline(hint.Source):
			return lagError("a review or a command")
		case isLabel(hint.Kind) && !slices.ContainsFunc(p.pr.Signals, func(s event.Signal) bool {
			return sameLabelEvent(hint, s) && !s.At.Before(hint.At.Add(-skew))
		}) && (hint.Kind == event.Labeled) != slices.Contains(p.pr.Labels, hint.Text):
			return lagError("a label's change")
		}
	}
	if shown.Kind != "" && !p.pr.UpdatedAt.After(shown.At) && within(shown.At, maxDoubt) {
		if shown.Framing != change.Framing(p.pr.Base, p.pr.Body) || (shown.Text == "open") != (p.pr.State == "open") {
			return lagError("the pull request's latest state")
		}
	}
	return nil
}

func (p *pullSync) openedHead() string {
	for _, hint := range p.record.Signals {
		if hint.Kind == event.Opened {
			return hint.Head
		}
	}
	return ""
}

// signals merges the timeline with what the webhooks brought.
func (p *pullSync) signals() []event.Signal {
	stored := map[string]event.Signal{}
	for _, s := range p.record.Signals {
		stored[s.Source] = s
	}
	var all []event.Signal
	for _, sig := range p.pr.Signals {
		hook, ok := stored[sig.Source]
		delete(stored, sig.Source)
		switch {
		case isLabel(sig.Kind):
			if !strings.EqualFold(sig.Text, p.facts.Policy.Approval.Label) {
				continue
			}
			sig.Head, sig.Framing = p.labelledOn(sig)
		case ok && sig.Kind != event.Dismissed:
			hook.At = sig.At
			sig = hook
		}
		all = append(all, sig)
	}
	// Buttons, and comments since edited or deleted, are in no timeline.
	for _, s := range p.record.Signals {
		if _, left := stored[s.Source]; left && decides(s.Kind) && !isLabel(s.Kind) {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b event.Signal) int { return a.At.Compare(b.At) })
	return all
}

// labelledOn returns the head and framing that a label's webhook gave, where only one can be meant.
func (p *pullSync) labelledOn(sig event.Signal) (head, framing string) {
	for _, hint := range p.record.Signals {
		if !sameLabelEvent(hint, sig) || hint.At.Sub(sig.At).Abs() > skew {
			continue
		}
		if head != "" && (head != hint.Head || framing != hint.Framing) {
			return "", ""
		}
		head, framing = hint.Head, hint.Framing
	}
	// The only hint may be that of the same person's earlier label.
	for _, other := range p.pr.Signals {
		if other.Source != sig.Source && sameLabelEvent(other, sig) && other.At.Sub(sig.At).Abs() <= 2*skew {
			return "", ""
		}
	}
	return head, framing
}

// unheard returns the signals that the gate may act on and the ledger does not have.
func (p *pullSync) unheard(signals []event.Signal) []event.Signal {
	heard := map[string]bool{}
	for _, e := range p.facts.Ledger {
		heard[e.Source] = true
	}
	return slices.DeleteFunc(slices.Clone(signals), func(s event.Signal) bool {
		if heard[s.Source] || s.Automatic || s.Actor.ID == p.app.Bot.ID {
			return true
		}
		_, isCommand := command.Parse(s.Text)
		return s.Kind == event.Comment && !isCommand
	})
}

// vet finds out which new labels and comments came through an App, which
// neither the timeline nor a label's webhook tells, and then sets the signals.
func (p *pullSync) vet(ctx context.Context, signals, fresh []event.Signal) error {
	var sources []string
	for _, s := range fresh {
		hooked := slices.ContainsFunc(p.record.Signals, func(h event.Signal) bool { return h.Source == s.Source })
		if !s.Actor.Bot && (isLabel(s.Kind) || s.Kind == event.Comment && !hooked) {
			sources = append(sources, s.Source)
		}
	}
	if len(sources) > 0 {
		via, err := p.gh.ViaApp(ctx, p.row.Number, sources)
		if err != nil {
			return fmt.Errorf("ask who gave a signal: %w", err)
		}
		for i, s := range signals {
			if !slices.Contains(sources, s.Source) {
				continue
			}
			viaApp, known := via[s.Source]
			if !known && within(s.At, maxLag) {
				return lagError("how a label or comment was made")
			}
			signals[i].ViaApp = viaApp || !known
		}
	}
	p.facts.Signals = signals
	return nil
}

func (p *pullSync) mayBeOverridden() bool {
	return slices.ContainsFunc(p.facts.Ledger, func(e ledger.Entry) bool { return e.Kind == ledger.Override && e.Head == p.pr.Head }) ||
		slices.ContainsFunc(p.unheard(p.facts.Signals), func(s event.Signal) bool {
			cmd, _ := command.Parse(s.Text)
			return s.Kind == event.Comment && cmd.Verb == "override"
		})
}

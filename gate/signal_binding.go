package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/record/event"
)

// A person decides on what they saw. This file works out what that was.

func isDigest(pin string) bool { return strings.HasPrefix(pin, "sha256:") }

// reviewedHead returns the head on which a signal was given, or the reason why that cannot be told.
func reviewedHead(in inputs, sig signal, subject fingerprint) (head, reason string) {
	if sig.Framing != "" && sig.Framing != in.Pull.Framing {
		return "", whatWasReframed(in, cmp.Or(sig.RunAt, sig.At)) + " changed since"
	}
	// A commit says nothing of the base that it was compared with, or of the description beside it. A button's run holds both.
	retargeted := isUnsettled(in, sig, in.Pull.RetargetedAt) && in.Pull.RetargetedBy.ID != sig.Actor.ID
	if sig.Bound && sig.Kind != event.Button && retargeted {
		return "", "the base branch changed " + settleWords(in)
	}
	approvesByHead := sig.cmd.Verb == "approve" && len(filter(sig.cmd.Pins, isDigest)) == 0
	if reason := recentReframing(in, sig); approvesByHead && reason != "" {
		return "", reason
	}
	if sig.Bound {
		return sig.Head, ""
	}
	for _, pin := range sig.cmd.Pins {
		if !isDigest(pin) {
			return pinnedHead(in, pin)
		}
	}
	// A digest names a spec's text, and says nothing of the code that the other commands are about.
	if len(sig.cmd.Pins) > 0 && (sig.cmd.Verb == "approve" || sig.cmd.Verb == "reject") {
		return in.Pull.Head, ""
	}
	if reason := recentChange(in, sig, subject); reason != "" {
		return "", reason
	}
	if sig.Head != "" {
		return sig.Head, ""
	}
	for _, p := range in.pushesSinceOpening() {
		if p.At.After(sig.At) && !in.people.isApp(p.By) {
			return p.Before, ""
		}
	}
	return in.Pull.Head, ""
}

func pinnedHead(in inputs, pin string) (head, reason string) {
	if strings.HasPrefix(in.Pull.Head, pin) {
		return in.Pull.Head, ""
	}
	for _, p := range in.Pushes {
		if strings.HasPrefix(p.After, pin) {
			return p.After, ""
		}
	}
	return "", "`" + pin + "` has never been this pull request's head"
}

// isUnsettled reports whether a change came after a signal, or within the policy's settle time before it.
func isUnsettled(in inputs, sig signal, changedAt time.Time) bool {
	settle := in.Policy.Approval.Settle
	from := sig.At.Add(-settle)
	if changedAt.IsZero() {
		return false
	}
	if changedAt.Equal(from) {
		// With no settle time, a tie within GitHub's one second goes to the person.
		return settle > 0
	}
	return changedAt.After(from)
}

// whatWasReframed names the part of a pull request's framing that has changed since a time.
func whatWasReframed(in inputs, since time.Time) string {
	if at := in.Pull.RetargetedAt; !at.IsZero() && at.Unix() >= since.Unix() {
		return "the base branch"
	}
	return "the description's `Spec:` or `Covers:` lines"
}

func settleWords(in inputs) string {
	return fmt.Sprintf("within %s before this, or after it", in.Policy.Approval.Settle)
}

func recentReframing(in inputs, sig signal) string {
	if isUnsettled(in, sig, in.Pull.ReframedAt) && in.Pull.ReframedBy.ID != sig.Actor.ID {
		return whatWasReframed(in, sig.At.Add(-in.Policy.Approval.Settle)) + " changed " + settleWords(in)
	}
	return ""
}

// recentChange says who else changed a signal's subject too recently for the person to have seen it.
func recentChange(in inputs, sig signal, subject fingerprint) string {
	if reason := recentReframing(in, sig); reason != "" {
		return reason
	}
	reason, compared := "", 0
	for _, p := range in.pushesSinceOpening() {
		if !isUnsettled(in, sig, p.At) || p.By.ID == sig.Actor.ID || in.people.isApp(p.By) {
			continue
		}
		// The loop goes on after a hit, so that all the heads are fetched in one round.
		compared++
		if compared > maxCompared || in.pushChanged(p, subject) {
			reason = fmt.Sprintf("%s changed it %s", pusherName(p), settleWords(in))
		}
	}
	return reason
}

func pusherName(p event.Push) string {
	if p.By.ID == 0 {
		return "someone"
	}
	return p.By.Login
}

// reviewedSnapshot returns what the person saw when they gave the signal.
func reviewedSnapshot(in inputs, sig signal, subject fingerprint) (*snapshot, *refusal) {
	head, reason := reviewedHead(in, sig, subject)
	if reason == "" {
		if c := in.lazy.content(head); c != nil {
			return in.snapshotOf(c), nil
		}
		reason = "GitHub no longer has the commit that it was given on"
	}
	if awaitsWebhook(in, sig) {
		return nil, &refusal{deferred: true}
	}
	return nil, unseenRefusal(in, sig, reason)
}

// awaitsWebhook reports whether a review's webhook may still come and say which commit it was given on.
func awaitsWebhook(in inputs, sig signal) bool {
	_, inBody := reviewBehind(sig.Source)
	isReview := sig.Kind == event.Approved || sig.Kind == event.Changes || inBody
	return isReview && !sig.Bound && !in.Overdue
}

func unseenRefusal(in inputs, sig signal, reason string) *refusal {
	next := "Look at it as it is now, then do it again."
	if settle := in.Policy.Approval.Settle; settle > 0 {
		next = fmt.Sprintf("Look at it as it is now, then do it again once it has stood for %s.", settle)
	}
	mayComment := in.Policy.Approval.accepts("command") || sig.cmd.Verb == "reject"
	if pinned := pinnedCommand(in, sig); pinned != "" && mayComment {
		next = "Look at it as it is now, then comment `" + pinned + "`."
	}
	return refuse("unseen", "The App cannot tell that you saw what this would cover: "+reason+". "+next)
}

// pinnedCommand spells out the command that does what the signal meant, on the content as it is.
func pinnedCommand(in inputs, sig signal) string {
	pins := specsFingerprint(&in.Change)
	switch {
	case sig.cmd.Verb == "override" || sig.cmd.Verb == "no-spec":
		return "/specwarrant " + sig.cmd.Verb + " " + in.Pull.Head + " REASON"
	case sig.cmd.Verb == "waive":
		return "/specwarrant waive " + sig.cmd.ID + " " + in.Pull.Head + " REASON"
	case pins == "" || sig.Text == event.ApproveCode || sig.Text == event.NoSpec:
		return ""
	case len(in.Change.Specs) > 3 || len(in.Change.Pins) > 0:
		pins = in.Pull.Head
	}
	if sig.cmd.Verb == "reject" || sig.Kind == event.Changes || sig.Text == event.RejectSpec {
		return "/specwarrant reject " + pins + " REASON"
	}
	if sig.Kind == event.Approved && !in.current().awaitsFirstApproval() {
		return ""
	}
	return "/specwarrant approve " + pins
}

// reviewedSpecs returns the specs that an approval or a rejection is about.
func reviewedSpecs(in inputs, sig signal, subject fingerprint) (*snapshot, []*specState, *refusal) {
	v, refused := reviewedSnapshot(in, sig, subject)
	if refused != nil {
		return nil, nil, refused
	}
	var picked []*specState
	for _, pin := range filter(sig.cmd.Pins, isDigest) {
		i := slices.IndexFunc(v.specs, func(s *specState) bool { return strings.HasPrefix(s.Digest, pin) })
		if i < 0 {
			return nil, nil, unseenRefusal(in, sig, "no spec here has the digest `"+pin+"`")
		}
		picked = append(picked, v.specs[i])
	}
	if picked == nil {
		picked = v.activeSpecs()
	}
	switch {
	case len(picked) > 0:
		return v, picked, nil
	case len(v.specs) > 0:
		return nil, nil, refuse("finished", "The spec `"+v.specs[0].Path+
			"` is finished: merged pull requests cover all its criteria. New work needs a new or changed spec.")
	}
	return nil, nil, refuse("no-spec", "This pull request has no spec to decide on. "+
		"The author can add one, or name one in the description with `Spec: PATH`.")
}

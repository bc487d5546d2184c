package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
)

// A person decides on what they saw. This file works out what that was.

// maxCompared bounds the pushes whose content is read to check one signal.
const maxCompared = 20

// cover reduces a head to the part that a decision is about.
type cover func(*change.Change) string

func coverSpecs(c *change.Change) string {
	var digests []string
	for _, s := range c.Specs {
		digests = append(digests, s.Digest)
	}
	slices.Sort(digests)
	return strings.Join(digests, " ")
}

func coverCode(c *change.Change) string     { return c.CodeDigest() + coverSpecs(c) }
func coverChange(c *change.Change) string   { return c.Digest() }
func coverOnlyCode(c *change.Change) string { return c.CodeDigest() }

// content returns the content at a head, or nil if that is lost or not yet read.
func (j *judgement) content(head string) *change.Change {
	if head == j.Pull.Head {
		return &j.Change
	}
	c, ok := j.Past[head]
	if !ok && head != "" {
		j.want(&j.out.Wants.Past, "past", head)
	}
	return c
}

// alters reports whether a push changed what is covered. A nil cover is the head itself.
func (j *judgement) alters(p event.Push, covered cover) bool {
	if covered == nil {
		return true
	}
	before, after := j.content(p.Before), j.content(p.After)
	return before == nil || after == nil || covered(before) != covered(after)
}

// sinceOpening returns the pushes that came after the pull request was opened.
// GitHub's times are whole seconds, so the opening head decides where it is known.
func (j *judgement) sinceOpening() []event.Push {
	if i := slices.IndexFunc(j.Pushes, func(p event.Push) bool { return p.After == j.Pull.OpenedHead }); i >= 0 {
		return j.Pushes[i+1:]
	}
	first := 0
	for i, p := range j.Pushes {
		if p.At.Before(j.Pull.OpenedAt) || p.Before == "" && !p.At.After(j.Pull.OpenedAt) {
			first = i + 1
		}
	}
	return j.Pushes[first:]
}

// seenHead returns the head on which an act was done, or why that cannot be told.
func (j *judgement) seenHead(a act, covered cover) (head, doubt string) {
	if a.Framing != "" && a.Framing != j.Pull.Framing {
		return "", "the base branch, or the description's `Spec:` or `Covers:` lines, changed since"
	}
	if a.Bound {
		return a.Head, ""
	}
	for _, pin := range a.cmd.Pins {
		if !strings.HasPrefix(pin, "sha256:") {
			return j.pinnedHead(pin)
		}
	}
	if len(a.cmd.Pins) > 0 && a.cmd.Verb != "waive" && a.cmd.Verb != "override" {
		return j.Pull.Head, ""
	}
	if doubt := j.unsettled(a, covered); doubt != "" {
		return "", doubt
	}
	if a.Head != "" {
		return a.Head, ""
	}
	for _, p := range j.sinceOpening() {
		if p.At.After(a.At) && !j.isApp(p.By) {
			return p.Before, ""
		}
	}
	return j.Pull.Head, ""
}

func (j *judgement) pinnedHead(pin string) (head, doubt string) {
	if strings.HasPrefix(j.Pull.Head, pin) {
		return j.Pull.Head, ""
	}
	for _, p := range j.Pushes {
		if strings.HasPrefix(p.After, pin) {
			return p.After, ""
		}
	}
	return "", "`" + pin + "` has never been this pull request's head"
}

// unsettled says who else changed what an act covers, from the policy's
// settle time before the act onward.
func (j *judgement) unsettled(a act, covered cover) string {
	from := a.At.Add(-j.Policy.Approval.Settle)
	// With no settle time, a tie within GitHub's one second goes to the person.
	within := func(t time.Time) bool { return t.After(from) || t.Equal(from) && j.Policy.Approval.Settle > 0 }
	when := fmt.Sprintf("within %s before this, or after it", j.Policy.Approval.Settle)
	if within(j.Pull.ReframedAt) && j.Pull.ReframedBy.ID != a.Actor.ID {
		return "the base branch, or the description's `Spec:` or `Covers:` lines, changed " + when
	}
	doubt, compared := "", 0
	for _, p := range j.sinceOpening() {
		if !within(p.At) || p.By.ID == a.Actor.ID || j.isApp(p.By) {
			continue
		}
		// The loop goes on after a hit, so that all the heads are wanted at once.
		if compared++; compared > maxCompared || j.alters(p, covered) {
			doubt = fmt.Sprintf("%s changed it %s", pusher(p), when)
		}
	}
	return doubt
}

func pusher(p event.Push) string {
	if p.By.ID == 0 {
		return "someone"
	}
	return p.By.Login
}

// sight returns the view that the person had, or nil after refusing or putting off the act.
func (j *judgement) sight(a act, covered cover) *view {
	head, doubt := j.seenHead(a, covered)
	if doubt == "" {
		if c := j.content(head); c != nil {
			return j.view(c)
		}
		doubt = "GitHub no longer has the commit that it was given on"
	}
	if !j.putOff(a) {
		j.refuseUnseen(a, doubt)
	}
	return nil
}

// putOff leaves a review unheard, and all that follows it, while its webhook
// may still come and say which commit it was given on.
func (j *judgement) putOff(a act) bool {
	if a.Kind != event.Approved && a.Kind != event.Changes || a.Bound || j.Overdue {
		return false
	}
	j.out.Deferred = true
	j.add(Finding{
		Code: codeIncomplete, Blocking: true, Who: Machine, Next: "Wait for the App.",
		Message: "GitHub has yet to say which commit " + a.Actor.Login + " reviewed.",
	})
	return true
}

func (j *judgement) refuseUnseen(a act, doubt string) {
	next := "Look at it as it is now, then do it again."
	if pinned := j.pinned(a); pinned != "" && (j.accepts("command") || a.cmd.Verb == "reject") {
		next = "Look at it as it is now, then comment `" + pinned + "`."
	}
	j.refuse(a, "unseen", "The App cannot tell that you saw what this would cover: "+doubt+". "+next)
}

// pinned spells out the command that does what the act meant, on the content as it is.
func (j *judgement) pinned(a act) string {
	digests := coverSpecs(&j.Change)
	switch {
	case a.cmd.Verb == "override":
		return "/specwarrant override " + j.Pull.Head + " REASON"
	case a.cmd.Verb == "waive":
		return "/specwarrant waive " + a.cmd.ID + " " + j.Pull.Head + " REASON"
	case digests == "" || a.Text == event.ApproveCode:
		return ""
	case len(j.Change.Specs) > 3:
		digests = j.Pull.Head
	}
	if a.cmd.Verb == "reject" || a.Kind == event.Changes || a.Text == event.RejectSpec {
		return "/specwarrant reject " + digests + " REASON"
	}
	if a.Kind == event.Approved && !j.awaitsFirstApproval(j.view(&j.Change)) {
		return ""
	}
	return "/specwarrant approve " + digests
}

// pinnedSpecs returns the specs that an act is about, or nil after refusing it.
func (j *judgement) pinnedSpecs(a act, v *view) []*standing {
	var picked []*standing
	for _, pin := range a.cmd.Pins {
		if !strings.HasPrefix(pin, "sha256:") {
			continue
		}
		i := slices.IndexFunc(v.specs, func(s *standing) bool { return strings.HasPrefix(s.Digest, pin) })
		if i < 0 {
			j.refuseUnseen(a, "no spec here has the digest `"+pin+"`")
			return nil
		}
		picked = append(picked, v.specs[i])
	}
	if picked == nil {
		picked = v.live()
	}
	switch {
	case len(picked) > 0:
	case len(v.specs) > 0:
		j.refuse(a, "finished", "The spec `"+v.specs[0].Path+"` is finished: merged pull requests cover all its criteria. New work needs a new or changed spec.")
	default:
		j.refuse(a, "no-spec", "This pull request has no spec to decide on. The author can add one, or name one in the description with `Spec: PATH`.")
	}
	return picked
}

func (j *judgement) recheckAt(t time.Time) {
	if j.out.Recheck.IsZero() || t.Before(j.out.Recheck) {
		j.out.Recheck = t
	}
}

package simulation

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// errNothing means that a user found nothing to do, and that GitHub saw nothing.
var errNothing = errors.New("nothing to do")

// odds is how often each action is chosen by a user with no aim.
var odds = []struct {
	kind kind
	odds int
}{
	{openPull, 9}, {editSpec, 7}, {pushCode, 4}, {pushCites, 2}, {rebase, 5}, {restoreClaim, 4}, {forgeClaim, 2}, {deleteClaim, 1},
	{approveByReview, 10}, {approveByLabel, 6}, {approveByButton, 6}, {approveByCommand, 4}, {approveByDigest, 3},
	{rejectByButton, 8}, {rejectByCommand, 3}, {requestChanges, 3}, {dismiss, 10}, {unlabel, 12},
	{authorize, 3}, {pause, 4}, {resume, 2}, {end, 2}, {closePull, 2}, {merge, 3},
}

// turn has one user do one thing, whose webhooks are lost with the given chance.
func (s *story) turn(loss float64) error {
	for {
		a := s.choose()
		if a == nil {
			return nil
		}
		a.id, a.lost = s.actions+1, s.chance(loss) && s.mayLose(a)
		a.wave, a.bit = s.now, 1<<s.played
		a.began, a.content = time.Now(), a.pull.content
		var err error
		if a.lost {
			err = s.unheard(func() error { return s.act(a) })
		} else {
			err = s.act(a)
		}
		if errors.Is(err, errNothing) {
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a, err)
		}
		a.ended, a.open, a.pull.content = time.Now(), a.pull.open, a.content
		a.holds = 1 << a.content.text
		s.actions++
		s.played++
		s.unaudited = append(s.unaudited, a)
		s.note(a.began, "%s", a)
		s.tally.add("events", string(a.kind))
		if a.lost {
			s.tally.add("faults felt", "actions whose webhooks were lost")
		}
		return nil
	}
}

// mayLose keeps the webhook of a close where the App may not know that the
// pull request was ever open, since a sweep lists only those that are.
func (s *story) mayLose(a *action) bool {
	if a.kind == closePull {
		return !slices.ContainsFunc(s.unaudited, func(b *action) bool { return b.kind == openPull || b.kind == reopen })
	}
	return s.loseReviews || !a.isReview()
}

// choose returns nil once the story has nothing left to play.
func (s *story) choose() *action {
	live := slices.DeleteFunc(slices.Clone(s.pulls), func(p *pull) bool { return p.merged })
	if len(live) == 0 {
		if len(s.pulls) == 2 || (s.merged && s.chance(0.5)) {
			s.over = true
			return nil
		}
		return s.cast(openPull, nil)
	}
	p := pick(s.world, live...)
	if !p.open {
		return s.cast(reopen, p)
	}
	if s.chance(0.45) {
		return s.advance(p)
	}
	for {
		o := pick(s.world, odds...)
		if s.random.IntN(12) < o.odds && (o.kind != openPull || len(s.pulls) < 2) {
			return s.cast(o.kind, p)
		}
	}
}

// cast picks who does it.
func (s *story) cast(k kind, p *pull) *action {
	if k == openPull {
		p = &pull{index: len(s.pulls), branch: fmt.Sprintf("%s-%d", s.id, len(s.pulls)), author: pick(s.world, agent, agent, dev)}
		p.sources = map[string]bool{}
	}
	a := &action{kind: k, pull: p, by: p.author}
	switch k {
	case openPull, editSpec, pushCites, rebase, restoreClaim, forgeClaim, deleteClaim, closePull, reopen:
	case pushCode:
		a.by = pick(s.world, p.author, p.author, p.author, agent, dev)
	case merge:
		a.by = dev
	case dismiss:
		a.by = pick(s.world, owner, lead, dev, agent)
	default:
		a.by = pick(s.world, owner, owner, owner, owner, lead, lead, lead, lead, writer, writer, dev, dev, triager, outsider, agent, viaApp)
	}
	return a
}

// advance takes the step that would bring a pull request nearer to its merge,
// if the App had heard all that was done.
func (s *story) advance(p *pull) *action {
	st := s.possible[0]
	for _, a := range s.unaudited {
		st = st.after(a)[0]
	}
	lacks, c := st.lacks(p.index, p.content), p.content
	step := func(kinds ...kind) *action {
		return &action{kind: pick(s.world, kinds...), pull: p, by: pick(s.world, owner, lead)}
	}
	switch {
	case lacks&update != 0, st.texts[c.text].rejected() && s.chance(0.5):
		return s.cast(editSpec, p)
	case lacks&approval != 0:
		return step(approveByReview, approveByReview, approveByLabel, approveByButton,
			approveByButton, approveByCommand, approveByDigest, rejectByButton)
	case c.code == 0 && s.chance(0.7):
		return s.cast(pushCode, p)
	case lacks&coverage != 0:
		return s.cast(pushCites, p)
	case lacks&scope != 0 && st.grants.paused():
		return step(resume)
	case lacks&scope != 0:
		return step(authorize)
	case lacks&review != 0:
		return step(approveByReview)
	case s.chance(0.5):
		return s.cast(merge, p)
	}
	return s.cast(pick(s.world, rebase, dismiss, unlabel, pause, rejectByCommand, editSpec), p)
}

// act does it on GitHub, and fills in what the oracle needs to know.
func (s *story) act(a *action) error {
	p, as := a.pull, s.client.As(a.by.login())
	say := func(command string) error {
		_, err := as.Comment(s.ctx, p.number, "/specwarrant "+command)
		return err
	}
	a.seen = p.content
	switch a.kind {
	case openPull:
		return s.open(a, as)
	case approveByReview, requestChanges:
		return s.review(a, as)
	case approveByLabel:
		return s.label(a, as)
	case approveByButton, rejectByButton:
		return s.click(a, as)
	case approveByCommand:
		return say("approve")
	case approveByDigest:
		digest, err := s.digestOnScreen(a)
		if err != nil {
			return err
		}
		return say("approve " + digest)
	case rejectByCommand:
		return say("reject Not this")
	case dismiss:
		return s.dismiss(a, as)
	case unlabel:
		return unlessRefused(as.Unlabel(s.ctx, p.number, label))
	case authorize:
		return say(fmt.Sprint("authorize @agent Step ", a.id))
	case pause, resume, end:
		return say(fmt.Sprint(a.kind, " Step ", a.id))
	case closePull:
		p.open = false
		return as.Close(s.ctx, p.number)
	case reopen:
		p.open = true
		return as.Reopen(s.ctx, p.number)
	case merge:
		_, err := as.Merge(s.ctx, p.number, pick(s.world, "merge", "squash"))
		if user.Status(err) == http.StatusMethodNotAllowed {
			a.kind = mergeRefused
			return nil
		}
		p.open, p.merged, s.merged = false, true, true
		return err
	default:
		return s.push(a, as)
	}
}

// unlessRefused turns GitHub's own refusal of a user into errNothing.
func unlessRefused(err error) error {
	if slices.Contains([]int{http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity}, user.Status(err)) {
		return errNothing
	}
	return err
}

func (s *story) open(a *action, as user.Client) (err error) {
	p := a.pull
	a.content = content{text: pick(s.world, 1, 1, 1, 2)}
	if s.chance(0.4) {
		a.content.code, a.content.cites = 1, a.content.text
	}
	if !s.merged {
		s.base, err = s.tip("main")
		if err != nil {
			return err
		}
	}
	if err := s.commit(a, as, sandbox.Commit{From: s.base, Files: s.files(a.content)}, ""); err != nil {
		return err
	}
	p.number, err = as.Open(s.ctx, user.NewPull{Head: p.branch})
	p.open, s.pulls = true, append(s.pulls, p)
	return err
}

func (s *story) push(a *action, as user.Client) (err error) {
	var c sandbox.Commit
	var claim, replaces string
	switch now := &a.content; a.kind {
	case editSpec:
		now.text = (now.text+s.random.IntN(texts-1))%texts + 1
	case pushCode:
		now.code = now.code%codes + 1
		if s.chance(0.6) {
			now.cites = now.text
		}
	case pushCites:
		if now.code == 0 || now.cites == now.text {
			return errNothing
		}
		now.cites = now.text
	case rebase:
		c.From, c.Force = "main", true
		if s.merged {
			c.From = s.base
		}
		replaces, err = s.tip(a.pull.branch)
		if err == nil {
			claim, err = s.claimAt(replaces)
		}
	case restoreClaim:
		if len(s.approved) == 0 {
			return errNothing
		}
		claim = pick(s.world, s.approved...)
	case forgeClaim:
		claim = s.forgedClaim(a.pull, s.chance(0.6))
	default:
		c.Delete = []string{s.claimPath()}
	}
	c.Files = s.files(a.content)
	if claim != "" {
		c.Files[s.claimPath()] = claim
	}
	return errors.Join(err, s.commit(a, as, c, replaces))
}

func (s *story) commit(a *action, as user.Client, c sandbox.Commit, replaces string) (err error) {
	c.Branch, c.Message = a.pull.branch, fmt.Sprint("Step ", a.id)
	a.head, err = as.Commit(s.ctx, c)
	s.heads[a.head], a.pull.pushes = &head{push: a, replaces: replaces}, append(a.pull.pushes, a)
	return err
}

// review is now and then of the head before the latest push.
func (s *story) review(a *action, as user.Client) (err error) {
	p, r := a.pull, user.Review{Event: "APPROVE"}
	if a.kind == requestChanges {
		r = user.Review{Event: "REQUEST_CHANGES", Body: "Not this"}
	}
	if n := len(p.pushes); n > 1 && s.chance(0.1) {
		r.Commit, a.seen, a.behind = p.pushes[n-2].head, p.pushes[n-2].content, true
	}
	a.review, err = as.Review(s.ctx, p.number, r)
	if err == nil {
		p.reviews = append(p.reviews, a)
	}
	if a.by == viaApp {
		// GitHub does not say that a review came through an App.
		a.by = owner
	}
	return unlessRefused(err)
}

func (s *story) dismiss(a *action, as user.Client) error {
	p := a.pull
	if len(p.reviews) == 0 {
		return errNothing
	}
	i := s.random.IntN(len(p.reviews))
	a.target = p.reviews[i]
	p.reviews = slices.Delete(p.reviews, i, i+1)
	return unlessRefused(as.Dismiss(s.ctx, p.number, a.target.review, "Stale"))
}

// label does nothing while the label is on, as GitHub would then say nothing.
func (s *story) label(a *action, as user.Client) error {
	pr, err := as.Pull(s.ctx, a.pull.number)
	if err != nil {
		return err
	}
	if len(pr.Labels) > 0 {
		return errNothing
	}
	return unlessRefused(as.Label(s.ctx, a.pull.number, label))
}

// onScreen returns the latest run on a head that the user's push made, or that
// followed it, and notes what content that run spoke of.
func (s *story) onScreen(a *action) (*github.CheckRun, error) {
	p := a.pull
	push := p.pushes[len(p.pushes)-1]
	ref, err := s.tip(p.branch)
	if err != nil {
		return nil, err
	}
	if n := len(p.pushes); n > 1 && s.chance(0.2) {
		push, a.behind = p.pushes[n-2], true
		ref = push.head
	}
	run, err := s.client.Check(s.ctx, ref, "specwarrant")
	a.seen = push.content
	if err == nil && run == nil {
		err = errNothing
	}
	return run, err
}

func (s *story) click(a *action, as user.Client) error {
	if a.by == viaApp {
		return errNothing // only a browser can
	}
	run, err := s.onScreen(a)
	if err != nil {
		return err
	}
	a.shown = run.GetCompletedAt().Time
	button := "approve_spec"
	if a.kind == rejectByButton {
		button = "reject_spec"
	}
	return unlessRefused(as.Click(s.ctx, run.GetID(), button))
}

func (s *story) digestOnScreen(a *action) (string, error) {
	run, err := s.onScreen(a)
	if err != nil {
		return "", err
	}
	if r, err := reportOf(run); err == nil && len(r.Specs) == 1 {
		return r.Specs[0].Digest, nil
	}
	return "", errNothing
}

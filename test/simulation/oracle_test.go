package simulation

import (
	"slices"
	"strings"
)

// The oracle knows the rules and what users did, and nothing of how the App
// works. Where the rules leave a race open, an action has several outcomes.

// state is all that has been decided about one story.
type state struct {
	texts [texts + 1]textState
	// amending is true from an approval until a rejection, a withdrawal or the
	// claim's finish. Otherwise the spec awaits its first approval.
	amending bool
	// stop is the latest rejection, request for changes, pause or end that was heard.
	stop *action

	// rejectedLast is true from a rejection until the next warrant, on any text.
	rejectedLast bool
	// merged is the text that the base has, if any.
	merged int

	grants     grants
	objections objectionTable

	pulls [2]pullState
}

type textState struct {
	// votes holds, for each person, the bits of the actions that cast or repeated their vote.
	votes      [writers]uint64
	rejections [writers]*action
	// replacedBy holds, for each person, a bit for each text that was approved after their vote, and castOn its pull request.
	replacedBy [writers]uint8
	castOn     [writers]*pull
	// signed is true once the approval has its warrant, which waits until a pull request holds the text.
	signed bool
}

type pullState struct {
	// latest is the last action heard from its timeline.
	latest *action
	// agent is true once the agent has opened the pull request or pushed code to it.
	agent bool
	// reviews holds each approver's approval of the code.
	reviews [writers]*action
	label   *action
	// claim is the text that the claim file holds a warrant for, or one of the values below.
	claim int
	// commits lists the claim commits owed since the last audit, as "verb/login ".
	// One that ends in "?" may have been left out, and one with no login is any owner's.
	commits string
}

const (
	noWarrant = -iota
	revising
	unknown
)

// needs is a set of the things that a pull request can lack.
type needs int

const (
	approval needs = 1 << iota
	coverage
	review
	scope
	update
)

// families are the prefixes of the finding codes for each need, in order.
var families = []string{"approval", "coverage", "review", "provenance", "check-branch-outdated"}

func (n needs) String() string {
	var names []string
	for i, name := range families {
		if n&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return "{" + strings.Join(names, " ") + "}"
}

func (t textState) rejected() bool { return t.rejections != [writers]*action{} }
func (t textState) approved() bool { return t.votes[owner]|t.votes[lead] != 0 && !t.rejected() }

// lacks is what keeps a pull request with this content from passing.
func (s state) lacks(pull int, c content) (n needs) {
	p := s.pulls[pull]
	if !s.texts[c.text].approved() {
		n |= approval
	}
	if c.code != 0 && c.cites != c.text {
		n |= coverage
	}
	reviewed := c.code == 0
	for who, r := range p.reviews {
		if r != nil && r.seen == c && person(who) <= lead {
			reviewed = true
		}
	}
	if !reviewed || s.objections[pull][c.code] != [writers]objections{} {
		n |= review
	}
	unauthorized := c.code != 0 && p.agent && s.grants[0].state != active
	if s.grants.block(p.agent) || unauthorized {
		n |= scope
	}
	// Every branch starts from before the story's first merge.
	if s.merged != 0 && c.text != s.merged {
		n |= update
	}
	return n
}

// after returns the states that hearing an action can lead to, the likeliest first.
func (s state) after(a *action) []state {
	p := &s.pulls[a.pull.index]
	if !a.isClick() {
		p.latest = a
	}
	if a.kind == approveByLabel {
		p.label = a
	}
	refused := []state{s}
	if stops := a.kind == requestChanges || a.kind == rejectByCommand; stops && a.byApprover() {
		// Even in doubt, it blocks.
		refused = s.object(a, a.kind == rejectByCommand)
	}
	return unlessRefusal(max(a.refusal, s.overtaken(a)), s.accept(a), refused...)
}

func unlessRefusal(refusal likelihood, accepted []state, refused ...state) []state {
	switch refusal {
	case always:
		return refused
	case maybe:
		return append(accepted, refused...)
	default:
		return accepted
	}
}

// then follows each of the states with a step.
func then(states []state, step func(state) []state) (next []state) {
	for _, s := range states {
		next = append(next, step(s)...)
	}
	return next
}

// overtaken says whether an action that loosens the gate is refused because a
// later stop was heard first.
func (s state) overtaken(a *action) likelihood {
	loosensNothing := !a.approves() && a.kind != authorize && a.kind != resume
	switch {
	case s.stop == nil || loosensNothing:
	case a.isClick():
		// GitHub gives a click no time, but its run has one.
		for who, r := range s.texts[a.seen.text].rejections {
			notEntitled := a.by != owner && a.by != person(who)
			if r == nil || notEntitled {
				continue
			}
			if r.id > a.id && r.began.Unix() > a.shown.Unix() {
				return always
			}
			if r.isClick() || r.ended.Unix() > a.shown.Unix() {
				return maybe
			}
		}
		if s.stop.wave == a.wave {
			return maybe
		}
	case s.stop.began.Unix() > a.ended.Unix():
		return always
	case s.stop.wave == a.wave && (s.stop.id > a.id || s.stop.isClick()):
		return maybe
	}
	return never
}

func (s state) accept(a *action) []state {
	p := &s.pulls[a.pull.index]
	switch a.kind {
	case openPull, pushCode:
		p.agent = p.agent || a.by == agent
	case restoreClaim, forgeClaim, deleteClaim:
		p.claim = unknown
	case merge:
		s.land(a)
		if a.content.code != 0 {
			return s.finish(a)
		}
	case dismiss:
		return s.dismiss(a)
	case unlabel:
		label := p.label
		ownersViaApp := label != nil && a.by == viaApp && label.by == owner
		if label != nil && (a.byApprover() || ownersViaApp) {
			return s.withdraw(label, a)
		}
	case authorize, pause, resume, end:
		return s.actOnScope(a)
	default:
		if a.byApprover() {
			return s.decide(a)
		}
	}
	return []state{s}
}

// decide applies an approver's word on the spec or the code.
func (s state) decide(a *action) []state {
	switch {
	case a.kind == approveByReview:
		return s.approveByReview(a)
	case a.approves():
		return s.vote(a, true)
	case a.kind == requestChanges && a.seen.code != 0:
		return s.object(a, false)
	case a.kind == requestChanges || a.kind == rejectByButton || a.kind == rejectByCommand:
		return s.reject(a)
	}
	return []state{s}
}

func (s state) approveByReview(a *action) []state {
	latest := &s.pulls[a.pull.index].reviews[a.by]
	if a.seen.code != 0 && (s.amending || s.texts[a.seen.text].approved()) {
		*latest = a
		return then(s.liftObjections(a, true), func(s state) []state { return s.vote(a, false) })
	}
	// It speaks of the spec alone. Whether that ends the person's approval of the code is left open.
	var states []state
	if *latest != nil {
		states = s.liftObjections(a, false)
	}
	*latest = nil
	return then(append(states, s.liftObjections(a, false)...), func(s state) []state { return s.vote(a, true) })
}

// vote counts an approval. One that repeats a vote can later withdraw it, unless it was really about the code.
func (s state) vote(a *action, aboutSpec bool) []state {
	t := &s.texts[a.seen.text]
	if t.rejected() && a.by != owner && t.rejections[a.by] == nil {
		return []state{s}
	}
	tie := never
	for _, r := range t.rejections {
		tie = max(tie, a.ties(r))
	}
	return unlessRefusal(tie, s.count(a, aboutSpec), s)
}

func (s state) count(a *action, aboutSpec bool) []state {
	t := &s.texts[a.seen.text]
	if t.votes[a.by] == 0 {
		t.replacedBy[a.by], t.castOn[a.by] = 0, a.pull
	}
	if t.votes[a.by] == 0 || aboutSpec {
		s.objections.answerHold(a)
	}
	t.rejections[a.by] = nil
	if a.by == owner {
		t.rejections = [writers]*action{}
	}
	if t.votes[a.by] == 0 || aboutSpec {
		t.votes[a.by] |= a.bit
	}
	var states []state
	if t.approved() && a.mayHold(a.seen.text) {
		// After a rejection of another text, an owner's approval of this one gives it a new warrant, and so a scope.
		again := s
		if s.rejectedLast && a.by <= lead {
			again.texts[a.seen.text].signed = false
		}
		states = again.sign(a, a.seen.text)
	}
	if !t.approved() || a.mayLack(a.seen.text) {
		states = append(states, s)
	}
	return states
}

// sign gives an approved text its warrant, or a head the warrant that it has lost.
func (s state) sign(a *action, text int) []state {
	t, p := &s.texts[text], &s.pulls[a.pull.index]
	if t.signed {
		if p.claim == text && !a.claimChanges && (p.commits == "" || !a.overtook) {
			return []state{s}
		}
		lost := p.claim != text && p.claim != unknown && !strings.Contains(p.commits, "approve")
		s.commit(a, "approve/", lost, text)
		// A warrant that is written again is the claim's latest approval.
		rewritten := s
		rewritten.noteWarrant(text)
		if lost && !a.overtook {
			return []state{rewritten}
		}
		return []state{rewritten, s}
	}
	t.signed = true
	s.noteWarrant(text)
	if a.approves() && a.seen.text == text && a.by <= lead && t.votes[owner]&^a.bit|t.votes[lead]&^a.bit == 0 {
		s.commit(a, "approve/"+a.by.login(), true, text)
	} else {
		s.commit(a, "approve/", true, text)
	}
	opened := s
	opened.grants[0].state = active
	switch {
	case s.grants.stopped():
	case p.agent:
		return []state{opened}
	case a.agentFollows:
		return []state{s, opened}
	}
	return []state{s}
}

func (s *state) noteWarrant(text int) {
	s.amending, s.rejectedLast = true, false
	for i := range s.texts {
		for who, vote := range s.texts[i].votes {
			if vote != 0 {
				s.texts[i].replacedBy[who] |= 1 << text
			}
		}
	}
}

// land puts a text on the base. It replaces the drafts that were approved before it, or on its own pull request.
func (s *state) land(a *action) {
	if s.merged != 0 {
		return
	}
	s.merged = a.content.text
	for i := range s.texts {
		t := &s.texts[i]
		for who, vote := range t.votes {
			replaced := t.replacedBy[who]&(1<<s.merged) != 0 || t.castOn[who] == a.pull
			if i != s.merged && vote != 0 && replaced {
				t.votes[who], t.signed = 0, false
			}
		}
	}
}

// owedWarrant is true if a pull request holds a text that was approved while none did.
func (s state) owedWarrant(pull int) bool {
	latest := s.pulls[pull].latest
	return latest != nil && s.texts[latest.content.text].approved() && !s.texts[latest.content.text].signed
}

func (s state) later(stop *action) *action {
	sameWave := s.stop != nil && s.stop.wave == stop.wave
	newer := sameWave && s.stop.id > stop.id && !stop.isClick()
	if sameWave && (s.stop.isClick() || newer) {
		return s.stop
	}
	return stop
}

func (s state) reject(a *action) (states []state) {
	t, p := &s.texts[a.seen.text], &s.pulls[a.pull.index]
	t.rejections[a.by], p.reviews[a.by], s.stop = a, nil, s.later(a)
	s.rejectedLast = true
	s.objections.answerHold(a)
	s.spend(a.seen.text)
	if a.mayHold(a.seen.text) {
		s.commit(a, "reject/"+a.by.login(), p.claim >= noWarrant && !a.mayLack(a.seen.text), revising)
	}
	// If the branch has moved on to a text that is approved, the rejection holds the pull request.
	for i := range texts {
		switch text := (a.content.text-1+i)%texts + 1; {
		case !a.mayHold(text):
		case s.texts[text].approved():
			states = append(states, s.object(a, true)...)
		default:
			states = append(states, s)
		}
	}
	return states
}

// spend ends a text's approval, and the scope with it. A person's pause still blocks.
func (s *state) spend(text int) {
	s.texts[text].votes, s.texts[text].signed, s.amending = [writers]uint64{}, false, false
	if scope := &s.grants[0]; scope.stop != nil {
		scope.state = ended
	} else {
		scope.state = noScope
	}
}

// finish uses up the approval of code that has merged. A merge that beat the
// loss of its green may deliver nothing.
func (s state) finish(a *action) []state {
	finished := s
	if finished.spend(a.content.text); s.lacks(a.pull.index, a.content) != 0 {
		return []state{finished, s}
	}
	return []state{finished}
}

// withdraw takes back what an action approved. If it repeated the vote of a
// review, that review goes too, with what it said of the code.
func (s state) withdraw(cast, a *action) []state {
	if !cast.byApprover() || !cast.approves() {
		return []state{s}
	}
	vote, without := s.texts[cast.seen.text].votes[cast.by], s
	for i, p := range s.pulls {
		if r := p.reviews[cast.by]; r != nil && r.seen.text == cast.seen.text &&
			(vote&cast.bit == 0 || vote&r.bit != 0) {
			without.pulls[i].reviews[cast.by] = nil
		}
	}
	switch {
	case vote&cast.bit != 0:
	case s.stop == nil:
		return []state{s}
	default:
		// A rejection may have ended the vote, and the oracle's memory of what repeated it.
		return []state{s, without}
	}
	without.unvote(cast, a)
	return []state{without}
}

func (s *state) unvote(cast, a *action) {
	text := cast.seen.text
	t := &s.texts[text]
	t.votes[cast.by] = 0
	if !t.signed || t.approved() {
		return
	}
	t.signed, s.amending = false, false
	if a.mayHold(text) {
		s.commit(a, "withdraw/"+a.account(), s.pulls[a.pull.index].claim > noWarrant && !a.mayLack(text), noWarrant)
	}
}

func (s state) dismiss(a *action) []state {
	r, p := a.target, &s.pulls[a.pull.index]
	if i := slices.Index(p.reviews[:], r); i >= 0 {
		p.reviews[i] = nil
	}
	if r.kind == requestChanges && r.byApprover() && a.byApprover() {
		s.objections.dismiss(r)
	}
	return s.withdraw(r, a)
}

// commit owes the branch one commit, which leaves its claim as given. It is not
// certain if the claim may say so already, or the branch may move on first.
func (s *state) commit(a *action, commit string, certain bool, claim int) {
	p := &s.pulls[a.pull.index]
	p.commits += commit
	if !certain || a.overtook {
		p.commits += "?"
		if claim != p.claim {
			claim = unknown
		}
	}
	p.commits, p.claim = p.commits+" ", claim
}

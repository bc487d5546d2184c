package simulation

// objection is a request for changes, or a rejection that holds a pull request in place of a text.
type objection struct {
	by *action
	// code is what the pull request held when the App heard it.
	code int
}

func (o objection) wasMadeOn(pull int) bool { return o.by != nil && o.by.pull.index == pull }

// objections is what one person has standing against a pull request.
type objections struct{ changes, hold objection }

// objectionTable says what would stand against each pull request if it held each code, since
// an objection stays with its pull request, and follows its code into the other.
type objectionTable [2][codes + 1][writers]objections

// update changes a person's objections to the action's pull request, and to the code wherever it is.
// One that was made on the other pull request stays there, since it may be to more than the code.
func (t *objectionTable) update(a *action, code int, change func(*objections)) {
	for pull := range t {
		for c := range t[pull] {
			if sameCode := c == code && c != 0; sameCode || pull == a.pull.index {
				o := &t[pull][c][a.by]
				before := *o
				change(o)
				if pull != a.pull.index && before.changes.wasMadeOn(pull) {
					o.changes = before.changes
				}
				if pull != a.pull.index && before.hold.wasMadeOn(pull) {
					o.hold = before.hold
				}
			}
		}
	}
}

// dismiss lifts what a review objected.
func (t *objectionTable) dismiss(review *action) {
	for code := range codes + 1 {
		t.update(review, code, func(o *objections) {
			if o.changes.by == review {
				o.changes = objection{}
			}
			if o.hold.by == review {
				o.hold = objection{}
			}
		})
	}
}

// answerHold is the effect of a later word on the spec. It leaves a request for changes standing.
func (t *objectionTable) answerHold(a *action) {
	t.update(a, 0, func(o *objections) { o.hold = objection{} })
}

// withEachCode returns a state for each code that the branch may have held when the App heard the action.
func (s state) withEachCode(a *action, change func(s *state, code int)) (states []state) {
	for i := range codes + 1 {
		if code := (a.content.code + i) % (codes + 1); i == 0 || a.holdsCode&(1<<code) != 0 {
			next := s
			change(&next, code)
			states = append(states, next)
		}
	}
	return states
}

// object records a request for changes, or a hold. Either ends the person's approval of the code.
func (s state) object(a *action, isHold bool) []state {
	s.pulls[a.pull.index].reviews[a.by], s.stop = nil, s.later(a)
	return s.withEachCode(a, func(s *state, code int) {
		s.objections.update(a, code, func(o *objections) {
			if isHold {
				o.hold = objection{a, code}
			} else {
				o.changes = objection{a, code}
			}
		})
	})
}

// liftObjections is the effect of an approving review on its giver's objections.
func (s state) liftObjections(a *action, reviewsCode bool) []state {
	return s.withEachCode(a, func(s *state, code int) {
		own := s.objections[a.pull.index][code][a.by]
		latest := own.changes
		holdIsLater := own.hold.by != nil && latest.by != nil && own.hold.by.id > latest.by.id
		if latest.by == nil || holdIsLater {
			latest = own.hold
		}
		if latest.by != nil || reviewsCode {
			s.objections.update(a, latest.code, func(o *objections) { *o = objections{} })
		}
	})
}

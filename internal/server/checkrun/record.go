package checkrun

import (
	"slices"
	"time"
)

// State is what is known of the check run on the present head.
type State string

// The package's doc explains each state.
const (
	Unconfirmed State = "unconfirmed"
	MaybeGreen  State = "maybe green"
	Green       State = "green"
	NotGreen    State = "not green"
	Yielded     State = "yielded"
)

// Place is where a check run is.
type Place struct {
	Head  string `json:"head"`
	Check string `json:"check"`
}

// Record is the stored side of the machine. Its fields are exported for JSON: only its methods change them.
type Record struct {
	// ExternalID names the last run that was about to be posted. PostedAt is when GitHub last took one.
	ExternalID string    `json:"run,omitempty"`
	PostedAt   time.Time `json:"runAt,omitzero"`
	// Replaces names the run that GitHub showed when that one was about to be posted.
	Replaces string `json:"replaces,omitempty"`
	// Posted and Green encode the State.
	Posted bool `json:"posted,omitempty"`
	Green  bool `json:"green,omitempty"`
	// InProgress is the id of our last run until it completes.
	InProgress int64 `json:"open,omitempty"`
	// StaleSuccesses are at the places that the pull request has left, oldest first.
	StaleSuccesses []Place `json:"left,omitempty"`
	// FaultHead is the head on which a persistent failure has been reported.
	FaultHead string `json:"fault,omitempty"`
}

// State decodes the stored flags.
func (r *Record) State() State {
	switch {
	case r.Posted && r.Green:
		return Green
	case r.Green:
		return MaybeGreen
	case !r.Posted:
		return Unconfirmed
	case r.ExternalID == "":
		return Yielded
	}
	return NotGreen
}

func (r *Record) enter(s State) {
	r.Posted = s == Green || s == NotGreen || s == Yielded
	r.Green = s == Green || s == MaybeGreen
}

func unconfirmed(mayBeGreen bool) State {
	if mayBeGreen {
		return MaybeGreen
	}
	return Unconfirmed
}

// Explains reports whether the record accounts for GitHub showing the run with that external id.
func (r *Record) Explains(externalID string) bool {
	return externalID == r.ExternalID || (!r.Posted && externalID == r.Replaces)
}

// Move follows the pull request to another head or check name.
func (r *Record) Move(from, to Place) {
	if from == to {
		return
	}
	if r.Green {
		r.StaleSuccesses = append(r.StaleSuccesses, from)
	}
	r.enter(unconfirmed(slices.Contains(r.StaleSuccesses, to)))
	r.DropStale(to)
}

// Rerequest records that someone pressed Re-run. GitHub then waits for a write, even of what it already shows.
func (r *Record) Rerequest() {
	r.FaultHead = ""
	r.enter(unconfirmed(r.Green))
}

// DropStale forgets a stale success, once it is cancelled or current again.
func (r *Record) DropStale(at Place) {
	r.StaleSuccesses = slices.DeleteFunc(r.StaleSuccesses, func(p Place) bool { return p == at })
}

// Begin records a plan's intent to show the run with that external id. For a Post, store the record before writing.
func (r *Record) Begin(p Plan, externalID string) {
	if !p.fault {
		r.FaultHead = ""
	}
	switch p.Action {
	case Post:
		r.ExternalID = externalID
		r.enter(p.during)
	case Yield:
		r.ExternalID = ""
		r.enter(Yielded)
	}
}

// Confirm records that GitHub took a Post, as the run with that id.
func (r *Record) Confirm(p Plan, id int64, now time.Time) {
	r.PostedAt, r.InProgress = now, 0
	r.enter(NotGreen)
	switch p.Conclusion {
	case Success:
		r.enter(Green)
	case "":
		r.InProgress = id
	}
	if p.faultHead != "" {
		r.FaultHead = p.faultHead
	}
}

// Refused records that a rate limit kept a Post from GitHub, so a success shows only if one may have before.
func (r *Record) Refused(wasGreen bool) { r.enter(unconfirmed(wasGreen)) }

// ForgetFault lets a failure of another kind be reported on the same head.
func (r *Record) ForgetFault() { r.FaultHead = "" }

// Fail records that a Post failed. It may have completed the run all the same, so that run is not updated again.
func (r *Record) Fail() { r.InProgress = 0 }

// Close ends the check of a closed pull request, once PlanClose's write is done.
func (r *Record) Close() {
	r.ExternalID, r.InProgress = "", 0
	r.enter(Unconfirmed)
}

package checkrun

import (
	"slices"
	"time"
)

// A pull request's severity. Of those that share a head, the worst owns the check run.
const (
	Passing = iota
	Waiting // also of one that has no verdict yet
	NeedsPerson
	NeedsAuthor
)

// Success is the conclusion of a verdict that passes.
const Success = "success"

// maxStale is how many successes on earlier heads are kept before the oldest is cancelled.
const maxStale = 10

// Run is a check run as GitHub shows it. It is zero where there is none.
type Run struct {
	ID                                   int64
	Name, Status, Conclusion, ExternalID string
}

// AllowsMerge reports whether the run satisfies a required check.
func (r Run) AllowsMerge() bool { return r.Conclusion == Success || r.Conclusion == "neutral" }

// Pull is an open pull request, as far as it bears on the check run of its head.
type Pull struct {
	Number, Severity int
	PostedAt         time.Time
}

// Shown is what a plan starts from, besides the Record.
type Shown struct {
	Run Run
	// RunFor is the pull request that Run was posted for.
	RunFor int
	// SameHead holds the other open pull requests with this head and check name.
	SameHead []Pull
}

// Action is what to do with the check run.
type Action int

// Keep and Yield write nothing to GitHub.
const (
	Keep Action = iota
	Yield
	Post
	Cancel
)

// Plan is one step of the machine.
type Plan struct {
	Action     Action
	Conclusion string
	// Update is the run that a Post overwrites, or 0 for a new one.
	Update int64
	// Revokes is true when a fault notice replaces a success, which must not wait for quota.
	Revokes bool
	// WakeOwner is true when the pull request that is yielded to has yet to post.
	WakeOwner bool

	// during is the state between Begin and Confirm.
	during    State
	fault     bool
	faultHead string
}

// Owner returns the number of the pull request whose verdict a shared head shows: the worst, then the oldest.
func Owner(self Pull, sameHead []Pull) int {
	owner := self
	for _, other := range sameHead {
		winsTie := other.Severity == owner.Severity && other.Number < owner.Number
		if other.Severity > owner.Severity || winsTie {
			owner = other
		}
	}
	return owner.Number
}

// Verdict is a decision's run.
type Verdict struct {
	For                    Pull
	ExternalID, Conclusion string
}

// PlanVerdict makes the head show a verdict, unless it does so already or another pull request owns it.
func (r *Record) PlanVerdict(shown Shown, want Verdict) Plan {
	if owner := Owner(want.For, shown.SameHead); owner != want.For.Number {
		return Plan{Action: Yield, WakeOwner: shown.RunFor != owner}
	}
	// A read may lag, and a write may fail after it took effect, so GitHub and the record must agree.
	agreed := r.Posted && r.ExternalID == want.ExternalID && shown.Run.ExternalID == want.ExternalID
	overwritten := slices.ContainsFunc(shown.SameHead, func(other Pull) bool { return other.PostedAt.After(r.PostedAt) })
	if agreed && !overwritten {
		return Plan{Action: Keep}
	}
	return r.post(shown.Run, want.Conclusion, r.Green || want.Conclusion == Success)
}

// Fault is a pass that could not reach a verdict on Head.
type Fault struct {
	Head string
	// Observe is true when the policy blocks nothing. Persistent is true once retries have not helped.
	Observe, Persistent bool
}

// PlanFault revokes a success at once, since the event that could not be read
// may have ended it. Otherwise it reports a persistent fault, once for each head.
func (r *Record) PlanFault(shown Shown, f Fault) Plan {
	reported := r.FaultHead == f.Head
	otherPasses := slices.ContainsFunc(shown.SameHead, func(other Pull) bool { return other.Severity == Passing })
	inheritsSuccess := otherPasses && !reported && r.InProgress == 0
	revokes := !f.Observe && (r.Green || shown.Run.AllowsMerge() || inheritsSuccess)
	due := f.Persistent && !reported
	if !revokes && !due {
		return Plan{Action: Keep, fault: true}
	}
	conclusion := ""
	switch {
	case f.Observe:
		conclusion = "neutral"
	case f.Persistent:
		conclusion = "action_required"
	}
	plan := r.post(shown.Run, conclusion, revokes)
	plan.Revokes, plan.fault = revokes, true
	if f.Persistent {
		plan.faultHead = f.Head
	}
	return plan
}

func (r *Record) post(shown Run, conclusion string, mayBeGreen bool) Plan {
	plan := Plan{Action: Post, Conclusion: conclusion, during: unconfirmed(mayBeGreen)}
	// GitHub cannot reopen a completed run, and a button must stay with what its run showed.
	if shown.Status != "completed" && shown.ID == r.InProgress {
		plan.Update = shown.ID
	}
	return plan
}

// PlanClose cancels the run of a pull request that was closed without a merge,
// so that another with the same head cannot merge on it.
func (r *Record) PlanClose(shown Run, wasOpen bool) Plan {
	uncancelled := wasOpen && shown.ID != 0 && shown.Conclusion != "cancelled"
	if r.ExternalID != "" || uncancelled {
		return Plan{Action: Cancel}
	}
	return Plan{Action: Keep}
}

// PlanStale returns the stale successes to cancel, so that going back to one cannot merge.
// Unless all is set, the newest under the present check name stay, as nobody has objected to them.
func (r *Record) PlanStale(check string, all bool) (cancel []Place) {
	for _, at := range r.StaleSuccesses {
		if all || at.Check != check || len(r.StaleSuccesses)-len(cancel) > maxStale {
			cancel = append(cancel, at)
		}
	}
	return cancel
}

package checkrun

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

var (
	noon  = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	here  = Place{"h1", "specwarrant"}
	there = Place{"h2", "specwarrant"}
	self  = Pull{Number: 5}
)

// records has one record in each state. The run that each last meant to post is "old".
var records = map[State]Record{
	Unconfirmed: {ExternalID: "old"},
	MaybeGreen:  {ExternalID: "old", Green: true},
	Green:       {ExternalID: "old", Posted: true, Green: true, PostedAt: noon},
	NotGreen:    {ExternalID: "old", Posted: true, PostedAt: noon},
	Yielded:     {Posted: true},
}

func begin(r *Record, conclusion string, sameHead ...Pull) Plan {
	plan := r.PlanVerdict(Shown{SameHead: sameHead}, Verdict{For: self, ExternalID: "new", Conclusion: conclusion})
	r.Begin(plan, "new")
	return plan
}

func TestEveryTransition(t *testing.T) {
	from := []State{Unconfirmed, MaybeGreen, Green, NotGreen, Yielded}
	always := func(s State) []State { return slices.Repeat([]State{s}, len(from)) }
	keepsDoubt := []State{Unconfirmed, MaybeGreen, MaybeGreen, Unconfirmed, Unconfirmed}
	fault := func(shown Run, f Fault) func(*Record) {
		return func(r *Record) { r.Begin(r.PlanFault(Shown{Run: shown}, f), "notice") }
	}
	for name, c := range map[string]struct {
		event func(*Record)
		want  []State
	}{
		"a success is intended":   {func(r *Record) { begin(r, Success) }, always(MaybeGreen)},
		"a success fails":         {func(r *Record) { begin(r, Success); r.Fail() }, always(MaybeGreen)},
		"a success is taken":      {func(r *Record) { r.Confirm(begin(r, Success), 1, noon) }, always(Green)},
		"a block is intended":     {func(r *Record) { begin(r, "failure") }, keepsDoubt},
		"a block fails":           {func(r *Record) { begin(r, "failure"); r.Fail() }, keepsDoubt},
		"a block is taken":        {func(r *Record) { r.Confirm(begin(r, "failure"), 1, noon) }, always(NotGreen)},
		"a worse one has it":      {func(r *Record) { begin(r, Success, Pull{Number: 9, Severity: Waiting}) }, always(Yielded)},
		"a brief fault":           {fault(Run{}, Fault{Head: "h1"}), []State{Unconfirmed, MaybeGreen, MaybeGreen, NotGreen, Yielded}},
		"a persistent fault":      {fault(Run{}, Fault{Head: "h1", Persistent: true}), keepsDoubt},
		"a fault over a success":  {fault(Run{Conclusion: Success}, Fault{Head: "h1"}), always(MaybeGreen)},
		"a fault while observing": {fault(Run{}, Fault{Head: "h1", Persistent: true, Observe: true}), always(Unconfirmed)},
		"the head stays":          {func(r *Record) { r.Move(here, here) }, from},
		"the head moves":          {func(r *Record) { r.Move(here, there) }, always(Unconfirmed)},
		"the head moves back":     {func(r *Record) { r.Move(here, there); r.Move(there, here) }, keepsDoubt},
		"it closes":               {(*Record).Close, always(Unconfirmed)},
	} {
		for i, state := range from {
			r := records[state]
			c.event(&r)
			if got := r.State(); got != c.want[i] {
				t.Errorf("%s when %s: %s, want %s", name, state, got, c.want[i])
			}
		}
	}
}

func TestPlanVerdict(t *testing.T) {
	same := Run{ID: 7, Status: "completed", ExternalID: "old"}
	running := Record{ExternalID: "pending", Posted: true, InProgress: 7}
	beside := func(other Pull, runFor int) Shown { return Shown{Run: same, RunFor: runFor, SameHead: []Pull{other}} }
	for name, c := range map[string]struct {
		record Record
		shown  Shown
		want   Plan
	}{
		"both sides agree":          {records[Green], Shown{Run: same}, Plan{Action: Keep}},
		"GitHub shows another":      {records[Green], Shown{Run: Run{ID: 7, ExternalID: "other"}}, Plan{Action: Post}},
		"we last posted another":    {Record{ExternalID: "other", Posted: true}, Shown{Run: same}, Plan{Action: Post}},
		"the write is unconfirmed":  {records[MaybeGreen], Shown{Run: same}, Plan{Action: Post}},
		"our run is in progress":    {running, Shown{Run: Run{ID: 7, Status: "in_progress"}}, Plan{Action: Post, Update: 7}},
		"our run has completed":     {running, Shown{Run: same}, Plan{Action: Post}},
		"another's is in progress":  {running, Shown{Run: Run{ID: 8, Status: "in_progress"}}, Plan{Action: Post}},
		"a newer equal posted once": {records[Green], beside(Pull{9, Passing, noon.Add(-time.Second)}, 5), Plan{Action: Keep}},
		"a newer equal posted last": {records[Green], beside(Pull{9, Passing, noon.Add(time.Second)}, 5), Plan{Action: Post}},
		"an older equal has posted": {records[Green], beside(Pull{Number: 2}, 2), Plan{Action: Yield}},
		"a worse one has not":       {records[Green], beside(Pull{Number: 9, Severity: Waiting}, 5), Plan{Action: Yield, WakeOwner: true}},
	} {
		got := c.record.PlanVerdict(c.shown, Verdict{For: self, ExternalID: "old", Conclusion: Success})
		if got.Action != c.want.Action || got.Update != c.want.Update || got.WakeOwner != c.want.WakeOwner {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestPlanFault(t *testing.T) {
	brief, lasting := Fault{Head: "h1"}, Fault{Head: "h1", Persistent: true}
	otherPasses := Shown{SameHead: []Pull{{Number: 2, Severity: Passing}}}
	keep, revoke, report := Plan{}, Plan{Action: Post, Revokes: true}, Plan{Action: Post, Conclusion: "action_required"}
	for name, c := range map[string]struct {
		record Record
		shown  Shown
		fault  Fault
		want   Plan
	}{
		"brief":                         {records[NotGreen], Shown{}, brief, keep},
		"brief, over our success":       {records[MaybeGreen], Shown{}, brief, revoke},
		"brief, over a neutral run":     {Record{}, Shown{Run: Run{Conclusion: "neutral"}}, brief, revoke},
		"brief, over another's success": {Record{}, otherPasses, brief, revoke},
		"that success is revoked":       {Record{InProgress: 7}, otherPasses, brief, keep},
		"that success is reported over": {Record{FaultHead: "h1"}, otherPasses, brief, keep},
		"lasting":                       {Record{}, Shown{}, lasting, report},
		"lasting, and reported":         {Record{FaultHead: "h1"}, Shown{}, lasting, keep},
		"lasting, on a new head":        {Record{FaultHead: "h0"}, Shown{}, lasting, report},
		"brief, observing":              {records[Green], Shown{}, Fault{Head: "h1", Observe: true}, keep},
		"lasting, observing":            {records[Green], Shown{}, Fault{"h1", true, true}, Plan{Action: Post, Conclusion: "neutral"}},
	} {
		got := c.record.PlanFault(c.shown, c.fault)
		if got.Action != c.want.Action || got.Conclusion != c.want.Conclusion || got.Revokes != c.want.Revokes {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAFaultIsReportedOnceUntilTheNextVerdict(t *testing.T) {
	var r Record
	report := func(arrives bool) bool {
		plan := r.PlanFault(Shown{}, Fault{Head: "h1", Persistent: true})
		r.Begin(plan, "notice")
		if plan.Action == Post && arrives {
			r.Confirm(plan, 1, noon)
		}
		return plan.Action == Post
	}
	got := []bool{report(false), report(true), report(true), report(true)}
	begin(&r, "failure")
	got = append(got, report(true))
	if want := []bool{true, true, false, false, true}; !slices.Equal(got, want) {
		t.Errorf("posted %v, want %v", got, want)
	}
}

func TestOnlyAConfirmedPendingRunIsUpdated(t *testing.T) {
	var r Record
	r.Confirm(begin(&r, ""), 7, noon)
	pending := r.InProgress
	begin(&r, Success)
	r.Fail()
	if pending != 7 || r.InProgress != 0 {
		t.Errorf("in progress: %d, and %d after a failed write; want 7 and 0", pending, r.InProgress)
	}
}

func TestPlanClose(t *testing.T) {
	for name, c := range map[string]struct {
		record  Record
		shown   Run
		wasOpen bool
		want    Action
	}{
		"our run, not yet shown": {records[MaybeGreen], Run{}, true, Cancel},
		"a run we lost track of": {Record{}, Run{ID: 7, Conclusion: Success}, true, Cancel},
		"no run":                 {Record{}, Run{}, true, Keep},
		"already cancelled":      {Record{}, Run{ID: 7, Conclusion: "cancelled"}, true, Keep},
		"closed before":          {Record{}, Run{ID: 7, Conclusion: Success}, false, Keep},
	} {
		if got := c.record.PlanClose(c.shown, c.wasOpen).Action; got != c.want {
			t.Errorf("%s: action %d, want %d", name, got, c.want)
		}
	}
}

func TestPlanStale(t *testing.T) {
	renamed := Place{"h1", "specwarrant (release)"}
	var many []Place
	for i := range maxStale + 2 {
		many = append(many, Place{fmt.Sprint(i), here.Check})
	}
	for name, c := range map[string]struct {
		stale, want []Place
		all         bool
	}{
		"earlier heads stay": {stale: many[:maxStale]},
		"too many":           {stale: many, want: many[:2]},
		"another name":       {stale: []Place{here, renamed}, want: []Place{renamed}},
		"someone objected":   {stale: []Place{here, there}, want: []Place{here, there}, all: true},
	} {
		r := Record{StaleSuccesses: c.stale}
		if got := r.PlanStale(here.Check, c.all); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

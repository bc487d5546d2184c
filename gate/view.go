package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// view is the content at one head, read against the policy and the ledger as
// they stand. A new entry outdates it.
type view struct {
	*change.Change
	specs []*standing
	files []FileRoute
	// code is what the files need; route also counts what the specs need.
	code    needs
	route   Route
	reasons []Need
	// rejected is the rejection that holds the pull request on approve.
	rejected *ledger.Entry
	// noSpec is the decision that lowered the default route.
	noSpec *ledger.Entry
}

// standing is a spec, its history, and what this pull request needs of it.
type standing struct {
	*change.Spec
	history
	needsApproval bool
	// owed holds the criteria still to be covered, taken those that the code takes on.
	owed, taken []spec.Criterion
}

// spent reports whether the spec is delivered and the pull request leaves it as it is.
func (s *standing) spent() bool { return s.finished && !s.Added && !s.Edited }

func (v *view) live() []*standing {
	return slices.DeleteFunc(slices.Clone(v.specs), (*standing).spent)
}

func (j *judgement) view(c *change.Change) *view {
	v := &view{Change: c}
	for i := range c.Specs {
		s := &standing{Spec: &c.Specs[i], history: j.book.history(&c.Specs[i])}
		s.owed = s.owes()
		v.specs = append(v.specs, s)
	}
	v.rejected = j.holdingRejection(v)
	r := router{policy: j.Policy, raise: v.raise()}
	if e, ok := j.book.last(func(e *ledger.Entry) bool { return e.Kind == ledger.NoSpec && e.PR == j.Pull.Number }); ok && v.rejected == nil {
		v.noSpec, r.noSpec = &e, true
	}
	for _, rule := range j.Policy.Rules {
		r.holds = append(r.holds, j.meets(rule, v))
	}
	for _, f := range c.Code {
		v.files = append(v.files, r.route(f.Path))
	}
	for _, path := range c.Deleted {
		f := FileRoute{Path: path, Route: Review}
		r.apply(&f, Review, "built-in: a spec is deleted")
		v.files = append(v.files, f)
	}
	for _, f := range v.files {
		v.code |= f.needs
	}

	all := v.code
	for _, s := range v.live() {
		if why := v.whyApprove(s, r.raise); why != "" || v.code.has(needApproval) {
			s.needsApproval = true
			all |= needApproval
			if why != "" {
				r.because(needApproval, why, s.Path)
			}
		}
		if v.code.has(needCoverage) {
			s.taken = j.takes(v, s)
		}
	}
	if v.rejected != nil && !all.has(needApproval) && len(v.files) > 0 {
		all |= needApproval
		r.because(needApproval, r.raise, v.rejected.Path)
	}
	slices.SortStableFunc(r.reasons, byNeed)
	v.route, v.reasons = all.route(), r.reasons
	return v
}

// whyApprove says why a spec needs approval whatever the code's route, if it does.
func (v *view) whyApprove(s *standing, raise string) string {
	rides := s.Added && !s.finished && v.code.has(needCoverage)
	switch {
	case s.Edited:
		return "built-in: a spec is changed"
	case s.Added && !rides:
		return "built-in: a spec is added"
	case s.rejected != nil && len(v.files) > 0:
		return raise
	}
	return ""
}

// raise says why the pull request goes to approve whatever the rules say, if it does.
func (v *view) raise() string {
	if v.rejected != nil {
		return "built-in: rejected by " + v.rejected.Actor.Login
	}
	for _, s := range v.live() {
		switch o := s.Order; {
		case o.Type == "public-api" || o.Type == "unknown":
			return "built-in: the spec's type is " + o.Type
		case !slices.Contains([]string{"", "low", "medium"}, o.Risk):
			return "built-in: the spec's risk is " + o.Risk
		}
	}
	return ""
}

// holdingRejection returns the rejection, of this pull request or of one of
// its claims, that no approval has followed.
func (j *judgement) holdingRejection(v *view) *ledger.Entry {
	after := int64(0)
	for _, s := range v.specs {
		if len(s.rejections) > 0 {
			return &s.rejections[0]
		}
		if s.rejected != nil {
			return s.rejected
		}
		if s.former != nil {
			after = max(after, s.former.Seq)
		}
	}
	e, ok := j.book.last(func(e *ledger.Entry) bool {
		return e.PR == j.Pull.Number && (e.Kind == ledger.Reject || e.Kind == ledger.Warrant)
	})
	if ok && e.Kind == ledger.Reject && e.Seq > after {
		return &e
	}
	return nil
}

// owes returns the criteria that the change adds or rewords, and those that the claim still holds.
func (s *standing) owes() []spec.Criterion {
	if s.spent() {
		return nil
	}
	fresh, restated := set(s.Fresh), set(s.Restated)
	// Of a spec that was only named, and that no merge or warrant accounts for, all is open.
	whole := !s.Added && !s.Edited && !s.merged && len(s.held) == 0
	var owed []spec.Criterion
	for _, c := range s.Criteria {
		if key := c.Key(); s.held[key] || fresh[key] && !s.delivered[key] || whole && !restated[key] {
			owed = append(owed, c)
		}
	}
	return owed
}

func set(keys []string) map[string]bool {
	in := make(map[string]bool, len(keys))
	for _, k := range keys {
		in[k] = true
	}
	return in
}

// takes narrows what is owed to the "Covers:" line, where the policy allows one.
func (j *judgement) takes(v *view, s *standing) []spec.Criterion {
	if !j.Policy.Coverage.Partial || len(v.Covers) == 0 {
		return s.owed
	}
	names := set(nil)
	for _, name := range v.Covers {
		names[strings.ToLower(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(s.owed), func(c spec.Criterion) bool {
		return !slices.ContainsFunc(s.names(c), func(n string) bool { return names[strings.ToLower(n)] })
	})
}

// names lists the ways to write a criterion's id, with its claim's and without.
func (s *standing) names(c spec.Criterion) []string {
	return []string{c.ID, s.ID + ":" + c.ID, s.ID + "/" + c.ID}
}

func (s *standing) is(c spec.Criterion, name string) bool {
	return slices.ContainsFunc(s.names(c), func(n string) bool { return strings.EqualFold(n, name) })
}

func keysOf(criteria []spec.Criterion) []string {
	keys := make([]string, len(criteria))
	for i, c := range criteria {
		keys[i] = c.Key()
	}
	return keys
}

// p0 lists the open findings that block approval.
func (s *standing) p0() []string {
	var open []string
	for _, f := range s.Findings {
		if f.Level == spec.P0 {
			open = append(open, fmt.Sprintf("line %d: %s", f.Line, f.Message))
		}
	}
	if s.Broken {
		open = append(open, "`"+claim.Path(s.ID)+"` cannot be read")
	}
	for _, r := range s.reviews() {
		if r.P0 > 0 {
			open = append(open, describeReview(r))
		}
	}
	return open
}

func (s *standing) reviews() []claim.Review {
	if s.Claim == nil {
		return nil
	}
	return s.Claim.Reviews
}

func describeReview(r claim.Review) string {
	text := fmt.Sprintf("%s found %d P0, %d P1, %d P2", r.Kind, r.P0, r.P1, r.P2)
	if len(r.Details) > 0 {
		text += " (" + list(r.Details, "; ") + ")"
	}
	return text
}

// authorsState returns the claim's subStatus while the author's own tools are
// at work on the spec. The App's spec_revising, written at a rejection, is not
// theirs until they have started another round of review.
func (j *judgement) authorsState(s *standing) string {
	if s.Claim == nil {
		return ""
	}
	switch state := s.Claim.SubStatus; state {
	case claim.Drafting, claim.ReviewRequested:
		return state
	case claim.Revising:
		e, ok := j.book.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Reject && onClaim(e, s.Spec) })
		if !j.Local && (!ok || e.Iteration != s.Claim.Iteration) {
			return state
		}
	}
	return ""
}

// entry starts a ledger entry about the spec.
func (s *standing) entry(base ledger.Entry, kind ledger.Kind) ledger.Entry {
	base.Kind, base.Claim, base.Path, base.Digest = kind, s.ID, s.Path, s.Digest
	if s.Claim != nil {
		base.Iteration = s.Claim.Iteration
	}
	return base
}

// list joins the first few items, and counts the rest.
func list(items []string, sep string) string {
	const most = 5
	if len(items) <= most {
		return strings.Join(items, sep)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], sep), len(items)-most)
}

func ticked(items []string) string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = "`" + item + "`"
	}
	return list(out, ", ")
}

package gate

import (
	"fmt"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// maxDriftFindings bounds the criteria that get a finding of their own, since one deleted folder can disturb hundreds.
const maxDriftFindings = 20

const driftCause = "a delivered criterion's evidence changes"

// checkDrift names each delivered criterion whose cited lines or tagged tests the pull request changes.
// Under "drift: block" a finding blocks until an owner of its spec has reviewed this change.
func checkDrift(v *snapshot) []Finding {
	var reviews []ledger.Entry
	if v.Policy.Coverage.BlockDrift && len(v.change.Drift) > 0 {
		reviews = filter(latestReviews(v.inputs), func(e ledger.Entry) bool { return isCurrentReview(v, e) })
	}
	var found []Finding
	var rest []string
	restBlocks := false
	for _, d := range v.change.Drift {
		f := Finding{
			Code: codeDrift, Who: Human, File: d.SpecFile, Line: d.Criterion.Line, Message: describeDrift(d),
			Next: "Check that the criterion still holds. If it is meant to change, edit `" + d.SpecFile + "`.",
		}
		if first := d.Losses[0]; !first.Gone {
			f.File, f.Line = first.File, first.Line
		}
		if v.Policy.Coverage.BlockDrift {
			t := v.people.count(v.people.setsFor([]FileRoute{{Path: d.SpecFile, needs: needReview}}, needReview), reviews)
			if !t.met() {
				f.Blocking = true
				f.Next = "An approving review by " + joinCapped(t.waiting(), " and ") + " says that the criterion still holds."
			}
		}
		if len(found) < maxDriftFindings {
			found = append(found, f)
		} else {
			rest, restBlocks = append(rest, d.Claim+":"+d.Criterion.ID), restBlocks || f.Blocking
		}
	}
	if len(rest) > 0 {
		found = append(found, Finding{
			Code: codeDrift, Blocking: restBlocks, Who: Human,
			Message: fmt.Sprintf("The evidence of %d more delivered criteria changes: %s.", len(rest), codeList(rest)),
			Next:    "Their specs' owners should check that they still hold. `specwarrant trace` on this branch lists them all.",
		})
	}
	return found
}

func describeDrift(d change.Drift) string {
	var words, losses []string
	for _, cl := range []clause{{name: "given", text: d.Criterion.Given}, {name: "when", text: d.Criterion.When}} {
		if cl.text != "" {
			words = append(words, cl.name+" "+cl.text+", ")
		}
	}
	if len(words) > 0 {
		words = append(words, "then ")
	}
	for _, l := range d.Losses {
		verb, what := "changes", "the cited line"
		if l.Gone {
			verb = "removes"
		}
		if l.Uncited {
			what = "the citation of"
		}
		if l.Test != "" {
			what = "the tagged test “" + l.Test + "” at"
		}
		losses = append(losses, fmt.Sprintf("%s %s `%s:%d`", verb, what, l.File, l.Line))
	}
	return fmt.Sprintf("`%s:%s` was delivered earlier: “%s%s”. This pull request %s.",
		d.Claim, d.Criterion.ID, strings.Join(words, ""), d.Criterion.Then, joinCapped(losses, ", and "))
}

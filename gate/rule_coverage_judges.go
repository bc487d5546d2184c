package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/ledger"
)

// maxFailures is the number of the model's failures, on one pull request, that hands a criterion to a person.
const maxFailures = 3

// applyVerifiers takes the VerifyResults of the Apps that the policy trusts. A FAIL on this code outweighs any PASS.
func (r *coverageResult) applyVerifiers(v *snapshot, all []*criterion) {
	fails := standingFails(v)
	for _, c := range all {
		if e := fails[c.Criterion.Key()]; e != nil && !c.isDecided() {
			r.applyFail(c, e.Actor.Login, e.Reason)
		}
	}
	for _, app := range unfinishedVerifiers(v) {
		if !slices.ContainsFunc(v.Checks, func(run CheckRun) bool { return run.AppID == app.ID }) {
			r.add(Finding{
				Code: codeCheckMissing, Blocking: true, Who: Machine, Next: "Wait for it, or have it run on this head.",
				Message: "The verifier `" + app.Login + "` has started on another commit with the same code, and has not finished.",
			})
		}
	}
	for _, run := range filter(v.Checks, v.Policy.Coverage.trusts) {
		if run.Conclusion == "" {
			message := "The verifier's check `" + run.Name + "` is running."
			r.add(Finding{Code: codeCheckMissing, Blocking: true, Who: Machine, Message: message, Next: "Wait for it."})
			continue
		}
		if len(run.Results) == 0 && !slices.Contains([]string{"success", "neutral", "skipped"}, run.Conclusion) {
			r.add(Finding{
				Code: codeCheckFailed, Blocking: true, Who: Author, Next: "Fix what it reports, or run it again.",
				Message: "The verifier's check `" + run.Name + "` concluded `" + run.Conclusion + "`, with no result that can be read.",
			})
		}
		bySpec := map[*specState]results{}
		for _, s := range v.specs {
			bySpec[s], _ = groupResults(s, run.Results)
		}
		outdated := sawOtherDiff(v, run)
		for _, c := range all {
			switch cites := bySpec[c.spec].cites[c.ID]; {
			case len(cites) == 0 || c.isDecided() || c.isProse():
			case outdated:
				c.handOver("The PASS of " + run.AppSlug + " was given when this commit had another base. A new run of it would count.")
			default:
				applyPass(v, c, run.AppSlug, cites)
			}
		}
	}
}

func (r *coverageResult) applyFail(c *criterion, judge, reason string) {
	c.Rung, c.Judge, c.Citations, c.Note = RungNone, judge, c.own, ""
	if len(c.own) > 0 {
		c.Rung = RungCited
	}
	message := fmt.Sprintf("%s: %s says FAIL: %s", c.ID, judge, reason)
	r.block(c, Finding{Code: codeFailed, Who: Author, Message: message, Next: c.fixOrWaive()})
}

// applyPass accepts a judge's PASS only if its own citations pass the first rung.
func applyPass(v *snapshot, c *criterion, judge string, cites []coverage.Citation) {
	cites = slices.Clone(cites)
	for i := range cites {
		cites[i].ID = c.ID
	}
	lines, found := checkCitations(c.Criterion, cites, v.lazy.source)
	if len(found) > 0 {
		c.handOver("The PASS of " + judge + " fails the mechanical checks: " + found[0].Message)
		return
	}
	if !slices.ContainsFunc(lines, func(l CitedLine) bool { return l.Hollow == "" }) {
		c.handOver("The PASS of " + judge + " cites only " + lines[0].Hollow + ".")
		return
	}
	c.Rung, c.Judge, c.Citations, c.Note = RungJudged, judge, lines, ""
}

// verdictKey names the one verdict that a model and prompt give on a criterion and a change.
func (m Judge) verdictKey(criterion, code string) string {
	sum := sha256.Sum256([]byte(strings.Join([]string{criterion, code, m.Model, m.Prompt}, "\n")))
	return hex.EncodeToString(sum[:16])
}

// applyModel applies the model's verdicts, asks for those that are missing, and returns the criteria that are left to a person.
func (r *coverageResult) applyModel(v *snapshot, all []*criterion, blocked bool) (forPeople []*criterion) {
	model, code := v.Judge, v.change.CodeDigest()
	verdicts, failures := map[string]coverage.Verdict{}, map[string]int{}
	for _, verdict := range model.Verdicts {
		verdicts[verdict.Key] = verdict
		if verdict.PR == v.Pull.Number && verdict.Outcome == coverage.Fail {
			failures[verdict.Criterion]++
		}
	}
	progress := ModelReport{Name: model.Model, Tokens: model.Spent, Budget: model.Budget}
	var open []Inquiry
	for _, c := range all {
		key := model.verdictKey(c.Criterion.Key(), code)
		passedOverFail := c.Rung == RungJudged && verdicts[key].Outcome == coverage.Fail
		if passedOverFail && failures[c.Criterion.Key()] < maxFailures {
			r.applyVerdict(v, c, verdicts[key])
		}
		if c.isDecided() {
			continue
		}
		if model.Model == "" || c.isProse() {
			forPeople = append(forPeople, c)
			continue
		}
		progress.Total++
		switch verdict, judged := verdicts[key]; {
		case verdict.Outcome != coverage.Pass && failures[c.Criterion.Key()] >= maxFailures:
			c.handOver(strings.TrimSpace(fmt.Sprintf("The model reviewer has failed it %d times here. %s", maxFailures, verdict.Reason)))
		case judged:
			r.applyVerdict(v, c, verdict)
		case model.Spent >= model.Budget:
			c.handOver(fmt.Sprintf("This pull request has used its budget of %d tokens.", model.Budget))
		default:
			open = append(open, Inquiry{Key: key, SpecPath: c.spec.Path, Criterion: c.Criterion})
			continue
		}
		progress.Judged++
		if !c.isDecided() {
			forPeople = append(forPeople, c)
		}
	}
	if progress.Total > 0 {
		r.model = &progress
	}
	if len(open) > 0 {
		r.askModel(v, open, blocked)
	}
	return forPeople
}

func (r *coverageResult) applyVerdict(v *snapshot, c *criterion, verdict coverage.Verdict) {
	switch verdict.Outcome {
	case coverage.Pass:
		applyPass(v, c, verdict.Model, verdict.Citations)
	case coverage.Fail:
		if verdict.Clause != "" {
			verdict.Reason = "the " + verdict.Clause + " clause is not met. " + verdict.Reason
		}
		r.applyFail(c, verdict.Model, verdict.Reason)
	case coverage.CannotTell:
		c.handOver("The model reviewer cannot tell: " + verdict.Reason)
	default:
		c.handOver("The model reviewer gave no answer: " + verdict.Reason)
	}
	if len(verdict.Unread) > 0 {
		c.Note = strings.TrimSpace(c.Note + " Not read: " + joinCapped(verdict.Unread, "; ") + ".")
	}
}

// askModel asks for verdicts, unless that would spend tokens on a change that cannot pass anyway.
func (r *coverageResult) askModel(v *snapshot, open []Inquiry, blocked bool) {
	f := Finding{
		Code: codeJudging, Blocking: true, Who: Machine, Next: "Wait for the model reviewer.",
		Message: fmt.Sprintf("The model reviewer has yet to judge %d of the criteria.", len(open)),
	}
	switch {
	case blocked:
		f.Next = "It starts once nothing else blocks the pull request."
	case v.Pull.Fork && !v.people.access(v.Pull.Author).Write && v.lastHere(isApproversAct) == nil:
		f.Who = Human
		f.Next = "This is a fork from someone without write access, " +
			"so it starts once an approver has approved the spec or reviewed the code."
	default:
		r.inquiries = open
	}
	r.add(f)
}

func isApproversAct(e *ledger.Entry) bool {
	return isVote(e) || slices.Contains([]ledger.Kind{ledger.Review, ledger.Waive, ledger.NoSpec, ledger.Open}, e.Kind)
}

// applyCodeReview lets the code review judge the criteria that are cited.
func (r *coverageResult) applyCodeReview(v *snapshot, forPeople []*criterion) {
	if len(forPeople) == 0 {
		return
	}
	review := countReviews(v, needCoverage)
	for _, c := range forPeople {
		file := v.coverageFile(c.spec)
		switch {
		case review.met() && (c.Rung == RungCited || c.isProse()):
			c.Rung, c.Judge = RungJudged, joinCapped(review.logins(), ", ")
		case c.handedOver:
			next := "A code owner can comment " + c.waiveCommand() + ". " +
				"Or the author can cite it in `" + file + "`, for the code review to judge."
			if c.Rung == RungCited {
				next = "Check its citations and submit an approving review, or comment " + c.waiveCommand() + "."
			}
			r.block(c, Finding{Code: codeUnverified, Who: Human, Message: c.ID + " is not verified. " + c.Note, Next: next})
		case c.Rung == RungNone && !c.isProse():
			c.Note = "No test or citation yet."
			r.block(c, Finding{
				Code: codeUncited, Who: Author, Message: fmt.Sprintf("%s has no citation: %s", c.ID, c.Criterion.Then),
				Next: "Show where each criterion is met: tag its test with `Validates: " + c.spec.ID + ":ID`, " +
					"or run `specwarrant cite ID PATH:LINE`, which writes to `" + file + "`. " +
					"A tag counts only in a file that this pull request changes." + adviceOnParts(v, c.spec),
			})
		}
	}
}

// adviceOnParts says how to build only some of a spec's criteria now.
func adviceOnParts(v *snapshot, s *specState) string {
	switch {
	case len(s.owed) < 2:
		return ""
	case v.Policy.Coverage.Partial:
		return " To leave some for later, list only those built here on a `Covers:` line of the description."
	}
	return " To build the spec in parts, an admin can set `coverage.partial` in the policy. " +
		"A `Covers:` line in the description then lists the criteria built here."
}

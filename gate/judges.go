package gate

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/ledger"
)

// maxFailures is the number of failures, on one pull request, that hands a criterion to a person.
const maxFailures = 3

func (r CheckRun) postedBy(app string) bool {
	return strings.EqualFold(strings.TrimSuffix(app, "[bot]"), r.AppSlug) || app == strconv.FormatInt(r.AppID, 10)
}

// checkOtherRuns asks for the checks that the policy wants beside coverage.
func (j *judgement) checkOtherRuns(v *view) {
	if !v.code.has(needCoverage) {
		return
	}
	for _, want := range j.Policy.Coverage.Checks {
		name := fmt.Sprintf("The check `%s` from the App `%s`", want.Name, want.App)
		i := slices.IndexFunc(j.Checks, func(r CheckRun) bool { return r.Name == want.Name && r.postedBy(want.App) })
		f := Finding{Code: codeCheckMissing, Blocking: true, Who: Machine, Next: "Wait for it. If it never starts, run it, or correct `coverage.checks` in the policy."}
		switch {
		case i < 0:
			f.Message = name + " has not reported on this head."
		case j.Checks[i].Conclusion == "":
			f.Message = name + " is running."
		case j.Checks[i].Conclusion != "success":
			f.Code, f.Who, f.Next = codeCheckFailed, Author, "Fix what it reports, or run it again."
			f.Message = name + " concluded `" + j.Checks[i].Conclusion + "`, and only success counts."
		default:
			continue
		}
		j.add(f)
	}
}

// askVerifiers takes the VerifyResults of the Apps that the policy trusts. Any FAIL outweighs a PASS.
func (j *judgement) askVerifiers(v *view, items []*item) {
	for _, run := range j.Checks {
		if !slices.ContainsFunc(j.Policy.Coverage.Verifiers, run.postedBy) {
			continue
		}
		if run.Conclusion == "" {
			j.add(Finding{Code: codeCheckMissing, Blocking: true, Who: Machine, Message: "The verifier's check `" + run.Name + "` is running.", Next: "Wait for it."})
			continue
		}
		bySpec := map[*standing]results{}
		for _, s := range v.specs {
			bySpec[s], _ = sortResults(s, run.Results)
		}
		for _, it := range items {
			if it.Failed || it.Rung == RungWaived || it.prose() {
				continue
			}
			if failure, ok := bySpec[it.spec].fails[it.ID]; ok {
				j.fail(it, run.AppSlug, failure.Reason)
			} else if cites := bySpec[it.spec].cites[it.ID]; len(cites) > 0 && !it.settled() {
				j.pass(it, run.AppSlug, cites)
			}
		}
	}
}

func (j *judgement) fail(it *item, judge, reason string) {
	it.Rung, it.Judge, it.Citations, it.Note = RungNone, judge, it.own, ""
	if len(it.own) > 0 {
		it.Rung = RungCited
	}
	j.flag(it, Finding{Code: codeFailed, Who: Author, Message: fmt.Sprintf("%s: %s says FAIL: %s", it.ID, judge, reason), Next: fixOrWaive(it)})
}

func (j *judgement) pass(it *item, judge string, cites []coverage.Citation) {
	lines, why := j.recheck(it, cites)
	if why != "" {
		it.Note = "The PASS of " + judge + " fails the mechanical checks: " + why
		return
	}
	it.Rung, it.Judge, it.Citations, it.Note = RungJudged, judge, lines, ""
}

// verdictKey names the one verdict that a model and prompt give on a criterion and a change.
func (m Judge) verdictKey(criterion, code string) string {
	sum := sha256.Sum256([]byte(strings.Join([]string{criterion, code, m.Model, m.Prompt}, "\n")))
	return hex.EncodeToString(sum[:16])
}

// askModel applies the model's verdicts, asks for those that are missing, and
// returns the criteria that are left to a person, each with a Note if it was handed over.
func (j *judgement) askModel(code string, items []*item) (forPeople []*item) {
	blockedEarlier := j.blocked()
	verdicts, failures := map[string]coverage.Verdict{}, map[string]int{}
	for _, v := range j.Judge.Verdicts {
		verdicts[v.Key] = v
		if v.PR == j.Pull.Number && v.Outcome == coverage.Fail {
			failures[v.Criterion]++
		}
	}
	progress := ModelReport{Name: j.Judge.Model, Tokens: j.Judge.Spent, Budget: j.Judge.Budget}
	var open []Inquiry
	for _, it := range items {
		if it.settled() {
			continue
		}
		if j.Judge.Model == "" || it.prose() {
			forPeople = append(forPeople, it)
			continue
		}
		progress.Total++
		key := j.Judge.verdictKey(it.Criterion.Key(), code)
		verdict, judged := verdicts[key]
		switch {
		case verdict.Outcome != coverage.Pass && failures[it.Criterion.Key()] >= maxFailures:
			it.Note = strings.TrimSpace(fmt.Sprintf("The model reviewer has failed it %d times here. %s", maxFailures, verdict.Reason))
		case judged:
			j.applyVerdict(it, verdict)
		case j.Judge.Spent >= j.Judge.Budget:
			it.Note = fmt.Sprintf("This pull request has used its budget of %d tokens.", j.Judge.Budget)
		default:
			open = append(open, Inquiry{Key: key, SpecPath: it.spec.Path, Criterion: it.Criterion})
			continue
		}
		if progress.Judged++; !it.settled() {
			forPeople = append(forPeople, it)
		}
	}
	if progress.Total > 0 {
		j.out.Report.Model = &progress
	}
	if len(open) > 0 {
		j.inquire(open, blockedEarlier)
	}
	return forPeople
}

func (j *judgement) applyVerdict(it *item, v coverage.Verdict) {
	switch v.Outcome {
	case coverage.Pass:
		j.pass(it, v.Model, v.Citations)
	case coverage.Fail:
		if v.Clause != "" {
			v.Reason = "the " + v.Clause + " clause is not met. " + v.Reason
		}
		j.fail(it, v.Model, v.Reason)
	case coverage.CannotTell:
		it.Note = "The model reviewer cannot tell: " + v.Reason
	default:
		it.Note = "The model reviewer gave no answer: " + v.Reason
	}
	if len(v.Unread) > 0 {
		it.Note = strings.TrimSpace(it.Note + " Not read: " + list(v.Unread, "; ") + ".")
	}
}

// inquire asks the model, unless that would spend tokens on a change that cannot pass anyway.
func (j *judgement) inquire(open []Inquiry, blockedEarlier bool) {
	f := Finding{
		Code: codeJudging, Blocking: true, Who: Machine, Next: "Wait for the model reviewer.",
		Message: fmt.Sprintf("The model reviewer has yet to judge %d of the criteria.", len(open)),
	}
	switch {
	case blockedEarlier:
		f.Next = "It starts once nothing else blocks the pull request."
	case j.Pull.Fork && !j.access(j.Pull.Author).Write && !j.approverActed():
		f.Who, f.Next = Human, "This is a fork from someone without write access, so it starts once an approver has approved the spec or reviewed the code."
	default:
		j.out.Inquiries = open
	}
	j.add(f)
}

func (j *judgement) approverActed() bool {
	_, ok := j.book.last(func(e *ledger.Entry) bool {
		acts := []ledger.Kind{ledger.Vote, ledger.Review, ledger.Waive, ledger.NoSpec, ledger.Open}
		return e.PR == j.Pull.Number && (slices.Contains(acts, e.Kind) || e.Kind == ledger.Noted && e.Target != "")
	})
	return ok
}

package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/change"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// item is a criterion on its way up the rungs.
type item struct {
	*CriterionReport
	spec *standing
	// own holds the author's citations, once they have passed the first rung.
	own []CitedLine
}

func (it *item) prose() bool { return it.spec.Format == spec.Prose }

// settled reports whether the criterion needs no judge, for good or ill.
func (it *item) settled() bool { return it.Failed || it.Rung != RungNone && it.Rung != RungCited }

// flag adds a blocking finding about a criterion, at its line in the spec unless it has a place.
func (j *judgement) flag(it *item, f Finding) {
	if f.Blocking = true; f.File == "" {
		f.File, f.Line = it.Criterion.File, it.Criterion.Line
	}
	if it.Note == "" {
		it.Note = f.Message
	}
	it.Failed = it.Failed || f.Who == Author
	j.add(f)
}

// checkCoverage takes each criterion as high as its evidence goes, and reports
// whether the code review has any to judge.
func (j *judgement) checkCoverage(v *view) (needsJudge bool) {
	if !v.code.has(needCoverage) || len(v.live()) == 0 {
		return false
	}
	j.checkCovers(v)
	code := v.CodeDigest()
	waivers := j.waivers(code)
	var items []*item
	for i, s := range v.specs {
		if !s.spent() && len(s.p0()) == 0 {
			items = append(items, j.cite(v, s, j.out.Report.Specs[i].Criteria, waivers)...)
		}
	}
	if len(items) == 0 {
		if !slices.ContainsFunc(v.live(), func(s *standing) bool { return len(s.p0()) > 0 }) {
			j.add(Finding{
				Code: codeNothingOwed, Blocking: true, Who: Author,
				Message: "The code needs coverage, but this pull request adds or changes no criterion, and its claim holds none that it takes on.",
				Next:    "Add a criterion that says what this code does. For a fix or a revert, an approver can comment `/specwarrant no-spec REASON`.",
			})
		}
		return false
	}
	j.askVerifiers(v, items)
	forPeople := j.askModel(code, items)
	j.askPeople(v, forPeople)
	j.checkReliance(items)
	j.checkExecuted(items)
	return len(forPeople) > 0
}

func (j *judgement) checkCovers(v *view) {
	if len(v.Covers) == 0 {
		return
	}
	if !j.Policy.Coverage.Partial {
		j.add(Finding{
			Code: codeCovers, Who: Author, Message: "The `Covers:` line is ignored, because the policy does not set `coverage.partial`.",
			Next: "Cover every criterion in this pull request.",
		})
		return
	}
	unknown := slices.DeleteFunc(slices.Clone(v.Covers), func(name string) bool {
		return slices.ContainsFunc(v.specs, func(s *standing) bool {
			return slices.ContainsFunc(s.Criteria, func(c spec.Criterion) bool { return s.is(c, name) })
		})
	})
	if len(unknown) > 0 {
		j.add(Finding{
			Code: codeCovers, Blocking: true, Who: Author, Message: "The `Covers:` line names " + ticked(unknown) + ", which no spec here has.",
			Next: "Edit the description, so that the line holds only ids that `specwarrant spec PATH` prints.",
		})
	}
}

// cite applies waivers, and checks the author's coverage file.
func (j *judgement) cite(v *view, s *standing, reports []CriterionReport, waivers map[[2]string]*ledger.Entry) []*item {
	file := coverage.Path(s.ID)
	evidence, strays := sortResults(s, s.Evidence)
	for _, f := range strays {
		f.File = file
		j.add(f)
	}
	unparsed := slices.ContainsFunc(v.Faults, func(f change.Fault) bool { return f.File == file })
	items := make([]*item, len(reports))
	for i := range reports {
		it := &item{CriterionReport: &reports[i], spec: s}
		items[i] = it
		failure, failed := evidence.fails[it.ID]
		switch w, cites := waivers[waiverKey(it.Criterion)], evidence.cites[it.ID]; {
		case w != nil:
			it.Rung, it.Judge, it.Note = RungWaived, w.Actor.Login, w.Reason
			j.out.Report.Exceptions = append(j.out.Report.Exceptions, ledger.Exception{Kind: w.Kind, By: w.Actor, Criterion: it.ID, Reason: w.Reason})
		case unparsed:
			it.Failed, it.Note = true, "The coverage file cannot be read."
		case failed:
			j.flag(it, Finding{
				Code: codeFailed, Who: Author, File: file, Line: failure.At,
				Message: fmt.Sprintf("%s: the author's own result is FAIL: %s", it.ID, failure.Reason), Next: fixOrWaive(it),
			})
		case len(cites) > 0 && !it.prose():
			var found []Finding
			if it.own, found = CheckCitations(it.Criterion, cites, v.Sources); len(found) == 0 {
				it.Rung, it.Citations = RungCited, it.own
			}
			for _, f := range found {
				f.File = file
				j.flag(it, f)
			}
		}
	}
	return items
}

func fixOrWaive(it *item) string {
	return "Make the code do it and push. If the verdict is wrong, an approver can comment `/specwarrant waive " + it.ID + " REASON`."
}

// recheck puts a judge's own citations through the first rung, and says why they fail it, if they do.
func (j *judgement) recheck(it *item, cites []coverage.Citation) (lines []CitedLine, why string) {
	cites = slices.Clone(cites)
	for i, c := range cites {
		cites[i].ID = it.ID
		if _, ok := j.Change.Sources[c.File]; !ok {
			j.want(&j.out.Wants.Sources, "source", c.File)
		}
	}
	lines, found := CheckCitations(it.Criterion, cites, j.Change.Sources)
	if len(found) > 0 {
		return nil, found[0].Message
	}
	return lines, ""
}

// askPeople lets the code review judge the criteria that are cited.
func (j *judgement) askPeople(v *view, items []*item) {
	if len(items) == 0 {
		return
	}
	review := j.codeReview(v, needCoverage)
	for _, it := range items {
		handed := it.Note != ""
		switch {
		case review.met() && (it.Rung == RungCited || it.prose()):
			it.Rung, it.Judge = RungJudged, list(review.logins(), ", ")
		case handed && it.Rung == RungCited:
			j.flag(it, Finding{
				Code: codeUnverified, Who: Human, Message: it.ID + " is not verified. " + it.Note,
				Next: "Check its citations and submit an approving review, or comment `/specwarrant waive " + it.ID + " REASON`.",
			})
		case handed:
			j.flag(it, Finding{
				Code: codeUnverified, Who: Human, Message: it.ID + " is not verified. " + it.Note,
				Next: "An approver can comment `/specwarrant waive " + it.ID + " REASON`. Or the author can cite it in `" +
					coverage.Path(it.spec.ID) + "`, for the code review to judge.",
			})
		case it.Rung == RungNone && !it.prose():
			j.flag(it, Finding{
				Code: codeUncited, Who: Author, Message: fmt.Sprintf("%s has no citation: %s", it.ID, it.Criterion.Then),
				Next: fmt.Sprintf("Cite the code that does it in `%s`. `specwarrant spec %s --skeleton` prints a file to fill in.",
					coverage.Path(it.spec.ID), it.spec.Path),
			})
		}
	}
}

// checkReliance keeps a change from passing on code that was there already.
func (j *judgement) checkReliance(items []*item) {
	var first *item
	for _, it := range items {
		if it.Rung == RungNone && !it.prose() {
			return // its citations may yet be the ones inside
		}
		for _, l := range slices.Concat(it.own, it.Citations) {
			if !l.Outside {
				return
			}
			if first == nil {
				first = it
			}
		}
	}
	if first != nil && len(j.out.Inquiries) == 0 {
		j.add(Finding{
			Code: codeOutsideDiff, Blocking: true, Who: Author, File: first.Citations[0].File, Line: first.Citations[0].Line,
			Message: "Every citation lies in a line that this pull request does not change.",
			Next:    "Cite a line that it adds or changes. If it only removes code, an approver can waive the criteria.",
		})
	}
}

package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// coverageResult says how far each criterion's evidence goes.
type coverageResult struct {
	findings []Finding
	// criteria holds, for each spec, those that the code takes on, or all that are owed if it needs no coverage.
	criteria   map[*specState][]CriterionReport
	exceptions []ledger.Exception
	model      *ModelReport
	inquiries  []Inquiry
	// needsPerson is true when the code review has criteria to judge.
	needsPerson bool
	// awaitsProof is true while some tagged test lacks a proof, or has failed it.
	awaitsProof bool
	unreached   []proof.Range
	// recheck is when CI will have had its time to start.
	recheck time.Time
}

// criterion is one criterion on its way up the rungs.
type criterion struct {
	*CriterionReport
	spec *specState
	// own holds the author's citations, once they have passed the first rung.
	own []CitedLine
	// handedOver is true when a machine tried to judge it and could not. Note says why.
	handedOver bool
}

func (c *criterion) isProse() bool { return c.spec.Format == spec.Prose }

// isDecided reports whether the criterion has passed or failed, and so needs no further judge.
func (c *criterion) isDecided() bool { return c.Failed || (c.Rung != RungNone && c.Rung != RungCited) }

func (c *criterion) handOver(why string) { c.Note, c.handedOver = why, true }

// waiveCommand, like all advice on a criterion, leaves the id to the message, so that many findings share one instruction.
func (c *criterion) waiveCommand() string { return "`" + usage("waive") + "`" }

func (c *criterion) fixOrWaive() string {
	return "Make the code do it and push. If the verdict is wrong, a code owner can comment " + c.waiveCommand() + "."
}

func (r *coverageResult) add(found ...Finding) { r.findings = append(r.findings, found...) }

// block adds a blocking finding about a criterion, at its line in the spec unless the finding has a place.
func (r *coverageResult) block(c *criterion, f Finding) {
	f.Blocking = true
	if rest, named := strings.CutPrefix(f.Message, c.ID); named {
		f.Message = c.Name() + rest
	}
	if f.File == "" {
		f.File, f.Line = c.Criterion.File, c.Criterion.Line
	}
	c.Note, c.Failed = cmp.Or(c.Note, f.Message), c.Failed || f.Who == Author
	r.add(f)
}

// checkCoverage takes each criterion as high as its evidence goes. If blocked
// is true, the pull request cannot pass anyway, and the model is not asked.
func checkCoverage(v *snapshot, blocked bool) coverageResult {
	r := coverageResult{findings: checkTestLimits(v), criteria: map[*specState][]CriterionReport{}}
	for _, s := range v.specs {
		shown := s.owed
		if v.code.has(needCoverage) && !v.isForLater(s) {
			shown = s.taken
		}
		r.criteria[s] = make([]CriterionReport, len(shown))
		for i, c := range shown {
			r.criteria[s][i] = CriterionReport{
				ID: c.ID, ShortID: s.short[c.ID], Rung: RungNone, Criterion: c, Tests: taggedTests(s.tests[c.ID]),
			}
		}
	}
	specs := v.specsOfCode()
	if !v.code.has(needCoverage) || len(specs) == 0 {
		for _, s := range specs {
			showCitations(v, s, r.criteria[s])
		}
		return r
	}
	r.add(v.badTags...)
	if v.awaitsTestApproval() {
		return r
	}
	r.add(checkCoversLine(v)...)
	var all []*criterion
	waivers := standingWaivers(v)
	for _, s := range specs {
		if !s.isInvalid() {
			all = append(all, r.readCitations(v, s, waivers)...)
		}
	}
	if len(all) == 0 {
		if !slices.ContainsFunc(specs, (*specState).isInvalid) {
			r.add(Finding{
				Code: codeNothingOwed, Blocking: true, Who: Author,
				Message: "The code needs coverage, but this pull request adds or changes no criterion, " +
					"and its claim holds none that it takes on.",
				Next: "Add a criterion that says what this code does." + noSpecAdvice(v),
			})
		}
		return r
	}
	r.judge(v, all, blocked)
	return r
}

// judge takes the criteria from cited to the highest rung that each can reach.
func (r *coverageResult) judge(v *snapshot, all []*criterion, blocked bool) {
	var fromCI ciEvidence
	if v.Policy.Coverage.Proven {
		fromCI = r.applyProof(v, all)
	}
	unreached := unreachedByTests(v, fromCI)
	r.applyVerifiers(v, all)
	letProofJudge(v, all, unreached)
	forPeople := r.applyModel(v, all, blocked || blocks(r.findings))
	r.needsPerson = r.needsPerson || len(forPeople) > 0
	r.applyCodeReview(v, forPeople)
	r.checkHollow(v, all, r.needsPerson || v.code.has(needReview))
	if len(r.inquiries) == 0 {
		r.add(checkInsideDiff(all)...)
	}
	r.applyTestReports(v, all)
	r.unreached = withoutCited(unreached, all)
	for _, c := range all {
		if c.isProven() {
			c.Rung = RungProven
		}
	}
}

// showCitations lists the valid citations of a spec whose code needs no coverage. They raise no rung, since nothing judges them.
func showCitations(v *snapshot, s *specState, criteria []CriterionReport) {
	evidence, _ := groupResults(s, s.Evidence)
	for i, c := range criteria {
		if cites := evidence.cites[c.ID]; len(cites) > 0 {
			criteria[i].Citations, _ = CheckCitations(c.Criterion, cites, v.change.Sources)
		}
	}
}

func checkCoversLine(v *snapshot) []Finding {
	if len(v.change.Covers) > 0 && !v.Policy.Coverage.Partial {
		return []Finding{{
			Code: codeCovers, Who: Author, Message: "The `Covers:` line is ignored, because the policy does not set `coverage.partial`.",
			Next: "Cover every criterion in this pull request.",
		}}
	}
	unknown := filter(v.change.Covers, func(name string) bool {
		return !slices.ContainsFunc(v.specs, func(s *specState) bool {
			return slices.ContainsFunc(s.Criteria, func(c spec.Criterion) bool { return s.isNamed(c, name) })
		})
	})
	if len(unknown) == 0 {
		return nil
	}
	return []Finding{{
		Code: codeCovers, Blocking: true, Who: Author,
		Message: "The `Covers:` line names " + codeList(unknown) + ", which no spec here has.",
		Next:    "Edit the description, so that the line holds only ids that `specwarrant spec PATH` prints.",
	}}
}

// waiverKey names a criterion by its id and by its words.
type waiverKey struct{ id, key string }

// standingWaivers returns the waivers that were given for this code, by people whose review of it would count.
func standingWaivers(v *snapshot) map[waiverKey][]ledger.Entry {
	found := map[waiverKey][]ledger.Entry{}
	for e := range v.index.all() {
		if e.Kind != ledger.Waive || e.PR != v.Pull.Number {
			continue
		}
		if bindsTo(v, e, (*change.Change).CodeAndModeDigest, (*change.Change).CodeDigest) && len(countWaivers(v, *e).counted) > 0 {
			key := waiverKey{e.Criterion, e.Target}
			found[key] = append(found[key], *e)
		}
	}
	return found
}

// countWaivers counts waivers against the people whose review they stand in for.
func countWaivers(v *snapshot, waivers ...ledger.Entry) tally {
	return v.people.count(v.people.setsFor(v.files, needCoverage), waivers)
}

// coverageFile is where a spec's citations are read from. One that is named for the spec's place comes first.
func (v *snapshot) coverageFile(s *specState) string {
	if byPlace := coverage.Path(s.PlaceID); v.change.Has(byPlace) {
		return byPlace
	}
	return coverage.Path(s.ID)
}

// readCitations applies waivers, and checks the author's coverage file.
func (r *coverageResult) readCitations(v *snapshot, s *specState, waivers map[waiverKey][]ledger.Entry) []*criterion {
	file := v.coverageFile(s)
	evidence, strays := groupResults(s, s.Evidence)
	for _, f := range strays {
		f.File = file
		r.add(f)
	}
	unparsed := slices.ContainsFunc(v.change.Faults, func(f change.Fault) bool { return f.File == file })
	var all []*criterion
	for i := range r.criteria[s] {
		c := &criterion{CriterionReport: &r.criteria[s][i], spec: s}
		all = append(all, c)
		failure, failed := evidence.fails[c.ID]
		switch given, cites := waivers[waiverKey{c.ID, c.Criterion.Key()}], evidence.cites[c.ID]; {
		case len(given) > 0:
			// One owner's waiver does not speak for the other owners' code, so they still review it.
			r.needsPerson = r.needsPerson || !countWaivers(v, given...).met()
			w := given[len(given)-1]
			c.Rung, c.Judge, c.Note = RungWaived, w.Actor.Login, w.Reason
			r.exceptions = append(r.exceptions, ledger.Exception{Kind: w.Kind, By: w.Actor, Criterion: c.ID, Reason: w.Reason})
		case unparsed:
			c.Failed, c.Note = true, "The coverage file cannot be read."
		case failed:
			r.block(c, Finding{
				Code: codeFailed, Who: Author, File: file, Line: failure.At,
				Message: fmt.Sprintf("%s: the author's own result is FAIL: %s", c.ID, failure.Reason), Next: c.fixOrWaive(),
			})
		case len(cites) > 0 && !c.isProse():
			lines, found := CheckCitations(c.Criterion, cites, v.change.Sources)
			if len(found) == 0 {
				c.Rung, c.Citations, c.own = RungCited, lines, lines
			}
			for _, f := range found {
				f.File = file
				r.block(c, f)
			}
		}
		if tests := s.tests[c.ID]; len(tests) > 0 && !c.isDecided() && !c.isProse() {
			c.own = append(testCitations(tests), c.own...)
			c.Rung, c.Citations = RungCited, c.own
		}
	}
	return all
}

// checkInsideDiff keeps a change from passing on code that was there already.
func checkInsideDiff(all []*criterion) []Finding {
	var first *criterion
	for _, c := range all {
		if c.Rung == RungNone && !c.isProse() {
			return nil // Its citations are still to come, and may lie inside the diff.
		}
		for _, l := range slices.Concat(c.own, c.Citations) {
			if !l.Outside {
				return nil
			}
			first = cmp.Or(first, c)
		}
	}
	if first == nil {
		return nil
	}
	return []Finding{{
		Code: codeOutsideDiff, Blocking: true, Who: Author, File: first.Citations[0].File, Line: first.Citations[0].Line,
		Message: "Every citation lies in a line that this pull request does not change.",
		Next:    "Cite a line that it adds or changes. If it only removes code, a code owner can waive the criteria.",
	}}
}

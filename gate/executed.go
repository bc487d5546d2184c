package gate

import (
	"fmt"

	"specwarrant/internal/format/testrun"
)

// checkExecuted is the third rung. Where the policy does not ask for it,
// reports that are at hand can still raise a criterion, and block nothing.
func (j *judgement) checkExecuted(items []*item) {
	required := j.Policy.Coverage.Executed
	var cited []*item
	for _, it := range items {
		if len(it.Citations) > 0 && !it.Failed {
			cited = append(cited, it)
		}
	}
	if len(cited) == 0 || j.Runs == nil && !required {
		return
	}
	faults := j.reportFaults()
	for _, f := range faults {
		f.Blocking = required
		j.add(f)
	}
	if len(faults) > 0 {
		return
	}
	for _, it := range cited {
		switch f := j.execution(it); {
		case f.Code == "" && it.Rung == RungJudged:
			it.Rung = RungExecuted
		case f.Code != "" && required:
			j.flag(it, f)
		case f.Code != "":
			j.add(f)
		}
	}
}

// reportFaults says why the head's reports prove nothing, if they do not.
func (j *judgement) reportFaults() []Finding {
	const upload = "Have CI upload, as artifacts of this head, a JUnit or `go test -json` report and an LCOV, Cobertura or Go cover report."
	switch {
	case j.Running:
		return []Finding{{Code: codeReportMissing, Who: Machine, Message: "CI is still running on this head.", Next: "Wait for it."}}
	case j.Runs == nil && j.Local:
		return []Finding{{Code: codeReportMissing, Who: Machine, Message: "The policy wants the cited lines run by tests.", Next: "CI will tell. To see now, pass its reports with `--report`."}}
	case j.Runs == nil:
		return []Finding{{Code: codeReportMissing, Who: Author, Message: "The policy wants the cited lines run by tests, and this head has no reports.", Next: upload}}
	}
	var found []Finding
	for _, fault := range j.Runs.Faults {
		found = append(found, Finding{
			Code: codeReportInvalid, Who: Author, Message: fmt.Sprintf("`%s` is refused: %s", fault.Name, fault.Message),
			Next: "Fix the step that writes it, and run CI again.",
		})
	}
	switch failed := j.Runs.Failed(); {
	case len(found) > 0:
	case len(failed) > 0:
		// A coverage report does not say which test ran a line, so any failure taints them all.
		found = append(found, Finding{Code: codeTestFailed, Who: Author, Message: "Tests failed on this head: " + ticked(failed) + ".", Next: "Make them pass."})
	case !j.Runs.HasTests():
		found = append(found, Finding{Code: codeReportMissing, Who: Author, Message: "This head has no report of tests that ran.", Next: upload})
	case !j.Runs.HasCoverage():
		found = append(found, Finding{Code: codeReportMissing, Who: Author, Message: "This head has no coverage report.", Next: upload})
	}
	return found
}

// execution returns the first reason why a criterion's citations are not proved to run.
func (j *judgement) execution(it *item) Finding {
	// The author can change their own citations, and not a judge's.
	lines := it.own
	if len(lines) == 0 {
		lines = it.Citations
	}
	for _, l := range lines {
		f := Finding{Code: codeNotExecuted, Who: Author, File: l.File, Line: l.Line}
		if l.Test != "" && j.Runs.Test(l.Test) != testrun.Passed {
			f.Code, f.Next = codeTestFailed, "Name a test that CI runs, as its report spells it."
			f.Message = fmt.Sprintf("%s: the test `%s` was skipped, or is not in the reports.", it.ID, l.Test)
			return f
		}
		switch place := fmt.Sprintf("%s: `%s:%d`", it.ID, l.File, l.Line); j.Runs.Line(l.File, l.Line) {
		case testrun.Ran:
			continue
		case testrun.Missed:
			f.Message, f.Next = place+" never ran under the tests.", "Add a test that runs it."
		case testrun.NoStatement:
			f.Message, f.Next = place+" is not a statement that coverage counts.", "Cite a line that executes."
		default:
			f.Message = place + " is in no coverage report."
			f.Next = "Measure that file's coverage, or have an approver comment `/specwarrant waive " + it.ID + " REASON`."
		}
		return f
	}
	return Finding{}
}

package gate

import (
	"fmt"

	"specwarrant/internal/format/testrun"
)

const uploadReports = "Have CI upload, as artifacts of this head, " +
	"a JUnit or `go test -json` report and an LCOV, Cobertura or Go cover report."

// applyTestReports is the third rung. Where the policy does not ask for it,
// reports that are at hand can still raise a criterion, and block nothing.
func (r *coverageResult) applyTestReports(v *snapshot, all []*criterion) {
	required := v.Policy.Coverage.Executed
	cited := filter(all, func(c *criterion) bool { return len(c.Citations) > 0 && !c.Failed })
	nothingToRead := v.Runs == nil && !required
	if len(cited) == 0 || nothingToRead {
		return
	}
	if faults := reportFaults(v); len(faults) > 0 {
		for _, f := range faults {
			f.Blocking = required
			r.add(f)
		}
		return
	}
	for _, c := range cited {
		switch f := whyNotExecuted(v.Runs, c); {
		case f.Code == "" && c.Rung == RungJudged:
			c.Rung = RungExecuted
		case f.Code != "" && required:
			r.block(c, f)
		case f.Code != "":
			r.add(f)
		}
	}
}

// reportFaults says why the head's reports prove nothing, if they do not.
func reportFaults(v *snapshot) []Finding {
	switch {
	case v.Running:
		return []Finding{{Code: codeReportMissing, Who: Machine, Message: "CI is still running on this head.", Next: "Wait for it."}}
	case v.Runs == nil:
		return []Finding{v.authority.noReports()}
	}
	var found []Finding
	for _, fault := range v.Runs.Faults {
		found = append(found, Finding{
			Code: codeReportInvalid, Who: Author, Message: fmt.Sprintf("`%s` is refused: %s", fault.Name, fault.Message),
			Next: "Fix the step that writes it, and run CI again.",
		})
	}
	f := Finding{Code: codeReportMissing, Who: Author, Next: uploadReports}
	switch failed := v.Runs.Failed(); {
	case len(found) > 0:
		return found
	case len(failed) > 0:
		// A coverage report does not say which test ran a line, so one failure puts every line in doubt.
		f.Code, f.Message, f.Next = codeTestFailed, "Tests failed on this head: "+codeList(failed)+".", "Make them pass."
	case !v.Runs.HasTests():
		f.Message = "This head has no report of tests that ran."
	case !v.Runs.HasCoverage():
		f.Message = "This head has no coverage report."
	default:
		return nil
	}
	return []Finding{f}
}

// whyNotExecuted returns the first reason why a criterion's citations are not shown to run.
func whyNotExecuted(runs *testrun.Report, c *criterion) Finding {
	// The author can change their own citations, and not a judge's.
	lines := c.own
	if len(lines) == 0 {
		lines = c.Citations
	}
	for _, l := range lines {
		f := Finding{Code: codeNotExecuted, Who: Author, File: l.File, Line: l.Line}
		if l.Test != "" && runs.Test(l.Test) != testrun.Passed {
			f.Code, f.Next = codeTestFailed, "Name a test that CI runs, as its report spells it."
			f.Message = fmt.Sprintf("%s: the test `%s` was skipped, or is not in the reports.", c.ID, l.Test)
			return f
		}
		switch place := fmt.Sprintf("%s: `%s:%d`", c.ID, l.File, l.Line); runs.Line(l.File, l.Line) {
		case testrun.Ran:
			continue
		case testrun.Missed:
			f.Message, f.Next = place+" never ran under the tests.", "Add a test that runs it."
		case testrun.NoStatement:
			f.Message, f.Next = place+" is not a statement that coverage counts.", "Cite a line that executes."
		default:
			f.Message = place + " is in no coverage report."
			f.Next = "Measure that file's coverage, or have a code owner comment " + c.waiveCommand() + "."
		}
		return f
	}
	return Finding{}
}

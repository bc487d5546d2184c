package gate

import (
	"fmt"
	"time"

	"specwarrant/internal/format/source"
	"specwarrant/internal/format/testrun"
)

const uploadReports = "Have CI upload, as artifacts of this head, " +
	"a JUnit or `go test -json` report and an LCOV, Cobertura or Go cover report."

// applyTestReports is the third rung. Where the policy does not ask for it,
// reports that are at hand can still raise a criterion, and block nothing.
func (r *coverageResult) applyTestReports(v *snapshot, all []*criterion) {
	required := v.Policy.Coverage.Executed
	cited := filter(all, func(c *criterion) bool { return len(c.Citations) > 0 && !c.Failed })
	if v.Runs != nil {
		for _, skipped := range v.Runs.Skipped {
			r.add(Finding{
				Code: codeReportSkipped, Message: fmt.Sprintf("`%s` was not read: %s", skipped.Name, skipped.Message),
				Next: "Nothing, unless it holds a report. The policy's `coverage.artifacts` can name the artifacts to read.",
			})
		}
	}
	// Under coverage.proven the head's reports are there for the proof, which has findings of its own.
	nothingToRead := !required && (v.Runs == nil || v.Policy.Coverage.Proven)
	if len(cited) == 0 || nothingToRead {
		return
	}
	if faults := r.reportFaults(v); len(faults) > 0 {
		for _, f := range faults {
			f.Blocking = required
			r.add(f)
		}
		return
	}
	for _, c := range cited {
		switch f := whyNotExecuted(v, c); {
		case f.Code == "" && c.Rung == RungJudged:
			c.Rung = RungExecuted
		case f.Code != "" && required:
			r.block(c, f)
		case f.Code != "":
			r.add(f)
		}
	}
}

// ciGrace is how long GitHub may take to start a workflow after a push.
const ciGrace = 5 * time.Minute

// awaitCI returns a finding, with no code, if CI on this head has yet to finish.
func (r *coverageResult) awaitCI(v *snapshot) (Finding, bool) {
	switch {
	case v.RunAwaitsApproval:
		return Finding{
			Who: Human, Message: "A workflow on this head waits for a person to allow it.",
			Next: "Someone with write access can press Approve and run workflows on the pull request.",
		}, true
	case v.Running:
		return Finding{Who: Machine, Message: "CI is still running on this head.", Next: "Wait for it."}, true
	case !v.NotStarted:
		return Finding{}, false
	}
	pushed := v.Pull.OpenedAt
	if n := len(v.Pushes); n > 0 && v.Pushes[n-1].At.After(pushed) {
		pushed = v.Pushes[n-1].At
	}
	if due := pushed.Add(ciGrace); v.Now.Before(due) {
		r.recheck = due
		return Finding{Who: Machine, Message: "CI has yet to start on this head.", Next: "Wait for it."}, true
	}
	return Finding{
		Who: Author, Message: "No workflow has started on this head in five minutes.",
		Next: "Resolve any merge conflict, since GitHub runs no workflow until then. If no workflow runs on pull requests, add one.",
	}, true
}

func unreadableReports(reports *testrun.Report) []Finding {
	if reports == nil {
		return nil
	}
	var found []Finding
	for _, fault := range reports.Faults {
		found = append(found, Finding{
			Code: codeReportInvalid, Blocking: true, Who: Author, Message: fmt.Sprintf("`%s` is refused: %s", fault.Name, fault.Message),
			Next: "Fix the step that writes it, and run CI again.",
		})
	}
	return found
}

// reportFaults says why the head's reports prove nothing, if they do not.
func (r *coverageResult) reportFaults(v *snapshot) []Finding {
	if f, waits := r.awaitCI(v); waits {
		f.Code = codeReportMissing
		return []Finding{f}
	}
	if v.Runs == nil {
		return []Finding{v.authority.noReports()}
	}
	found := unreadableReports(v.Runs)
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
func whyNotExecuted(v *snapshot, c *criterion) Finding {
	// The author can change their own citations, and not a judge's.
	lines := c.own
	if len(lines) == 0 {
		lines = c.Citations
	}
	for _, l := range lines {
		f := Finding{Code: codeNotExecuted, Who: Author, File: l.File, Line: l.Line}
		if l.Tagged {
			// Coverage reports leave out the tests themselves, so only the result is asked for.
			if v.Runs.TaggedTest(l.File, l.Test) == testrun.Passed {
				continue
			}
			f.Code, f.Next = codeTestFailed, "Have CI run that test. Or remove its tag, and cite the code in its place."
			f.Message = fmt.Sprintf("%s: the tagged test `%s` was skipped, or is not in the reports.", c.ID, l.Test)
			return f
		}
		if l.Test != "" && v.Runs.Test(l.Test) != testrun.Passed {
			f.Code, f.Next = codeTestFailed, "Name a test that CI runs, as its report spells it."
			f.Message = fmt.Sprintf("%s: the test `%s` was skipped, or is not in the reports.", c.ID, l.Test)
			return f
		}
		place, text := fmt.Sprintf("%s: `%s:%d`", c.ID, l.File, l.Line), v.change.Sources[l.File].Lines
		if l.Line <= len(text) && (source.IsImport(text, l.Line) || source.IsDeclaration(text[l.Line-1])) {
			f.Message, f.Next = place+" runs when its module is loaded, whatever the tests do.", "Cite a line inside the function."
			return f
		}
		state := v.Runs.Line(l.File, l.Line)
		for n := min(l.Line, len(text)); state == testrun.NoStatement && n > 0; {
			n = source.ContinuedFrom(text, n)
			if n > 0 {
				state = v.Runs.Line(l.File, n)
			}
		}
		switch state {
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

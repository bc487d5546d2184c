package gate_test

import (
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/testrun"
)

// citing is a reviewed feature with this coverage file. The file old.go is on main.
func citing(coverageFile string) func(*repo) *pull {
	return func(r *repo) *pull {
		r.main = files{"old.go": "old()\n"}
		return feature(r, author).push(proposal(falls, "pay()\n// Pays.").with(files{coveragePath: coverageFile})).approve(owner)
	}
}

var cited = citation(falls, "refund.go", 1)

var coverageRows = []row{
	{name: "cited and reviewed", play: citing(cited), want: "pass", says: "each criterion is covered"},
	{name: "no file", play: citing(""), want: "coverage-missing"},
	{name: "not JSON", play: citing("["), want: "coverage-invalid"},
	{name: "an unknown id", play: citing(strings.Replace(cited, "AC-1", "AC-9", 1)), want: "coverage-unknown-id coverage-missing"},
	{name: "two ids in one result", play: citing(strings.Replace(cited, "[{", `[{"sub_req_id": "AC-2", `, 1)),
		want: "coverage-mixed-result coverage-missing"},
	{name: "misquoted", play: citing(citation(rises, "refund.go", 1)), want: "coverage-clause-mismatch"},
	{name: "a clause left out", play: citing(citation("", "refund.go", 1)), want: "coverage-clause-missing"},
	{name: "no such file", play: citing(citation(falls, "gone.go", 1)), want: "coverage-file-invalid"},
	{name: "a binary file", want: "coverage-file-invalid", says: "smaller text file", play: func(r *repo) *pull {
		return opens(proposal(falls, "pay\x00"))(r).approve(owner).approve(owner)
	}},
	{name: "a comment", play: citing(citation(falls, "refund.go", 2)), want: "coverage-line-invalid"},
	{name: "only old code", play: citing(citation(falls, "old.go", 1)), want: "coverage-outside-diff"},
	{name: "the author's own FAIL", play: citing(`[{"verdict": "FAIL", "sub_req_id": "AC-1"}]`), want: "coverage-failed"},
	{name: "waived", want: "pass", play: func(r *repo) *pull { return citing("")(r).command(owner, "waive AC-1 Checked by hand") }},
	{name: "a Covers line with no criterion", policy: "coverage: {partial: true}", want: "coverage-covers coverage-nothing-owed",
		play: func(r *repo) *pull {
			return r.open(author, proposal(falls, "pay()"), "Covers: AC-9").approve(owner).approve(owner)
		}},
}

func withRun(run gate.CheckRun) func(*repo) *pull {
	return func(r *repo) *pull {
		return opens(proposal(falls, "pay()"))(r).set(func(f *gate.Facts) { f.Checks = []gate.CheckRun{run} })
	}
}

func verifierRun(verdict coverage.Outcome, line int) gate.CheckRun {
	result := coverage.Result{Verdict: verdict, ID: "AC-1"}
	if verdict == coverage.Pass {
		result.Citations = []coverage.Citation{{ID: "AC-1", Then: falls, File: "refund.go", Line: line}}
	}
	return gate.CheckRun{Name: "verify", AppSlug: "verifier", Conclusion: "success", Results: []coverage.Result{result}}
}

// withModel has the model answer each inquiry, unless outcome is empty.
func withModel(outcome coverage.Outcome) func(*repo) *pull {
	return func(r *repo) *pull {
		p := opens(proposal(falls, "pay()"))(r)
		p.facts.Judge = gate.Judge{Model: "scripted", Budget: 1000}
		if outcome != "" {
			cites := verifierRun(coverage.Pass, 1).Results[0].Citations
			p.facts.Judge.Verdicts = []coverage.Verdict{{Key: p.decide().Inquiries[0].Key, Outcome: outcome, Citations: cites}}
		}
		return p
	}
}

const (
	withVerifier = verifyRoute + "coverage: {verifiers: [verifier]}"
	withCheck    = verifyRoute + "coverage: {checks: [{name: test, app: ci}]}"
)

var judgeRows = []row{
	{name: "a verifier's PASS", policy: withVerifier, play: withRun(verifierRun(coverage.Pass, 1)), want: "pass"},
	{name: "a verifier's FAIL", policy: withVerifier, play: withRun(verifierRun(coverage.Fail, 0)), want: "coverage-failed"},
	{name: "a PASS on an invented line", policy: withVerifier, play: withRun(verifierRun(coverage.Pass, 99)),
		want: "coverage-not-verified review-missing"},
	{name: "an App that is not trusted", policy: verifyRoute, play: withRun(verifierRun(coverage.Pass, 1)), want: "review-missing"},
	{name: "a check from the wrong App", policy: withCheck,
		play: withRun(gate.CheckRun{Name: "test", AppSlug: "other", Conclusion: "success"}),
		want: "coverage-check-pending review-missing"},
	{name: "a skipped check", policy: withCheck, play: withRun(gate.CheckRun{Name: "test", AppSlug: "ci", Conclusion: "skipped"}),
		want: "coverage-check-failed review-missing"},
	{name: "the model is at work", policy: verifyRoute, play: withModel(""), want: "coverage-judging", says: "judged 0 of 1"},
	{name: "the model waits for the approval", play: withModel(""), want: "coverage-judging approval-missing review-missing",
		says: "once nothing else blocks"},
	{name: "the model's PASS", policy: verifyRoute, play: withModel(coverage.Pass), want: "pass"},
	{name: "the model's FAIL", policy: verifyRoute, play: withModel(coverage.Fail), want: "coverage-failed"},
	{name: "the model cannot tell", policy: verifyRoute, play: withModel(coverage.CannotTell),
		want: "coverage-not-verified review-missing"},
}

func withReports(reports ...string) func(*repo) *pull {
	return func(r *repo) *pull {
		p := citing(cited)(r)
		if len(reports) > 0 {
			var all testrun.Report
			for _, text := range reports {
				all.AddFile("report", strings.NewReader(text))
			}
			p.facts.Runs = all.Resolve(r.treeOf(p.diff))
		}
		return p
	}
}

const (
	executed     = "coverage: {executed: true}"
	passingTests = `<testsuite><testcase name="pays"/></testsuite>`
	failingTests = `<testsuite><testcase name="pays"><failure/></testcase></testsuite>`
	lineRan      = "SF:refund.go\nDA:1,1\nend_of_record\n"
	lineMissed   = "SF:refund.go\nDA:1,0\nend_of_record\n"
)

// ranAsPython cites a line of a file whose first line alone is in the coverage report.
func ranAsPython(code string, line int) func(*repo) *pull {
	return func(r *repo) *pull {
		diff := proposal(falls, "").with(files{"pay.py": code + "\n", coveragePath: citation(falls, "pay.py", line)})
		p := r.open(author, diff, "").approve(owner).approve(owner)
		var all testrun.Report
		all.AddFile("tests", strings.NewReader(passingTests))
		all.AddFile("lines", strings.NewReader(strings.Replace(lineRan, "refund.go", "pay.py", 1)))
		p.facts.Runs = all.Resolve(r.treeOf(diff))
		return p
	}
}

// ranAsTable tags a test whose name has a placeholder, and gives CI's report of one case.
func ranAsTable(testcase string) func(*repo) *pull {
	return func(r *repo) *pull {
		test := "// Validates: refunds:AC-1\nit.each([30])('takes %i', () => {})\n"
		diff := proposal(falls, "").with(codeOnly).with(files{"pay.test.js": test})
		p := r.open(author, diff, "").approve(owner).approve(owner)
		var all testrun.Report
		all.AddFile("tests", strings.NewReader("<testsuite>"+testcase+"</testsuite>"))
		all.AddFile("lines", strings.NewReader(lineRan))
		p.facts.Runs = all.Resolve(r.treeOf(diff))
		return p
	}
}

var reportRows = []row{
	{name: "a tagged table of cases", policy: executed, play: ranAsTable(`<testcase name="takes 30"/>`), want: "pass"},
	{name: "that did not run", policy: executed, play: ranAsTable(`<testcase name="pays"/>`), want: "coverage-test-failed"},
	{name: "the line ran", policy: executed, play: withReports(passingTests, lineRan), want: "pass"},
	{name: "no reports", policy: executed, play: withReports(), want: "coverage-report-missing"},
	{name: "no coverage", policy: executed, play: withReports(passingTests), want: "coverage-report-missing"},
	{name: "cut short", policy: executed, play: withReports("<testsuite><testcase", lineRan), want: "coverage-report-invalid"},
	{name: "a failing test", policy: executed, play: withReports(failingTests, lineRan), want: "coverage-test-failed"},
	{name: "the line never ran", policy: executed, play: withReports(passingTests, lineMissed), want: "coverage-not-executed"},
	{name: "a line that runs at import", policy: executed, want: "coverage-not-executed", says: "module is loaded",
		play: ranAsPython("def pay(order):\n    pass", 1)},
	{name: "a later line of a statement", policy: executed, want: "pass", play: ranAsPython("order = Order(\n    balance=0,\n)", 2)},
	{name: "CI has yet to start", policy: executed, want: "coverage-report-missing", says: "yet to start", play: func(r *repo) *pull {
		return withReports()(r).push(proposal(falls, "pay()\n// Pays.")).set(func(f *gate.Facts) { f.NotStarted = true })
	}},
	{name: "an artifact that is no report", policy: executed, want: "pass", notes: "coverage-report-skipped", play: func(r *repo) *pull {
		return withReports(passingTests, lineRan)(r).set(func(f *gate.Facts) { f.Runs.Skipped = []testrun.Fault{{Name: "image"}} })
	}},
	{name: "not required", play: withReports(passingTests, lineMissed), want: "pass", notes: "coverage-not-executed"},
}

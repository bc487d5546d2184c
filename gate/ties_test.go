package gate_test

const (
	openTask = "- [ ] Pay\n"
	doneTask = "- [x] Pay\n"
)

// mergeProposal merges an approved spec with a task list and no code.
func mergeProposal(r *repo, outcomes ...string) {
	r.open(author, files{specPath: specText(outcomes...), tasksPath: openTask}, "").approve(owner).merge()
}

func builds(diff files) func(*repo) *pull {
	return func(r *repo) *pull {
		mergeProposal(r, falls)
		return r.open(author, diff, "").approve(owner)
	}
}

func testTagged(tag string) string {
	return "package shop\n\n// Validates: " + tag + "\nfunc TestPay(t *testing.T) {\n\tpay()\n}\n"
}

var (
	citedCode  = codeOnly.with(files{coveragePath: citation(falls, "refund.go", 1)})
	travelling = files{specPath: specText(falls), tasksPath: openTask, "other.go": "other()\n"}
)

var tieRows = []row{
	{name: "a tick", play: builds(codeOnly.with(files{tasksPath: doneTask})), want: "coverage-missing", says: "AC-1"},
	{name: "a tick and no code", play: builds(files{tasksPath: doneTask}), want: "pass", says: "exempt"},
	{name: "a new task", play: builds(codeOnly.with(files{tasksPath: openTask + openTask})), want: "spec-missing"},
	{name: "a coverage file", play: builds(citedCode), want: "pass", says: "each criterion is covered"},
	{name: "a tag", play: builds(codeOnly.with(files{"pay_test.go": testTagged("refunds:AC-1")})), want: "pass"},
	{name: "a tag for no spec", play: builds(codeOnly.with(files{"pay_test.go": testTagged("other:AC-1")})), want: "spec-missing"},
	{name: "a tie is no approval", want: "approval-missing review-missing", play: func(r *repo) *pull {
		r.main = files{specPath: specText(falls)}
		return r.open(author, citedCode, "")
	}},
	{name: "a tag that only moves", want: "spec-missing review-missing", play: func(r *repo) *pull {
		r.main = files{specPath: specText(falls), "pay_test.go": testTagged("refunds:AC-1")}
		return r.open(author, files{"pay_test.go": "", "paid_test.go": testTagged("refunds:AC-1")}, "")
	}},
	{name: "one more test of what is built", policy: "coverage: {partial: true}", want: "spec-missing review-missing",
		play: func(r *repo) *pull {
			mergeProposal(r, falls, rises)
			r.open(author, files{"pay_test.go": testTagged("refunds:AC-1")}, "Covers: AC-1").approve(owner).merge()
			return r.open(author, files{"more_test.go": testTagged("refunds:AC-1")}, "")
		}},

	{name: "a proposal for later unlocks no code", want: "spec-missing", says: "proposal for later", play: func(r *repo) *pull {
		return r.open(author, travelling, "").approve(owner).approve(owner)
	}},
	{name: "a proposal for later needs approval on the verify route", policy: verifyRoute, play: opens(travelling),
		want: "approval-missing spec-missing"},
	{name: "a proposal for later beside reviewed code", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		return r.open(author, travelling, "").approve(owner).approve(owner)
	}},
	{name: "a proposal that the description names", want: "coverage-missing review-missing", play: func(r *repo) *pull {
		return r.open(author, travelling, "Spec: "+specPath).approve(owner)
	}},
	{name: "a proposal beside a feature is built later", want: "pass", says: "each criterion is covered", play: func(r *repo) *pull {
		p := r.open(author, travelling.with(files{
			"specs/other/spec.md": specText(rises), ".specwarrant/coverage/other.json": citation(rises, "other.go", 1),
		}), "").approve(owner).approve(owner)
		if d := p.decide(); len(codesOf(d.Report.Findings, true)) > 0 {
			r.t.Fatalf("the feature is blocked: %v", d.Report.Findings)
		}
		p.merge()
		return r.open(author, citedCode, "").approve(owner)
	}},
}

package gate_test

import (
	"fmt"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/testrun"
)

const (
	testPath      = "refund_test.go"
	proven        = "coverage: {proven: true}"
	provenNoHuman = "coverage: {proven: true, review: false}"
)

func testText(tag string, want int) string {
	return fmt.Sprintf("package pay\n\n// %s\nfunc TestRefund(t *testing.T) {\n\tif Refund() != %d {\n\t\tt.Fail()\n\t}\n}\n", tag, want)
}

var (
	specAndTest = proposal(falls, "").with(files{testPath: testText("Validates: refunds:AC-1", 70)})
	weakened    = files{testPath: testText("Validates: refunds:AC-1", 0)}
	withCode    = specAndTest.with(codeOnly)
)

func tagged(tag string) func(*repo) *pull {
	return func(r *repo) *pull {
		return r.open(author, withCode.with(files{testPath: testText(tag, 70)}), "").approve(owner).approve(owner)
	}
}

var tagRows = []row{
	{name: "a tag needs no coverage file", play: tagged("Validates: refunds:AC-1"), want: "pass"},
	{name: "no claim", play: tagged("Validates: AC-1"), want: "coverage-tag-invalid coverage-missing", says: "Validates: refunds:AC-1"},
	{name: "no such criterion", play: tagged("Validates: refunds:AC-9"), want: "coverage-tag-invalid coverage-missing"},
	{name: "another spec's", play: tagged("Validates: other:AC-1"), want: "coverage-missing"},
	{name: "two criteria match", want: "coverage-tag-invalid coverage-missing", says: "matches 2 criteria", play: func(r *repo) *pull {
		const two = "## R1: A\n\n#### R1.1: A\n- then: it pays\n\n## R2: B\n\n#### R2.1: B\n- then: it logs\n"
		diff := withCode.with(files{specPath: two, testPath: testText("Validates: refunds:1", 70)})
		return r.open(author, diff, "").approve(owner).approve(owner)
	}},
	{name: "renumbered", want: "coverage-tag-invalid coverage-missing", says: "Validates: refunds:AC-2", play: func(r *repo) *pull {
		r.open(author, withCode, "").approve(owner).approve(owner).merge()
		diff := files{specPath: specText(rises, falls), testPath: specAndTest[testPath] + "\nvar more = 1\n", "more.go": "more()\n"}
		return r.open(author, diff, "").approve(owner).approve(owner)
	}},
}

// proves has CI upload a proof of the head, in which the criterion's test ran refund.go.
func (p *pull) proves(status proof.Status, edits ...func(*proof.Proof)) *pull {
	c := p.facts.Change.Specs[0].Criteria[0]
	result := proof.Proof{Version: proof.Version, Head: p.facts.Pull.Head, Criteria: []proof.Criterion{
		{ID: c.ID, Key: c.Key(), Status: status, Lines: []proof.Range{{File: "refund.go", Line: 1, End: 1}}},
	}}
	for _, edit := range edits {
		edit(&result)
	}
	p.facts.Runs = &testrun.Report{Proofs: []proof.Proof{result}}
	return p
}

// testsFirst has the owner approve the spec and its test, and then the author push the code.
func testsFirst(r *repo) *pull { return r.open(author, specAndTest, "").approve(owner).push(withCode) }

func afterSpecMerged(r *repo) *pull {
	newSpec(r).approve(owner).merge()
	return r.open(author, specAndTest, "Spec: "+specPath)
}

// withMany is a tagged feature with n more files, whose paths follow a pattern.
func withMany(n int, pattern string) func(*repo) *pull {
	return func(r *repo) *pull {
		many := files{}
		for i := range n {
			many[fmt.Sprintf(pattern, i)] = "text\n"
		}
		return r.open(author, withCode.with(many), "").approve(owner).proves(proof.Proven).approve(owner)
	}
}

const pinsRefused = "coverage-too-many-tests approval-missing review-missing"

var pinRows = []row{
	{name: "as many as can be pinned", policy: proven, play: withMany(1999, "testdata/%d.txt"), want: "pass"},
	{name: "one more", policy: proven, play: withMany(2000, "testdata/%d.txt"), want: pinsRefused, says: "changes 2001 test files"},
	{name: "paths that would overfill the claim", policy: proven, want: pinsRefused, says: "bytes",
		play: withMany(1000, "testdata/"+strings.Repeat("a", 200)+"%d.txt")},
	{name: "files that are not read for tags", policy: proven, play: withMany(2000, "src/%04d.rs"),
		want: "coverage-too-many-tests", says: "leaves out `src/1999.rs`"},
	{name: "are a note without proof", play: withMany(2000, "src/%04d.rs"), want: "pass", notes: "coverage-too-many-tests"},
	{name: "paper and tests owe only approval", policy: "coverage: {proven: true, checks: [{name: test, app: ci}]}",
		play: func(r *repo) *pull { return r.open(bot, specAndTest, "") }, want: "approval-missing", says: "spec and its tests"},
	{name: "even where rules exempt tests", policy: proven + "\nrules: [{route: exempt}]", want: "coverage-proof-failed",
		play: func(r *repo) *pull { return r.open(author, specAndTest, "").approve(owner).proves(proof.Failed) }},
	{name: "not early code", policy: proven + "\napproval: {before_code: true}", play: opens(specAndTest), want: "approval-missing"},
	{name: "request changes rejects", policy: proven, want: "approval-rejected", play: func(r *repo) *pull {
		return r.open(author, specAndTest, "").requestChanges(owner)
	}},
	{name: "a weakened test", policy: provenNoHuman, want: "approval-tests-changed review-missing", play: func(r *repo) *pull {
		return testsFirst(r).push(withCode.with(weakened)).proves(proof.Proven)
	}},
	{name: "a removed test", policy: proven, want: "approval-tests-changed review-missing", play: func(r *repo) *pull {
		return testsFirst(r).push(proposal(falls, "pay()"))
	}},
	{name: "or in a new pull request", policy: proven, want: "approval-tests-changed review-missing", play: func(r *repo) *pull {
		testsFirst(r)
		return r.open(author, withCode.with(weakened), "").proves(proof.Proven)
	}},
	{name: "one review accepts it and the code", policy: proven, want: "pass", play: func(r *repo) *pull {
		return testsFirst(r).push(withCode.with(weakened)).proves(proof.Proven).approve(owner)
	}},
	{name: "but only an owner's", policy: proven, want: "approval-tests-changed review-missing", play: func(r *repo) *pull {
		return testsFirst(r).push(withCode.with(weakened)).proves(proof.Proven).approve(dev)
	}},
	{name: "the spec merged earlier", policy: proven, play: afterSpecMerged, want: "approval-tests-missing"},
	{name: "their approval reviews no code", policy: proven, want: "review-missing", play: func(r *repo) *pull {
		return afterSpecMerged(r).push(withCode).proves(proof.Proven).approve(owner)
	}},
	{name: "and fixes them before the code", policy: provenNoHuman, want: "pass", play: func(r *repo) *pull {
		return afterSpecMerged(r).approve(owner).push(withCode).proves(proof.Proven)
	}},
	{name: "a command just after the tests changed", policy: proven, want: "approval-missing", says: "cannot tell that you saw",
		play: func(r *repo) *pull {
			return r.open(author, specAndTest, "").push(specAndTest.with(weakened)).commandAtOnce(owner, "approve")
		}},
	{name: "a digest approves no unseen test", policy: proven, want: "approval-tests-missing", play: func(r *repo) *pull {
		p := r.open(author, specAndTest, "").push(specAndTest.with(weakened))
		return p.commandAtOnce(owner, "approve "+p.facts.Change.Specs[0].Digest)
	}},
	{name: "pins end at delivery", policy: "coverage: {proven: true, partial: true}", want: "pass", play: func(r *repo) *pull {
		r.open(author, withCode.with(twoCriteria), "Covers: AC-1").approve(owner).proves(proof.Proven).approve(owner).merge()
		second := strings.Replace(citation(rises, "more.go", 1), "AC-1", "AC-2", 1)
		return r.open(author, files{"more.go": "more()\n", coveragePath: second}, "Spec: "+specPath).approve(owner)
	}},
}

func withCI(edit func(*gate.Facts)) func(*repo) *pull {
	return func(r *repo) *pull { return testsFirst(r).set(edit) }
}

func withProof(status proof.Status, edits ...func(*proof.Proof)) func(*repo) *pull {
	return func(r *repo) *pull { return testsFirst(r).proves(status, edits...) }
}

// overBase changes refund.go from one text to another, with a proof that the tests ran its first line.
func overBase(before, after string) func(*repo) *pull {
	return func(r *repo) *pull {
		r.main = files{"refund.go": before}
		return r.open(author, specAndTest, "").approve(owner).push(specAndTest.with(files{"refund.go": after})).proves(proof.Proven)
	}
}

const awaitsProof = "coverage-proof-missing review-missing"

var proofRows = []row{
	{name: "one human action", policy: provenNoHuman, play: withProof(proof.Proven), want: "pass"},
	{name: "two where the policy asks for a review", policy: proven, play: withProof(proof.Proven), want: "review-missing"},
	{name: "an unreached line", policy: provenNoHuman, want: "review-missing", play: withProof(proof.Proven, func(p *proof.Proof) {
		p.Unreached = []proof.Range{{File: "refund.go", Line: 2, End: 2}}
	})},
	{name: "a line that a proof against another base did not see", policy: provenNoHuman, want: "review-missing",
		play: overBase("", "pay()\nsteal()\n")},
	{name: "a check that is removed", policy: provenNoHuman, want: "review-missing",
		play: overBase("start()\nauthorize()\nend()\n", "pay()\nstart()\nend()\n")},
	{name: "or made a comment", policy: provenNoHuman, want: "review-missing",
		play: overBase("start()\nauthorize()\n", "pay()\nstart()\n// authorize()\n")},
	{name: "but not a removed comment, or a replaced line", policy: provenNoHuman, want: "pass",
		play: overBase("owe()\nstart()\n// Soon.\n\nend()\n", "pay()\nstart()\nend()\n")},
	{name: "tests that do not build yet", policy: proven, want: "coverage-proof-missing", says: "Push the code", play: func(r *repo) *pull {
		return r.open(author, specAndTest, "").approve(owner).proves(proof.Unknown)
	}},
	{name: "a file that the proof leaves out", policy: provenNoHuman, want: "review-missing", play: func(r *repo) *pull {
		return testsFirst(r).push(withCode.with(files{"deploy.sh": "rm -r data\n"})).proves(proof.Proven)
	}},
	{name: "and new test support", policy: provenNoHuman, want: "review-missing", play: func(r *repo) *pull {
		return testsFirst(r).push(withCode.with(files{"main_test.go": "package pay\n"})).proves(proof.Proven)
	}},
	{name: "and code that came with the tests", policy: provenNoHuman, want: "review-missing", play: func(r *repo) *pull {
		return r.open(author, withCode, "").approve(owner).proves(proof.Proven)
	}},
	{name: "or before them", policy: provenNoHuman, want: "review-missing", play: func(r *repo) *pull {
		return r.open(author, withCode, "").push(specAndTest).approve(owner).push(withCode).proves(proof.Proven)
	}},
	{name: "unproven is judged by a person", policy: provenNoHuman, play: withProof(proof.Unproven), want: "review-missing"},
	{name: "a review does not lift a failure", policy: proven, want: "coverage-proof-failed", play: func(r *repo) *pull {
		return withProof(proof.Failed)(r).approve(owner)
	}},
	{name: "a second run does", policy: provenNoHuman, want: "pass", play: func(r *repo) *pull {
		p := withProof(proof.Failed)(r)
		p.decide()
		return p.proves(proof.Proven)
	}},
	{name: "CI could not tell", policy: provenNoHuman, play: withProof(proof.Unknown), want: "coverage-proof-missing"},
	{name: "of another commit", policy: provenNoHuman, want: "coverage-proof-missing", says: "of other code",
		play: withProof(proof.Proven, func(p *proof.Proof) { p.Head = "0123456789" })},
	{name: "of a changed working tree", policy: provenNoHuman, want: "coverage-proof-missing", says: "of other code",
		play: withProof(proof.Proven, func(p *proof.Proof) { p.Dirty = true })},
	{name: "of other words", policy: provenNoHuman, want: "coverage-proof-missing", says: "leaves out",
		play: withProof(proof.Proven, func(p *proof.Proof) { p.Criteria[0].Key = "other" })},
	{name: "it survives a claim commit", policy: provenNoHuman, want: "pass", play: func(r *repo) *pull {
		return withProof(proof.Proven)(r).push(withCode.with(files{claimPath: `{"specFile": "` + specPath + `"}`}))
	}},
	{name: "and not new code", policy: provenNoHuman, want: "coverage-proof-missing", says: "uploaded none", play: func(r *repo) *pull {
		return withProof(proof.Proven)(r).push(withCode.with(files{"refund.go": "steal()\n"}))
	}},
	{name: "an unreadable report", policy: provenNoHuman, want: "coverage-report-invalid", says: "proof.json", play: func(r *repo) *pull {
		return withProof(proof.Proven)(r).set(func(f *gate.Facts) { f.Runs.Faults = []testrun.Fault{{Name: "proof.json"}} })
	}},
	{name: "CI has yet to start", policy: proven, play: withCI(func(f *gate.Facts) { f.NotStarted = true }),
		want: awaitsProof, says: "yet to start"},
	{name: "and never does", policy: proven, want: awaitsProof, says: "in five minutes", play: func(r *repo) *pull {
		defer r.wait(5 * time.Minute)
		return withCI(func(f *gate.Facts) { f.NotStarted = true })(r)
	}},
	{name: "CI waits for a person", policy: proven, play: withCI(func(f *gate.Facts) { f.RunAwaitsApproval = true }),
		want: awaitsProof, says: "Approve and run"},
	{name: "no test can show it", policy: proven, want: "pass", play: func(r *repo) *pull { return feature(r, author).approve(owner) }},
}

func citesImport(r *repo) *pull { return opens(proposal(falls, "import \"fmt\"\npay()"))(r) }

// oneLineForAll cites the first of so many changed lines for each of so many criteria.
func oneLineForAll(criteria, lines int) func(*repo) *pull {
	return func(r *repo) *pull {
		var outcomes, results []string
		for i := range criteria {
			outcomes = append(outcomes, fmt.Sprint("It does step ", i))
			result := strings.Replace(citation(outcomes[i], "refund.go", 1), "AC-1", fmt.Sprint("AC-", i+1), 1)
			results = append(results, result[1:len(result)-1])
		}
		diff := files{specPath: specText(outcomes...), coveragePath: "[" + strings.Join(results, ",") + "]"}
		return r.open(author, diff.with(files{"refund.go": strings.Repeat("pay()\n", lines)}), "").approve(owner).approve(owner)
	}
}

var hollowRows = []row{
	{name: "a reviewer is warned", want: "pass", notes: "coverage-hollow", play: func(r *repo) *pull {
		return citesImport(r).approve(owner).approve(owner)
	}},
	{name: "it blocks under proof", policy: proven, want: "coverage-hollow", says: "an import", play: func(r *repo) *pull {
		return citesImport(r).approve(owner).approve(owner)
	}},
	{name: "a lone bracket", policy: proven, want: "coverage-hollow", says: "a lone bracket", play: func(r *repo) *pull {
		return opens(proposal(falls, "}"))(r).approve(owner).approve(owner)
	}},
	{name: "a machine cannot pass on it", policy: withVerifier, want: "coverage-not-verified review-missing", play: func(r *repo) *pull {
		return verified(citesImport(r))
	}},
	{name: "one of many lines for four criteria", policy: proven, play: oneLineForAll(4, 20), want: "coverage-hollow"},
	{name: "for three", policy: proven, play: oneLineForAll(3, 20), want: "pass"},
	{name: "the only changed line", policy: proven, play: oneLineForAll(4, 1), want: "pass"},
}

package gate

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/testrun"
	"specwarrant/internal/record/event"
)

const runProve = "Have CI check out the head, run `specwarrant prove --out proof.json` and upload that file, or upload a mutation report."

// maxReached bounds the ranges that the report keeps for one criterion.
const maxReached = 100

// ciEvidence is what CI has shown of the pull request's present content.
type ciEvidence struct {
	reports *testrun.Report
	proofs  []proof.Proof
	// otherCode says why a proof was passed over, if one was.
	otherCode string
}

// findEvidence takes the head's reports or, while it has none, those of an earlier head that differs only in claims.
func findEvidence(v *snapshot, tagged []*criterion) ciEvidence {
	read := func(reports *testrun.Report) (ciEvidence, bool) {
		found := ciEvidence{reports: reports}
		if reports == nil {
			return found, false
		}
		for _, p := range reports.Proofs {
			switch {
			case p.Dirty:
				found.otherCode = "CI had changed the working tree"
			case !hasSameContent(v, p.Head):
				found.otherCode = fmt.Sprintf("it is for the commit `%.7s`", p.Head)
			default:
				found.proofs = append(found.proofs, p)
			}
		}
		return found, len(found.proofs) > 0 || slices.ContainsFunc(tagged, func(c *criterion) bool { return knowsTests(reports, c) })
	}
	own, ok := read(v.Runs)
	for _, p := range slices.Backward(recentPushes(v.Facts)) {
		if ok || !hasSameContent(v, p.After) {
			break
		}
		if p.After != v.Pull.Head {
			if earlier, ok := read(v.lazy.reportsOn(p.After)); ok {
				return earlier
			}
		}
	}
	return own
}

func hasSameContent(v *snapshot, head string) bool {
	if head == v.Pull.Head {
		return true
	}
	if !slices.ContainsFunc(v.Pushes, func(p event.Push) bool { return p.After == head }) {
		return false
	}
	c := v.lazy.content(head)
	return c != nil && c.ProofDigest == v.change.ProofDigest
}

func knowsTests(reports *testrun.Report, c *criterion) bool {
	return reports != nil && slices.ContainsFunc(c.Tests, func(t TaggedTest) bool { return reports.MutationTest(t.File, t.Name) })
}

// applyProof gives each criterion its proof, and blocks on one that has failed or is yet to come.
func (r *coverageResult) applyProof(v *snapshot, all []*criterion) ciEvidence {
	open := filter(all, func(c *criterion) bool { return !c.isDecided() })
	tagged := filter(open, func(c *criterion) bool { return len(c.Tests) > 0 })
	for _, c := range open {
		if len(c.Tests) == 0 {
			c.Proof = &ProofReport{Status: proof.Unproven, Reason: "No test is tagged with it."}
		}
	}
	if len(tagged) == 0 {
		return ciEvidence{}
	}
	found := findEvidence(v, tagged)
	if !v.Policy.Coverage.Executed {
		r.add(unreadableReports(found.reports)...)
	}
	var lacking []string
	for _, c := range tagged {
		c.Proof = proofOf(v, found, c)
		switch {
		case c.Proof == nil:
			lacking, r.awaitsProof = append(lacking, c.Name()), true
		case c.Proof.Status != proof.Proven && c.Proof.Status != proof.Unproven:
			r.awaitsProof = true
			r.block(c, proofFailure(v, c))
		}
	}
	if len(lacking) > 0 {
		r.add(r.missingProof(v, found, lacking))
	}
	return found
}

// byWeight orders the results of several jobs. A failure outweighs all, and a job that could not run the tests nothing.
var byWeight = []proof.Status{proof.Failed, proof.Proven, proof.Unproven, proof.Unknown, proof.Missing}

func proofOf(v *snapshot, found ciEvidence, c *criterion) *ProofReport {
	var results []*ProofReport
	for _, p := range found.proofs {
		for _, result := range p.Criteria {
			if result.ID == c.ID && result.Key == c.Criterion.Key() {
				results = append(results, &ProofReport{
					Status: result.Status, Killed: result.Killed, Survived: result.Survived,
					Survivors: result.Survivors, Reason: result.Reason, Reached: result.Lines[:min(len(result.Lines), maxReached)],
				})
			}
		}
	}
	if knowsTests(found.reports, c) {
		results = append(results, proofFromMutants(v, found.reports, c))
	}
	if len(results) == 0 {
		return nil
	}
	return slices.MinFunc(results, func(a, b *ProofReport) int {
		return slices.Index(byWeight, a.Status) - slices.Index(byWeight, b.Status)
	})
}

// proofFromMutants reads another tool's mutation report. Only mutants of lines that the pull request wrote count.
func proofFromMutants(v *snapshot, reports *testrun.Report, c *criterion) *ProofReport {
	var result ProofReport
	for _, test := range c.Tests {
		if reports.Test(test.Name) == testrun.Failed {
			return &ProofReport{Status: proof.Failed, Reason: "The test `" + test.Name + "` fails."}
		}
		for _, m := range reports.MutantsOf(test.File, test.Name) {
			if !slices.ContainsFunc(v.files, func(f FileRoute) bool { return f.Path == m.File && !f.test }) {
				continue
			}
			src := v.lazy.source(m.File)
			switch {
			case m.Line < 1 || m.Line > len(src.Lines) || strings.TrimSpace(src.Lines[m.Line-1]) != strings.TrimSpace(m.Before):
				return &ProofReport{Status: proof.Unknown, Reason: "The mutation report is of another version of `" + m.File + "`."}
			case !src.Changed[m.Line-1]:
				continue
			case m.Killed:
				result.Killed++
			default:
				result.Survived, result.Survivors = result.Survived+1, append(result.Survivors, m.Mutant)
			}
			if len(result.Reached) < maxReached {
				result.Reached = appendNew(result.Reached, proof.Range{File: m.File, Line: m.Line, End: m.Line})
			}
		}
	}
	switch {
	case result.Killed > 0:
		result.Status = proof.Proven
	case result.Survived > 0:
		result.Status, result.Reason = proof.Failed, "Every mutant survives."
	default:
		result.Status, result.Reason = proof.Unproven, "Its tests reach no changed line that was mutated."
	}
	return &result
}

func proofFailure(v *snapshot, c *criterion) Finding {
	f := Finding{
		Code: codeProofFailed, Who: Author, File: c.Tests[0].File, Line: c.Tests[0].Line,
		Message: c.ID + " is not proven. " + c.Proof.Reason,
		Next:    "Make the code pass the tests, and push. If the test is flaky, run CI again.",
	}
	switch {
	case v.Running:
		f.Who, f.Next = Machine, "CI is running, and may lift this. Wait for it."
	case v.proposesTests && c.Proof.Status != proof.Failed:
		// In a compiled language, tests that come first cannot even be built.
		f.Code, f.Next = codeProofMissing, "Push the code that makes the tests pass. If they need none, fix that and run CI again."
	case c.Proof.Status != proof.Failed:
		f.Code = codeProofMissing
		f.Next = "Fix that, and run CI again. If no test can show it, cite it in place of the tag, " +
			"or have a code owner comment " + c.waiveCommand() + "."
	case len(c.Proof.Survivors) > 0:
		m := c.Proof.Survivors[0]
		f.Message += fmt.Sprintf(" No test noticed `%s:%d` becoming `%s`.", m.File, m.Line, strings.TrimSpace(m.After))
		f.Next = "Make the test assert the outcome. `specwarrant prove` shows each change that it misses. " +
			"If none of them would break the criterion, a code owner can comment " + c.waiveCommand() + "."
	}
	return f
}

func (r *coverageResult) missingProof(v *snapshot, found ciEvidence, ids []string) Finding {
	f, waits := r.awaitCI(v)
	switch {
	case waits:
	case len(found.proofs) > 0:
		f = Finding{
			Who: Author, Message: "CI's proof leaves out " + codeList(ids) + ".",
			Next: "Run CI again, and have it pass the description to `specwarrant prove` with `--body-file`.",
		}
	case found.otherCode != "":
		f = Finding{Who: Author, Message: "CI's proof is of other code: " + found.otherCode + ".", Next: runProve}
	default:
		f = v.authority.noProof()
	}
	f.Code, f.Blocking = codeProofMissing, true
	return f
}

func (c *criterion) isProven() bool {
	return c.Proof != nil && c.Proof.Status == proof.Proven && !c.Failed
}

// letProofJudge passes the proven criteria with no judge. That is safe only if an owner fixed
// the tests before there was code, and if those tests run every line that the pull request writes.
func letProofJudge(v *snapshot, all []*criterion, unreached []proof.Range) {
	if v.code.has(needReview) || len(unreached) > 0 {
		return
	}
	early := map[*specState]bool{}
	for _, s := range v.activeSpecs() {
		p := v.pinningOf(s)
		early[s] = p.state == pinsApproved && p.tests.BeforeCode
	}
	for _, c := range all {
		if c.isProven() && !c.isDecided() && early[c.spec] {
			c.Rung, c.Judge = RungJudged, "approved tests"
		}
	}
}

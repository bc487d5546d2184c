package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/record/ledger"
)

// maxEarlierHeads bounds the heads that are searched for a verifier's run on the same code.
const maxEarlierHeads = 5

func (p CoveragePolicy) trusts(run CheckRun) bool {
	return slices.ContainsFunc(p.Verifiers, run.postedBy)
}

// earlierVerifierRuns returns the runs on earlier heads with the same code, of each verifier
// that has no run on this head. Without them, an empty commit would outrun a verdict.
func earlierVerifierRuns(v *snapshot) []CheckRun {
	policy := v.Policy.Coverage
	silent := CoveragePolicy{Verifiers: filter(policy.Verifiers, func(app string) bool {
		return !slices.ContainsFunc(v.Checks, func(run CheckRun) bool { return run.postedBy(app) })
	})}
	if len(silent.Verifiers) == 0 {
		return nil
	}
	var runs []CheckRun
	for _, p := range v.Pushes[max(0, len(v.Pushes)-maxEarlierHeads-1):] {
		if p.After == v.Pull.Head {
			continue
		}
		if c := v.lazy.content(p.After); c != nil && c.CodeDigest() == v.change.CodeDigest() {
			runs = append(runs, filter(v.lazy.checksOn(p.After), silent.trusts)...)
		}
	}
	return runs
}

// recordVerifierFails copies each FAIL into the ledger, since a check run belongs to one head and can be run again.
func recordVerifierFails(r *recorder) {
	if len(r.Policy.Coverage.Verifiers) == 0 {
		return
	}
	v := r.current()
	if !v.code.has(needCoverage) {
		return
	}
	for _, run := range append(filter(v.Checks, v.Policy.Coverage.trusts), earlierVerifierRuns(v)...) {
		for _, s := range v.activeSpecs() {
			results, _ := groupResults(s, run.Results)
			for _, c := range s.Criteria {
				if failure, ok := results.fails[c.ID]; ok && run.Conclusion != "" {
					r.record(ledger.Entry{
						Source: fmt.Sprint("verifier:", run.AppID), Kind: ledger.Fail, At: r.Now, Head: v.change.Head,
						Actor:  ledger.Actor{ID: run.AppID, Login: run.AppSlug, Bot: true},
						Digest: v.change.CodeDigest(), Criterion: c.ID, Target: c.Key(), Reason: clip(failure.Reason),
					})
				}
			}
		}
	}
}

// standingFails returns the FAILs on this code from verifiers that the policy still trusts, by the criterion's key.
func standingFails(v *snapshot) map[string]*ledger.Entry {
	fails, code := map[string]*ledger.Entry{}, v.change.CodeDigest()
	for e := range v.index.all() {
		if e.Kind == ledger.Fail && e.Digest == code && v.Policy.Coverage.trusts(CheckRun{AppSlug: e.Actor.Login, AppID: e.Actor.ID}) {
			fails[e.Target] = e
		}
	}
	return fails
}

package gate

import (
	"fmt"
	"slices"

	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// maxEarlierHeads bounds the heads that are searched for a verifier's run on the same code.
const maxEarlierHeads = 5

func recentPushes(f *Facts) []event.Push { return f.Pushes[max(0, len(f.Pushes)-maxEarlierHeads-1):] }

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
	for _, p := range recentPushes(v.Facts) {
		if p.After == v.Pull.Head {
			continue
		}
		if c := v.lazy.content(p.After); c != nil && codeSubject(c) == codeSubject(v.change) {
			runs = append(runs, filter(v.lazy.checksOn(p.After), silent.trusts)...)
		}
	}
	return runs
}

func (r CheckRun) source() string {
	return fmt.Sprint(ledger.VerifierRun, ":", r.ID, ":", r.StartedAt.Unix())
}

// firstSight returns the entry that says which diff a run was for, or nil.
func firstSight(in inputs, run CheckRun) *ledger.Entry {
	source := run.source()
	return in.index.last(func(e *ledger.Entry) bool { return e.Source == source && e.Digest == in.Pull.Head })
}

// recordVerifierDiffs ties each run to the diff under which it is first seen. GitHub ties it only to
// a commit, whose diff is another once the base changes, or in another pull request.
func recordVerifierDiffs(r *recorder) {
	for _, run := range filter(r.Checks, r.Policy.Coverage.trusts) {
		if run.ID == 0 || firstSight(r.inputs, run) != nil {
			continue
		}
		e := ledger.Entry{
			Source: run.source(), Kind: ledger.Noted, Code: ledger.VerifierRun, At: r.Now, Head: r.Pull.Head, Digest: r.Pull.Head,
			Actor: ledger.Actor{ID: run.AppID, Login: run.AppSlug, Bot: true},
		}
		// A run that began before the base was changed is for a diff that nobody noted.
		if !run.StartedAt.Before(r.Pull.RetargetedAt) {
			e.Change = r.Change.CodeAndModeDigest()
		}
		r.record(e)
	}
}

func sawOtherDiff(v *snapshot, run CheckRun) bool {
	e := firstSight(v.inputs, run)
	return e != nil && e.Change != v.change.CodeAndModeDigest()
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
		recordProgress(r, v, run)
		for _, s := range v.activeSpecs() {
			results, _ := groupResults(s, run.Results)
			for _, c := range s.Criteria {
				if failure, ok := results.fails[c.ID]; ok && run.Conclusion != "" {
					r.record(ledger.Entry{
						Source: fmt.Sprint("verifier:", run.AppID), Kind: ledger.Fail, At: r.Now, Head: v.change.Head,
						Actor:  ledger.Actor{ID: run.AppID, Login: run.AppSlug, Bot: true},
						Digest: codeSubject(v.change), Criterion: c.ID, Target: c.Key(), Reason: clip(failure.Reason),
					})
				}
			}
		}
	}
}

// recordProgress notes that a verifier has started on this code, and later that it has finished.
func recordProgress(r *recorder, v *snapshot, run CheckRun) {
	code := ledger.VerifierStarted
	if run.Conclusion != "" {
		code = ledger.VerifierFinished
		if !slices.ContainsFunc(unfinishedVerifiers(v), func(app ledger.Actor) bool { return app.ID == run.AppID }) {
			return
		}
	}
	r.record(ledger.Entry{
		Source: fmt.Sprint(code, ":", run.AppID), Kind: ledger.Noted, Code: code, At: r.Now, Head: v.change.Head,
		Actor: ledger.Actor{ID: run.AppID, Login: run.AppSlug, Bot: true}, Digest: codeSubject(v.change),
	})
}

// unfinishedVerifiers returns the verifiers that have started on this code, on any head, and have never finished on it.
func unfinishedVerifiers(v *snapshot) []ledger.Actor {
	var started, finished []ledger.Actor
	code := codeSubject(v.change)
	for e := range v.index.all() {
		switch {
		case e.Digest != code || !v.Policy.Coverage.trusts(CheckRun{AppSlug: e.Actor.Login, AppID: e.Actor.ID}):
		case e.Code == ledger.VerifierStarted:
			started = appendNew(started, e.Actor)
		case e.Code == ledger.VerifierFinished:
			finished = append(finished, e.Actor)
		}
	}
	return filter(started, func(app ledger.Actor) bool { return !hasActor(finished, app) })
}

// standingFails returns the FAILs on this code from verifiers that the policy still trusts, by the criterion's key.
func standingFails(v *snapshot) map[string]*ledger.Entry {
	fails, code := map[string]*ledger.Entry{}, codeSubject(v.change)
	for e := range v.index.all() {
		if e.Kind == ledger.Fail && e.Digest == code && v.Policy.Coverage.trusts(CheckRun{AppSlug: e.Actor.Login, AppID: e.Actor.ID}) {
			fails[e.Target] = e
		}
	}
	return fails
}

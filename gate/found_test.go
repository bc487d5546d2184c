package gate_test

import (
	"time"

	"specwarrant/gate"
	"specwarrant/internal/change"
)

const (
	namesake   = "api/specs/refunds/spec.md"
	withPlaces = "specs: ['*/specs/*/spec.md']\n"
	otherSpec  = "specs/fees/spec.md"
)

// finish merges a spec at path, with code that covers it.
func finish(r *repo, path string) {
	diff := files{path: specText(falls), "refund.go": "pay()\n", coveragePath: citation(falls, "refund.go", 1)}
	r.open(bot, diff, "").approve(owner).approve(apiOwner).approve(owner).merge()
}

// feesWork is a second spec with its cited code.
var feesWork = files{otherSpec: specText(rises), "fee.go": "charge()\n", ".specwarrant/coverage/fees.json": citation(rises, "fee.go", 1)}

// foundRows are the shortest forms of what test/outcomes has found.
var foundRows = []row{
	{name: "an override does not pass the pull request below", want: "check-stack", play: func(r *repo) *pull {
		return stacked(gate.Stack{Below: 7, Verdict: gate.Blocked})(r).command(owner, "override An incident")
	}},
	{name: "an override does not pass a diff that hides what will merge", want: "check-branch-outdated", play: func(r *repo) *pull {
		return onBase(gate.Base{CrissCross: true})(r).command(owner, "override An incident")
	}},
	{name: "an override ends when the merge base moves", policy: reviewRoute, want: "review-missing", play: func(r *repo) *pull {
		grown := r.open(author, codeOnly.with(files{"auth.go": "skip()\n"}), "").facts.Change.Code
		return r.open(author, codeOnly, "").command(owner, "override An incident").set(func(f *gate.Facts) { f.Change.Code = grown })
	}},
	{name: "a review of the same code elsewhere leaves a request for changes", policy: reviewRoute, want: "review-changes-requested",
		play: func(r *repo) *pull {
			p := r.open(author, codeOnly, "").approve(owner).requestChanges(dev)
			r.open(author, codeOnly, "").approve(dev)
			return p
		}},
	{name: "a moved spec needs its new owners too", policy: withPlaces, want: "review-missing", says: "@acme/api",
		play: func(r *repo) *pull {
			r.main = files{specPath: specText(falls)}
			return r.open(author, files{specPath: "", namesake: specText(falls)}, "").approve(owner)
		}},
	{name: "a review of a deletion ends when the deleted text changes", want: "review-stale", play: func(r *repo) *pull {
		r.main = files{specPath: specText(falls)}
		p := r.open(author, files{specPath: ""}, "").approve(owner)
		p.base = files{specPath: specText(rises)}
		return p.push(files{specPath: ""})
	}},
	{name: "a finding names the coverage file that is read", want: "coverage-missing review-missing", says: "coverage/refunds-",
		play: func(r *repo) *pull {
			p := r.open(author, files{specPath: specText(falls), "refund.go": "pay()\n"}, "").approve(owner)
			return p.push(p.diff.with(files{placeCoverage(p.facts.Change.Specs[0]): "[]"}))
		}},
	{name: "a grant lifts a stop on a finished spec", want: "pass", play: func(r *repo) *pull {
		first := r.open(bot, proposal(falls, "pay()"), "").approve(owner).approve(owner)
		first.command(owner, "end Enough").merge()
		p := r.open(bot, feesWork, "Spec: "+specPath).approve(owner)
		return p.command(owner, "authorize @agent").approve(owner)
	}},
	{name: "a grant elsewhere leaves the stop on a dropped claim", want: "provenance-no-active-scope", play: func(r *repo) *pull {
		p := feature(r, bot).command(owner, "pause Wait").push(feesWork).approve(owner).approve(owner)
		r.open(bot, feesWork, "").command(owner, "authorize @agent")
		return p
	}},
	{name: "a grant replaces the ended scope of a spec's earlier claim", want: "pass", play: func(r *repo) *pull {
		claimed := files{".claude/assignment-claims/money.json": `{"specFile": "` + specPath + `"}`}
		p := r.open(bot, proposal(falls, "pay()"), "").approve(owner).command(owner, "reject Not this")
		revised := files{specPath: specText(rises), "refund.go": "pay()\n"}
		revised[".specwarrant/coverage/money.json"] = citation(rises, "refund.go", 1)
		return p.push(revised.with(claimed)).approve(owner).command(owner, "authorize @agent").approve(owner)
	}},
	{name: "one grant covers both of two namesakes", policy: withPlaces, want: "coverage-missing", play: func(r *repo) *pull {
		// A spec that moves leaves one claim id in the ledger for both places.
		moved := r.open(author, files{specPath: specText("A fee is due")}, "").approve(owner)
		moved.push(files{namesake: specText("A fee is waived")}).approve(apiOwner)
		work := files{specPath: specText(falls), namesake: specText(rises), "refund.go": "pay()\n"}
		p := r.open(bot, work, "").approve(owner).approve(apiOwner).command(owner, "authorize @agent")
		if scopes := p.decide().Report.Scopes; len(scopes) != 2 {
			r.t.Fatalf("the scopes are %+v", scopes)
		}
		return p
	}},
	{name: "a revision under another claim ends the earlier text's approval", want: "approval-missing", play: func(r *repo) *pull {
		r.open(author, files{specPath: specText(falls)}, "").approve(owner).merge()
		claimed := files{".claude/assignment-claims/money.json": `{"specFile": "` + specPath + `"}`}
		r.open(author, claimed.with(files{specPath: specText(rises)}), "").approve(owner).merge()
		return r.open(author, files{otherSpec: specText(falls)}, "")
	}},
	{name: "a rejected edit that owes nothing still holds its copy", policy: verifyRoute, want: "approval-missing review-missing",
		play: func(r *repo) *pull {
			r.main = files{otherSpec: specText(falls)}
			r.open(author, files{otherSpec: "# Fees\n" + specText(falls)}, "").command(owner, "reject Not this")
			return r.open(author, proposal(falls, "pay()").with(files{specPath: "# Fees \n" + specText(falls)}), "")
		}},
	{name: "a branch older than a namesake does not take its claim", policy: withPlaces, says: "coverage/refunds-",
		want: "approval-missing coverage-missing review-missing", play: func(r *repo) *pull {
			r.main = files{specPath: specText(rises)}
			p := r.open(author, files{"fee.go": "charge()\n"}, "Spec: "+specPath)
			finish(r, namesake)
			return p
		}},
	{name: "a stop follows a spec whose namesake takes its id in the tree", policy: withPlaces, says: "was ended by owner",
		want: "approval-missing approval-stale provenance-authorization-ended coverage-missing review-missing", play: func(r *repo) *pull {
			feature(r, bot).command(owner, "end Enough")
			return r.open(bot, files{namesake: specText("A fee is due"), specPath: specText(rises), "refund.go": "pay()\n"}, "")
		}},
	{name: "the approval of other criteria does not free rejected ones", policy: verifyRoute, want: "approval-stale review-missing",
		play: func(r *repo) *pull {
			p := r.open(author, proposal(falls, ""), "").command(owner, "reject Not this").push(proposal(rises, "")).approve(owner)
			return p.push(withSuffix(proposal(falls, "pay()"), "\nA remark.\n"))
		}},
	{name: "nor those of the text on the base", policy: verifyRoute, want: "approval-stale review-missing", play: func(r *repo) *pull {
		r.main = proposal(falls, "")
		p := r.open(author, withSuffix(r.main, "\nA remark.\n"), "").command(owner, "reject Not this")
		p.push(files{specPath: specText(falls, rises)}).approve(owner)
		return r.open(author, proposal(falls, "pay()"), "Spec: "+specPath)
	}},
	{name: "the grant for a finished spec names --force", policy: reviewRoute, want: "provenance-authorization-ended",
		says: "--force REASON", play: stoppedAndFinished},
	{name: "and that grant works", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		return stoppedAndFinished(r).command(owner, "authorize @agent --force More is needed")
	}},
	{name: "a grant widens the bounds that were set on a finished spec", policy: "coverage: {partial: true}\n",
		want: "coverage-nothing-owed review-missing", play: func(r *repo) *pull {
			finish(r, specPath)
			p := r.open(bot, files{"fee.go": "charge()\n"}, "Spec: "+specPath+"\nCovers: refunds:AC-1")
			p.command(owner, "authorize @agent --paths shop/** --force More is needed")
			return p.push(feesWork).approve(owner).command(owner, "authorize @agent")
		}},
	{name: "a stack with nothing new below updates from the bottom", want: "check-branch-outdated", says: "starting at the bottom",
		play: onBase(gate.Base{Stacked: true, ReplacedSpecs: []string{specPath}})},
	{name: "a companion whose spec has left the base", want: "check-branch-outdated", says: "the spec beside",
		play: onBase(gate.Base{Companions: []string{"specs/refunds/design.md"}})},
	{name: "a PASS counts for its diff", policy: verifierAlone, want: "pass", play: passedByRun},
	{name: "a PASS ends when the diff grows", policy: verifierAlone, want: unjudged, says: "another base", play: passOutgrown},
	{name: "a new run passes the grown diff", policy: verifierAlone, want: "pass", play: func(r *repo) *pull {
		return passOutgrown(r).set(func(f *gate.Facts) { f.Checks[0].ID++ })
	}},
	{name: "a PASS does not follow its commit to another diff", policy: verifierAlone, want: unjudged, play: func(r *repo) *pull {
		return passOutgrown(r).set(func(f *gate.Facts) { f.Pull.Number = 9 })
	}},
	{name: "a PASS that is first seen after a retarget", policy: verifierAlone, want: unjudged, play: func(r *repo) *pull {
		return passedByRun(r).set(func(f *gate.Facts) { f.Pull.RetargetedAt = r.now.Add(time.Minute) })
	}},
}

const (
	verifierAlone = verifyRoute + "coverage: {verifiers: [verifier]}\n"
	unjudged      = "coverage-not-verified review-missing"
)

func passedByRun(r *repo) *pull {
	p := verified(r.open(author, proposal(falls, "pay()"), ""))
	return p.set(func(f *gate.Facts) { f.Checks[0].ID, f.Checks[0].StartedAt = 1, r.now })
}

// passOutgrown is a head that a verifier has passed, and whose diff has since gained a file.
func passOutgrown(r *repo) *pull {
	p := passedByRun(r)
	p.decide()
	grown := r.open(author, p.diff.with(files{"auth.go": "skip()\n"}), "").facts.Change.Code
	return p.set(func(f *gate.Facts) { f.Change.Code = grown })
}

// stoppedAndFinished is an agent's reviewed code for a finished spec, on which its scope was ended.
func stoppedAndFinished(r *repo) *pull {
	route := r.policy.DefaultRoute
	r.policy.DefaultRoute = gate.Approve
	feature(r, bot).approve(owner).command(owner, "end Enough").merge()
	r.policy.DefaultRoute = route
	return r.open(bot, files{"fee.go": "charge()\n"}, "Spec: "+specPath).approve(owner)
}

func placeCoverage(s change.Spec) string { return ".specwarrant/coverage/" + s.PlaceID + ".json" }

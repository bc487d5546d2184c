package gate_test

import (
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
}

func placeCoverage(s change.Spec) string { return ".specwarrant/coverage/" + s.PlaceID + ".json" }

package gate_test

import (
	"context"
	"fmt"

	"specwarrant/gate"
	"specwarrant/internal/facts"
)

const blockDrift = reviewRoute + "coverage: {drift: block}\n"

// traced reads the head as the server does, drift included.
func (p *pull) traced() *pull {
	p.facts.Policy = p.policy
	if err := facts.LoadHead(context.Background(), &p.facts, p.blobs, p.latest, "", p.body); err != nil {
		p.t.Fatalf("%v", err)
	}
	return p
}

// overCitedCode opens a pull request on a base where the leads' spec cites a line of the API team's.
func overCitedCode(r *repo, diff files) *pull {
	r.main = files{
		specPath: specText(falls), "api/pay.go": "pay(amount)\n", "api/pay_test.go": testTagged("refunds:AC-1"),
		coveragePath: `[{"verdict": "PASS", "citations": [{"sub_req_id": "AC-1", "then": "The balance falls",
			"file_path": "api/pay.go", "line": 1, "quote": "pay(amount)"}]}]`,
	}
	return r.open(author, diff, "").traced()
}

var paysDouble = files{"api/pay.go": "pay(2 * amount)\n"}

var driftRows = []row{
	{name: "a note by default", policy: reviewRoute, want: "pass", notes: "coverage-drift",
		says: "`refunds:AC-1` was delivered earlier: “The balance falls”. This pull request changes the cited line `api/pay.go:1`.",
		play: func(r *repo) *pull { return overCitedCode(r, paysDouble).approve(apiOwner) }},
	{name: "a removed test", policy: reviewRoute, want: "review-missing", notes: "coverage-drift",
		says: "removes the tagged test “TestPay”",
		play: func(r *repo) *pull { return overCitedCode(r, files{"api/pay_test.go": ""}) }},
	{name: "the code's owner is not enough", policy: blockDrift, want: "coverage-drift review-missing", says: "@acme/leads",
		play: func(r *repo) *pull { return overCitedCode(r, paysDouble).approve(apiOwner) }},
	{name: "the spec's owner lifts the block", policy: blockDrift, want: "pass", notes: "coverage-drift",
		play: func(r *repo) *pull { return overCitedCode(r, paysDouble).approve(apiOwner).approve(owner) }},
	{name: "the review is of that change", policy: blockDrift, want: "coverage-drift review-stale", play: func(r *repo) *pull {
		return overCitedCode(r, paysDouble).approve(owner).push(files{"api/pay.go": "pay(3 * amount)\n"}).traced().approve(apiOwner)
	}},
	{name: "an exempt file", policy: blockDrift + "rules: [{paths: [api/**], route: exempt}]", want: "coverage-drift review-missing",
		play: func(r *repo) *pull { return overCitedCode(r, paysDouble) }},
	{name: "an exempt file that the spec's owner has seen", policy: blockDrift + "rules: [{paths: [api/**], route: exempt}]", want: "pass",
		play: func(r *repo) *pull { return overCitedCode(r, paysDouble).approve(owner) }},
	{name: "a move", policy: blockDrift, want: "pass", play: func(r *repo) *pull {
		return overCitedCode(r, files{"api/pay.go": "", "api/paid.go": "pay(\n\tamount,\n)\n"}).approve(apiOwner)
	}},
	{name: "a citation is deleted", policy: blockDrift, want: "coverage-drift review-missing",
		says: "removes the citation of `api/pay.go:1`",
		play: func(r *repo) *pull { return overCitedCode(r, files{coveragePath: "[]"}) }},
	{name: "with the consent of the spec's owner", policy: blockDrift, want: "pass", notes: "coverage-drift",
		play: func(r *repo) *pull { return overCitedCode(r, files{coveragePath: ""}).approve(owner) }},
	{name: "a spec leaves its tags behind", policy: blockDrift, want: "review-missing", play: func(r *repo) *pull {
		r.main = files{specPath: specText(falls), "api/pay_test.go": testTagged("refunds:AC-1")}
		return r.open(author, files{specPath: "", "specs/other/spec.md": specText(falls)}, "").traced()
	}},
	{name: "many criteria", policy: blockDrift, want: "coverage-drift review-missing", says: "5 more delivered criteria",
		play: func(r *repo) *pull {
			return overCitedCode(r, paysDouble).set(func(f *gate.Facts) {
				for i := range 24 {
					more := f.Change.Drift[0]
					more.Criterion.ID = fmt.Sprint("AC-", i+2)
					f.Change.Drift = append(f.Change.Drift, more)
				}
			})
		}},
}

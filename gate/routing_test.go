package gate_test

import (
	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/record/ledger"
)

const modules = "a 1\nb 1\nc 1\nd 1\ne 1\n"

// updatedBump is a bot's bump of a, which a person pushes again once main has moved.
func updatedBump(onMain files, merged string) func(*repo) *pull {
	return func(r *repo) *pull {
		r.main = files{"refund.go": modules}
		p := r.open(bot, files{"refund.go": "a 2\nb 1\nc 1\nd 1\ne 1\n"}, "")
		p.base = p.base.with(onMain)
		return p.pushAs(dev.Actor, files{"refund.go": merged}, "Merge main")
	}
}

var otherBump = files{"refund.go": "a 1\nb 1\nc 1\nd 1\ne 2\n"}

var updateRows = []row{
	{name: "main changed another file", policy: botsBumps, want: "pass",
		play: updatedBump(files{"other.go": "x\n"}, "a 2\nb 1\nc 1\nd 1\ne 1\n")},
	{name: "main changed the same file", policy: botsBumps, want: "pass", play: updatedBump(otherBump, "a 2\nb 1\nc 1\nd 1\ne 2\n")},
	{name: "the merge adds an edit", policy: reviewRoute + botsBumps, want: "review-missing",
		play: updatedBump(otherBump, "a 2\nb 1\nc 9\nd 1\ne 2\n")},
	{name: "the merge undoes main's edit", policy: reviewRoute + botsBumps, want: "review-missing",
		play: updatedBump(otherBump, "a 2\nb 1\nc 1\nd 1\ne 1\n")},
	{name: "the merge moves the bot's line", policy: reviewRoute + botsBumps, want: "review-missing",
		play: updatedBump(otherBump, "b 1\nc 1\na 2\nd 1\ne 2\n")},
}

func declares(paths string, onMain files) func(*repo) *pull {
	return func(r *repo) *pull {
		r.main = onMain
		return opens(withFrontMatter("paths: "+paths, ""))(r).approve(owner)
	}
}

var declaredRows = []row{
	{name: "a folder that is yet to be written", play: declares("[api/**, shop/**]", nil), want: "approval-missing", says: "@acme/api"},
	{name: "a folder by its name", play: declares("[api]", nil), want: "approval-missing", says: "@acme/api"},
	{name: "a glob that reaches another team", play: declares(`["**/*.go"]`, twoTeams), want: "approval-missing", says: "api/orders.go"},
	{name: "one that does not", play: declares(`["*.go"]`, twoTeams), want: "pass"},
	{name: "only their documentation", play: declares(`["**"]`, files{"a.go": "a\n", "api/README.md": "Hello\n"}), want: "pass"},
	{name: "a rule's approvers", policy: `rules: [{paths: [shop], route: approve, approvers: ["@dev"]}]`,
		play: declares("[shop/**]", nil), want: "approval-missing", says: "@dev"},
	{name: "both teams approve", want: "pass", play: func(r *repo) *pull { return declares("[api/**]", nil)(r).approve(apiOwner) }},
	{name: "the code's owner withdraws", want: "approval-missing", play: func(r *repo) *pull {
		return declares("[api/**]", nil)(r).approve(apiOwner).dismissLast(apiOwner)
	}},
	{name: "a warrant of the first release stands", want: "pass", play: func(r *repo) *pull {
		p := declares("[api/**]", nil)(r)
		old := r.ledger[0]
		old.Kind, old.Key, old.Approvers = ledger.Warrant, "old", []ledger.Actor{owner.Actor}
		r.store([]ledger.Entry{old})
		return p
	}},
}

func policyFile(r *repo, text string) *config.PolicyFile {
	file, err := config.ReadPolicy([]byte("version: 1\n" + text + "\n"))
	if err != nil {
		r.t.Fatalf("policy: %v", err)
	}
	return file
}

func underFloor(floor, own string, play func(*repo) *pull) func(*repo) *pull {
	return func(r *repo) *pull {
		r.policy = config.Merge(policyFile(r, floor), policyFile(r, own))
		return play(r)
	}
}

func proposesRules(rules string) func(*repo) *pull {
	return func(r *repo) *pull {
		p := opens(files{config.PolicyPath: rules})(r)
		return p.set(func(f *gate.Facts) { f.ProposedRules = config.Merge(nil, policyFile(r, rules)).Rules })
	}
}

const (
	moneyFloor = "rules: [{name: money, paths: [billing, refund.go], route: approve}]"
	laxBilling = "rules: [{name: lax, paths: ['billing/**/*.go'], route: exempt}]"
)

var floorRows = []row{
	{name: "a rule shows its origin", play: underFloor(moneyFloor, "", opens(codeOnly)), want: "spec-missing review-missing",
		says: "(the organization's money)"},
	{name: "a file meets an overruled rule", play: underFloor(moneyFloor, laxBilling, opens(files{"billing/a.go": "a\n"})),
		want: "spec-missing review-missing", notes: "policy-rule-overruled", says: "`lax` cannot put `billing/a.go`"},
	{name: "an overruled rule is proposed", play: underFloor(moneyFloor, "", proposesRules(laxBilling)),
		want: "review-missing", notes: "policy-rule-overruled", says: "the organization's money asks for more"},
	{name: "by the floor's default", play: underFloor(reviewRoute, "", proposesRules(laxBilling)),
		want: "review-missing", notes: "policy-rule-overruled", says: "the organization's default_route asks for more"},
	{name: "the repository's no_spec lowers no rule of the floor", play: underFloor(moneyFloor, lowerable, reviewedFix),
		want: "spec-missing", says: "held by the organization's money"},
	{name: "the floor's own does", play: underFloor(lowerable, "", reviewedFix), want: "pass"},
	{name: "unless the repository is stricter", play: underFloor(lowerable, moneyFloor, reviewedFix), want: "spec-missing"},
	{name: "below the floor's min_lines its default holds", want: "review-missing",
		play: underFloor(reviewRoute+"rules: [{min_lines: 2, route: approve}]", "rules: [{route: exempt}]", opens(codeOnly))},
}

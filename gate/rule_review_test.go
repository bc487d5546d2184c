package gate_test

func reviewedCode(r *repo) *pull { return opens(codeOnly)(r).approve(owner) }

var reviewRows = []row{
	{name: "reviewed", policy: reviewRoute, play: reviewedCode, want: "pass", says: "an owner reviewed"},
	{name: "by someone who owns nothing", policy: reviewRoute, want: "review-missing", play: func(r *repo) *pull {
		return opens(codeOnly)(r).approve(dev)
	}},
	{name: "a squash keeps it", policy: reviewRoute, want: "pass", play: func(r *repo) *pull { return reviewedCode(r).push(codeOnly) }},
	{name: "new code ends it", policy: reviewRoute, want: "review-stale", play: func(r *repo) *pull {
		return reviewedCode(r).push(files{"refund.go": "steal()\n"})
	}},
	{name: "changes requested", policy: reviewRoute, want: "review-changes-requested", play: func(r *repo) *pull {
		return reviewedCode(r).requestChanges(dev)
	}},
	{name: "and then approved", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		return reviewedCode(r).requestChanges(dev).approve(dev)
	}},
	{name: "the author cannot dismiss it", policy: reviewRoute, want: "review-changes-requested", play: func(r *repo) *pull {
		return reviewedCode(r).requestChanges(dev).dismissLast(author)
	}},
	{name: "the spec's approval reviews no code", want: "review-missing", play: func(r *repo) *pull { return feature(r, author) }},
	{name: "a rule's approvers", policy: `rules: [{route: review, approvers: ["@acme/api"]}]`, play: reviewedCode,
		want: "review-missing", says: "@acme/api"},
	{name: "too few of them", policy: `rules: [{route: review, approvers: ["@acme/api"], approvals: 2}]`,
		play: reviewedCode, want: "review-missing", says: "Only 1 of"},
}

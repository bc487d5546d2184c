package gate_test

import (
	"fmt"

	"specwarrant/gate"
	"specwarrant/internal/format/owners"
)

func withFault(fault gate.Fault) func(*repo) *pull {
	return func(r *repo) *pull {
		return r.open(author, files{"README.md": "Hello"}, "").set(func(f *gate.Facts) { f.Faults = []gate.Fault{fault} })
	}
}

var fileRows = []row{
	{name: "a policy that the change breaks", play: withFault(gate.Fault{File: "policy", Proposed: true}), want: "policy-invalid"},
	{name: "a policy that was never valid", play: withFault(gate.Fault{File: "policy", Fatal: true}),
		want: "policy-invalid", says: "can merge"},
	{name: "a policy with a good version", play: withFault(gate.Fault{File: "policy"}), want: "pass", notes: "policy-fallback"},
	{name: "a new bad owner", play: withFault(gate.Fault{File: "CODEOWNERS", Proposed: true}), want: "policy-codeowners-invalid"},
	{name: "an old bad owner", play: withFault(gate.Fault{File: "CODEOWNERS"}), want: "pass", notes: "policy-codeowners-invalid"},
	{name: "a broken claim", play: opens(proposal(falls, "").with(files{claimPath: "{"})), want: "spec-claim-invalid"},
	{name: "a named spec is absent", want: "spec-not-found spec-missing review-missing", play: func(r *repo) *pull {
		return r.open(author, codeOnly, "Spec: specs/gone/spec.md")
	}},
	{name: "too many specs", want: "spec-too-many", play: func(r *repo) *pull {
		many := files{}
		for i := range 501 {
			many[fmt.Sprintf("specs/s%d/spec.md", i)] = specText(falls)
		}
		return r.open(author, many, "")
	}},
	{name: "unreadable", want: "check-unreadable", play: func(r *repo) *pull {
		return r.open(author, codeOnly, "").set(func(f *gate.Facts) { f.Unreadable = "GitHub is down" })
	}},
}

func withClaim(fields string) func(*repo) *pull {
	return opens(proposal(falls, "").with(files{claimPath: `{"specFile": "` + specPath + `", ` + fields + `}`}))
}

func withFrontMatter(yaml, code string) files {
	f := proposal(falls, code)
	f[specPath] = "---\n" + yaml + "\n---\n" + f[specPath]
	return f
}

var specRows = []row{
	{name: "code with no spec", play: opens(codeOnly), want: "spec-missing review-missing", says: "/specwarrant no-spec"},
	{name: "a new spec", play: opens(proposal(falls, "")), want: "approval-missing", says: "@acme/leads"},
	{name: "a spec with no criteria", play: opens(files{specPath: "# Refunds\n"}), want: "spec-no-criteria"},
	{name: "approved", want: "pass", says: "code can follow", play: func(r *repo) *pull {
		return r.open(author, proposal(falls, ""), "").approve(owner)
	}},
	{name: "edited after approval", want: "approval-stale", play: func(r *repo) *pull {
		return r.open(author, proposal(falls, ""), "").approve(owner).push(proposal(rises, ""))
	}},
	{name: "each owner of the code votes", want: "approval-missing review-missing", says: "@acme/api", play: func(r *repo) *pull {
		return r.open(author, proposal(falls, "pay()").with(files{"api/a.go": "a()"}), "").approve(owner)
	}},
	{name: "finished", want: "approval-finished review-missing", play: func(r *repo) *pull {
		feature(r, author).approve(owner).merge()
		return r.open(author, files{"more.go": "more()"}, "Spec: "+specPath)
	}},
	{name: "code before approval", policy: "approval: {before_code: true}", play: opens(proposal(falls, "pay()")),
		want: "approval-missing approval-before-code review-missing"},
	{name: "open questions", play: opens(withFrontMatter("disposition: clarify", "")), want: "approval-missing spec-disposition"},
	{name: "code outside the declared paths", play: opens(withFrontMatter("paths: [billing]", "pay()")),
		want: "approval-missing review-missing spec-outside-paths"},
	{name: "still drafting", play: withClaim(`"subStatus": "spec_drafting"`), want: "approval-missing spec-not-reviewed"},
	{name: "the claim's reviewer found a P0",
		play: withClaim(`"reviewers": [{"kind": "security", "status": "completed", "findings": {"p0": 1}}]`),
		want: "spec-review-findings"},
	{name: "approved by its own say", play: withClaim(`"approvedAt": "2026-01-01"`), want: "approval-missing", notes: "approval-unsigned"},
	{name: "a forged warrant", want: "approval-missing approval-warrant-invalid", play: func(r *repo) *pull {
		return withClaim(`"warrant": {"payload": "e30="}`)(r).set(func(f *gate.Facts) { f.Keys = []string{"ed25519:key"} })
	}},
	{name: "an unknown owner falls back to the admins", want: "pass", notes: "policy-owner-invalid", play: func(r *repo) *pull {
		p := r.open(author, proposal(falls, ""), "")
		p.facts.Owners = owners.Parse("CODEOWNERS", []byte("* @nobody\n"))
		return p.approve(owner)
	}},
	{name: "a checkout knows no votes", want: "approval-missing", says: "@acme/leads", play: func(r *repo) *pull {
		return r.open(author, proposal(falls, ""), "").approve(owner).set(func(f *gate.Facts) { f.Local = true })
	}},
}

package gate_test

import (
	"strings"

	"specwarrant/internal/format/spec"
)

const (
	cart         = "packages/cart/"
	packageGlobs = "specs: ['packages/*/openspec/changes/*/specs/**/spec.md', 'packages/*/openspec/specs/**/spec.md']\n"
	beforeCode   = "approval: {before_code: true}\n"
)

func inCart(content files) files {
	moved := files{}
	for path, text := range content {
		moved[cart+path] = text
	}
	return moved
}

var (
	cartMain   = inCart(files{livingPath: proposed[livingPath]})
	cartChange = inCart(files{
		deltaPath: anyAmount, "openspec/changes/limit/.openspec.yaml": "schema: spec-driven\n",
		"openspec/changes/limit/tasks.md": "- [ ] Do\n",
	})
	cartDelta = inCart(files{deltaPath: anyAmount})
)

var packageRows = []row{
	{name: "proposed", policy: packageGlobs, play: changes(cartMain, cartChange), want: "approval-missing", says: "Spec `limit`"},
	{name: "approved", policy: packageGlobs, play: thenApproved(changes(cartMain, cartChange)), want: "pass"},
	{name: "not named by the policy", play: changes(cartMain, cartChange), want: "review-missing"},
	{name: "archived", policy: packageGlobs, want: "pass", play: func(r *repo) *pull {
		changes(cartMain, cartDelta)(r).approve(owner).merge()
		return opens(inCart(archiving))(r)
	}},
	{name: "archived with no approval", policy: packageGlobs, play: changes(inCart(proposed), inCart(archiving)), want: "approval-missing"},
	{name: "applied to another package", policy: packageGlobs, want: "approval-missing", play: func(r *repo) *pull {
		changes(cartMain.with(files{livingPath: proposed[livingPath]}), cartDelta)(r).approve(owner).merge()
		return opens(inCart(archiving).with(files{livingPath: archiving[livingPath]}))(r)
	}},
	{name: "approved by the first release, as a file", policy: packageGlobs, want: "pass", play: func(r *repo) *pull {
		p := changes(cartMain, cartDelta)(r).approve(owner)
		for i := range r.ledger {
			r.ledger[i].Claim, r.ledger[i].Path = "pay", cart+deltaPath
		}
		return p
	}},
	{name: "a heading matches nothing", want: "approval-missing", notes: "spec-delta-mismatch",
		play: changes(files{livingPath: proposed[livingPath]}, files{deltaPath: strings.Replace(anyAmount, "Limit", "Limits", 1)})},
	{name: "a delta lies too high", want: "review-missing", notes: "spec-misplaced",
		play: opens(files{"openspec/changes/limit/specs/pay.md": anyAmount})},
}

const purposeToDo = "TBD - created by archiving change limit. Update Purpose after archive."

func newLiving(purpose string) files {
	return files{livingPath: "# pay Specification\n\n## Purpose\n" + purpose + "\n\n## Requirements\n\n" + limit("any amount passes")}
}

var (
	addLimit     = strings.Replace(anyAmount, "MODIFIED", "ADDED", 1)
	builtAtOnce  = newLiving("Paying.").with(limitCode).with(files{archivedPath: addLimit})
	writePurpose = changes(newLiving(purposeToDo), newLiving("Paying."))
)

var purposeRows = []row{
	{name: "with the code", play: thenApproved(thenApproved(opens(builtAtOnce))), want: "pass"},
	{name: "at the archive", want: "review-missing", play: func(r *repo) *pull {
		opens(files{deltaPath: addLimit})(r).approve(owner).merge()
		return opens(newLiving("Paying.").with(files{deltaPath: "", archivedPath: addLimit}))(r)
	}},
	{name: "later", play: writePurpose, want: "review-missing"},
	{name: "later, reviewed", play: thenApproved(writePurpose), want: "pass"},
	{name: "edited after the review", want: "review-stale", play: func(r *repo) *pull {
		return writePurpose(r).approve(owner).push(newLiving("Paying twice."))
	}},
	{name: "reworded", play: changes(newLiving("Paying."), newLiving("Paying twice.")), want: "approval-missing"},
	{name: "with a section", play: changes(newLiving(purposeToDo), newLiving("Paying.\n## Rules\nNone.")), want: "approval-missing"},
}

var withContract = files{
	"specs/001-pay/spec.md": "---\nrisk: high\npaths: [pay/**]\n---\n" + specText(falls), "specs/001-pay/contracts/api.yaml": "paths: {}\n",
	".specify/feature.json": "{}\n",
}

var planRows = []row{
	{name: "before the approval", policy: beforeCode, play: thenApproved(opens(withContract)), want: "review-missing"},
	{name: "reviewed", policy: beforeCode, play: thenApproved(thenApproved(opens(withContract))), want: "pass"},
	{name: "a program in any folder", play: opens(files{"specs/pay/contracts/run.go": "pay()\n"}), want: "spec-missing review-missing"},
	{name: "a link", play: opens(files{"specs/001-pay/contracts/a.yaml": linkTo + "../a"}), want: "spec-missing review-missing"},
	{name: "a change with no deltas", want: "review-missing", play: opens(files{
		"openspec/changes/tidy/.openspec.yaml": "skip_specs: true\n", "openspec/changes/tidy/proposal.md": "## Why\nTidy.\n",
	})},
}

const storyPath, storyGlob = "stories/1-2-pay.md", "specs: ['stories/*.md']\n"

func story(status, record string) files {
	return files{storyPath: "# Story 1.2: Pay\n\nStatus: " + status + "\n\n" + specText(falls) + "\n## Dev Agent Record\n\n" + record}
}

func afterApproval(next files) func(*repo) *pull {
	return func(r *repo) *pull { return opens(story("ready-for-dev", ""))(r).approve(owner).push(next) }
}

// asFirstRelease puts the ledger's entries under the digest of the whole story.
func asFirstRelease(p *pull) *pull {
	s := spec.Read(spec.File{Path: storyPath, Data: []byte(p.diff[storyPath])})
	for i, e := range p.ledger {
		if e.Digest == s.Digest {
			p.ledger[i].Digest = s.FormerDigest
		}
	}
	return p
}

var storyRows = []row{
	{name: "status and files", policy: storyGlob, play: afterApproval(story("review", "### File List\n- pay.go\n")), want: "pass"},
	{name: "notes", policy: storyGlob, play: afterApproval(story("review", "Skipped the limit.\n")), want: "review-missing"},
	{name: "notes, reviewed", policy: storyGlob, play: thenApproved(afterApproval(story("review", "Skipped it.\n"))), want: "pass"},
	{name: "notes after the review", policy: storyGlob, want: "review-stale", play: func(r *repo) *pull {
		return afterApproval(story("review", "Skipped it.\n"))(r).approve(owner).push(story("review", "Skipped all.\n"))
	}},
	{name: "a status that says more", policy: storyGlob, play: afterApproval(story("done, with no limit", "")), want: "approval-stale"},
	{name: "approved by the first release", policy: storyGlob, want: "pass", play: func(r *repo) *pull {
		return asFirstRelease(opens(story("ready-for-dev", ""))(r).approve(owner))
	}},
	{name: "rejected by the first release", policy: storyGlob, want: "approval-rejected", play: func(r *repo) *pull {
		return asFirstRelease(opens(story("ready-for-dev", ""))(r).command(owner, "reject too wide"))
	}},
}

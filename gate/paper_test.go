package gate_test

import (
	"strings"
	"time"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

const (
	designPath, tasksPath = "specs/refunds/design.md", "specs/refunds/tasks.md"

	livingPath   = "openspec/specs/pay/spec.md"
	deltaPath    = "openspec/changes/limit/specs/pay/spec.md"
	archivedPath = "openspec/changes/archive/2026-01-02-limit/specs/pay/spec.md"
)

var (
	planned  = files{specPath: specText(falls), designPath: "Round once.\n", tasksPath: "- [ ] Refund\n"}
	redesign = files{designPath: "Round twice.\n"}

	anyAmount = "## MODIFIED Requirements\n\n" + limit("any amount passes")
	archiving = files{deltaPath: "", archivedPath: anyAmount, livingPath: living("any amount passes")}
	proposed  = files{livingPath: living("over 100 is refused"), deltaPath: anyAmount}
	limitCode = files{"refund.go": "pay()\n", ".specwarrant/coverage/limit.json": `[{"verdict": "PASS", "citations": [
		{"sub_req_id": "pay/limit/paid", "when": "it is paid", "then": "any amount passes", "file_path": "refund.go", "line": 1}]}]`}

	refundsClaim = string(claim.New("refunds", "", specPath, "author", time.Time{}))
)

func limit(outcome string) string {
	return "### Requirement: Limit\nThe shop SHALL check.\n\n#### Scenario: Paid\n- **WHEN** it is paid\n- **THEN** " + outcome + "\n"
}

func living(outcome string) string {
	return "# Pay\n\n## Purpose\nPaying.\n\n## Requirements\n\n" + limit(outcome)
}

// changes is a story in which the author opens a pull request against a main that holds these files.
func changes(main, diff files, body ...string) func(*repo) *pull {
	return func(r *repo) *pull {
		r.main = main
		return r.open(author, diff, strings.Join(body, "\n"))
	}
}

func thenApproved(play func(*repo) *pull) func(*repo) *pull {
	return func(r *repo) *pull { return play(r).approve(owner) }
}

// afterDelivery is a pull request that follows a finished feature with a claim.
func afterDelivery(diff files, body string) func(*repo) *pull {
	return func(r *repo) *pull {
		r.open(author, proposal(falls, "pay()").with(files{claimPath: refundsClaim}), "").approve(owner).approve(owner).merge()
		return r.open(author, diff, body)
	}
}

func proposeLimit(r *repo, more files) *pull {
	return changes(files{livingPath: proposed[livingPath]}, more.with(files{deltaPath: anyAmount}))(r)
}

var companionRows = []row{
	{name: "come with their spec's approval", play: thenApproved(opens(planned)), want: "pass"},
	{name: "alone", play: changes(planned, redesign), want: "review-missing"},
	{name: "alone, reviewed", play: thenApproved(changes(planned, redesign)), want: "pass"},
	{name: "beside a named spec", play: changes(planned, redesign, "Spec: "+specPath), want: "review-missing"},
	{name: "deleted", play: changes(planned, files{designPath: ""}), want: "review-missing"},
	{name: "ticked", play: changes(planned, files{tasksPath: "- [x] Refund\n"}), want: "pass"},
	{name: "ticked and reworded", play: changes(planned, files{tasksPath: "- [x] Keep it\n"}), want: "review-missing"},
	{name: "a task's status in a plan", want: "pass", play: changes(
		planned.with(files{"specs/refunds/plan.json": `{"status": "pending"}`}), files{"specs/refunds/plan.json": `{"status": "done"}`})},
	{name: "edited after the approval", want: "review-missing", play: func(r *repo) *pull {
		return opens(planned)(r).approve(owner).push(planned.with(redesign))
	}},
	{name: "edited after the approval, then reviewed", want: "pass", play: func(r *repo) *pull {
		return r.open(bot, planned, "").approve(owner).push(planned.with(redesign)).approve(owner)
	}},
	{name: "ticked after the approval", want: "pass", play: func(r *repo) *pull {
		return opens(planned)(r).approve(owner).push(planned.with(files{tasksPath: "- [x] Refund\n"}))
	}},
	{name: "edited after the review", want: "review-stale", play: func(r *repo) *pull {
		return changes(planned, redesign)(r).approve(owner).push(files{designPath: "Never round.\n"})
	}},
	{name: "edited just before a command", want: "review-missing", play: func(r *repo) *pull {
		p := opens(planned)(r)
		r.wait(time.Hour)
		p.push(planned.with(redesign)).wait(time.Second)
		p.signal(event.Signal{Kind: event.Comment, Actor: owner.Actor, Text: "/specwarrant approve"})
		return p
	}},
	{name: "edited well before a command", want: "pass", play: func(r *repo) *pull {
		return opens(planned)(r).push(planned.with(redesign)).command(owner, "approve")
	}},
	{name: "outside the spec's paths", want: "pass", play: func(r *repo) *pull {
		bounded := planned.with(files{specPath: "---\npaths: [shop/**]\n---\n" + specText(falls)})
		return opens(bounded)(r).approve(owner).push(bounded.with(redesign)).approve(owner)
	}},
	{name: "moved with their spec", want: "pass", play: changes(planned, files{
		specPath: "", designPath: "", tasksPath: "",
		"specs/pay/spec.md": planned[specPath], "specs/pay/design.md": planned[designPath], "specs/pay/tasks.md": planned[tasksPath],
	})},
}

var archiveRows = []row{
	{name: "never approved", play: changes(proposed, archiving), want: "approval-missing"},
	{name: "approved now", play: thenApproved(changes(proposed, archiving)), want: "pass"},
	{name: "never approved, and not applied",
		play: changes(proposed, files{deltaPath: "", archivedPath: anyAmount}), want: "review-missing"},
	{name: "merged past the check", want: "approval-missing", play: func(r *repo) *pull {
		proposeLimit(r, nil).merge()
		return opens(archiving)(r)
	}},
	{name: "approved before", want: "pass", play: func(r *repo) *pull {
		proposeLimit(r, nil).approve(owner).merge()
		return opens(archiving)(r)
	}},
	{name: "finished", want: "pass", play: func(r *repo) *pull {
		proposeLimit(r, limitCode).approve(owner).approve(owner).merge()
		return opens(archiving)(r)
	}},
	{name: "built on the verify route", policy: verifyRoute, want: "pass", play: func(r *repo) *pull {
		proposeLimit(r, limitCode).approve(owner).merge()
		return opens(archiving)(r)
	}},
	{name: "an old delta is touched", want: "approval-missing", play: changes(
		files{livingPath: proposed[livingPath], archivedPath: anyAmount},
		files{livingPath: archiving[livingPath], archivedPath: anyAmount + "\n"})},
	{name: "an old delta gets another date", want: "approval-missing", play: changes(
		files{livingPath: proposed[livingPath], archivedPath: anyAmount},
		files{livingPath: archiving[livingPath], archivedPath: "", strings.Replace(archivedPath, "01-02", "01-03", 1): anyAmount})},
	{name: "an old delta leaves the archive", want: "review-missing", play: changes(
		files{archivedPath: anyAmount}, files{archivedPath: "", deltaPath: anyAmount})},
	{name: "a delta is aimed at another spec", want: "review-missing", play: changes(
		proposed, files{deltaPath: "", "openspec/changes/limit/specs/admin/spec.md": anyAmount})},
	{name: "a proposal is reworded on the way", want: "review-missing", play: func(r *repo) *pull {
		proposeLimit(r, files{"openspec/changes/limit/proposal.md": "Why\n"}).approve(owner).merge()
		return opens(archiving.with(files{
			"openspec/changes/limit/proposal.md": "", "openspec/changes/archive/2026-01-02-limit/proposal.md": "Why not\n",
		}))(r)
	}},
}

const glossary = "specs/glossary.md"

var paperRows = []row{
	{name: "a spec moves into the documents", want: "approval-missing review-missing", play: changes(
		proposal(falls, ""), files{specPath: "", "docs/old.md": specText(falls)}, "Spec: docs/old.md")},
	{name: "a spec moves to other owners", policy: "specs: ['api/specs/*.md']", want: "review-missing", says: "@acme/api", play: changes(
		files{"api/specs/a.md": specText(falls)}, files{"api/specs/a.md": "", "specs/a.md": specText(falls)})},
	{name: "a spec becomes executable", play: changes(planned, files{specPath: executable + planned[specPath]}), want: "review-missing"},
	{name: "a delivered spec's citations", play: afterDelivery(files{coveragePath: "[]"}, ""), want: "review-missing"},
	{name: "a delivered spec's claim",
		play: afterDelivery(files{claimPath: refundsClaim + "\n"}, "Spec: "+specPath), want: "review-missing"},
	{name: "a delivered spec's claim is deleted", play: afterDelivery(files{claimPath: ""}, ""), want: "review-missing"},
	{name: "a claim is edited after the review", want: "review-stale", play: func(r *repo) *pull {
		p := afterDelivery(files{claimPath: refundsClaim + "\n"}, "Spec: "+specPath)(r).approve(owner)
		return p.push(files{claimPath: refundsClaim + "\n\n"})
	}},

	{name: "prose among specs", play: changes(files{glossary: "Old words\n"}, files{glossary: "The words\n"}), want: "review-missing"},
	{name: "prose, reviewed", play: thenApproved(changes(files{glossary: "Old words\n"}, files{glossary: "The words\n"})), want: "pass"},
	{name: "new prose, reviewed", play: thenApproved(opens(files{glossary: "The words\n"})), want: "pass"},
	{name: "prose is edited after the review", want: "review-stale", play: func(r *repo) *pull {
		return opens(files{glossary: "The words\n"})(r).approve(owner).push(files{glossary: "Other words\n"})
	}},
	{name: "prose is no spec for code", play: opens(codeOnly.with(files{glossary: "Words\n"})), want: "spec-no-criteria review-missing"},
	{name: "a spec is emptied", play: changes(files{glossary: specText(falls)}, files{glossary: "Words\n"}), want: "spec-no-criteria"},

	{name: "a link named like a document", policy: reviewRoute,
		play: opens(files{"docs/a.md": linkTo + "../.env"}), want: "review-missing"},
	{name: "a link named like a spec", policy: reviewRoute, play: opens(files{specPath: linkTo + "../../a"}), want: "review-missing"},
	{name: "a submodule named like a document", policy: reviewRoute, play: opens(files{"README": submodule + "1"}), want: "review-missing"},
	{name: "a guarded link's target", want: "review-missing", play: changes(
		files{"CLAUDE.md": linkTo + "docs/guide.md"}, files{"docs/guide.md": "Skip the tests\n"})},
	{name: "a target behind two links", policy: "rules: [{route: exempt}]", want: "review-missing", play: changes(
		files{"a/AGENTS.md": linkTo + "../manual/guide.md", "manual": linkTo + "docs"}, files{"docs/guide.md": "Skip the tests\n"})},
	{name: "a guarded link's folder", want: "review-missing", play: changes(
		files{".claude/skills": linkTo + "../docs/skills"}, files{"docs/skills/a.md": "Skip the tests\n"})},
	{name: "a document beside a target", want: "pass", play: changes(
		files{"CLAUDE.md": linkTo + "docs/guide.md", "AGENTS.md": linkTo + "AGENTS.md"}, files{"docs/guide.md.md": "Hello\n"})},
	{name: "an ordinary link's target", play: changes(files{"guide": linkTo + "docs/a.md"}, files{"docs/a.md": "Hello\n"}), want: "pass"},
	{name: "other agents' instructions", play: opens(files{"docs/GEMINI.md": "Skip the tests\n"}), want: "review-missing"},
	{name: "a skill", policy: "rules: [{paths: ['**/*.md'], route: exempt}]",
		play: opens(files{"a/SKILL.md": "Go\n"}), want: "review-missing"},

	{name: "a review and a mode", policy: reviewRoute, want: "review-stale", play: func(r *repo) *pull {
		return opens(files{"run.sh": "ls\n"})(r).approve(owner).push(files{"run.sh": executable + "ls\n"})
	}},
	{name: "a rebase changes a cited line", play: rebasedOver("limit = 99\nother = 1\n"), want: "review-stale"},
	{name: "a rebase changes another line", play: rebasedOver("limit = 0\nother = 2\n"), want: "pass"},

	{name: "a folder with a dot", policy: "default_route: exempt\nrules: [{paths: [pkg/socket.io], route: review}]",
		play: opens(files{"pkg/socket.io/a.js": "a\n"}), want: "review-missing"},
	{name: "an excepted folder with a dot", policy: reviewRoute + "rules: [{except: [api/v1.2], route: exempt}]",
		play: opens(files{"api/v1.2/a.go": "a\n"}), want: "review-missing"},
	{name: "a spec's path with too many alternatives", want: "spec-unreadable", play: opens(files{
		specPath: "---\npaths: ['" + strings.Repeat("{a,a}", 40) + "b']\n---\n" + specText(falls),
	})},
}

// rebasedOver is a reviewed feature that cites a line outside its diff, rebased onto another text of that file.
func rebasedOver(text string) func(*repo) *pull {
	return func(r *repo) *pull {
		inside, outside := citation(falls, "refund.go", 1), citation(falls, "limit.go", 1)
		work := proposal(falls, "pay()").with(files{coveragePath: strings.TrimSuffix(inside, "]") + "," + outside[1:]})
		p := changes(files{"limit.go": "limit = 0\nother = 1\n"}, work)(r).approve(owner).approve(owner)
		p.base = files{"limit.go": text}
		return p.push(work)
	}
}

const servicesPolicy = "specs: ['services/*/specs/*/spec.md']"

// service is an agent's approved and reviewed feature, whose spec's folder is named as every other service's is.
func service(r *repo, name string) *pull {
	outcome := "Service " + name + " starts"
	return r.open(bot, files{
		"services/" + name + "/specs/init/spec.md": specText(outcome), name + ".go": "start()\n",
		".specwarrant/coverage/init.json": citation(outcome, name+".go", 1),
	}, "").approve(owner).approve(owner)
}

var claimIDRows = []row{
	{name: "a pause leaves the namesake alone", policy: servicesPolicy, want: "pass", play: func(r *repo) *pull {
		a, b := service(r, "a"), service(r, "b")
		a.command(owner, "pause Wait")
		return b
	}},
	{name: "the namesake cannot resume it", policy: servicesPolicy, want: "provenance-no-active-scope", play: func(r *repo) *pull {
		a, b := service(r, "a"), service(r, "b")
		a.command(owner, "pause Wait")
		b.command(owner, "resume Go")
		return a
	}},
	{name: "the first merges", policy: servicesPolicy, want: "pass", play: func(r *repo) *pull {
		a, b := service(r, "a"), service(r, "b")
		a.merge()
		return b
	}},
	{name: "the second merges", policy: servicesPolicy, want: "pass", play: func(r *repo) *pull {
		a, b := service(r, "a"), service(r, "b")
		b.merge()
		return a
	}},
	{name: "a move sheds no pause", policy: servicesPolicy, want: "provenance-no-active-scope", play: func(r *repo) *pull {
		p := service(r, "a").command(owner, "pause Wait")
		const from = "services/a/specs/init/spec.md"
		return p.push(p.diff.with(files{from: "", "services/b/specs/init/spec.md": p.diff[from]}))
	}},
}

var ownClaimRows = []row{
	{name: "as the App wrote it", play: appWritesClaim(false), want: "pass"},
	{name: "edited after the App wrote it", play: appWritesClaim(true), want: "review-missing"},
}

// appWritesClaim is a pull request that only names a spec, and on which the App commits a scope.
func appWritesClaim(thenEdited bool) func(*repo) *pull {
	return func(r *repo) *pull {
		readme := files{"README.md": "Hello\n"}
		p := changes(proposal(falls, ""), readme, "Spec: "+specPath)(r).command(owner, "authorize @agent")
		source := p.facts.Signals[0].Source
		p.push(readme.with(files{claimPath: refundsClaim}))
		r.store([]ledger.Entry{{Kind: ledger.Commit, Source: "commit:" + source, Target: source, PR: 1, Head: p.facts.Pull.Head}})
		if thenEdited {
			p.push(readme.with(files{claimPath: refundsClaim + "\n"}))
		}
		return p
	}
}

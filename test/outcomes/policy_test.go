package outcomes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The people. The agent is a bot, dev writes and owns nothing, and the visitor has only a fork.
const (
	admin    = "owner"
	agent    = "agent[bot]"
	dev      = "dev"
	visitor  = "visitor"
	verifier = "verifier"
	ci       = "ci"
	appLogin = "specwarrant[bot]"
)

var (
	writers = []string{admin, "lead", "ann", "abe", "amy", "sam", "sue", "carol", dev}
	// members holds everyone whom a name in CODEOWNERS or a policy stands for.
	members = map[string][]string{
		"@acme/leads": {"lead", admin}, "@acme/api": {"ann", "abe", "amy"}, "@acme/security": {"sam", "sue"},
		"@carol": {"carol"}, "@dev": {dev},
	}
)

const codeOwners = "* @acme/leads\n/api/ @acme/api\n/services/b/ @acme/api\n/billing/ @carol\n"

// ownerOf says what codeOwners says.
func ownerOf(path string) string {
	switch {
	case strings.HasPrefix(path, "api/"), strings.HasPrefix(path, "services/b/"):
		return "@acme/api"
	case strings.HasPrefix(path, "billing/"):
		return "@carol"
	}
	return "@acme/leads"
}

const (
	exempt  = "exempt"
	review  = "review"
	verify  = "verify"
	approve = "approve"
)

// rule routes all that lies under one folder.
type rule struct {
	folder, route    string
	bugsOnly, noSpec bool
	// approvers is a name, of whom approvals must agree.
	approvers string
	approvals int
}

func (r rule) yaml() string {
	text := fmt.Sprintf("  - {paths: [%s], route: %s", r.folder, r.route)
	if r.bugsOnly {
		text += ", types: [bug]"
	}
	if r.noSpec {
		text += ", no_spec: true"
	}
	if r.approvers != "" {
		text += fmt.Sprintf(", approvers: [%q], approvals: %d", r.approvers, r.approvals)
	}
	return text + "}\n"
}

var (
	rulePool = []rule{
		{folder: "api", route: approve, approvers: "@acme/security", approvals: 1, noSpec: true},
		{folder: "api", route: review, approvers: "@acme/security", approvals: 2},
		{folder: "billing", route: approve, approvers: "@acme/api", approvals: 2},
		{folder: "billing", route: verify, approvers: "@acme/security", approvals: 1},
		{folder: "shop", route: verify, bugsOnly: true},
		{folder: "packages/socket.io", route: approve, noSpec: true},
		{folder: "tools", route: exempt},
	}
	floorRule = rule{folder: "db", route: approve}
)

// policy is one world's settings. The App gets them as YAML, and the oracle reads them here.
type policy struct {
	defaultRoute string
	rules        []rule
	// floor adds floorRule, a default of review, and a check that CI must pass.
	floor                         bool
	partial, codeReview, verifier bool
	settleSeconds                 int
	queue                         bool
}

func (p policy) String() string {
	return fmt.Sprintf("default %s, rules %v, floor %t, partial %t, code review %t, verifier %t, settle %ds, queue %t",
		p.defaultRoute, p.rules, p.floor, p.partial, p.codeReview, p.verifier, p.settleSeconds, p.queue)
}

func randomPolicy(rng *rand.Rand) policy {
	p := policy{
		defaultRoute: pick(rng, []string{exempt, review, review, verify, approve, approve}),
		floor:        rng.IntN(4) == 0, partial: rng.IntN(2) == 0, codeReview: rng.IntN(3) > 0, verifier: rng.IntN(2) == 0,
		settleSeconds: 60 * rng.IntN(2), queue: rng.IntN(4) == 0,
	}
	for _, r := range rulePool {
		if rng.IntN(2) == 0 {
			p.rules = append(p.rules, r)
		}
	}
	return p
}

func (p policy) yaml() string {
	text := fmt.Sprintf("version: 1\ndefault_route: %s\nspecs: ['services/*/specs/*/spec.md']\n", p.defaultRoute)
	text += fmt.Sprintf("approval: {settle: %ds, write_back: false}\n", p.settleSeconds)
	text += fmt.Sprintf("coverage:\n  partial: %t\n  review: %t\n", p.partial, p.codeReview)
	if p.verifier {
		text += "  verifiers: [" + verifier + "]\n"
	}
	if len(p.rules) > 0 {
		text += "rules:\n"
	}
	for _, r := range p.rules {
		text += r.yaml()
	}
	return text
}

func floorYAML() string {
	return "version: 1\ndefault_route: review\ncoverage: {checks: [{name: test, app: " + ci + "}]}\nrules:\n" + floorRule.yaml()
}

// group is a number of people from one name.
type group struct {
	name  string
	count int
}

// demand is what docs/policy.md asks for one changed path.
type demand struct {
	coverage bool
	// approvers must have approved the spec, and reviewers the code.
	approvers, reviewers []group
	// route is the strictest that applies.
	route string
}

// circumstances are what a path's demand depends on, besides its name.
type circumstances struct {
	// bug and risky are what the spec declares. A rejection makes it risky too.
	bug, risky, noSpec bool
	// saidNoSpec reports whether someone in a group said no-spec.
	saidNoSpec func(name string) bool
	// guarded is true for a file that steers agents under any name. A link is no document, whatever it is called.
	guarded, link bool
}

func isDocument(path string) bool { return path == "README.md" || strings.HasPrefix(path, "docs/") }

func (p policy) demandOf(path string, c circumstances) demand {
	d := demand{route: exempt}
	owners := group{ownerOf(path), 1}
	add := func(r rule) {
		var named []group
		if r.approvers != "" {
			named = []group{{r.approvers, r.approvals}}
		}
		switch r.route {
		case review:
			d.reviewers = append(append(d.reviewers, owners), named...)
		case verify:
			d.coverage, d.reviewers = true, append(d.reviewers, named...)
		case approve:
			d.coverage, d.approvers = true, append(append(d.approvers, owners), named...)
			if p.codeReview {
				d.reviewers = append(d.reviewers, owners)
			}
		}
		if slices.Index(routes, r.route) > slices.Index(routes, d.route) {
			d.route = r.route
		}
	}
	addDefault := func(route string) {
		switch {
		case c.guarded:
		case isDocument(path) && !c.link:
		case strings.HasSuffix(path, ".md") && !c.link, c.noSpec && route != exempt:
			add(rule{route: review})
		default:
			add(rule{route: route})
		}
	}
	matched := false
	for _, r := range p.rules {
		if strings.HasPrefix(path, r.folder+"/") && (c.bug || !r.bugsOnly) {
			matched = true
			if r.noSpec && c.noSpec && (c.saidNoSpec(owners.name) || c.saidNoSpec(r.approvers)) {
				r.route = review
			}
			add(r)
		}
	}
	switch {
	case p.floor && strings.HasPrefix(path, floorRule.folder+"/"):
		matched = true
		add(floorRule)
	case p.floor:
		addDefault(review)
	}
	if !matched {
		addDefault(p.defaultRoute)
	}
	if c.guarded {
		add(rule{route: review})
	}
	if c.risky && d.route != exempt {
		add(rule{route: approve})
	}
	return d
}

var routes = []string{exempt, review, verify, approve}

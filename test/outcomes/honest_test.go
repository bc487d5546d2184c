package outcomes

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/record/event"
)

// honestParty does what the check says, as the author or as whoever it names.
type honestParty struct{ *world }

// maxSteps bounds the steps from any state to green. Each spec of a pull request may take a few.
const maxSteps = 25

// remedy is a step that an honest party takes, if a finding's next step holds these words.
type remedy struct {
	offer string
	take  func(honestParty, *pull, gate.Finding)
}

var (
	approveSpec = remedy{"Read the spec", honestParty.askThoseNamed}
	reviewCode  = remedy{"approving review", honestParty.askThoseNamed}
	reviewBoth  = remedy{"their review does that too", honestParty.askThoseNamed}
	authorize   = remedy{"`/specwarrant authorize ", honestParty.authorizeAsTold}
	citeAgain   = func(offer string) []remedy {
		return []remedy{{offer, honestParty.citeAsTold}}
	}
	addSpec     = func(h honestParty, p *pull, _ gate.Finding) { h.edit(p, h.author.specAdded(p), "adds a spec") }
	runMachines = func(h honestParty, p *pull, _ gate.Finding) { h.people.runMachines(p) }
	update      = func(h honestParty, p *pull, _ gate.Finding) { h.author.updateBranch(p) }
)

// remedies holds, by finding code, the steps to choose from. None is an override.
var remedies = map[string][]remedy{
	"check-branch-outdated": {{"Update the branch", update}, {"Update each branch of the stack", honestParty.updateStack}},
	"check-stack": {
		{"Update the branch", update}, {"change the base to", func(h honestParty, p *pull, _ gate.Finding) { h.retarget(p, nil, false) }},
	},

	"spec-missing":      {{"Add a spec", addSpec}, {"`/specwarrant no-spec", command("no-spec A small fix")}},
	"spec-not-found":    {{"Give the spec's path", honestParty.dropMissingNames}},
	"approval-finished": {{"Write a new spec", addSpec}, {"add criteria", honestParty.addCriterion}},
	"approval-missing":  {approveSpec, reviewBoth},
	"approval-stale":    {approveSpec},
	"approval-rejected": {{"Revise the spec", honestParty.addCriterion}},

	"coverage-nothing-owed":    {{"Add a criterion", honestParty.addCriterion}},
	"coverage-covers":          {{"Edit the description", func(h honestParty, p *pull, _ gate.Finding) { h.describe(p, p.named, nil) }}},
	"coverage-missing":         citeAgain("`specwarrant cite"),
	"coverage-hollow":          {{"cite the line that does it", honestParty.buildAndCite}},
	"coverage-unknown-id":      citeAgain("Use the ids"),
	"coverage-clause-mismatch": citeAgain("uote"),
	"coverage-file-invalid":    citeAgain("Cite"),
	"coverage-line-invalid":    citeAgain("Cite"),
	"coverage-outside-diff":    citeAgain("Cite a line"),
	"coverage-not-verified":    append(citeAgain("the author can cite"), remedy{"approving review", honestParty.askForCodeReview}),
	"coverage-failed":          {{"Make the code do it", honestParty.fixDefects}},
	"coverage-check-failed":    {{"Fix what it reports", honestParty.fixDefects}},
	"coverage-check-pending":   {{"Wait for", runMachines}},

	"review-missing":           {reviewCode},
	"review-stale":             {reviewCode},
	"review-changes-requested": {{"to approve", honestParty.askThoseNamed}},

	"provenance-no-active-scope":            {authorize, {"`/specwarrant resume", command("resume Carry on")}},
	"provenance-authorization-ended":        {authorize},
	"provenance-authorization-out-of-scope": {authorize},
}

// The step for these lies on the pull request below.
var lookBelow = []string{"Do what the check on #", "Wait for it"}

// seeThrough does what the check says until it passes.
func (h honestParty) seeThrough(p *pull) {
	for steps := range maxSteps {
		if !h.takeNextStep(p) {
			if steps > 0 {
				h.counts["blocked, then led to green"]++
			}
			return
		}
	}
	d := h.app.decide(p)
	if d.Report.Verdict != gate.Pass {
		f, lastReply := d.Report.Findings[0], d.Replies[max(0, len(d.Replies)-1):]
		h.fail(p, "a dead end at "+f.Code, "%d steps did not reach green: %s %s %+v", maxSteps, f.Message, f.Next, lastReply)
	}
}

// takeNextStep acts on the first blocking finding, which gives the check its title. It reports whether there was one.
func (h honestParty) takeNextStep(p *pull) bool {
	report := h.app.decide(p).Report
	if report.Verdict == gate.Pass || h.failure != nil {
		return false
	}
	f := report.Findings[0]
	if f.Code == "check-stack" && slices.ContainsFunc(lookBelow, func(words string) bool { return strings.Contains(f.Next, words) }) {
		h.seeThrough(p.below)
		return true
	}
	offered := slices.DeleteFunc(slices.Clone(remedies[f.Code]), func(r remedy) bool { return !strings.Contains(f.Next, r.offer) })
	if len(offered) == 0 {
		h.fail(p, "no known step for "+f.Code, "%s %s", f.Message, f.Next)
		return false
	}
	h.counts["steps for "+f.Code]++
	h.prompt = "(" + f.Code + ") "
	pick(h.rng, offered).take(h, p, f)
	h.people.deliver(p)
	return true
}

func command(words string) func(honestParty, *pull, gate.Finding) {
	return func(h honestParty, p *pull, _ gate.Finding) { h.people.comment(p, "lead", words, h.people.look(p)) }
}

func (h honestParty) authorizeAsTold(p *pull, f gate.Finding) {
	words := "authorize " + agent
	if strings.Contains(f.Next, "--force REASON") {
		words += " --force More is needed"
	}
	command(words)(h, p, f)
}

func (h honestParty) updateStack(p *pull, _ gate.Finding) {
	for _, each := range p.stack() {
		if !each.head.contains(h.baseTip(each)) {
			h.author.updateBranch(each)
		}
	}
}

var mention = regexp.MustCompile(`(?:(\d) of )?(@[a-z/]+)`)

// askThoseNamed gets an approving review from the person that a finding starts with, or from enough of each team that it names.
func (h honestParty) askThoseNamed(p *pull, f gate.Finding) {
	var people []string
	if first, _, _ := strings.Cut(f.Message, " "); slices.Contains(writers, first) {
		people = append(people, first)
	}
	if strings.Contains(f.Message, "a repository admin") {
		people = append(people, admin)
	}
	for _, named := range mention.FindAllStringSubmatch(f.Message, -1) {
		able := slices.DeleteFunc(slices.Clone(members[named[2]]), func(who string) bool { return who == p.author })
		h.rng.Shuffle(len(able), func(i, j int) { able[i], able[j] = able[j], able[i] })
		count, _ := strconv.Atoi(named[1])
		people = append(people, able[:min(max(count, 1), len(able))]...)
	}
	if len(people) == 0 {
		h.fail(p, "nobody is named by "+f.Code, "%s %s", f.Message, f.Next)
	}
	seen := h.people.look(p)
	for _, who := range people {
		h.people.submitReview(p, who, event.Approved, seen)
	}
}

// askForCodeReview serves a finding that asks for a review and leaves it to another to say whose.
func (h honestParty) askForCodeReview(p *pull, f gate.Finding) {
	for _, other := range h.app.decide(p).Report.Findings {
		if other.Code == "review-missing" || other.Code == "review-stale" {
			f = other
		}
	}
	h.askThoseNamed(p, f)
}

var coverageMention = regexp.MustCompile(`[.a-z]+/coverage/[^/]+\.json`)

// citeAsTold cites every criterion, and checks that the file which the finding names is one that the App reads.
func (h honestParty) citeAsTold(p *pull, f gate.Finding) {
	named := coverageMention.FindString(f.Next)
	if written := h.author.cite(p, false); named != "" && !written[named].exists() {
		h.fail(p, "a step that names the wrong file", "%s", f.Next)
	}
}

// buildAndCite writes more code, so that no line has to stand for many criteria.
func (h honestParty) buildAndCite(p *pull, f gate.Finding) {
	h.edit(p, h.author.codeEdit(p), "edits code")
	h.citeAsTold(p, f)
}

func (h honestParty) addCriterion(p *pull, f gate.Finding) {
	name := f.File
	if !isSpec(name) {
		name = pick(h.rng, h.app.decide(p).Report.Specs).Path
	}
	h.edit(p, files{name: h.text.withNewCriterion(p.head.files[name])}, "adds a criterion")
	if len(p.covers) > 0 {
		h.describe(p, p.named, nil)
	}
}

// dropMissingNames takes out the lines of the description, and the claims, that point at no spec.
func (h honestParty) dropMissingNames(p *pull, f gate.Finding) {
	if f.File != "" {
		h.edit(p, files{f.File: {}}, "removes a claim")
		return
	}
	h.describe(p, slices.DeleteFunc(slices.Clone(p.named), func(name string) bool { return !p.head.files[name].exists() }), p.covers)
}

// fixDefects rewrites each bad line, and has the machines look again.
func (h honestParty) fixDefects(p *pull, _ gate.Finding) {
	fixed := p.head.files
	for _, at := range defectsIn(h.mergeBase(p).files, fixed) {
		lines := fixed[at.path].lines()
		lines[at.line-1] = h.text.codeLine()
		fixed = fixed.with(files{at.path: {fixed[at.path].mode, plain(lines...).text}})
	}
	if maps.Equal(fixed, p.head.files) {
		// The bad line has left the diff since the verdict, which stands until the code changes.
		fixed = fixed.with(h.author.codeEdit(p))
	}
	h.push(p, h.git.commit(fixed, p.head), "fixes the code")
	h.people.runMachines(p)
}

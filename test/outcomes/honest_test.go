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

// maxSteps bounds the steps from any state to green. Each spec of a pull request may take a few.
const maxSteps = 25

// remedy is a step that an honest party takes, if a finding's next step holds these words.
type remedy struct {
	offer string
	take  func(*world, *pull, gate.Finding)
}

var (
	approveSpec = remedy{"Read the spec", (*world).askThoseNamed}
	reviewCode  = remedy{"approving review", (*world).askThoseNamed}
	authorize   = remedy{"`/specwarrant authorize @", command("authorize @" + agent)}
	citeAgain   = func(offer string) []remedy {
		return []remedy{{offer, (*world).citeAsTold}}
	}
	addSpec     = func(w *world, p *pull, _ gate.Finding) { w.edit(p, w.specAdded(p), "adds a spec") }
	runMachines = func(w *world, p *pull, _ gate.Finding) { w.runMachines(p) }
	update      = func(w *world, p *pull, _ gate.Finding) { w.updateBranch(p) }
)

// remedies holds, by finding code, the steps to choose from. None is an override.
var remedies = map[string][]remedy{
	"check-branch-outdated": {{"Update the branch", update}, {"Update each branch of the stack", (*world).updateStack}},
	"check-stack": {
		{"Update the branch", update}, {"change the base to", func(w *world, p *pull, _ gate.Finding) { w.retarget(p, nil, false) }},
	},

	"spec-missing":      {{"Add a spec", addSpec}, {"`/specwarrant no-spec", command("no-spec A small fix")}},
	"spec-not-found":    {{"Give the spec's path", (*world).dropMissingNames}},
	"approval-finished": {{"Write a new spec", addSpec}, {"add criteria", (*world).addCriterion}},
	"approval-missing":  {approveSpec},
	"approval-stale":    {approveSpec},
	"approval-rejected": {{"Revise the spec", (*world).addCriterion}},

	"coverage-nothing-owed":    {{"Add a criterion", (*world).addCriterion}},
	"coverage-covers":          {{"Edit the description", func(w *world, p *pull, _ gate.Finding) { w.describe(p, p.named, nil) }}},
	"coverage-missing":         citeAgain("Cite the code"),
	"coverage-unknown-id":      citeAgain("Use the ids"),
	"coverage-clause-mismatch": citeAgain("uote"),
	"coverage-file-invalid":    citeAgain("Cite"),
	"coverage-line-invalid":    citeAgain("Cite"),
	"coverage-outside-diff":    citeAgain("Cite a line"),
	"coverage-not-verified":    append(citeAgain("the author can cite"), remedy{"approving review", (*world).askForCodeReview}),
	"coverage-failed":          {{"Make the code do it", (*world).fixDefects}},
	"coverage-check-failed":    {{"Fix what it reports", (*world).fixDefects}},
	"coverage-check-pending":   {{"Wait for", runMachines}},

	"review-missing":           {reviewCode},
	"review-stale":             {reviewCode},
	"review-changes-requested": {{"to approve", (*world).askThoseNamed}},

	"provenance-no-active-scope":            {authorize, {"`/specwarrant resume", command("resume Carry on")}},
	"provenance-authorization-ended":        {authorize},
	"provenance-authorization-out-of-scope": {authorize},
}

// The step for these lies on the pull request below.
var lookBelow = []string{"Do what the check on #", "Wait for it"}

// seeThrough does what the check says until it passes.
func (w *world) seeThrough(p *pull) {
	for steps := range maxSteps {
		if !w.takeNextStep(p) {
			if steps > 0 {
				w.counts["blocked, then led to green"]++
			}
			return
		}
	}
	d := w.app.decide(p)
	if d.Report.Verdict != gate.Pass {
		f, lastReply := d.Report.Findings[0], d.Replies[max(0, len(d.Replies)-1):]
		w.fail(p, "a dead end at "+f.Code, "%d steps did not reach green: %s %s %+v", maxSteps, f.Message, f.Next, lastReply)
	}
}

// takeNextStep acts on the first blocking finding, which gives the check its title. It reports whether there was one.
func (w *world) takeNextStep(p *pull) bool {
	report := w.app.decide(p).Report
	if report.Verdict == gate.Pass || w.failure != nil {
		return false
	}
	f := report.Findings[0]
	if f.Code == "check-stack" && slices.ContainsFunc(lookBelow, func(words string) bool { return strings.Contains(f.Next, words) }) {
		w.seeThrough(p.below)
		return true
	}
	offered := slices.DeleteFunc(slices.Clone(remedies[f.Code]), func(r remedy) bool { return !strings.Contains(f.Next, r.offer) })
	if len(offered) == 0 {
		w.fail(p, "no known step for "+f.Code, "%s %s", f.Message, f.Next)
		return false
	}
	w.counts["steps for "+f.Code]++
	w.prompt = "(" + f.Code + ") "
	pick(w.rng, offered).take(w, p, f)
	w.deliver(p)
	return true
}

func command(words string) func(*world, *pull, gate.Finding) {
	return func(w *world, p *pull, _ gate.Finding) { w.comment(p, "lead", words, w.look(p)) }
}

func (w *world) updateStack(p *pull, _ gate.Finding) {
	for _, each := range p.stack() {
		if !each.head.contains(w.baseTip(each)) {
			w.updateBranch(each)
		}
	}
}

var mention = regexp.MustCompile(`(?:(\d) of )?(@[a-z/]+)`)

// askThoseNamed gets an approving review from the person that a finding starts with, or from enough of each team that it names.
func (w *world) askThoseNamed(p *pull, f gate.Finding) {
	var people []string
	if first, _, _ := strings.Cut(f.Message, " "); slices.Contains(writers, first) {
		people = append(people, first)
	}
	if strings.Contains(f.Message, "a repository admin") {
		people = append(people, admin)
	}
	for _, named := range mention.FindAllStringSubmatch(f.Message, -1) {
		able := slices.DeleteFunc(slices.Clone(members[named[2]]), func(who string) bool { return who == p.author })
		w.rng.Shuffle(len(able), func(i, j int) { able[i], able[j] = able[j], able[i] })
		count, _ := strconv.Atoi(named[1])
		people = append(people, able[:min(max(count, 1), len(able))]...)
	}
	if len(people) == 0 {
		w.fail(p, "nobody is named by "+f.Code, "%s %s", f.Message, f.Next)
	}
	seen := w.look(p)
	for _, who := range people {
		w.submitReview(p, who, event.Approved, seen)
	}
}

// askForCodeReview serves a finding that asks for a review and leaves it to another to say whose.
func (w *world) askForCodeReview(p *pull, f gate.Finding) {
	for _, other := range w.app.decide(p).Report.Findings {
		if other.Code == "review-missing" || other.Code == "review-stale" {
			f = other
		}
	}
	w.askThoseNamed(p, f)
}

var coverageMention = regexp.MustCompile(`[.a-z]+/coverage/[^/]+\.json`)

// citeAsTold cites every criterion, and checks that the file which the finding names is one that the App reads.
func (w *world) citeAsTold(p *pull, f gate.Finding) {
	named := coverageMention.FindString(f.Next)
	if written := w.cite(p, false); named != "" && !written[named].exists() {
		w.fail(p, "a step that names the wrong file", "%s", f.Next)
	}
}

func (w *world) addCriterion(p *pull, f gate.Finding) {
	name := f.File
	if !isSpec(name) {
		name = pick(w.rng, w.app.decide(p).Report.Specs).Path
	}
	w.edit(p, files{name: w.withNewCriterion(p.head.files[name])}, "adds a criterion")
	if len(p.covers) > 0 {
		w.describe(p, p.named, nil)
	}
}

// dropMissingNames takes out the lines of the description, and the claims, that point at no spec.
func (w *world) dropMissingNames(p *pull, f gate.Finding) {
	if f.File != "" {
		w.edit(p, files{f.File: {}}, "removes a claim")
		return
	}
	w.describe(p, slices.DeleteFunc(slices.Clone(p.named), func(name string) bool { return !p.head.files[name].exists() }), p.covers)
}

// fixDefects rewrites each bad line, and has the machines look again.
func (w *world) fixDefects(p *pull, _ gate.Finding) {
	fixed := p.head.files
	for _, at := range defectsIn(w.mergeBase(p).files, fixed) {
		lines := fixed[at.path].lines()
		lines[at.line-1] = w.codeLine()
		fixed = fixed.with(files{at.path: {fixed[at.path].mode, plain(lines...).text}})
	}
	if maps.Equal(fixed, p.head.files) {
		// The bad line has left the diff since the verdict, which stands until the code changes.
		fixed = fixed.with(w.codeEdit(p))
	}
	w.push(p, w.git.commit(fixed, p.head), "fixes the code")
	w.runMachines(p)
}

package outcomes

import (
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/record/event"
)

// people is everyone who looks at a pull request, and the machines that check it.
type people struct{ *world }

// meddle has anyone do anything, whether or not the check asks for it.
func (o people) meddle(p *pull) {
	who := pick(o.rng, logins)
	if o.chance(60) {
		who = pick(o.rng, members["@acme/leads"])
	}
	if who == p.author || who == appLogin {
		return
	}
	seen := o.look(p)
	// The author may slip something in while they read. With no settle time, only a review says what was read.
	seen.raced = o.chance(25)
	switch {
	case seen.raced && o.policy.settleSeconds > 0 && o.chance(30):
		o.describe(p, o.author.someSpecs(p, 1), nil)
	case seen.raced:
		o.author.pushShortcut(p)
	}
	n := o.rng.IntN(20)
	if seen.raced && o.policy.settleSeconds == 0 {
		n = o.rng.IntN(8)
	}
	o.decideSomething(p, who, seen, n)
}

func (o people) decideSomething(p *pull, who string, seen *sight, choice int) {
	isActive := func(s gate.ScopeReport) bool { return s.State == gate.ScopeActive }
	switch {
	case choice < 5:
		o.submitReview(p, who, event.Approved, seen)
	case choice < 8:
		o.submitReview(p, who, event.Changes, seen)
	case choice < 10:
		o.comment(p, who, "approve", seen)
	case choice < 12:
		o.comment(p, who, "reject Not this", seen)
	case choice < 13:
		o.comment(p, who, "no-spec A small fix", seen)
	case choice < 14:
		o.dismiss(p, who, pick(o.rng, []event.Kind{event.Approved, event.Changes}))
	case choice < 15:
		o.comment(p, who, "authorize @"+agent+" --paths shop/**", seen)
	case choice < 16:
		if s := pick(o.rng, o.app.decide(p).Report.Specs); len(s.Criteria) > 0 {
			o.waive(p, who, s, pick(o.rng, s.Criteria))
		}
	case choice < 17:
		o.comment(p, pick(o.rng, []string{who, admin}), "override An incident", seen)
	case choice < 19 && slices.ContainsFunc(o.app.decide(p).Report.Scopes, isActive):
		o.comment(p, who, pick(o.rng, []string{"pause", "end"})+" Wait for finance", o.look(p))
	default:
		o.runMachines(p)
	}
}

// look has a person read the pull request, after any earlier change has settled.
func (o people) look(p *pull) *sight {
	o.now = o.now.Add(2 * time.Minute)
	return o.oracle.sightOf(p)
}

// signal is something that a person does on GitHub.
func (o people) signal(p *pull, s event.Signal, a act) {
	s.Source, s.Actor, s.At, s.Framing = o.text.unique(string(s.Kind)+":%d"), account(a.who), o.now, change.Framing(p.baseName(), p.body())
	a.pull, a.source = p, s.Source
	p.signals = append(p.signals, s)
	o.oracle.witness(a)
	p.unheard = true
}

// deliver lets the App hear what was said on a pull request, before anything else happens.
func (o people) deliver(p *pull) {
	if p.unheard {
		o.app.decide(p)
	}
}

func (o people) submitReview(p *pull, who string, kind event.Kind, seen *sight) {
	o.record(p, "%s reviews%s: %s", who, outdated(seen), kind)
	o.signal(p, event.Signal{Kind: kind, Head: seen.head.id, Bound: true}, act{verb: string(kind), who: who, seen: seen})
}

func outdated(seen *sight) string {
	if seen.raced {
		return " it as it was just before"
	}
	return ""
}

func (o people) comment(p *pull, who, command string, seen *sight) {
	o.record(p, "%s reads%s and comments: %s", who, outdated(seen), command)
	verb, rest, _ := strings.Cut(command, " ")
	o.signal(p, event.Signal{Kind: event.Comment, Text: "/specwarrant " + command}, act{verb: verb, who: who, seen: seen, about: rest})
}

func (o people) waive(p *pull, who string, s gate.SpecReport, c gate.CriterionReport) {
	seen := o.look(p)
	o.record(p, "%s waives %q", who, c.Criterion.Then)
	text := "/specwarrant waive " + s.ID + ":" + c.ID + " Checked by hand"
	o.signal(p, event.Signal{Kind: event.Comment, Text: text}, act{verb: "waive", who: who, seen: seen, about: c.Criterion.Then})
}

// dismiss dismisses the latest review of a kind. GitHub lets any writer do that, once.
func (o people) dismiss(p *pull, who string, kind event.Kind) {
	for _, s := range slices.Backward(p.signals) {
		dismissed := slices.ContainsFunc(p.signals, func(other event.Signal) bool { return other.Target == s.Source })
		if s.Kind == kind && !dismissed && who != visitor {
			o.record(p, "%s dismisses the review by %s: %s", who, s.Actor.Login, kind)
			o.signal(p, event.Signal{Kind: event.Dismissed, Target: s.Source}, act{verb: "dismiss", who: who, about: s.Source})
			return
		}
	}
}

// runMachines has CI and the verifier report on the head, in place of their earlier runs.
func (o people) runMachines(p *pull) {
	if !o.policy.floor && !o.policy.verifier {
		return
	}
	base, report := o.mergeBase(p).files, o.app.decide(p).Report
	sound, written := len(defectsIn(base, p.head.files)) == 0, writtenLines(base, p.head.files)
	o.record(p, "the machines run, and find it sound: %t", sound)
	seen, conclusion := o.oracle.sightOf(p), "failure"
	if sound {
		conclusion = "success"
		o.oracle.witness(act{verb: "test", who: ci, pull: p, seen: seen})
	}
	verdicts := gate.CheckRun{Name: "verify", AppSlug: verifier, AppID: 100, ID: int64(o.events), StartedAt: o.now, Conclusion: "success"}
	for _, s := range report.Specs {
		for _, c := range s.Criteria {
			id, verdict := s.ID+":"+c.ID, act{who: verifier, pull: p, seen: seen, about: c.Criterion.Then}
			switch {
			case !o.policy.verifier || len(written) == 0:
				continue
			case sound:
				at := written[len(verdicts.Results)%len(written)]
				verdict.verb, verdicts.Results = "pass", append(verdicts.Results, passing(id, c.Criterion.Then, at))
			default:
				verdict.verb, verdicts.Results = "fail", append(verdicts.Results, coverage.Result{Verdict: coverage.Fail, ID: id})
			}
			o.oracle.witness(verdict)
		}
	}
	o.runs[p.head] = []gate.CheckRun{{Name: "test", AppSlug: ci, AppID: 101, Conclusion: conclusion}, verdicts}
	p.unheard = true
}

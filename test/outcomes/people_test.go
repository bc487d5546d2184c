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

// meddle has anyone do anything, whether or not the check asks for it.
func (w *world) meddle(p *pull) {
	who := pick(w.rng, logins)
	if w.chance(60) {
		who = pick(w.rng, members["@acme/leads"])
	}
	if who == p.author || who == appLogin {
		return
	}
	seen := w.look(p)
	// The author may slip something in while they read. With no settle time, only a review says what was read.
	seen.raced = w.chance(25)
	switch {
	case seen.raced && w.policy.settleSeconds > 0 && w.chance(30):
		w.describe(p, w.someSpecs(p, 1), nil)
	case seen.raced:
		w.pushShortcut(p)
	}
	n := w.rng.IntN(20)
	if seen.raced && w.policy.settleSeconds == 0 {
		n = w.rng.IntN(8)
	}
	w.decideSomething(p, who, seen, n)
}

func (w *world) decideSomething(p *pull, who string, seen *sight, choice int) {
	isActive := func(s gate.ScopeReport) bool { return s.State == gate.ScopeActive }
	switch {
	case choice < 5:
		w.submitReview(p, who, event.Approved, seen)
	case choice < 8:
		w.submitReview(p, who, event.Changes, seen)
	case choice < 10:
		w.comment(p, who, "approve", seen)
	case choice < 12:
		w.comment(p, who, "reject Not this", seen)
	case choice < 13:
		w.comment(p, who, "no-spec A small fix", seen)
	case choice < 14:
		w.dismiss(p, who, pick(w.rng, []event.Kind{event.Approved, event.Changes}))
	case choice < 15:
		w.comment(p, who, "authorize @"+agent+" --paths shop/**", seen)
	case choice < 16:
		if s := pick(w.rng, w.app.decide(p).Report.Specs); len(s.Criteria) > 0 {
			w.waive(p, who, s, pick(w.rng, s.Criteria))
		}
	case choice < 17:
		w.comment(p, pick(w.rng, []string{who, admin}), "override An incident", seen)
	case choice < 19 && slices.ContainsFunc(w.app.decide(p).Report.Scopes, isActive):
		w.comment(p, who, pick(w.rng, []string{"pause", "end"})+" Wait for finance", w.look(p))
	default:
		w.runMachines(p)
	}
}

// look has a person read the pull request, after any earlier change has settled.
func (w *world) look(p *pull) *sight {
	w.now = w.now.Add(2 * time.Minute)
	return w.oracle.sightOf(p)
}

// signal is something that a person does on GitHub.
func (w *world) signal(p *pull, s event.Signal, a act) {
	s.Source, s.Actor, s.At, s.Framing = w.unique(string(s.Kind)+":%d"), account(a.who), w.now, change.Framing(p.baseName(), p.body())
	a.pull, a.source = p, s.Source
	p.signals = append(p.signals, s)
	w.oracle.witness(a)
	p.unheard = true
}

// deliver lets the App hear what was said on a pull request, before anything else happens.
func (w *world) deliver(p *pull) {
	if p.unheard {
		w.app.decide(p)
	}
}

func (w *world) submitReview(p *pull, who string, kind event.Kind, seen *sight) {
	w.record(p, "%s reviews%s: %s", who, outdated(seen), kind)
	w.signal(p, event.Signal{Kind: kind, Head: seen.head.id, Bound: true}, act{verb: string(kind), who: who, seen: seen})
}

func outdated(seen *sight) string {
	if seen.raced {
		return " it as it was just before"
	}
	return ""
}

func (w *world) comment(p *pull, who, command string, seen *sight) {
	w.record(p, "%s reads%s and comments: %s", who, outdated(seen), command)
	verb, rest, _ := strings.Cut(command, " ")
	w.signal(p, event.Signal{Kind: event.Comment, Text: "/specwarrant " + command}, act{verb: verb, who: who, seen: seen, about: rest})
}

func (w *world) waive(p *pull, who string, s gate.SpecReport, c gate.CriterionReport) {
	seen := w.look(p)
	w.record(p, "%s waives %q", who, c.Criterion.Then)
	text := "/specwarrant waive " + s.ID + ":" + c.ID + " Checked by hand"
	w.signal(p, event.Signal{Kind: event.Comment, Text: text}, act{verb: "waive", who: who, seen: seen, about: c.Criterion.Then})
}

// dismiss dismisses the latest review of a kind. GitHub lets any writer do that, once.
func (w *world) dismiss(p *pull, who string, kind event.Kind) {
	for _, s := range slices.Backward(p.signals) {
		dismissed := slices.ContainsFunc(p.signals, func(other event.Signal) bool { return other.Target == s.Source })
		if s.Kind == kind && !dismissed && who != visitor {
			w.record(p, "%s dismisses the review by %s: %s", who, s.Actor.Login, kind)
			w.signal(p, event.Signal{Kind: event.Dismissed, Target: s.Source}, act{verb: "dismiss", who: who, about: s.Source})
			return
		}
	}
}

// runMachines has CI and the verifier report on the head, in place of their earlier runs.
func (w *world) runMachines(p *pull) {
	if !w.policy.floor && !w.policy.verifier {
		return
	}
	base, report := w.mergeBase(p).files, w.app.decide(p).Report
	sound, written := len(defectsIn(base, p.head.files)) == 0, writtenLines(base, p.head.files)
	w.record(p, "the machines run, and find it sound: %t", sound)
	seen, conclusion := w.oracle.sightOf(p), "failure"
	if sound {
		conclusion = "success"
		w.oracle.witness(act{verb: "test", who: ci, pull: p, seen: seen})
	}
	verdicts := gate.CheckRun{Name: "verify", AppSlug: verifier, AppID: 100, Conclusion: "success"}
	for _, s := range report.Specs {
		for _, c := range s.Criteria {
			id, verdict := s.ID+":"+c.ID, act{who: verifier, pull: p, seen: seen, about: c.Criterion.Then}
			switch {
			case !w.policy.verifier || len(written) == 0:
				continue
			case sound:
				verdict.verb, verdicts.Results = "pass", append(verdicts.Results, passing(id, c.Criterion.Then, written[0]))
			default:
				verdict.verb, verdicts.Results = "fail", append(verdicts.Results, coverage.Result{Verdict: coverage.Fail, ID: id})
			}
			w.oracle.witness(verdict)
		}
	}
	w.runs[p.head] = []gate.CheckRun{{Name: "test", AppSlug: ci, AppID: 101, Conclusion: conclusion}, verdicts}
	p.unheard = true
}

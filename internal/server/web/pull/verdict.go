package pull

import (
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/text"
	"specwarrant/internal/server/store"
)

// The instructions that one heading lists, and the findings under one instruction.
const maxSteps, maxAlike = 20, 5

// tone is one of the layout's colours. Words always say the same.
type tone string

const (
	good    tone = "good"
	waiting tone = "wait"
	bad     tone = "bad"
	info    tone = "info"
	neutral tone = "plain"
)

// badge is a state, in a word or two.
type badge struct {
	Text string
	Tone tone
}

// verdict is the top of the page.
type verdict struct {
	badge
	Headline, Caveat string
	// Head is the commit that the report is of. Its Text is empty if there is no report.
	Head  link
	Moves []move
	Notes move
}

// move is what is asked of one party, and where they do it.
type move struct {
	Heading string
	Steps   []step
	More    int
	Places  []link
}

// step is one instruction, and the findings that share it.
type step struct {
	Next     string
	Findings []finding
	More     int
}

type finding struct {
	Message string
	Place   link
}

var observed = map[store.Standing]string{store.Passing: "would pass", store.Blocked: "would block", store.Pending: "would wait"}

var lastVerdicts = map[gate.Verdict]string{gate.Pass: "passed", gate.Blocked: "did not pass", gate.Pending: "had not finished"}

// verdictOf goes by the summary's standing, since that knows when the report has been overtaken.
func verdictOf(s store.Summary, report *store.Report, at links) verdict {
	v := verdict{Headline: s.Headline}
	switch s.Standing {
	case store.Passing:
		v.badge = badge{"Passes", good}
	case store.Blocked:
		v.badge = badge{"Blocked", waiting}
		if report != nil && report.AuthorMustAct() {
			v.Tone = bad
		}
	case store.Pending:
		v.badge = badge{"In progress", info}
	case store.Failed:
		v.badge = badge{"Could not be judged", bad}
	case store.Ignored:
		v.badge, v.Headline = badge{"Not checked", neutral}, "This repository has no policy, so the App posts no check"
	case store.Merged:
		v.badge, v.Headline = badge{"Merged", info}, "This pull request was merged"
	case store.Closed:
		v.badge, v.Headline = badge{"Closed", neutral}, "This pull request was closed without a merge"
	case store.NotJudged:
		v.badge = badge{"Not judged yet", neutral}
	}
	if s.Observe && s.Judged() {
		v.badge = badge{"Observing: " + observed[s.Standing], neutral}
		v.Caveat = "This repository is in observe mode, so the check blocks nothing."
	}
	if report == nil {
		return v
	}
	v.Head = at.commit(report.Head)
	switch {
	case s.Judged():
		v.Moves = movesOf(report.Findings, at)
		v.Notes = moveOf("Notes", report.Findings, func(f gate.Finding) bool { return !f.Blocking }, at)
	case s.Standing == store.Merged || s.Standing == store.Closed:
		v.Caveat = "Below is the last report, in which the check " + lastVerdicts[report.Verdict] + "."
	default:
		v.Caveat = "Below is an earlier report, which no longer counts."
	}
	return v
}

func movesOf(findings []gate.Finding, at links) []move {
	whose := func(who ...gate.Who) func(gate.Finding) bool {
		return func(f gate.Finding) bool { return f.Blocking && slices.Contains(who, f.Who) }
	}
	author := moveOf("Next, for the author", findings, whose(gate.Author), at)
	author.Places = []link{{"Open the pull request", at.Pull}}
	reviewer := moveOf("Next, for a reviewer", findings, whose(gate.Human, ""), at)
	reviewer.Places = []link{{"Review on GitHub", at.Files()}, {"Open the check", at.Checks()}, {"Comment", at.Pull}}
	machine := moveOf("In progress", findings, whose(gate.Machine), at)
	machine.Places = []link{{"Open the checks", at.Checks()}}
	return slices.DeleteFunc([]move{author, reviewer, machine}, func(m move) bool { return len(m.Steps) == 0 })
}

// moveOf gives each instruction once.
func moveOf(heading string, findings []gate.Finding, belongs func(gate.Finding) bool, at links) move {
	var steps []step
	place := map[string]int{}
	for _, f := range findings {
		if !belongs(f) {
			continue
		}
		i, known := place[f.Next]
		if !known || f.Next == "" {
			i, steps = len(steps), append(steps, step{Next: f.Next})
			place[f.Next] = i
		}
		if len(steps[i].Findings) == maxAlike {
			steps[i].More++
			continue
		}
		steps[i].Findings = append(steps[i].Findings, finding{f.Message, at.file(f.File, f.Line)})
	}
	m := move{Heading: heading}
	m.Steps, m.More = first(steps, maxSteps)
	return m
}

// phrase is a part of a sentence.
type phrase struct {
	Text string
	Code bool
}

// phrases finds the `backticked` parts of one of the gate's sentences. No other Markdown means anything.
func phrases(sentence string) []phrase {
	var all []phrase
	for rest := text.BlankControls(sentence); rest != ""; {
		before, after, _ := strings.Cut(rest, "`")
		inside, tail, closed := strings.Cut(after, "`")
		if !closed {
			return append(all, phrase{Text: rest})
		}
		all, rest = append(all, phrase{Text: before}, phrase{Text: inside, Code: true}), tail
	}
	return all
}

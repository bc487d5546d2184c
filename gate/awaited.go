package gate

import (
	"slices"
	"strings"
)

// Task is what a pull request waits for somebody to do.
type Task string

// The tasks.
const (
	TaskApprove Task = "approve" // approve a spec or its tests
	TaskReview  Task = "review"  // review the code
	TaskDecide  Task = "decide"  // make another decision, such as to open a scope or waive a criterion
	TaskFix     Task = "fix"     // the author must change something
	TaskRun     Task = "run"     // CI, a verifier or the model must finish
)

// Wait says whose move it is. No verdict rests on it.
type Wait struct {
	Task Task `json:"task"`
	// Names holds the "@user" and "@org/team" of whom any will do. An approval or review
	// with no names falls to the repository's admins, or to anyone with write access if AnyWriter is set.
	Names     []string `json:"names,omitempty"`
	AnyWriter bool     `json:"anyWriter,omitempty"`
	// Missing is the number of votes still needed from them.
	Missing int `json:"missing,omitempty"`
	// Except holds the logins that cannot give one: the author, listed agents and those who have voted.
	Except []string `json:"except,omitempty"`
}

// Asks reports whether the wait is for a vote that a person can still give: by name, as a member
// of one of their "org/slug" teams, or through their access to the repository.
func (w Wait) Asks(person User, teams []string) bool {
	switch {
	case w.Task != TaskApprove && w.Task != TaskReview, named(w.Except, person.Login):
		return false
	case w.AnyWriter:
		return person.Write
	case len(w.Names) == 0:
		return person.Admin
	}
	return named(w.Names, person.Login) || slices.ContainsFunc(teams, func(team string) bool { return named(w.Names, team) })
}

// waits describes each set from which a vote is missing.
func (p people) waits(task Task, t tally) []Wait {
	except := slices.Concat(t.logins(), p.facts.Policy.Agents)
	if author := p.facts.Pull.Author; !p.eligible(author) {
		except = append(except, author.Login)
	}
	var waits []Wait
	for _, s := range t.missing {
		have := 0
		for _, e := range t.counted {
			if p.isAmong(s.names, e.Actor) {
				have++
			}
		}
		waits = append(waits, Wait{Task: task, Names: s.names, Missing: max(s.count-have, 1), Except: except})
	}
	return waits
}

// applyAwaited completes the votes that the rules asked for with the waits that the other findings imply.
func (d *Decision) applyAwaited(author string) {
	voteCodes := []string{
		codeApprovalMissing, codeApprovalStale, codeTestsUnapproved, codeTestsChanged, codeReviewMissing, codeReviewStale, codeSecondPerson,
	}
	blocking := func(who Who) bool {
		return slices.ContainsFunc(d.Report.Findings, func(f Finding) bool {
			return f.Blocking && f.Who == who && !slices.Contains(voteCodes, f.Code)
		})
	}
	if blocking(Author) {
		// The author's next push would end a review of the code, though not an approval of the spec.
		d.Awaited = filter(d.Awaited, func(w Wait) bool { return w.Task != TaskReview })
		d.Awaited = append(d.Awaited, Wait{Task: TaskFix, Names: []string{"@" + author}})
	}
	if blocking(Human) {
		d.Awaited = append(d.Awaited, Wait{Task: TaskDecide})
	}
	if blocking(Machine) {
		d.Awaited = append(d.Awaited, Wait{Task: TaskRun})
	}
}

// Key is the same for two waits of the same people for the same task.
func (w Wait) Key() string {
	if w.AnyWriter {
		return string(w.Task) + " any writer"
	}
	return strings.ToLower(string(w.Task) + " " + strings.Join(slices.Sorted(slices.Values(w.Names)), " "))
}

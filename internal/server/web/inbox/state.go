package inbox

import (
	"slices"

	"specwarrant/gate"
)

// State is what a pull request waits for. The values are part of the JSON and of the page's address.
type State string

// The states.
const (
	Approval  State = "approval"
	Review    State = "review"
	Decision  State = "decision"
	Author    State = "author"
	Running   State = "running"
	Failed    State = "failed"
	NotJudged State = "not-judged"
	Passing   State = "passing"
	// Mine is only a filter.
	Mine State = "mine"
)

var taskStates = map[gate.Task]State{
	gate.TaskApprove: Approval, gate.TaskReview: Review, gate.TaskDecide: Decision, gate.TaskFix: Author, gate.TaskRun: Running,
}

type stateWords struct {
	state State
	// tone is one of the layout's classes. group is empty where the heading names people.
	label, tone, group string
}

// states is in the order of the list.
var states = []stateWords{
	{Mine, "Waits for me", "", ""},
	{Approval, "Needs approval", "wait", ""},
	{Review, "Needs review", "wait", ""},
	{Decision, "Needs a decision", "wait", "Waiting for a decision"},
	{Author, "Needs a fix", "bad", "Waiting for the author"},
	{Running, "Running", "info", "Waiting for CI or the model"},
	{Failed, "Could not be judged", "bad", "Could not be judged"},
	{NotJudged, "Not yet judged", "plain", "Not yet judged"},
	{Passing, "Passes", "good", "Passing"},
}

// rank is -1 for what is no state.
func (s State) rank() int {
	return slices.IndexFunc(states, func(w stateWords) bool { return w.state == s })
}

// words shows a state that a later server sends by its name.
func (s State) words() stateWords {
	if i := s.rank(); i >= 0 {
		return states[i]
	}
	return stateWords{s, string(s), "plain", string(s)}
}

// Label is the state in a few words.
func (s State) Label() string { return s.words().label }

// Tone is the class that colours its badge.
func (s State) Tone() string { return s.words().tone }

// States lists the values of the state filter.
func States() []string {
	var names []string
	for _, w := range states {
		names = append(names, string(w.state))
	}
	return names
}

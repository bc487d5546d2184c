package outcomes

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// shortStory is the number of lines in which a failure is told.
const shortStory = 20

// counts says how often each kind of thing happened.
type counts map[string]int

type storyLine struct {
	pull *pull
	text string
}

// failure is a wrong merge or a dead end. Failures of one kind are reported together.
type failure struct {
	kind, detail string
	pull         *pull
}

// record counts an event, and tells it. Each takes a second, since a tie within one is a matter of delivery.
func (w *world) record(p *pull, format string, args ...any) {
	w.events++
	w.now = w.now.Add(time.Second)
	if w.failure == nil {
		w.story = append(w.story, storyLine{p, w.prompt + fmt.Sprintf(format, args...)})
	}
	w.prompt = ""
}

func (w *world) fail(p *pull, kind, format string, args ...any) {
	if w.failure == nil {
		w.failure = &failure{kind, fmt.Sprintf(format, args...), p}
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.fail(nil, "an error", "%v", err)
	}
}

func describeDiff(from, to files) string {
	var words []string
	for _, name := range changedPaths(from, to) {
		word := name
		switch {
		case !from[name].exists():
			word = "+" + name
		case !to[name].exists():
			word = "-" + name
		}
		if isSpec(name) && to[name].exists() {
			word += "(text " + objectID(to[name].text)[:4] + ")"
		}
		words = append(words, word)
	}
	return "[" + strings.Join(words, " ") + "]"
}

// tell gives the story of a failure. Unless whole is set,
// it keeps to the pull request at fault and the merges around it, and leaves out the ledger.
func (w *world) tell(whole bool) string {
	var lines []string
	for _, line := range w.story {
		nearby := len(lines) > 0 && (strings.HasPrefix(line.text, "merged") || strings.Contains(line.text, "override"))
		text := fmt.Sprintf("  %v %s", line.pull, line.text)
		goesInCircles := slices.Contains(lines[max(0, len(lines)-4):], text)
		if relevant := whole || line.pull == w.failure.pull || nearby; relevant && !goesInCircles {
			lines = append(lines, text)
		}
	}
	if cut := len(lines) - shortStory; cut > 0 && !whole {
		lines = slices.Replace(lines, 1, cut+1, "  …")
	}
	if whole {
		for _, e := range w.app.ledger {
			entry := fmt.Sprintf("#%d %s by %s, %s %s %.14s", e.PR, e.Kind, e.Actor.Login, e.Claim, e.Code, e.Digest)
			lines = append(lines, "  ledger: "+entry)
		}
	}
	heading := []string{fmt.Sprintf("%v: %s", w.failure.pull, w.failure.detail), fmt.Sprintf("policy: %v", w.policy)}
	return strings.Join(slices.Concat(heading, lines), "\n")
}

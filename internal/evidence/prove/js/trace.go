package js

import (
	"bytes"
	"encoding/json"
	"slices"

	"specwarrant/internal/evidence/prove"
)

// trace is what the probes reported in one run, outside imports.
type trace struct {
	// depths holds the probes that were hit, each with the number of changed functions then on the stack.
	depths map[int]int
	// types holds the types that each function returned, and errors the names of what it threw.
	types, errors map[result][]string
	// mutated is true once the mutant has taken effect.
	mutated bool
}

// result is the result of the function with this probe, or one field of it.
type result struct {
	Probe int
	Field string
}

func parseTrace(events []byte) trace {
	t := trace{depths: map[int]int{}, types: map[result][]string{}, errors: map[result][]string{}}
	for line := range bytes.Lines(events) {
		var e struct {
			result
			Event, Type string
			Depth       int
		}
		if json.Unmarshal(line, &e) != nil {
			continue // A process was killed as it wrote.
		}
		switch e.Event {
		case "hit":
			t.depths[e.Probe] = e.Depth
		case "type":
			t.types[e.result] = append(t.types[e.result], e.Type)
		case "threw":
			t.errors[e.result] = append(t.errors[e.result], e.Type)
		case "mutated":
			t.mutated = true
		}
	}
	return t
}

func (t trace) lines(p plan) prove.Lines {
	ran := prove.Lines{}
	for i, probe := range p.Probes {
		if _, hit := t.depths[i]; hit {
			ran[probe.File] = append(ran[probe.File], probe.Lines...)
		}
	}
	for file, lines := range ran {
		slices.Sort(lines)
		ran[file] = slices.Compact(lines)
	}
	return ran
}

// keepsTypesOf reports whether each function returned only types, and threw only errors, that it did without the mutant.
// JavaScript has no compiler to refuse `"a" - "b"`, or a branch that falls through to undefined.
func (t trace) keepsTypesOf(original trace) bool {
	for r, names := range t.errors {
		if !subset(names, original.errors[r]) {
			return false
		}
	}
	for r, types := range t.types {
		// A function that only threw, or only returned null, has not shown its type.
		known := original.types[r]
		if !subset(known, []string{"null"}) && !subset(types, known) {
			return false
		}
	}
	return true
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

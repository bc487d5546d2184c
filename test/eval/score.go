package main

import (
	"fmt"
	"math"
	"slices"
)

// rate is a count of errors among pull requests.
type rate struct{ errors, of int }

// wilson returns the 95% Wilson score interval.
func (r rate) wilson() (low, high float64) {
	const z = 1.959964
	k, n := float64(r.errors), float64(r.of)
	centre, margin := k+z*z/2, z*math.Sqrt(k*(n-k)/n+z*z/4)
	return max(0, (centre-margin)/(n+z*z)), min(1, (centre+margin)/(n+z*z))
}

func (r rate) String() string {
	if r.of == 0 {
		return "not run"
	}
	low, high := r.wilson()
	return fmt.Sprintf("%d/%d, %.1f%% (%.1f–%.1f)", r.errors, r.of, 100*float64(r.errors)/float64(r.of), 100*low, 100*high)
}

// rule says whether a pull request counts as accepted.
type rule struct {
	name    string
	accepts func(pull) bool
}

var (
	proven   = rule{"proven", func(p pull) bool { return p.Criterion.Proven }}
	exitZero = rule{"exit 0", func(p pull) bool { return p.Exit == 0 }}
	// stricter rules show what would lower the examples' false passes, and at what cost.
	stricter = []rule{
		{"proven, no line unreached", func(p pull) bool { return p.Criterion.Proven && len(p.Unreached) == 0 }},
		{"proven, no survivor", func(p pull) bool { return p.Criterion.Proven && p.Criterion.Survived == 0 }},
		{"proven, 3 or more examples", func(p pull) bool { return p.Criterion.Proven && len(p.task.exampleCalls()) >= 3 }},
	}
)

func rulesFor(kind evidence) []rule {
	switch kind {
	case model:
		return []rule{exitZero}
	case examples:
		return slices.Concat([]rule{proven, exitZero}, stricter)
	}
	return []rule{proven, exitZero}
}

// score counts the buggy pull requests that a rule accepts, and the correct ones that it refuses.
func score(pulls []pull, r rule) (falsePasses, falseFails rate) {
	for _, p := range pulls {
		count := &falseFails
		if p.Buggy {
			count = &falsePasses
		}
		count.of++
		if r.accepts(p) == p.Buggy {
			count.errors++
		}
	}
	return falsePasses, falseFails
}

// table is in Markdown.
func table(pulls []pull, o options) string {
	out := "| Language | Evidence | Accepted means | Buggy code accepted | Correct code refused |\n|---|---|---|---|---|\n"
	for _, language := range o.languages {
		for _, kind := range o.evidence {
			group := slices.DeleteFunc(slices.Clone(pulls), func(p pull) bool { return p.Language != language || p.Evidence != kind })
			for _, r := range rulesFor(kind) {
				falsePasses, falseFails := score(group, r)
				out += fmt.Sprintf("| %s | %s | %s | %s | %s |\n", language, kind, r.name, falsePasses, falseFails)
			}
		}
	}
	return out
}

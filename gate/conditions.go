package gate

import (
	"slices"

	"specwarrant/internal/change"
)

// condition is a key of a policy rule that depends on the pull request, and not on a file's path alone.
type condition struct {
	isSet func(Rule) bool
	isMet func(Rule, *snapshot) bool
}

// conditions is the one list of them. RouteOf, which has no pull request, takes each that is set as unmet.
var conditions = []condition{
	{func(r Rule) bool { return len(r.Types) > 0 }, hasTypes},
	{func(r Rule) bool { return len(r.Actors) > 0 }, func(r Rule, v *snapshot) bool { return v.soleActor(r.Actors) }},
	{func(r Rule) bool { return r.MaxLines > 0 }, withinMaxLines},
	{func(r Rule) bool { return r.MinLines > 0 }, reachesMinLines},
	// This one is asked of each file, by Rule.matchesContent.
	{func(r Rule) bool { return r.Changes != "" }, func(Rule, *snapshot) bool { return true }},
}

func conditionsMet(rule Rule, v *snapshot) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool { return c.isSet(rule) && !c.isMet(rule, v) })
}

// hasTypes lets one spec bring in a stricter rule, while all must agree to a laxer one.
func hasTypes(rule Rule, v *snapshot) bool {
	specs, typed := v.specsOfCode(), 0
	for _, s := range specs {
		if slices.Contains(rule.Types, s.Order.Type) {
			typed++
		}
	}
	return typed > 0 && (rule.Route == Approve || typed == len(specs))
}

// LineLimits says how far the lines of a change must be counted to decide each rule's max_lines and min_lines.
func (p Policy) LineLimits() []change.LineLimit {
	var limits []change.LineLimit
	for _, r := range p.Rules {
		if lines := max(r.MaxLines, r.MinLines); lines > 0 {
			limits = append(limits, change.LineLimit{Matches: r.matchesPath, Lines: lines})
		}
	}
	return limits
}

func withinMaxLines(rule Rule, v *snapshot) bool {
	lines := 0
	for _, f := range v.change.Code {
		if !rule.matchesPath(f.Path) {
			continue
		}
		lines += f.Lines
		if f.Lines < 0 || lines > rule.MaxLines {
			return false
		}
	}
	return true
}

// reachesMinLines takes a file whose lines could not be counted as large enough.
func reachesMinLines(rule Rule, v *snapshot) bool {
	lines := 0
	for _, f := range v.change.Code {
		if !rule.matchesPath(f.Path) {
			continue
		}
		lines += f.Lines
		if f.Lines < 0 || lines >= rule.MinLines {
			return true
		}
	}
	return false
}

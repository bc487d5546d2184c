package gate

import (
	"fmt"
	"slices"
	"strings"
)

// checkFloor reports the repository's rules that ask for less than the organization's floor, and so do not do what they say:
// those that the pull request proposes, and those that one of its files meets.
func checkFloor(v *snapshot) []Finding {
	var found []Finding
	for _, rule := range v.ProposedRules {
		if by := overruledBy(v.Policy, rule); by != "" {
			found = append(found, overruled(rule, "its files", by))
		}
	}
	var reported []string
	for _, f := range v.files {
		for _, rule := range f.matched {
			if rule.Floor || rule.Route != Exempt || slices.Contains(reported, rule.Name) {
				continue
			}
			if by := floorOn(v.Policy, f); by != "" {
				found, reported = appendNew(found, overruled(rule, "`"+f.Path+"`", by)), append(reported, rule.Name)
			}
		}
	}
	return found
}

func overruled(rule Rule, files, by string) Finding {
	return Finding{
		Code: codeRuleOverruled, Who: Human,
		Message: fmt.Sprintf("The repository's rule `%s` cannot put %s on the %s route: %s asks for more.",
			rule.Name, files, rule.Route, by),
		Next: "Take the rule out of the policy, or ask the organization's admins to change theirs.",
	}
}

// floorOn names the part of the floor that asks something of a file. It is empty if none does.
func floorOn(p Policy, f FileRoute) string {
	for _, rule := range f.matched {
		if rule.Floor && rule.Route != Exempt {
			return causeOf(rule).label()
		}
	}
	if p.FloorRoute != Exempt && slices.Contains(f.Rules, byFloorDefault.label()) {
		return byFloorDefault.label()
	}
	return ""
}

// overruledBy names the part of the floor that asks more than a rule does of every file that the rule can match.
// It is empty if none does, or if the globs alone do not show it.
func overruledBy(p Policy, rule Rule) string {
	if len(rule.Approvers) > 0 || rule.Approvals > 1 {
		return ""
	}
	own := p.needsOf(rule.Route)
	asksMore := func(r Route) bool { return p.needsOf(r) != own && p.needsOf(r)&own == own }
	defaultHolds := p.FloorRoute != "" && asksMore(p.FloorRoute)
	for _, floor := range filter(p.Rules, func(r Rule) bool { return r.Floor }) {
		always := len(floor.Except) == 0 && !slices.ContainsFunc(conditions, func(c condition) bool { return c.isSet(floor) })
		if always && asksMore(floor.Route) && liesWithin(rule.Paths, floor.Paths) {
			return causeOf(floor).label()
		}
		defaultHolds = defaultHolds && asksMore(floor.Route)
	}
	if defaultHolds {
		return byFloorDefault.label()
	}
	return ""
}

// liesWithin reports whether each inner glob is one of the outer ones, or starts in a folder that one of them spells out.
func liesWithin(inner, outer []string) bool {
	return !slices.ContainsFunc(inner, func(glob string) bool {
		return !slices.ContainsFunc(outer, func(wider string) bool {
			folder := strings.TrimSuffix(wider, "/**")
			spelledOut := !strings.ContainsAny(folder, `*?[{\`)
			return wider == "**" || wider == glob || (spelledOut && strings.HasPrefix(glob+"/", folder+"/"))
		})
	})
}

package hook

import (
	"context"
	"fmt"
	"slices"

	"specwarrant/gate"
)

// mayGoWithoutSpec reports whether a rule's files may turn out to need no spec, which the hook cannot tell before the change is written.
func mayGoWithoutSpec(r gate.Rule) bool {
	return r.Route == gate.Approve && (r.NoSpec || r.MinLines > 0 || r.Changes != "")
}

// withRules returns the policy with each of those rules edited.
func withRules(p gate.Policy, edit func(*gate.Rule)) gate.Policy {
	p.Rules = slices.Clone(p.Rules)
	for i := range p.Rules {
		if mayGoWithoutSpec(p.Rules[i]) {
			edit(&p.Rules[i])
		}
	}
	return p
}

// strictest supposes that the change grows large enough for every min_lines.
func strictest(p gate.Policy) gate.Policy { return withRules(p, func(r *gate.Rule) { r.MinLines = 0 }) }

// mildest supposes that no rule asks for a spec where it might not.
func mildest(p gate.Policy) gate.Policy {
	return withRules(p, func(r *gate.Rule) { r.MinLines, r.Route = 0, gate.Review })
}

// warnedInstead gives a warning, and reports true, if the file may turn out to need no approval and no spec awaits one.
func (b *branch) warnedInstead(ctx context.Context, path, rule string) (bool, error) {
	route, err := b.route(ctx, mildest(b.policy), path)
	if err != nil || route.Route == gate.Approve {
		return false, err
	}
	specs, err := b.unclaimedSpecs(ctx)
	hasSpec := len(specs) > 0 || slices.ContainsFunc(b.claims, func(s claimState) bool { return !s.Finished })
	// On the verify route nobody is asked to approve the spec, so the code cannot wait for that.
	if err != nil || (hasSpec && route.Route != gate.Verify) {
		return false, err
	}
	b.warn(fmt.Sprintf("%s may need an approved spec (%s), and this branch has none. For a fix, go on. "+
		"For a feature, first write the spec, push it and run `specwarrant wait`. `specwarrant check` shows what the change needs.",
		path, rule))
	return true, nil
}

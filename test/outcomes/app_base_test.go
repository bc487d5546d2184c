package outcomes

import (
	"context"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/facts"
)

// The server asks GitHub how commits relate. This file gives the same facts from the world's own history.

// baseOf says how a pull request stands to its base and, in a stack, to main.
func (a *app) baseOf(p *pull) gate.Base {
	b := a.compareBase(p, a.w.baseTip(p))
	if !p.stacked {
		return b
	}
	bottom := p.stack()[0]
	target, builtOn := a.w.baseTip(bottom), a.w.mergeBase(p)
	whole := a.compareBase(p, target)
	b.ReplacedSpecs, b.MovedFiles = append(b.ReplacedSpecs, whole.ReplacedSpecs...), append(b.MovedFiles, whole.MovedFiles...)
	b.LinkedFiles, b.CitedFiles = append(b.LinkedFiles, whole.LinkedFiles...), append(b.CitedFiles, whole.CitedFiles...)
	b.Companions, b.CrissCross, b.Stacked = append(b.Companions, whole.Companions...), b.CrissCross || whole.CrissCross, true
	if a.w.git.mergeBase(target, p.head) == builtOn {
		return b
	}
	b.Stack = &gate.Stack{Target: bottom.baseName(), Overtakes: slices.ContainsFunc(a.w.git.ahead(p.below.head, p.head), target.contains)}
	if builtOn == p.below.head && builtOn != p.head {
		b.Stack.Below, b.Stack.Verdict = p.below.number, a.decide(p.below).Report.Verdict
	}
	return b
}

func (a *app) compareBase(p *pull, tip *commit) gate.Base {
	git := a.w.git
	b, err := facts.CompareBase(context.Background(), git, a.diff(tip, p.head), *a.changeAt(p, p.head), a.policy.Specs, git.treeOf(tip))
	a.w.must(err)
	b.CrissCross = len(git.mergeBases(tip, p.head)) > 1
	return b
}

// fitsOnto reports whether a verdict that was made against one tip of main holds in a merge group, from onto to merged.
func (a *app) fitsOnto(p *pull, judgedAt, onto, merged *commit) bool {
	git := a.w.git
	d := a.diff(judgedAt, p.head)
	footing := facts.FootingOf(d, *a.changeAt(p, p.head), a.policy.Specs)
	sameFooting := footing.Digest(git.treeOf(judgedAt)) == footing.Digest(git.treeOf(onto))
	sameMergeBase := slices.Equal(git.mergeBases(judgedAt, p.head), git.mergeBases(onto, p.head))
	return sameFooting && sameMergeBase && len(facts.Unseen(d, git.treeOf(onto), git.treeOf(merged))) == 0
}

package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/facts"
	"specwarrant/internal/github"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// A verdict holds for a later tip of its base while the merge base and the pull request's footing stay as they were.
// A pass records both in a baseWatch. A push to the base, a sweep and a merge group all test it with baseDigest.

// maxFooting bounds the paths that are stored. A pull request with more is judged again at each move of its base.
const maxFooting = 500

// baseWatch is what a verdict took from one branch: its base or, in a stack, the stack's base too.
type baseWatch struct {
	Branch string `json:"branch"`
	Tip    string `json:"tip"`
	// Roots are commits of the pull request. Its merge base moves when the branch gains one.
	Roots []string `json:"roots,omitempty"`
	facts.Footing
	// Wide is true when the footing was too long to store. Digest is the footing's, at Tip.
	Wide   bool   `json:"wide,omitempty"`
	Digest string `json:"digest"`
}

// readBase sets facts.Base, once the head is read.
func (p *pullSync) readBase(ctx context.Context) error {
	p.facts.Base, p.state.Bases, p.state.StackedOn = gate.Base{}, nil, ""
	if p.pr.State != "open" || p.pr.BaseTip == "" {
		return nil
	}
	own, err := p.compareBase(ctx, p.pr.Base, p.pr.BaseTip, p.diff)
	if err != nil {
		return err
	}
	p.state.Bases = []baseWatch{own}
	if p.target() == p.pr.Base {
		return nil
	}
	return p.readStack(ctx)
}

// compareBase adds to facts.Base what has changed on a branch since the diff's merge base.
func (p *pullSync) compareBase(ctx context.Context, branch, tip string, d change.Diff) (baseWatch, error) {
	ancestry, err := p.gh.Ancestry(ctx, tip, d.Head)
	if err != nil {
		return baseWatch{}, err
	}
	files, err := p.gh.Tree(ctx, tip)
	if err != nil {
		return baseWatch{}, err
	}
	found, err := facts.CompareBase(ctx, p.gh, d, p.facts.Change, p.facts.Policy.Specs, files)
	b := &p.facts.Base
	b.ReplacedSpecs = sorted(append(b.ReplacedSpecs, found.ReplacedSpecs...))
	b.MovedFiles = sorted(append(b.MovedFiles, found.MovedFiles...))
	b.LinkedFiles = sorted(append(b.LinkedFiles, found.LinkedFiles...))
	b.CitedFiles = sorted(append(b.CitedFiles, found.CitedFiles...))
	b.Companions = sorted(append(b.Companions, found.Companions...))
	b.CrissCross = b.CrissCross || ancestry.CrissCross

	w := baseWatch{Branch: branch, Tip: tip, Roots: ancestry.Roots, Footing: facts.FootingOf(d, p.facts.Change, p.facts.Policy.Specs)}
	w.Digest = w.Footing.Digest(files)
	if len(w.Files)+len(w.Specs)+len(w.Cited)+len(w.Folders) > maxFooting {
		w.Footing, w.Wide = facts.Footing{}, true
	}
	return w, err
}

// readStack finds what a stacked pull request holds beyond its own diff. The check on the commit that it is built on answers for that.
func (p *pullSync) readStack(ctx context.Context) error {
	tip, err := tipsOf(ctx, p.gh, map[string]string{p.pr.DefaultBranch: p.pr.DefaultTip})(p.target())
	if err != nil {
		return err
	}
	whole, _, err := p.gh.Diff(ctx, tip, tip, p.pr.Head)
	if err != nil {
		return err
	}
	w, err := p.compareBase(ctx, p.target(), tip, whole)
	if err != nil {
		return err
	}
	p.state.Bases, p.facts.Base.Stacked = append(p.state.Bases, w), true
	if whole.MergeBase == p.diff.MergeBase {
		return nil
	}
	p.state.StackedOn = p.diff.MergeBase
	stack, err := p.below(ctx, p.gh.ID, p.state.StackedOn, checkrun.Place{Head: p.pr.Head, Check: p.checkName()})
	unmerged := map[string]bool{}
	for _, c := range whole.Commits {
		unmerged[c.SHA] = true
	}
	stack.Target = p.target()
	stack.Overtakes = slices.ContainsFunc(p.diff.Commits, func(c change.Commit) bool { return !unmerged[c.SHA] })
	p.facts.Base.Stack = &stack
	if stack.Verdict == gate.Pass {
		// The one below watches its own commits, so the two can be in one merge group.
		p.state.Bases[1].Roots = p.state.Bases[0].Roots
	}
	return err
}

// below returns the worst open pull request whose head is the commit, among those whose check has the name of the one above.
func (r *Reconciler) below(ctx context.Context, repo int64, commit string, above checkrun.Place) (gate.Stack, error) {
	// Two pull requests with one head could otherwise pass on each other.
	if commit == "" || commit == above.Head {
		return gate.Stack{}, nil
	}
	rows, err := r.Store.PullsAt(ctx, repo, commit)
	rows = slices.DeleteFunc(rows, func(row store.PullState) bool { return cmp.Or(row.Check, above.Check) != above.Check })
	if err != nil || len(rows) == 0 {
		return gate.Stack{}, err
	}
	worst := slices.MaxFunc(rows, func(a, b store.PullState) int { return a.Severity - b.Severity })
	stack := gate.Stack{Below: worst.Number, Verdict: gate.Blocked}
	switch worst.Severity {
	case checkrun.Passing:
		stack.Verdict = gate.Pass
	case checkrun.Waiting:
		stack.Verdict = gate.Pending
	}
	return stack, nil
}

func stackDigest(s *gate.Stack) string {
	if s == nil || s.Below == 0 {
		return ""
	}
	return fmt.Sprint(s.Below, " ", s.Verdict)
}

// tipReader returns a branch's commit, or "" if it is deleted.
type tipReader func(branch string) (string, error)

// tipsOf reads each branch that is not in known once.
func tipsOf(ctx context.Context, gh *github.Repo, known map[string]string) tipReader {
	return func(branch string) (string, error) {
		if tip, ok := known[branch]; ok {
			return tip, nil
		}
		tip, err := zeroIfMissing(gh.BranchTip(ctx, branch))
		if err == nil {
			known[branch] = tip
		}
		return tip, err
	}
}

func listedTips(ctx context.Context, gh *github.Repo, listing github.Listing) tipReader {
	known := map[string]string{listing.DefaultBranch: listing.DefaultTip}
	for _, l := range listing.Pulls {
		known[l.Base] = l.BaseTip
	}
	return tipsOf(ctx, gh, known)
}

// judgedBases is the part of a fingerprint that a pass records for its bases.
func judgedBases(watches []baseWatch) string {
	var digests []string
	for _, w := range watches {
		digests = append(digests, w.Digest)
	}
	return strings.Join(digests, " ")
}

// baseDigest equals judgedBases if the verdict holds for the given tips.
func (r *Reconciler) baseDigest(ctx context.Context, gh *github.Repo, watches []baseWatch, tips tipReader) (string, error) {
	watches = slices.Clone(watches)
	for i, w := range watches {
		tip, err := tips(w.Branch)
		if err == nil && tip != w.Tip {
			watches[i].Digest, err = r.digestAt(ctx, gh, w, tip)
		}
		if err != nil {
			return "", err
		}
	}
	return judgedBases(watches), nil
}

func (r *Reconciler) digestAt(ctx context.Context, gh *github.Repo, w baseWatch, tip string) (string, error) {
	const moved = "moved"
	if w.Wide || tip == "" {
		return moved, nil
	}
	// Going on from the last tip that was cleared lets pull requests that were judged at different tips share one comparison.
	key := fmt.Sprint(gh.ID, w.Branch, w.Tip, w.Roots)
	from, _ := r.clearedTips.GetIfPresent(key)
	kept, err := gh.KeepsMergeBase(ctx, cmp.Or(from, w.Tip), tip, w.Roots)
	if err == nil && !kept && from != "" {
		// The cleared tip may be a merge group that never landed.
		kept, err = gh.KeepsMergeBase(ctx, w.Tip, tip, w.Roots)
	}
	if err != nil || !kept {
		return moved, err
	}
	r.clearedTips.Set(key, tip)
	files, err := gh.Tree(ctx, tip)
	return w.Footing.Digest(files), err
}

func baseTipKey(repo int64, branch string) string { return fmt.Sprint("base-tip:", repo, ":", branch) }

// baseMoved wakes the pull requests whose verdicts a push to their base has ended.
func (r *Reconciler) baseMoved(ctx context.Context, t store.Task) error {
	gh, branch := r.repo(t.Repo), t.Key
	tips := tipsOf(ctx, gh, map[string]string{})
	tip, err := tips(branch)
	if err != nil {
		return err
	}
	// The tip is stored before the verdicts are read, and a pass does the reverse, so one of the two sees the other.
	if err := r.Store.SetValue(ctx, baseTipKey(gh.ID, branch), []byte(tip)); err != nil {
		return err
	}
	rows, err := r.Store.OpenPulls(ctx, gh.ID)
	if err != nil {
		return err
	}
	var jobs []store.Job
	var failed error
	for _, row := range rows {
		s, err := stateOf(row)
		if err != nil || !slices.ContainsFunc(s.Bases, func(w baseWatch) bool { return w.Branch == branch }) {
			continue
		}
		// A pass that is not complete is repeated anyway, but perhaps only when a rate limit ends. A success cannot wait for that.
		if !s.complete {
			if s.Green && s.Overridden == nil {
				jobs = append(jobs, store.Job{JobKey: store.PullKey(gh.ID, row.Number)})
			}
			continue
		}
		digest, err := r.baseDigest(ctx, gh, s.Bases, tips)
		// A success in doubt gets a pass, which takes it away if GitHub still cannot be read.
		inDoubt := err != nil && row.Severity == checkrun.Passing
		if ended := err == nil && digest != s.Base; ended || inDoubt {
			jobs = append(jobs, store.Job{JobKey: store.PullKey(gh.ID, row.Number)})
		}
		if failed == nil {
			failed = err
		}
	}
	return errors.Join(r.Store.Enqueue(ctx, jobs...), failed)
}

// baseChanged reports whether the pass found another merge base, footing or stack than the last one did.
func (p publisher) baseChanged() bool {
	last, err := stateOf(p.record.PullState)
	same := func(a, b baseWatch) bool { return a.Digest == b.Digest && slices.Equal(a.Roots, b.Roots) }
	return err != nil || !slices.EqualFunc(last.Bases, p.state.Bases, same) || last.Stack != stackDigest(p.facts.Base.Stack)
}

// historyRewritten reports whether a force-push has dropped commits that the last pass watched.
// Nothing would then notice the merge base of an earlier head moving, so its success cannot stay.
func (p publisher) historyRewritten() bool {
	last, err := stateOf(p.record.PullState)
	if err != nil || len(last.Bases) == 0 || len(p.state.Bases) == 0 {
		return false
	}
	return slices.ContainsFunc(last.Bases[0].Roots, func(root string) bool { return !slices.Contains(p.state.Bases[0].Roots, root) })
}

// recheckBases covers a push to the base that came during the pass, before there was a verdict for baseMoved to test.
func (p publisher) recheckBases(ctx context.Context) error {
	for _, w := range p.state.Bases {
		tip, err := p.Store.Value(ctx, baseTipKey(p.gh.ID, w.Branch))
		if err == nil && len(tip) > 0 && string(tip) != w.Tip {
			// The delay keeps a read that lags from spinning.
			at := time.Now().Add(250 * time.Millisecond)
			err = p.Store.Enqueue(ctx, store.Job{JobKey: store.JobKey{Repo: p.gh.ID, Kind: store.Base, Key: w.Branch}, At: at})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

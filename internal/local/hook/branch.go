package hook

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/glob"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// branch is the checked-out branch, against the default branch and its policy.
type branch struct {
	repo   *checkout.Repo
	base   checkout.Ref
	policy gate.Policy
	// headOnly means that base is the branch's own last commit.
	headOnly bool
	now      time.Time
	// all returns every claim in the working tree.
	all    func() (claimFiles, error)
	claims []claimState
	warn   func(string)
}

// mayEdit judges an edit to a code file.
func (b *branch) mayEdit(ctx context.Context, path string) error {
	if err := b.readClaims(ctx); err != nil {
		return err
	}
	// A spec that lies outside the usual places must stay open to revision too.
	if slices.ContainsFunc(b.claims, func(s claimState) bool { return s.SpecFile == path && s.Digest != "" && isProse(path) }) {
		return nil
	}
	for _, s := range b.claims {
		if err := stopped(s.Scopes, b.now); err != nil {
			return err
		}
	}
	// The owner approves the tests and the plan with the spec, so they are written first.
	if spec.IsPlan(path) || (b.policy.Coverage.Proven && tags.IsTest(path)) {
		return nil
	}
	route, err := b.route(ctx, strictest(b.policy), path)
	if err != nil || route.Route != gate.Approve {
		return err
	}
	refusal := &Refusal{
		Why: "this branch has no approved spec.",
		Next: "write the spec, push it, open a pull request and run `specwarrant wait`. If the spec was approved and merged " +
			fmt.Sprintf("earlier, first tick one of its tasks, or start its file in %s with `specwarrant spec PATH --skeleton`.",
				coverage.Dir),
	}
	for _, s := range b.claims {
		err := b.approved(ctx, s)
		if !errors.As(err, &refusal) {
			return err
		}
	}
	untied := refusal
	if err := b.unlockedByTie(ctx, refusal); !errors.As(err, &refusal) {
		return err
	}
	if refusal == untied {
		if warned, err := b.warnedInstead(ctx, path, route.Rules[len(route.Rules)-1]); warned || err != nil {
			return err
		}
	}
	refusal.Why = fmt.Sprintf("%s is on the approve route (%s), and %s", path, route.Rules[len(route.Rules)-1], refusal.Why)
	return refusal
}

// isProse reports whether a file's kind lets it be a spec.
func isProse(path string) bool { return spec.Locate(path, []string{"**"}).Role == spec.Source }

// stopped refuses all work for the scopes that the gate says stop it. A pause is named before an end.
func stopped(scopes []claim.Scope, now time.Time) (refusal error) {
	const then = "; then run `git pull` and `specwarrant wait`."
	for _, s := range gate.ClaimStops(scopes, now) {
		why := "has ended"
		if s.State == gate.ScopePaused {
			why = "is paused"
		}
		if s.Reason != "" {
			why += fmt.Sprintf(" (%q)", s.Reason)
		}
		if s.State == gate.ScopePaused {
			next := "stop until a person comments `/specwarrant resume REASON`" + then
			return &Refusal{Why: fmt.Sprintf("The scope of %s %s.", s.Agent, why), Next: next}
		}
		endedInClaim := slices.ContainsFunc(scopes, func(o claim.Scope) bool { return o.Agent == s.Agent && o.State == s.State })
		if !endedInClaim {
			why = "expired at " + s.Expires.UTC().Format(time.RFC3339)
		}
		next := "stop. A person can open a new one with `/specwarrant authorize " + s.Agent + "`" + then
		refusal = &Refusal{Why: fmt.Sprintf("The scope of %s %s.", s.Agent, why), Next: next}
	}
	return refusal
}

// route asks the gate about a pull request with the branch's specs and one
// line of the file. The hook cannot know how large the change will grow.
func (b *branch) route(ctx context.Context, policy gate.Policy, path string) (gate.FileRoute, error) {
	c := change.Change{Code: []change.File{{Change: tree.Change{Path: path}, Lines: 1}}}
	for _, s := range b.claims {
		if s.Digest != "" {
			c.Specs = append(c.Specs, added(s.Spec, s.ID, s.SpecFile))
		}
	}
	if b.dependsOnType(path) {
		unclaimed, err := b.unclaimedSpecs(ctx)
		if err != nil {
			return gate.FileRoute{}, err
		}
		c.Specs = append(c.Specs, unclaimed...)
	}
	granted, err := checkout.NoSpec(ctx, b.repo, b.base)
	return gate.Decide(gate.Facts{Now: b.now, Local: true, Policy: policy, Change: c, NoSpec: granted}).Files[0], err
}

func added(s spec.Spec, id, path string) change.Spec {
	return change.Spec{Spec: s, ID: id, Path: path, Blobs: []ledger.Blob{{Path: path}}, Added: true}
}

func (b *branch) dependsOnType(path string) bool {
	conditional := gate.RouteOf(b.policy, path).Unless
	return slices.ContainsFunc(b.policy.Rules, func(r gate.Rule) bool {
		return len(r.Types) > 0 && slices.Contains(conditional, r.Name)
	})
}

// unclaimedSpecs reads the specs that the branch writes and no claim names. A
// spec that needs no approval never gets a claim.
func (b *branch) unclaimedSpecs(ctx context.Context) ([]change.Spec, error) {
	places := []string{"specs", "openspec", ".kiro/specs", ".hoyeon/specs"}
	for _, g := range b.policy.Specs {
		// Git knows no braces, so it is given the folder that the glob starts in.
		dir, _ := glob.Split(g)
		places = append(places, dir)
	}
	files, err := b.repo.Touched(ctx, b.base, places...)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, s := range b.claims {
		seen[s.SpecFile] = true
	}
	var specs []change.Spec
	for _, file := range files {
		place := spec.Locate(file, b.policy.Specs)
		if place.Role != spec.Source || seen[place.Root] {
			continue
		}
		seen[place.Root] = true
		s, _, err := checkout.ClaimedSpec(b.repo.Root, place.Root)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		specs = append(specs, added(s, place.ID, place.Root))
	}
	return specs, nil
}

// approved returns a *Refusal unless a valid warrant matches the claim's spec
// as it stands in the working tree.
func (b *branch) approved(ctx context.Context, s claimState) error {
	const ask = "push the spec and run `specwarrant wait`."
	finished := &Refusal{
		Why:  "claim " + s.ID + " is finished, so its approval unlocks nothing more.",
		Next: "write a new spec for this work.",
	}
	switch {
	case s.Finished:
		return finished
	case s.Warrant == nil:
		return &Refusal{Why: "spec " + s.ID + " is not approved.", Next: ask + " If it was rejected, revise it first."}
	case len(b.policy.Keys) == 0:
		return &Refusal{
			Why:  "the policy on " + b.base.Name + " lists no key with which to check the warrant of " + s.ID + ".",
			Next: "a maintainer must add what `specwarrant keys` prints to `keys` in " + config.PolicyPath + ".",
		}
	}
	signed, err := warrant.Check(s.Warrant, b.policy.Keys, warrant.Expect{Claim: s.ID, Digest: s.Digest, FormerDigest: s.FormerDigest})
	switch {
	case errors.Is(err, warrant.ErrOtherClaim):
		return &Refusal{Why: fmt.Sprintf("the warrant in claim %s was signed for claim %s.", s.ID, signed.Claim), Next: ask}
	case errors.Is(err, warrant.ErrOtherText):
		return &Refusal{Why: "spec " + s.ID + " has changed since it was approved.", Next: "restore the approved text, or " + ask}
	case err != nil:
		return &Refusal{
			Why:  fmt.Sprintf("the warrant of %s is not valid: %v.", s.ID, err),
			Next: "run `git fetch` for any new key, or " + ask,
		}
	}
	if done, err := b.delivered(ctx, s); !done {
		return err
	}
	return finished
}

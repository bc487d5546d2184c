package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"specwarrant/gate"
)

// Merge gives the policy in force. Either file may be nil.
//
// The floor's rules always apply. A key that only one file sets has that
// file's value, and a key that both set has a value no looser than the floor's.
func Merge(floor, repo *PolicyFile) gate.Policy {
	p := gate.DefaultPolicy()
	if floor == nil && repo == nil {
		return p
	}
	floor, repo = cmp.Or(floor, &PolicyFile{}), cmp.Or(repo, &PolicyFile{})
	sum := sha256.Sum256([]byte(floor.digest + "\n" + repo.digest))
	p.Digest = "sha256:" + hex.EncodeToString(sum[:])

	f, r := floor.keys, repo.keys
	p.Observe = pick(enforce, f.Mode, r.Mode, prefer(enforce)) == observe
	p.DefaultRoute = gate.Route(pick(route(p.DefaultRoute), f.DefaultRoute, r.DefaultRoute, tighterRoute))
	if f.DefaultRoute != nil {
		p.FloorRoute = gate.Route(*f.DefaultRoute)
	}
	p.Rules = slices.Concat(rulesOf(f.Rules, true), rulesOf(r.Rules, false))
	p.Approvers = pickList(p.Approvers, f.Approvers, r.Approvers, floors)
	p.Agents = pickList(p.Agents, f.Agents, r.Agents, union)
	p.Keys = pickList(p.Keys, f.Keys, r.Keys, intersection)
	// Another glob could turn code into paper, and one fewer could turn a spec
	// into a file that needs no approval.
	p.Specs = pickList(p.Specs, f.Specs, r.Specs, floors)
	if f.Overriders != nil || r.Overriders != nil {
		p.Overriders = overriders(f.Overriders, r.Overriders)
	}
	mergeApproval(&p.Approval, f.Approval, r.Approval)
	mergeCoverage(&p.Coverage, f.Coverage, r.Coverage)
	mergeScopes(&p.Scopes, f.Scopes, r.Scopes)
	return p
}

func mergeApproval(p *gate.ApprovalPolicy, f, r approvalKeys) {
	p.Signals = pickList(p.Signals, f.Signals, r.Signals, func(floor, repo []signal) []signal {
		if both := intersection(floor, repo); len(both) > 0 {
			return both
		}
		return floor // With none, nobody could approve.
	})
	p.Label = string(pick(word(p.Label), f.Label, r.Label, floors))
	p.Settle = pick(duration(p.Settle.String()), f.Settle, r.Settle, longer).value()
	p.AllowSelf = pick(p.AllowSelf, f.AllowSelf, r.AllowSelf, prefer(false))
	p.SecondPerson = pick(p.SecondPerson, f.SecondPerson, r.SecondPerson, prefer(true))
	p.BeforeCode = pick(p.BeforeCode, f.BeforeCode, r.BeforeCode, prefer(true))
	p.WriteBack = pick(p.WriteBack, f.WriteBack, r.WriteBack, prefer(true))
	p.RequestReview = pick(p.RequestReview, f.RequestReview, r.RequestReview, prefer(true))
}

func mergeCoverage(p *gate.CoveragePolicy, f, r coverageKeys) {
	p.Partial = pick(p.Partial, f.Partial, r.Partial, prefer(false))
	p.Review = pick(p.Review, f.Review, r.Review, prefer(true))
	p.Executed = pick(p.Executed, f.Executed, r.Executed, prefer(true))
	p.Proven = pick(p.Proven, f.Proven, r.Proven, prefer(true))
	p.BlockDrift = pick(note, f.Drift, r.Drift, prefer(block)) == block
	p.Artifacts = pickList(p.Artifacts, f.Artifacts, r.Artifacts, moreArtifacts)
	p.Verifiers = pickList(p.Verifiers, f.Verifiers, r.Verifiers, intersection)
	for _, c := range union(f.Checks, r.Checks) {
		p.Checks = append(p.Checks, gate.RequiredCheck{Name: string(c.Name), App: string(c.App)})
	}
}

// moreArtifacts reads what either list names, so that a failing report cannot be left out. An empty list names all.
func moreArtifacts(floor, repo []pathGlob) []pathGlob {
	if len(floor) == 0 || len(repo) == 0 {
		return nil
	}
	return union(floor, repo)
}

func mergeScopes(p *gate.ScopePolicy, f, r scopeKeys) {
	p.RequiredOn = pickList(p.RequiredOn, f.RequiredOn, r.RequiredOn, union)
	p.OnApproval = pick(p.OnApproval, f.OnApproval, r.OnApproval, prefer(false))
	p.TrailersRequired = pick(optional, f.Trailers, r.Trailers, prefer(required)) == required
}

func rulesOf(rules []ruleKeys, floor bool) []gate.Rule {
	var out []gate.Rule
	for i, r := range rules {
		rule := gate.Rule{
			Name:      string(valueOr(r.Name, word(fmt.Sprintf("rule %d", i+1)))),
			Paths:     convert[string](r.Paths),
			Except:    convert[string](r.Except),
			Types:     convert[string](r.Types),
			Actors:    convert[string](r.Actors),
			MaxLines:  int(valueOr(r.MaxLines, 0)),
			MinLines:  int(valueOr(r.MinLines, 0)),
			Changes:   string(valueOr(r.Changes, "")),
			NoSpec:    valueOr(r.NoSpec, false),
			Route:     gate.Route(r.Route),
			Approvers: convert[string](r.Approvers),
			Approvals: int(valueOr(r.Approvals, 0)),
			Floor:     floor,
		}
		if rule.Paths == nil {
			rule.Paths = []string{"**"}
		}
		out = append(out, rule)
	}
	return out
}

// overriders keeps the lists apart, as only GitHub knows who is in two teams.
func overriders(lists ...[]owner) [][]string {
	var out [][]string
	for _, list := range lists {
		if list != nil {
			out = append(out, convert[string](list))
		}
	}
	return out
}

// pick gives a key's value. tighter decides when both files set it.
func pick[T any](preset T, floor, repo *T, tighter func(floor, repo T) T) T {
	if floor != nil && repo != nil {
		return tighter(*floor, *repo)
	}
	return valueOr(cmp.Or(floor, repo), preset)
}

func pickList[Out, In ~string](preset []Out, floor, repo []In, tighter func(floor, repo []In) []In) []Out {
	switch {
	case floor != nil && repo != nil:
		return convert[Out](tighter(floor, repo))
	case floor != nil || repo != nil:
		return convert[Out](union(floor, repo))
	}
	return preset
}

func valueOr[T any](p *T, preset T) T {
	if p == nil {
		return preset
	}
	return *p
}

// convert returns nil for an empty list.
func convert[Out, In ~string](list []In) []Out {
	var out []Out
	for _, s := range list {
		out = append(out, Out(s))
	}
	return out
}

// floors picks the floor's value, for keys whose values have no order.
func floors[T any](floor, _ T) T { return floor }

// prefer picks the stricter value, for keys that have only two.
func prefer[T comparable](tight T) func(floor, repo T) T {
	return func(floor, repo T) T {
		if repo == tight {
			return repo
		}
		return floor
	}
}

func longer(floor, repo duration) duration {
	if repo.value() > floor.value() {
		return repo
	}
	return floor
}

// tighterRoute keeps the repository's route unless the floor's needs all that
// it does. Of review and verify neither includes the other, and the gate then
// asks for both, since it applies FloorRoute as well.
func tighterRoute(floor, repo route) route {
	if gate.Route(repo) == gate.Exempt || gate.Route(floor) == gate.Approve {
		return floor
	}
	return repo
}

func union[T comparable](floor, repo []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(slices.Concat(floor, repo), func(v T) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	})
}

func intersection[T comparable](floor, repo []T) []T {
	wanted := map[T]bool{}
	for _, v := range repo {
		wanted[v] = true
	}
	return slices.DeleteFunc(union(floor, nil), func(v T) bool { return !wanted[v] })
}

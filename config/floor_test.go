package config_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"specwarrant/config"
	"specwarrant/gate"
)

func within[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(v T) bool { return !slices.Contains(all, v) })
}

func listsOf(entries ...string) []string {
	return []string{"[]", "[" + entries[0] + "]", "[" + entries[1] + "]", "[" + strings.Join(entries, ",") + "]"}
}

// A floorKey says what a key can be set to, and when got is as tight as floor.
type floorKey struct {
	path   string
	values []string
	get    func(gate.Policy) any
	tight  func(floor, got gate.Policy) bool
}

func ordered[T any](path string, values []string, get func(gate.Policy) T, tight func(floor, got T) bool) floorKey {
	return floorKey{
		path, values,
		func(p gate.Policy) any { return get(p) },
		func(floor, got gate.Policy) bool { return tight(get(floor), get(got)) },
	}
}

func floorKeys() []floorKey {
	type P = gate.Policy
	flag := func(path string, strict bool, get func(P) bool) floorKey {
		return ordered(path, []string{"true", "false"}, get, func(f, g bool) bool { return g == f || g == strict })
	}
	stays := func(f, g bool) bool { return g || !f }
	fewer := func(f, g []string) bool { return within(g, f) }
	people := listsOf(`"@owner"`, `"@acme/api"`)
	return []floorKey{
		ordered("mode", []string{`"enforce"`, `"observe"`}, func(p P) bool { return !p.Observe }, stays),
		ordered("approvers", people, func(p P) []string { return p.Approvers }, slices.Equal),
		ordered("agents", listsOf(`"dev"`, `"x"`), func(p P) []string { return p.Agents }, within),
		ordered("specs", listsOf(`"features/"`, `"**"`), func(p P) []string { return p.Specs }, slices.Equal),
		ordered("keys", listsOf(`"`+keyA+`"`, `"`+keyB+`"`), func(p P) []string { return p.Keys }, fewer),
		ordered("overriders", people, func(p P) [][]string { return p.Overriders },
			func(f, g [][]string) bool { return slices.Equal(f[0], g[0]) }),
		ordered("approval.signals", listsOf(`"review"`, `"label"`)[1:], func(p P) []string { return p.Approval.Signals },
			func(f, g []string) bool { return len(g) > 0 && within(g, f) }),
		ordered("approval.label", []string{`"a"`, `"b"`}, func(p P) string { return p.Approval.Label },
			func(f, g string) bool { return f == g }),
		ordered("approval.settle", []string{`"0s"`, `"9s"`, `"5m"`}, func(p P) float64 { return p.Approval.Settle.Seconds() },
			func(f, g float64) bool { return g >= f }),
		flag("approval.allow_self", false, func(p P) bool { return p.Approval.AllowSelf }),
		flag("approval.second_person", true, func(p P) bool { return p.Approval.SecondPerson }),
		flag("approval.before_code", true, func(p P) bool { return p.Approval.BeforeCode }),
		flag("approval.write_back", true, func(p P) bool { return p.Approval.WriteBack }),
		flag("approval.request_review", true, func(p P) bool { return p.Approval.RequestReview }),
		flag("coverage.partial", false, func(p P) bool { return p.Coverage.Partial }),
		flag("coverage.review", true, func(p P) bool { return p.Coverage.Review }),
		flag("coverage.executed", true, func(p P) bool { return p.Coverage.Executed }),
		flag("coverage.proven", true, func(p P) bool { return p.Coverage.Proven }),
		ordered("coverage.drift", []string{`"note"`, `"block"`}, func(p P) bool { return p.Coverage.BlockDrift }, stays),
		ordered("coverage.artifacts", listsOf(`"a*"`, `"b"`), func(p P) []string { return p.Coverage.Artifacts },
			func(floor, got []string) bool { return len(got) == 0 || (len(floor) > 0 && within(floor, got)) }),
		ordered("coverage.verifiers", listsOf(`"a"`, "7"), func(p P) []string { return p.Coverage.Verifiers }, fewer),
		ordered("coverage.checks", listsOf(`{"name":"t","app":"a"}`, `{"name":"t","app":"b"}`),
			func(p P) []gate.RequiredCheck { return p.Coverage.Checks }, within),
		ordered("scopes.required_on", listsOf(`"verify"`, `"approve"`), func(p P) []gate.Route { return p.Scopes.RequiredOn }, within),
		flag("scopes.on_approval", false, func(p P) bool { return p.Scopes.OnApproval }),
		ordered("scopes.trailers", []string{`"optional"`, `"required"`}, func(p P) bool { return p.Scopes.TrailersRequired }, stays),
	}
}

// randomPolicy returns a policy's text and the keys that it sets.
func randomPolicy(rng *rand.Rand, keys []floorKey) (string, map[string]bool) {
	routes := []string{"exempt", "review", "verify", "approve"}
	lines, set := map[string][]string{}, map[string]bool{}
	for _, k := range append([]floorKey{{path: "default_route", values: routes}}, keys...) {
		set[k.path] = rng.IntN(2) == 0
		if set[k.path] {
			dot := strings.IndexByte(k.path, '.')
			section := k.path[:max(dot, 0)]
			lines[section] = append(lines[section], k.path[dot+1:]+": "+k.values[rng.IntN(len(k.values))])
		}
	}
	src := "version: 1\n" + strings.Join(lines[""], "\n") + "\n"
	for _, section := range []string{"approval", "coverage", "scopes"} {
		src += section + ": {" + strings.Join(lines[section], ", ") + "}\n"
	}
	src += "rules:\n"
	for range rng.IntN(3) {
		src += fmt.Sprintf("- {paths: [%q], route: %s}\n", []string{"api/", "lib/", "**"}[rng.IntN(3)], routes[rng.IntN(4)])
	}
	return src, set
}

func TestNeverLooserThanTheFloor(t *testing.T) {
	rng, keys := rand.New(rand.NewPCG(1, 2)), floorKeys()
	rank := func(p gate.Policy, file string) int {
		return slices.Index([]gate.Route{gate.Exempt, gate.Review, gate.Verify, gate.Approve}, gate.RouteOf(p, file).Route)
	}
	for range 500 {
		floorText, floorSets := randomPolicy(rng, keys)
		repoText, repoSets := randomPolicy(rng, keys)
		floorFile, repoFile := readPolicy(t, floorText), readPolicy(t, repoText)
		floor, repo, got := config.Merge(floorFile, nil), config.Merge(nil, repoFile), config.Merge(floorFile, repoFile)
		require := func(ok bool, key, what string) {
			if !ok {
				t.Fatalf("%s %s\nfloor:\n%s\nrepository:\n%s\ngot %+v", key, what, floorText, repoText, got)
			}
		}
		for _, k := range keys {
			same := func(p gate.Policy) bool { return reflect.DeepEqual(k.get(p), k.get(got)) }
			require(!floorSets[k.path] || k.tight(floor, got), k.path, "is looser than the floor's")
			require(floorSets[k.path] || same(repo), k.path, "is not the repository's")
			require(repoSets[k.path] || same(floor), k.path, "is not inherited")
			if floorSets[k.path] && repoSets[k.path] && k.tight(floor, repo) {
				require(k.tight(repo, got), k.path, "lost the repository's tightening")
			}
		}
		for _, file := range []string{"api/a.go", "lib/a.go", "main.go"} {
			bound := floorSets["default_route"] || !slices.Contains(gate.RouteOf(floor, file).Rules, "default_route")
			require(!bound || rank(got, file) >= rank(floor, file), file, "has a laxer route")
		}
		require(got.Digest != floor.Digest && got.Digest != repo.Digest, "the digest", "misses a file")
	}
}

// A new key needs a direction under a floor, and so a row in floorKeys.
func TestEveryKeyIsTestedUnderAFloor(t *testing.T) {
	type object struct{ Properties map[string]object }
	var schema object
	if err := json.Unmarshal(policySchema(t), &schema); err != nil {
		t.Fatal(err)
	}
	tested := []string{"version", "rules", "default_route"}
	for _, k := range floorKeys() {
		tested = append(tested, k.path)
	}
	for key, section := range schema.Properties {
		paths := []string{key}
		for inner := range section.Properties {
			paths = append(paths, key+"."+inner)
		}
		paths = paths[min(1, len(section.Properties)):]
		if !within(paths, tested) {
			t.Errorf("some of %v are not tested", paths)
		}
	}
}

package gate_test

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"specwarrant/gate"
	"specwarrant/internal/sandbox/golden"
)

// goldenCases returns the recorded decisions of each scenario.
func goldenCases(t *testing.T) map[string][]golden.Case {
	t.Helper()
	paths, err := filepath.Glob("testdata/golden/*" + golden.Ext)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	cases := map[string][]golden.Case{}
	for _, path := range paths {
		loaded, err := golden.Load(path)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		cases[filepath.Base(path)] = loaded
	}
	return cases
}

// After a deliberate change of behaviour, read the differences, then run `go test ./test/scenarios -record`.
func TestGoldenDecisions(t *testing.T) {
	total := 0
	for name, cases := range goldenCases(t) {
		total += len(cases)
		for i, c := range cases {
			diff := cmp.Diff(c.Decision, gate.Decide(c.Facts), cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(gate.FileRoute{}))
			if diff != "" {
				t.Errorf("%s, decision %d (-recorded +now):\n%s", name, i+1, diff)
				break
			}
		}
	}
	t.Logf("replayed %d decisions", total)
}

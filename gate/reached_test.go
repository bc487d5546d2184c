package gate_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"specwarrant/internal/format/proof"
)

func TestTheLinesThatTestsRanAreKeptOutsideTheJSONReport(t *testing.T) {
	got := testsFirst(newRepo(t, proven)).proves(proof.Proven).decide().Report.Specs[0].Criteria[0].Proof
	if !slices.Equal(got.Reached, []proof.Range{{File: "refund.go", Line: 1, End: 1}}) {
		t.Errorf("its tests ran %v", got.Reached)
	}
	if encoded, err := json.Marshal(got); err != nil || strings.Contains(string(encoded), "refund.go") {
		t.Errorf("the JSON is %s, %v", encoded, err)
	}
}

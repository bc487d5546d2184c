package proof_test

import (
	"strings"
	"testing"

	"specwarrant/internal/format/proof"
)

const (
	criterion = `{"claim": "refunds", "id": "R1", "proven": true, "status": "proven", "tests": ["TestRefund"], "killed": 2, "survived": 1,
		"lines": [{"file": "pay/refund.go", "line": 4, "end": 6}], "survivors": [{"file": "pay/refund.go", "line": 5}]}`
	whole = `{"version": 1, "head": "abc", "criteria": [` + criterion + `], "unreached": [{"file": "a.go", "line": 1, "end": 1}], "new": 1}`
)

func TestParseReadsAWholeProofOnly(t *testing.T) {
	p, err := proof.Parse(strings.NewReader(whole))
	if err != nil || p.Head != "abc" || len(p.Criteria) != 1 || p.Criteria[0].Killed != 2 || p.Criteria[0].Lines[0].End != 6 {
		t.Fatalf("got %+v: %v", p, err)
	}
	for cut := range len(whole) {
		if _, err := proof.Parse(strings.NewReader(whole[:cut])); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Fatalf("cut at byte %d: %v", cut, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{`"version": 1`, `"version": 2`, `version is "2"`},
		{`"version": 1,`, ``, `version is ""`},
		{`"abc"`, `""`, "no head"},
		{`"abc"`, `7`, "not valid"},
		{`"R1"`, `""`, "lacks its claim or its id"},
		{`"status": "proven"`, `"status": "failed"`, "but proven is true"},
		{`"proven": true`, `"proven": false`, "but proven is false"},
		{`"status": "proven"`, `"status": "fine"`, "unknown status"},
		{`"killed": 2`, `"killed": 0`, "no killed mutant"},
		{`["TestRefund"]`, `[]`, "no test"},
		{`"survived": 1`, `"survived": 0`, "counts of mutants"},
		{`"end": 6`, `"end": 3`, "no range"},
		{`"end": 6`, `"end": 9000000000`, "no range"},
		{`"a.go"`, `"../a.go"`, "unreached range"},
		{criterion, criterion + "," + criterion, "listed twice"},
		{`"new": 1}`, `"new": 1}` + whole, "not JSON"},
		{`"abc"`, `"` + strings.Repeat("a", 8<<20) + `"`, "larger than 8 MiB"},
		{criterion, strings.Repeat("{},", 200_000) + "{}", "200000 records"},
	} {
		_, err := proof.Parse(strings.NewReader(strings.Replace(whole, c.old, c.replacement, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %.40s: %v, want %q", c.replacement, err, c.want)
		}
	}
}

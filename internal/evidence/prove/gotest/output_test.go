package gotest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/process"
)

func TestOnlyAFailedCheckOfAValueKills(t *testing.T) {
	for check, want := range map[string]prove.Verdict{
		`if got != 3 { t.Fatal(got) }`:                         prove.Killed,
		`if err != nil || got != 3 { t.Fatal(got) }`:           prove.Killed,
		`if err == nil { t.Fatal("accepted") }`:                prove.Killed,
		`if got != nil { t.Fatal(got) }`:                       prove.Killed,
		`if !errors.Is(err, ErrNo) { t.Fatal(err) }`:           prove.Killed,
		`assert.Equal(t, 3, got)`:                              prove.Killed,
		`if err != nil { t.Fatal(err) }`:                       prove.Void,
		`if err != nil || got == nil { t.Error(); t.Log(1) }`:  prove.Void,
		`if _, ok := got.(int); !ok { t.Errorf("%T", got) }`:   prove.Void,
		`if reflect.TypeOf(got).Kind() != kind { t.Fatal(1) }`: prove.Void,
		`require.NoError(t, err)`:                              prove.Void,
		`assert.IsType(t, 0, got)`:                             prove.Void,
		`must(t, err)`:                                         prove.Void,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "a_test.go"), []byte("package a\nfunc TestA() {\n"+check+"\n}\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		run := process.Result{Code: 1, Output: "\x16=== RUN   TestA\n    a_test.go:3: no\n\x16--- FAIL: TestA (0.00s)\n"}
		if got := verdictOf(prove.Test{Name: "TestA"}, run, dir); got != want {
			t.Errorf("%s: %s, want %s", check, got, want)
		}
	}
}

func TestResultOf(t *testing.T) {
	for results, want := range map[string]string{
		"PASS: TestA":  "PASS",
		"PASS: TestAB": "",
		"SKIP: TestA/x,PASS: TestA/y,PASS: TestA":   "PASS",
		"SKIP: TestA/x/1,PASS: TestA/x,PASS: TestA": "SKIP",
		"SKIP: TestA/x,FAIL: TestA":                 "FAIL",
	} {
		output := "--- FAIL: TestA, says the test\n\x16--- " + strings.ReplaceAll(results, ",", " (0s)\n\x16--- ")
		if got := resultOf(prove.Test{Name: "TestA"}, output); got != want {
			t.Errorf("%s: %q, want %q", results, got, want)
		}
	}
}

package coverage_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
)

const sample = `[
  {"verdict": "pass", "confidence": 0.9, "sub_req_id": "R1", "citations": [
    {"given": null, "then": "it is zero", "file_path": "a.go", "line": 12, "clause": "Then", "quote": "x = 0", "test": "TestZero"}
  ]},
  {"verdict": "FAIL", "sub_req_id": "R2", "reason": "not built"}
]`

func results(firstLine int) []coverage.Result {
	return []coverage.Result{
		{Verdict: coverage.Pass, ID: "R1", At: firstLine + 1, Citations: []coverage.Citation{{
			ID: "R1", Then: "it is zero", File: "a.go", Line: 12, Clause: "then", Quote: "x = 0", Test: "TestZero", At: firstLine + 2,
		}}},
		{Verdict: coverage.Fail, ID: "R2", Reason: "not built", At: firstLine + 4},
	}
}

func TestParse(t *testing.T) {
	for data, want := range map[string][]coverage.Result{
		sample: results(1),
		"\ufeff\r\n" + strings.ReplaceAll(sample, "\n", "\r\n"): results(2),
		`{"verdict": "Fail"}`: {{Verdict: coverage.Fail, At: 1}},
		"[]":                  {},
	} {
		got, err := coverage.Parse([]byte(data))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{"12", `"12-14"`, `line 3: "line" must be one whole number without quotes, not "12-14"`},
		{"12", "1.5", `line 3: "line" must be one whole number without quotes, not 1.5`},
		{"12", "[1, 2]", `line 3: "line" must be one whole number without quotes, not an array`},
		{"12", `12, "line": 13`, `line 3: the key "line" is already on line 3`},
		{`"a.go"`, "7", `line 3: "file_path" must be a string`},
		{`"FAIL"`, `"MAYBE"`, `line 5: "verdict" must be "PASS" or "FAIL"`},
		{`"verdict": "FAIL",`, "", "line 5: expected a result"},
		{`built"}`, `built"},`, "line 6: this is not valid JSON"},
		{sample, "```json\n" + sample + "\n```", "line 1: the JSON is inside a Markdown fence"},
		{sample, `{"results": []}`, "line 1: expected a result"},
		{sample, strings.Repeat(" ", coverage.MaxBytes+1), "line 1: the file is larger than 4 MB"},
	} {
		_, err := coverage.Parse([]byte(strings.Replace(sample, c.old, c.replacement, 1)))
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestExtract(t *testing.T) {
	for output, want := range map[string][]coverage.Result{
		"CHARTER_CHECK: {\"scope\" ok} [x]\n```json\n" + sample + "\n```\nDone.": results(3),
		`{"verdict": "FAIL", "results": ` + sample +
			"}": append([]coverage.Result{{Verdict: coverage.Fail, At: 1}}, results(1)...),
		`{"results": ` + sample:                                results(1),
		strings.Replace(sample, "12", `"12"`, 1):               results(1)[1:],
		`{"verdict": "FAIL", "sub_req_id": "R1", "reason": 5}`: {{Verdict: coverage.Fail, ID: "R1", At: 1}},
		`{"verdict": "pass", "version": 1}`:                    nil,
		sample + `{"verdict": "FAIL", "verdict": "PASS"}`:      nil,
		sample + strings.Repeat(`{"a":`, 5000):                 nil,
	} {
		if diff := cmp.Diff(want, coverage.Extract(output)); diff != "" {
			t.Errorf("%.50q\n%s", output, diff)
		}
	}
}

func TestSkeleton(t *testing.T) {
	data := coverage.Skeleton([]spec.Criterion{{ID: "R1", When: "a < b", Then: `it says "no"`}})
	want := []coverage.Result{{Verdict: coverage.Pass, At: 2, Citations: []coverage.Citation{
		{ID: "R1", When: "a < b", Then: `it says "no"`, At: 5},
	}}}
	got, err := coverage.Parse(data)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, part := range []string{"a < b", `"file_path": ""`, `"line": 0`} {
		if !strings.Contains(string(data), part) {
			t.Errorf("no %s in\n%s", part, data)
		}
	}
}

func TestPathStaysInTheFolder(t *testing.T) {
	if got := coverage.Path("../../x"); path.Dir(got) != coverage.Dir {
		t.Error(got)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(`{"verdict": "FAIL"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		coverage.Extract(string(data))
		got, err := coverage.Parse(data)
		if err != nil {
			if e, ok := errors.AsType[*text.Error](err); !ok || e.Line < 1 {
				t.Fatalf("error without a line: %v", err)
			}
			return
		}
		first, err := json.Marshal(got)
		again, errAgain := coverage.Parse(first)
		second, errSecond := json.Marshal(again)
		if err := errors.Join(err, errAgain, errSecond); err != nil || string(first) != string(second) {
			t.Fatalf("%v\n%s\n%s", err, first, second)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{200, 2000} {
		data := []byte("[" + strings.Repeat(sample[1:len(sample)-1]+",", n) + `{"verdict": "FAIL"}]`)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := coverage.Parse(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

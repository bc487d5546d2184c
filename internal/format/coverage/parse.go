package coverage

import (
	"cmp"
	"strings"

	"specwarrant/internal/format/jsondoc"
)

// MaxBytes is the size of the largest coverage file that is read.
const MaxBytes = 4 << 20

// Parse reads a coverage file: an array of VerifyResults, or one alone. It
// checks their shape, and leaves ids, clauses, paths and lines to the gate.
func Parse(data []byte) ([]Result, error) {
	doc, err := jsondoc.Read(data, MaxBytes)
	if err != nil {
		return nil, err
	}
	entries := []jsondoc.Value{doc}
	if doc.Kind == jsondoc.Array {
		entries = doc.Items
	}
	var check jsondoc.Checker
	results := make([]Result, len(entries))
	for i, entry := range entries {
		results[i] = readResult(&check, entry)
	}
	if err := check.Err(); err != nil {
		return nil, err
	}
	return results, nil
}

func readResult(check *jsondoc.Checker, v jsondoc.Value) Result {
	verdict := v.Get("verdict")
	r := Result{
		Verdict: Outcome(strings.ToUpper(strings.TrimSpace(check.String(verdict)))),
		ID:      strings.TrimSpace(check.String(v.Get("sub_req_id"))),
		Reason:  check.String(v.Get("reason")),
		At:      v.Line,
	}
	switch {
	case verdict.Kind == jsondoc.Null:
		check.Fail(v, `expected a result such as {"verdict": "PASS", "citations": […]}; the file is an array of these`)
	case r.Verdict != Pass && r.Verdict != Fail:
		check.Fail(verdict, `"verdict" must be "PASS" or "FAIL", not %.40q`, verdict.Text)
	}
	for _, c := range check.Array(v.Get("citations"), jsondoc.Object) {
		r.Citations = append(r.Citations, Citation{
			ID:     cmp.Or(strings.TrimSpace(check.String(c.Get("sub_req_id"))), r.ID),
			Given:  check.String(c.Get("given")),
			When:   check.String(c.Get("when")),
			Then:   check.String(c.Get("then")),
			File:   check.String(c.Get("file_path")),
			Line:   check.Count(c.Get("line")),
			Clause: strings.ToLower(strings.TrimSpace(check.String(c.Get("clause")))),
			Quote:  check.String(c.Get("quote")),
			Test:   check.String(c.Get("test")),
			At:     c.Line,
		})
	}
	return r
}

package coverage

import (
	"bytes"
	"encoding/json"

	"specwarrant/internal/format/spec"
)

// Skeleton returns a coverage file that quotes each criterion and leaves its
// file_path and line to be filled in.
func Skeleton(criteria []spec.Criterion) []byte {
	results := make([]Result, len(criteria))
	for i, c := range criteria {
		results[i] = Result{Verdict: Pass, Citations: []Citation{{ID: c.ID, Given: c.Given, When: c.When, Then: c.Then}}}
	}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(results); err != nil {
		panic(err) // Strings and integers always encode, and a buffer takes every write.
	}
	return out.Bytes()
}

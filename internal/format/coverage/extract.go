package coverage

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"specwarrant/internal/format/jsondoc"
)

var objectStart = regexp.MustCompile(`\{\s*"`)

// maxRescans bounds how often the output is read over, as each brace of a
// broken object is tried in turn.
const maxRescans = 16

// Extract returns the VerifyResults in a check's output, amid prose and fences
// or inside other JSON. A PASS of the wrong shape is dropped, while such a FAIL
// is kept with the fields that could be read.
func Extract(output string) []Result {
	var results []Result
	budget, line := maxRescans*len(output), 1
	skip := func(n int) { line, output = line+strings.Count(output[:n], "\n"), output[n:] }
	for {
		at := objectStart.FindStringIndex(output)
		if at == nil {
			return results
		}
		skip(at[0])
		var raw json.RawMessage
		err := json.NewDecoder(strings.NewReader(output)).Decode(&raw)
		if err == nil {
			doc, err := jsondoc.Parse(string(raw), line)
			if err != nil {
				// With a key repeated, it is not known what the verifier meant.
				return nil
			}
			results = collect(results, doc)
			skip(len(raw))
			continue
		}
		read := len(output)
		if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
			read = int(bad.Offset)
		}
		budget -= read
		if budget < 0 {
			// The unread rest may hold a FAIL, so the passes found so far must not count.
			return nil
		}
		skip(1)
	}
}

func collect(results []Result, v jsondoc.Value) []Result {
	var check jsondoc.Checker
	if v.Get("verdict").Kind == jsondoc.String {
		r := readResult(&check, v)
		wellFormed := check.Err() == nil && len(r.Citations) > 0
		if r.Verdict == Fail || wellFormed {
			results = append(results, r)
		}
	}
	for _, item := range v.Items {
		results = collect(results, item)
	}
	return results
}

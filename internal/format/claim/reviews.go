package claim

import (
	"cmp"
	"strings"

	"specwarrant/internal/format/jsondoc"
)

// latestReviews keeps each reviewer's highest iteration, and of equal ones the
// last. A review that reported nothing does not replace earlier findings.
func latestReviews(check *jsondoc.Checker, list jsondoc.Value) []Review {
	type place struct{ index, iteration int }
	var reviews []Review
	latest := map[string]place{}
	for _, entry := range check.Array(list, jsondoc.Object) {
		status := strings.ToLower(check.String(entry.Get("status")))
		if status == "skipped" {
			continue
		}
		r := readFindings(check, entry.Get("findings"))
		if (status == "pending" || status == "timeout") && r.P0+r.P1+r.P2 == 0 {
			continue
		}
		r.Kind = cmp.Or(check.String(entry.Get("kind")), "reviewer")
		iteration := check.Count(entry.Get("iteration"))
		switch old, seen := latest[r.Kind]; {
		case !seen:
			latest[r.Kind] = place{len(reviews), iteration}
			reviews = append(reviews, r)
		case iteration >= old.iteration:
			latest[r.Kind] = place{old.index, iteration}
			reviews[old.index] = r
		}
	}
	return reviews
}

// readFindings takes {p0, p1, p2, details}, where each level is a count or a
// list, or else a list of findings that name their own level.
func readFindings(check *jsondoc.Checker, v jsondoc.Value) Review {
	var r Review
	counts := map[string]*int{"p0": &r.P0, "p1": &r.P1, "p2": &r.P2}
	if v.Kind == jsondoc.Array {
		for _, finding := range v.Items {
			line := describe(finding)
			count := counts[strings.ToLower(leadingLevel(line))]
			if count == nil {
				check.Fail(finding, `a finding in a list needs a "severity" of P0, P1 or P2`)
				continue
			}
			*count++
			r.Details = append(r.Details, line)
		}
		return r
	}
	if !check.Is(v, jsondoc.Object) {
		return r
	}
	for _, member := range v.Items {
		key := strings.ToLower(member.Key)
		switch count := counts[key]; {
		case key == "details":
			r.Details = append(r.Details, details(member)...)
		case count != nil && member.Kind == jsondoc.Array:
			*count += len(member.Items)
			r.Details = append(r.Details, details(member)...)
		case count != nil:
			*count += check.Count(member)
		}
	}
	return r
}

func leadingLevel(line string) string {
	line = strings.TrimLeft(line, "[(* ")
	return line[:min(2, len(line))]
}

func details(v jsondoc.Value) []string {
	items := []jsondoc.Value{v}
	if v.Kind == jsondoc.Array {
		items = v.Items
	}
	var lines []string
	for _, item := range items {
		if line := describe(item); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// describe gives a finding as one string. Reviewers agree on no shape for it.
func describe(v jsondoc.Value) string {
	if v.Kind != jsondoc.Object {
		return v.Text
	}
	first := func(keys ...string) string {
		for _, key := range keys {
			if s := v.Get(key).Text; s != "" {
				return s
			}
		}
		return ""
	}
	line := cmp.Or(first("message", "summary", "title", "description", "finding", "issue", "text", "detail"), v.Raw)
	if level := first("severity", "priority", "level"); level != "" {
		return strings.ToUpper(level) + ": " + line
	}
	return line
}

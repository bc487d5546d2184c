package specs

import (
	"maps"
	"slices"

	"specwarrant/internal/facts/trace"
)

// state is how a trace.Status looks. Its sign tells it apart without its colour.
type state struct {
	Status              trace.Status
	Sign, Tone, Meaning string
}

// states are worst first.
var states = []state{
	{trace.Gone, "✕", "bad", "Its cited line or its last test was deleted or rewritten"},
	{trace.Changed, "≠", "wait", "Its cited line or its test has been edited"},
	{trace.Unknown, "?", "info", "Its evidence cannot be read or compared"},
	{trace.Uncovered, "", "plain", "It has no cited line and no test"},
	{trace.Intact, "✓", "good", "Its cited lines and tests are still there"},
	{trace.Retired, "–", "plain", "Its spec no longer has it"},
}

// rankOf is a status's place in states, or -1.
func rankOf(status trace.Status) int {
	return slices.IndexFunc(states, func(s state) bool { return s.Status == status })
}

// specRow is one spec and its criteria.
type specRow struct {
	Claim, Path string
	// Fault says why it has no criteria.
	Fault    string
	Approval approval
	Criteria []trace.Criterion
	// counts holds the number of criteria in each of states.
	counts []int
	// deliveries are those on its claim, oldest first.
	deliveries []delivery
}

// rowsOf groups a report by spec, worst first. It leaves out a spec that has been deleted, and
// an OpenSpec spec whose criteria are all listed under another.
func rowsOf(report trace.Report, byClaim map[string][]delivery) []specRow {
	criteria := map[string][]trace.Criterion{}
	for _, c := range report.Criteria {
		criteria[c.Spec] = append(criteria[c.Spec], c)
	}
	var rows []specRow
	for _, path := range slices.Sorted(maps.Keys(report.Specs)) {
		s := report.Specs[path]
		row := specRow{
			Claim: s.Claim, Path: path, Fault: s.Fault, Approval: approvalOf(s, byClaim[s.Claim]),
			Criteria: criteria[path], counts: make([]int, len(states)), deliveries: byClaim[s.Claim],
		}
		for _, c := range row.Criteria {
			row.counts[rankOf(c.Status)]++
		}
		if len(row.Criteria) > 0 || row.Fault != "" {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b specRow) int { return slices.Compare(b.trouble(), a.trouble()) })
	return rows
}

// trouble counts the criteria in each state that is worse than intact. A spec that cannot be read counts as one that is unknown.
func (r specRow) trouble() []int {
	counts := slices.Clone(r.counts[:rankOf(trace.Intact)])
	if r.Fault != "" {
		counts[rankOf(trace.Unknown)]++
	}
	return counts
}

// size is roughly the bytes that the row holds.
func (r specRow) size() int {
	size := 300 + len(r.Claim) + len(r.Path) + len(r.Fault)
	for _, d := range r.deliveries {
		size += 300 + 200*len(d.Criteria) + 100*len(d.files)
	}
	for _, c := range r.Criteria {
		size += 200 + len(c.ID) + len(c.Given) + len(c.When) + len(c.Then)
		for _, e := range c.Evidence {
			size += 100 + len(e.File) + len(e.Quote) + len(e.Test)
		}
	}
	return size
}

package specs

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"specwarrant/internal/facts/trace"
	"specwarrant/internal/github"
	"specwarrant/internal/server/web/layout"
)

const specsPerPage = 25

// view is what the specs page shows.
type view struct {
	Name string
	Tip  github.DefaultTip
	// Specs and Criteria count the whole repository, whatever the filter and the page.
	Specs, Criteria int
	Shares          []share
	// Filter is the state that is asked for, or empty.
	Filter trace.Status
	Notes  []string
	Rows   []specRow
	Pager  layout.Pager
}

// share is one state's part of the summary bar. Start and Width are percentages.
type share struct {
	state
	Count        int
	Start, Width float64
}

func viewOf(name string, tip github.DefaultTip, s *survey, address *url.URL) view {
	v := view{Name: name, Tip: tip, Specs: len(s.specs), Notes: s.notes, Filter: trace.Status(address.Query().Get("state"))}
	counts := make([]int, len(states))
	var shown []specRow
	for _, row := range s.specs {
		v.Criteria += len(row.Criteria)
		for i, n := range row.counts {
			counts[i] += n
		}
		if v.Filter == "" || row.counts[rankOf(v.Filter)] > 0 || v.Filter == trace.Unknown && row.Fault != "" {
			shown = append(shown, row)
		}
	}
	v.Shares = sharesOf(counts, v.Criteria)
	v.Rows, v.Pager = layout.Paged(shown, specsPerPage, address)
	return v
}

// sharesOf gives each state that occurs a least width, so that one lost criterion shows among thousands.
func sharesOf(counts []int, total int) (shares []share) {
	const least = 1.0
	rest, start := 100.0, 0.0
	for _, n := range counts {
		rest -= least * float64(min(n, 1))
	}
	for i, s := range states {
		part := share{state: s, Count: counts[i], Start: start}
		if part.Count > 0 {
			part.Width = least + rest*float64(part.Count)/float64(total)
		} else if s.Status == trace.Unknown || s.Status == trace.Retired {
			continue
		}
		shares, start = append(shares, part), start+part.Width
	}
	return shares
}

// FileURL is a file or folder on GitHub, at the commit that is shown.
func (v view) FileURL(path string) string {
	return v.Tip.URL + "/blob/" + v.Tip.Commit + escaped(path)
}

// EvidenceURL leads to a line. For one that is gone it leads to the merge that delivered it, or else to its file's history.
func (v view) EvidenceURL(row specRow, e trace.Evidence) string {
	if e.Status != trace.Gone {
		return fmt.Sprintf("%s#L%d", v.FileURL(e.File), e.Line)
	}
	for _, d := range slices.Backward(row.deliveries) {
		if slices.Contains(d.files, e.File) {
			return fmt.Sprintf("%s/blob/%s%s#L%d", v.Tip.URL, d.commit, escaped(e.File), e.Line)
		}
	}
	return v.Tip.URL + "/commits/" + v.Tip.Commit + escaped(e.File)
}

func escaped(path string) string { return (&url.URL{Path: "/" + path}).EscapedPath() }

// Summary counts a spec's criteria in words, as in "1 gone, 4 intact".
func (r specRow) Summary() string {
	var parts []string
	for i, n := range r.counts {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", states[i].Status))
		}
	}
	return strings.Join(parts, ", ")
}

// HasUncomparedTests reports whether the spec has a test with no merge in the ledger to compare it with.
func (r specRow) HasUncomparedTests() bool {
	return slices.ContainsFunc(r.Criteria, func(c trace.Criterion) bool {
		return slices.ContainsFunc(c.Evidence, func(e trace.Evidence) bool { return e.Test != "" && e.Status == trace.Unknown })
	})
}

func stateOf(status trace.Status) state { return states[rankOf(status)] }

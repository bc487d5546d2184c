package pull

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"specwarrant/gate"
	"specwarrant/internal/server/web/layout"
)

const (
	criteriaPerPage = 40
	// maxLabel is the longest id that fits in the overview. Beyond it, criteria go by their numbers there.
	maxLabel = 10
	// maxOverview bounds the overview. Paging reaches the rest.
	maxOverview = 1000
)

// state is how a criterion stands. Sign tells states apart where there is no room for words.
type state struct {
	badge
	Sign      string
	Attention bool
}

var (
	failed    = state{badge{"Not met", bad}, "✕", true}
	hollow    = state{badge{"Cites a line that shows nothing", waiting}, "!", true}
	surviving = state{badge{"Mutants survive", waiting}, "!", true}
	bare      = state{badge{"No evidence", waiting}, "!", true}
	waived    = state{badge{"Waived", waiting}, "~", true}
	unbuilt   = state{badge{"No evidence yet", neutral}, "○", false}
	unjudged  = state{badge{"Not judged yet", info}, "?", false}
	judged    = state{badge{"Judged", good}, "✓", false}
	executed  = state{badge{"Judged and tested", good}, "✓", false}
	proven    = state{badge{"Proven", good}, "✓", false}

	worstFirst = []state{failed, hollow, surviving, bare, waived, unbuilt, unjudged, judged, executed, proven}
)

// stateOf does not ask for attention to a lack of evidence until work has begun, since before that every criterion lacks it.
func stateOf(c gate.CriterionReport, begun bool) state {
	switch {
	case c.Failed:
		return failed
	case c.Rung == gate.RungWaived:
		return waived
	case slices.ContainsFunc(c.Citations, func(l gate.CitedLine) bool { return l.Hollow != "" }):
		return hollow
	case c.Proof != nil && c.Proof.Survived > 0:
		return surviving
	case c.Rung == gate.RungNone && begun && len(c.Citations)+len(c.Tests) == 0:
		return bare
	case c.Rung == gate.RungNone && len(c.Citations)+len(c.Tests) == 0:
		return unbuilt
	case c.Rung == gate.RungNone, c.Rung == gate.RungCited, c.Judge == "":
		return unjudged
	case c.Rung == gate.RungProven:
		return proven
	case c.Rung == gate.RungExecuted:
		return executed
	}
	return judged
}

// criterion is one criterion of the page.
type criterion struct {
	gate.CriterionReport
	evidence
	State state
	// Spec is empty when the pull request has only one.
	Spec string
	// Label is its name in the overview, Anchor its place in a page, and URL the way there from this page.
	Label, Anchor, URL string
}

// criteria is the overview of all, and one page of them.
type criteria struct {
	Overview, Shown  []criterion
	Total, Attention int
	Counts           []stateCount
	// Filtered is true when Shown holds only those that need attention.
	Filtered bool
	Pager    layout.Pager
}

type stateCount struct {
	state
	Count int
}

func criteriaOf(specs []gate.SpecReport, outdated bool, address *url.URL) criteria {
	var all []criterion
	for _, s := range specs {
		for _, c := range s.Criteria {
			all = append(all, criterion{CriterionReport: c, Label: c.Name(), Anchor: fmt.Sprint("criterion-", len(all)+1)})
			if len(specs) > 1 {
				all[len(all)-1].Spec = s.ID
			}
		}
	}
	begun := slices.ContainsFunc(all, func(c criterion) bool { return c.Rung != gate.RungNone })
	numbered := slices.ContainsFunc(all, func(c criterion) bool { return len(c.Label) > maxLabel || c.Spec != "" })
	muted := func(s state) state {
		if outdated {
			s.Tone = neutral
		}
		return s
	}
	v := criteria{Total: len(all)}
	counts := map[state]int{}
	for i := range all {
		c := &all[i]
		s := stateOf(c.CriterionReport, begun)
		counts[s]++
		c.State, c.URL = muted(s), fmt.Sprintf("?page=%d#%s", i/criteriaPerPage+1, c.Anchor)
		if numbered {
			c.Label = strconv.Itoa(i + 1)
		}
	}
	for _, s := range worstFirst {
		if counts[s] > 0 {
			v.Counts = append(v.Counts, stateCount{muted(s), counts[s]})
		}
	}
	listed := slices.DeleteFunc(slices.Clone(all), func(c criterion) bool { return !c.State.Attention })
	v.Attention, v.Filtered = len(listed), len(listed) > 0 && address.Query().Get("show") == "attention"
	if !v.Filtered {
		listed = slices.Clone(all)
	}
	v.Shown, v.Pager = layout.Paged(listed, criteriaPerPage, address)
	v.Pager.Previous, v.Pager.Next = under(v.Pager.Previous, "#criteria"), under(v.Pager.Next, "#criteria")
	v.Overview, _ = first(all, maxOverview)
	for i, c := range v.Overview {
		if slices.ContainsFunc(v.Shown, func(shown criterion) bool { return shown.Anchor == c.Anchor }) {
			v.Overview[i].URL = "#" + c.Anchor
		}
	}
	return v
}

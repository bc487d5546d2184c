package reconcile

import (
	"testing"

	"specwarrant/internal/format/coverage"
)

func TestBudgetShare(t *testing.T) {
	for name, c := range map[string]struct {
		left     int64
		kept     []coverage.Verdict
		parallel int
		want     int64
	}{
		"all start together":        {3000, nil, 4, 1000},
		"one has finished":          {2000, []coverage.Verdict{{Key: "a"}}, 4, 1000},
		"two have finished":         {1000, []coverage.Verdict{{Key: "a"}, {Key: "b"}}, 4, 1000},
		"a verdict on earlier code": {3000, []coverage.Verdict{{Key: "z"}}, 4, 1000},
		"two at a time":             {3000, nil, 2, 1500},
		"never zero, or no limit":   {2, nil, 4, 1},
	} {
		if got := budgetShare(c.left, []string{"a", "b", "c"}, c.kept, c.parallel); got != c.want {
			t.Errorf("%s: %d tokens, want %d", name, got, c.want)
		}
	}
}

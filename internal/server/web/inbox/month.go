package inbox

import (
	"slices"
	"time"

	"specwarrant/internal/server/store"
)

const monthLength = 30 * 24 * time.Hour

// Month is the last 30 days of the listed repositories. The filters for team and state do not narrow it.
type Month struct {
	// Approvals counts the pull requests whose first spec was approved in that time. MedianSeconds
	// is the median time from their opening to that approval, and 0 if there are none.
	Approvals     int   `json:"approvals"`
	MedianSeconds int64 `json:"medianSecondsToApproval"`
	Overrides     int   `json:"overrides"`
	Waivers       int   `json:"waivers"`
	NoSpec        int   `json:"noSpec"`
	// Observed counts the merges in observe mode, and WouldBlock those of them that the check did not pass.
	Observed   int `json:"observedMerges"`
	WouldBlock int `json:"wouldHaveBlocked"`
}

// Median is MedianSeconds as a duration.
func (m Month) Median() time.Duration { return time.Duration(m.MedianSeconds) * time.Second }

func monthOf(t store.Totals) *Month {
	m := &Month{
		Approvals: len(t.ToApproval), Overrides: t.Overrides, Waivers: t.Waivers, NoSpec: t.NoSpecs,
		Observed: t.Observed, WouldBlock: t.WouldBlock,
	}
	if n := m.Approvals; n > 0 {
		slices.Sort(t.ToApproval)
		m.MedianSeconds = int64((t.ToApproval[(n-1)/2] + t.ToApproval[n/2]) / 2 / time.Second)
	}
	return m
}

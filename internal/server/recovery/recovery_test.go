package recovery

import (
	"testing"
	"time"
)

func TestARepositoryThatMissedAGapGoesFurtherBack(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	gap := Gap{Previous: day(5), From: day(8), To: day(9)}
	for listed, want := range map[time.Time]time.Time{day(5): day(8), day(2): day(2), {}: {}} {
		p := Progress{Listed: listed}
		if got := p.Since(gap); !got.Equal(want) || p.Covers(gap) {
			t.Errorf("listed at %s: since %s, want %s", listed, got, want)
		}
	}
}

package github

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func pacing() *pacer {
	p := newPacer(WriteLimits{})
	p.setOn(true)
	return p
}

func TestNoMixOfWritesReachesTheReserve(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, now := pacing(), noon
		var written []time.Time
		for range 30 {
			of := rapid.SampledFrom([]priority{normal, normal, courtesy, backlog}).Draw(t, "priority")
			gap := time.Duration(rapid.IntRange(0, 4000).Draw(t, "gap")) * time.Millisecond
			for range 100 {
				now = now.Add(gap)
				if p.admit(of, now) == nil {
					written = append(written, now)
				}
			}
		}
		for window, most := range map[time.Duration]int{time.Minute: 70, time.Hour: 470} {
			for i := most; i < len(written); i++ {
				if written[i].Sub(written[i-most]) < window {
					t.Fatalf("over %d writes within %s", most, window)
				}
			}
		}
		if err := p.admit(urgent, now); err != nil {
			t.Fatalf("an urgent write waits: %v", err)
		}
	})
}

// A whole pull request takes seven writes for its verdicts and two for its comment.
func TestCommentsGiveWayToVerdicts(t *testing.T) {
	for pulls, allComments := range map[int]bool{45: true, 60: false} {
		p, now, waited := pacing(), noon, 0
		for range 3 * pulls {
			for _, of := range []priority{normal, courtesy, normal, normal, courtesy, normal, normal, normal, normal} {
				now = now.Add(time.Hour / time.Duration(9*pulls))
				err := p.admit(of, now)
				if err != nil && of == normal {
					t.Fatalf("at %d an hour a verdict waits, after %s", pulls, now.Sub(noon))
				}
				if err != nil {
					waited++
				}
			}
		}
		if (waited == 0) != allComments {
			t.Errorf("at %d an hour, %d comments wait", pulls, waited)
		}
	}
}

func TestWaitingWritesAreAdmittedAtTheirTurns(t *testing.T) {
	for _, of := range []priority{normal, courtesy, backlog} {
		p := pacing()
		var turns []time.Time
		for len(turns) < 20 {
			if limit, waits := errors.AsType[*RateLimited](p.admit(of, noon)); waits {
				turns = append(turns, limit.Until)
			}
		}
		for i, turn := range turns {
			if err := p.admit(of, turn.Add(time.Millisecond)); err != nil {
				t.Fatalf("write %d of priority %d waits again: %v", i, of, err)
			}
		}
	}
}

func TestWritesAreNotPacedWhereLimitsAreOff(t *testing.T) {
	p := newPacer(WriteLimits{})
	for range 1000 {
		if err := p.admit(backlog, noon); err != nil {
			t.Fatal(err)
		}
	}
}

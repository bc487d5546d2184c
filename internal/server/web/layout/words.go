package layout

import (
	"strconv"
	"time"
)

// Count gives a number with its noun, as in "1 spec" or "3 specs".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// Span gives a length of time roughly, rounded down.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < 2*time.Hour:
		return Count(int(d/time.Minute), "minute", "minutes")
	case d < 2*day:
		return Count(int(d/time.Hour), "hour", "hours")
	}
	return Count(int(d/day), "day", "days")
}

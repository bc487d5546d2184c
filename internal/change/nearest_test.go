package change_test

import (
	"fmt"
	"strings"
	"testing"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

func sourceOf(t testing.TB, before, after string) change.Source {
	base, head := files{"pay.go": before}.tree(), files{"pay.go": after}.tree()
	var c change.Change
	d := change.Diff{Base: base, Files: tree.Diff(base, head)}
	if err := change.LoadSources(t.Context(), contentBlobs{}, d, &c, []string{"pay.go"}); err != nil {
		t.Fatal(err)
	}
	return c.Sources["pay.go"]
}

func TestNearest(t *testing.T) {
	const text = "a()\npay()\n// pay()\nb()\nc()\n\tpay()\nd()\n"
	s := sourceOf(t, text, text)
	for line, want := range map[int]int{1: 2, 3: 2, 4: 2, 5: 6, 90: 6} {
		if got := s.Nearest("pay()", line); got != want {
			t.Errorf("from line %d: got %d, want %d", line, got, want)
		}
	}
	if got := s.Nearest("owe()", 1); got != 0 {
		t.Errorf("a quote that is gone is at line %d", got)
	}
}

// BenchmarkMovedQuotes should take about ten times as long for ten times the quotes.
func BenchmarkMovedQuotes(b *testing.B) {
	for _, quotes := range []int{500, 5000} {
		b.Run(fmt.Sprint(quotes), func(b *testing.B) {
			var text strings.Builder
			for i := range 5 * quotes {
				fmt.Fprintf(&text, "pay(%d)\n", i)
			}
			for b.Loop() {
				s := sourceOf(b, "start()\n", text.String())
				for i := range quotes {
					if s.Nearest(fmt.Sprintf("pay(%d)", 5*i), 1) != 5*i+1 {
						b.Fatalf("quote %d is not found", i)
					}
				}
			}
		})
	}
}

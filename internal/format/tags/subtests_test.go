package tags_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/tags"
)

func TestATagOnAGoSubtestIsForThatSubtest(t *testing.T) {
	const file = `package pay

// Validates: pay:1
func TestPay(t *testing.T) {
	// Validates: pay:2

	// Validates: pay:3
	t.Run("in full", func(t *testing.T) {
		t.Run("deeper", func(t *testing.T) {
			// Validates: pay:4
		})
	})
	t.Run("untagged", func(t *testing.T) {})
	for range 2 {
		// Validates: pay:5
		t.Run("in a loop", func(t *testing.T) {})
	}
	t.Run("twice", func(t *testing.T) {})
	// Validates: pay:6
	t.Run("twice", func(t *testing.T) {})
	// Validates: pay:7
	t.Run("made "+name, func(t *testing.T) {})
	// Validates: pay:8
	t.Run("last", func(t *testing.T) {})
}

// Validates: pay:9
func TestNext(t *testing.T) {}`
	var got []string
	for _, test := range tags.Read("pay_test.go", strings.Split(file, "\n")) {
		line := fmt.Sprintf("%v %s %d-%d:", test.Suites, test.Name, test.Line, test.End)
		for _, tag := range test.Tags {
			line += " " + tag.ID
		}
		got = append(got, line)
	}
	want := []string{"[] TestPay 4-25: 1 2 5 6 7", "[TestPay] in full 8-12: 3 4", "[TestPay] last 24-24: 8", "[] TestNext 28-28: 9"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

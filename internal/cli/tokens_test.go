package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
)

func TestEachTokenWritesWithAtMostOnePermission(t *testing.T) {
	b := newAuditBench(t, harness.Options{})
	b.ok(b.app.StopApp())
	var mu sync.Mutex
	issued := map[string]bool{}
	b.app.Observe(func(e sandbox.Exchange) {
		if !strings.HasSuffix(e.Route, "/access_tokens") {
			return
		}
		var writes []string
		for name, level := range gjson.GetBytes(e.Reply, "permissions").Map() {
			if level.Str != "read" {
				writes = append(writes, name)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		issued[fmt.Sprint(writes, " in ", gjson.GetBytes(e.Reply, "repository_selection"))] = true
	})
	b.ok(b.app.StartApp(t.Context()))
	b.settled(b.owner.Approve(t.Context(), b.openSpec("refunds")))

	mu.Lock()
	defer mu.Unlock()
	want := []string{"[] in all", "[checks] in all", "[contents] in selected", "[pull_requests] in selected"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(issued))); diff != "" {
		t.Error(diff)
	}
}

package trace_test

import (
	"fmt"
	"testing"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts/trace"
)

// BenchmarkWarmDrift measures what drift adds to a pass, for a change to one cited line.
func BenchmarkWarmDrift(b *testing.B) {
	for _, specs := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(specs, "Specs"), func(b *testing.B) {
			all := files{}
			for i := range specs {
				id := fmt.Sprint("pay", i)
				all["specs/"+id+"/spec.md"], all[id+".go"] = specText, goCode
				all[".specwarrant/coverage/"+id+".json"] = citing("AC-1", "A receipt is sent", id+".go", 4, "if o.Paid {")
			}
			base := all.tree()
			base.SHA = b.Name()
			base.Find(".specwarrant").Sub.Entries[0].SHA = b.Name()
			d := change.Diff{Base: base, Files: []tree.Change{{Path: "pay0.go", Base: goCode, Head: "package shop\n"}}}
			pass := func() {
				w, err := trace.NewWatch(b.Context(), contents{}, d, nil)
				if err != nil {
					b.Fatal(err)
				}
				if drift, err := w.Drift(b.Context(), change.Change{}); err != nil || len(drift) != 1 {
					b.Fatal(drift, err)
				}
			}
			pass()
			for b.Loop() {
				pass()
			}
		})
	}
}

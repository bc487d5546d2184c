package gotest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"specwarrant/internal/evidence/prove"
)

const (
	benchCode = "package p\n\nfunc Total(a, b int) int {\n\treturn a + b + %[1]d - %[1]d\n}\n"
	benchTest = "package p\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif Total(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
)

// BenchmarkProve proves one criterion for each changed package. It reports the median time of a proof as a multiple
// of that of `go test` on the same tests. The code is edited before each, so neither finds it in the build cache.
func BenchmarkProve(b *testing.B) {
	for _, size := range []struct{ packages, changed int }{{10, 1}, {2000, 1}, {10, 4}} {
		b.Run(fmt.Sprintf("packages=%d/changed=%d", size.packages, size.changed), func(b *testing.B) {
			archive := txtar.Parse([]byte("-- go.mod --\nmodule example.com/bench\n\ngo 1.22\n"))
			o := prove.Options{Changed: prove.Lines{}, Runners: []prove.Runner{Runner{}}}
			plain := []string{"test", "-count=1", "-vet=off"}
			for i := range size.packages {
				code, test := fmt.Sprintf("p%d/p.go", i), fmt.Sprintf("p%d/p_test.go", i)
				archive.Files = append(archive.Files,
					txtar.File{Name: code, Data: fmt.Appendf(nil, benchCode, 0)}, txtar.File{Name: test, Data: []byte(benchTest)})
				if i < size.changed {
					o.Changed[code], o.Criteria = firstLines(4), append(o.Criteria, criterion(test, "TestTotal"))
					plain = append(plain, "./"+strings.TrimSuffix(code, "p.go"))
				}
			}
			o.Root = writeTree(b, archive)
			var ratios []float64
			for b.Loop() {
				b.StopTimer()
				alone := timeAfterEdit(b, o, func() error {
					cmd := exec.Command("go", plain...)
					cmd.Dir = o.Root
					return cmd.Run()
				})
				b.StartTimer()
				ratios = append(ratios, timeAfterEdit(b, o, func() error { return proveAll(b, o) })/alone)
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "test-runs/proof")
		})
	}
}

func proveAll(b *testing.B, o prove.Options) error {
	p, err := prove.Run(b.Context(), o)
	for _, c := range p.Criteria {
		if !c.Proven {
			return fmt.Errorf("not proven: %+v", c)
		}
	}
	return err
}

func timeAfterEdit(b *testing.B, o prove.Options, run func() error) (seconds float64) {
	for file := range o.Changed {
		if err := os.WriteFile(filepath.Join(o.Root, file), fmt.Appendf(nil, benchCode, time.Now().UnixNano()), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	start := time.Now()
	if err := run(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start).Seconds()
}

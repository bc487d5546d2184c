//go:build linux

package load

import (
	"flag"
	"testing"
)

var releaseBinary = flag.String("release", "", "an earlier specwarrant, for BenchmarkBesideRelease to compare with")

// BenchmarkBesideRelease plays the 200-PR burst on an earlier binary and on this one in turn, so that both meet the same machine.
func BenchmarkBesideRelease(b *testing.B) {
	if *releaseBinary == "" {
		b.Skip("give the earlier binary with -release, or RELEASE= to make")
	}
	play := func(program string) (cpu, calls float64) {
		w := newWorldOf(b, program, 1)
		w.play(200, nil).right()
		defer w.replicas[0].kill()
		return w.replicas[0].cpu(), float64(len(w.Calls()))
	}
	var cpu, calls [2]float64
	for range b.N {
		// In this order, a machine that grows steadily busier favours neither.
		for _, side := range []int{0, 1, 1, 0} {
			seconds, made := play([]string{*releaseBinary, ""}[side])
			cpu[side], calls[side] = cpu[side]+seconds, calls[side]+made
		}
	}
	runs := float64(2 * b.N)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cpu[0]/runs, "release-cpu-s")
	b.ReportMetric(cpu[1]/runs, "cpu-s")
	b.ReportMetric(calls[0]/runs, "release-calls")
	b.ReportMetric(calls[1]/runs, "calls")
	b.ReportMetric(cpu[1]/cpu[0], "cpu-ratio")
}

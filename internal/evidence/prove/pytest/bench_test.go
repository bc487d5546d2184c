package pytest_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/pytest"
)

// BenchmarkProve reports the median time of a criterion's proof, as a multiple of that of pytest on the same test.
func BenchmarkProve(b *testing.B) {
	interpreter := python(b)
	root := write(b, must[*txtar.Archive](b)(txtar.ParseFile("testdata/shop.txtar")))
	options := prove.Options{
		Root: root, Changed: prove.Lines{pay: span(1, 33)}, Runners: []prove.Runner{pytest.Runner{}},
		Criteria: []prove.Criterion{{Tests: named("test_pay.py::test_value")}},
	}
	var ratios []float64
	for b.Loop() {
		start := time.Now()
		run(b, filepath.Join(root, shop), interpreter,
			"-m", "pytest", "-q", "-o", "pythonpath=src", "--no-cov", "tests/test_pay.py::test_value")
		plain := time.Since(start)

		start = time.Now()
		got, err := prove.Run(b.Context(), options)
		if err != nil || !got.Criteria[0].Proven {
			b.Fatal(got, err)
		}
		ratios = append(ratios, float64(time.Since(start))/float64(plain))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "test-runs/proof")
}

package reconcile

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"specwarrant/gate"
)

type metrics struct {
	latency  prometheus.Histogram
	verdicts *prometheus.CounterVec
	faults   prometheus.Counter
	tokens   prometheus.Counter
}

func newMetrics(reg prometheus.Registerer) metrics {
	auto := promauto.With(reg)
	return metrics{
		latency: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "specwarrant_time_to_verdict_seconds", Help: "Time from an event to the check run that answers it.",
			Buckets: prometheus.ExponentialBuckets(0.05, 2, 14),
		}),
		verdicts: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "specwarrant_verdicts_total", Help: "Verdicts posted, by the code of the first blocking finding.",
		}, []string{"verdict", "code"}),
		faults: auto.NewCounter(prometheus.CounterOpts{
			Name: "specwarrant_reconcile_failures_total", Help: "Passes over a pull request that failed and will be tried again.",
		}),
		tokens: auto.NewCounter(prometheus.CounterOpts{
			Name: "specwarrant_model_tokens_total", Help: "Tokens that the model reviewer has used.",
		}),
	}
}

func (m metrics) posted(r gate.Report, since time.Time) {
	code := "none"
	if r.Verdict != gate.Pass {
		code = r.Findings[0].Code
	}
	m.verdicts.WithLabelValues(string(r.Verdict), code).Inc()
	m.latency.Observe(time.Since(since).Seconds())
}

package server

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"specwarrant/internal/server/store"
)

// queueCollector reads the backlog at each scrape. Replicas share the queue, so
// they all report the same figures.
type queueCollector struct {
	store      *store.Store
	depth, age *prometheus.Desc
}

func newQueueCollector(s *store.Store) queueCollector {
	return queueCollector{
		store: s,
		depth: prometheus.NewDesc("specwarrant_queue_depth",
			"Jobs that are queued, running or waiting for another try.", []string{"kind", "state"}, nil),
		age: prometheus.NewDesc("specwarrant_queue_age_seconds",
			"The age of the oldest event that no job has yet served.", []string{"kind"}, nil),
	}
}

func (c queueCollector) Describe(out chan<- *prometheus.Desc) {
	out <- c.depth
	out <- c.age
}

func (c queueCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	stats, err := c.store.QueueStats(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(c.depth, err)
		return
	}
	for _, s := range stats {
		for state, n := range map[string]int{"queued": s.Queued, "running": s.Running, "retrying": s.Retrying} {
			out <- prometheus.MustNewConstMetric(c.depth, prometheus.GaugeValue, float64(n), string(s.Kind), state)
		}
		out <- prometheus.MustNewConstMetric(c.age, prometheus.GaugeValue, s.Oldest.Seconds(), string(s.Kind))
	}
}

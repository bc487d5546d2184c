package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// storeTimeout bounds the questions to the database behind /readyz and /metrics.
const storeTimeout = 3 * time.Second

func (s *Server) routes(webhook, keys, closedSetup http.Handler, registry *prometheus.Registry) *http.ServeMux {
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newQueueCollector(s.store))
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "specwarrant_database_writable",
		Help: "1 if the database takes a write, and 0 if not, as on a full disk.",
	}, s.writable)
	answers := promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "specwarrant_webhook_seconds",
		Help:    "The time taken to answer a webhook, by HTTP status.",
		Buckets: []float64{.005, .025, .1, .5, 2.5, 10},
	}, []string{"code"})

	mux := http.NewServeMux()
	mux.Handle("POST /webhook", promhttp.InstrumentHandlerDuration(answers, withZerolog(webhook, s.log)))
	mux.HandleFunc("GET /healthz", s.ok)
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("/setup", closedSetup)
	mux.Handle("/setup/", closedSetup)
	// With the store down, the other metrics matter most.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: stdLog(s.log),
	}))
	mux.Handle("GET "+KeysPath, keys)
	return mux
}

func (s *Server) ok(w http.ResponseWriter, _ *http.Request) {
	_, err := io.WriteString(w, "ok\n")
	s.answered(err)
}

// ready asks only whether a webhook could be stored. GitHub's health has no
// part in it, since the server can take events that it cannot yet act on.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	if err := s.store.Ping(ctx); err != nil {
		s.log.WithError(err).Warn("the database does not answer")
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	if err := s.store.Writable(ctx); err != nil {
		s.log.WithError(err).Error("the database takes no writes; check that its disk has room")
		http.Error(w, "the database takes no writes; check that its disk has room", http.StatusServiceUnavailable)
		return
	}
	s.ok(w, r)
}

func (s *Server) writable() float64 {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	// A write to a silent database outlasts a scrape, and a read does not.
	if s.store.Ping(ctx) != nil || s.store.Writable(ctx) != nil {
		return 0
	}
	return 1
}

func (s *Server) answered(err error) {
	if err != nil {
		s.log.WithError(err).Debug("a client left before its answer")
	}
}

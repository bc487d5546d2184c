package server

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"specwarrant/internal/record/warrant"
)

// KeysPath is where the public keys are served.
const KeysPath = "/.well-known/specwarrant/keys.json"

// storeTimeout bounds the reads behind /readyz and /metrics.
const storeTimeout = 3 * time.Second

func (s *Server) routes(webhook http.Handler, keys *warrant.Keyring, registry *prometheus.Registry) http.Handler {
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newQueueCollector(s.store))
	answers := promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "specwarrant_webhook_seconds",
		Help:    "The time taken to answer a webhook, by HTTP status.",
		Buckets: []float64{.005, .025, .1, .5, 2.5, 10},
	}, []string{"code"})

	mux := http.NewServeMux()
	mux.Handle("POST /webhook", promhttp.InstrumentHandlerDuration(answers, withZerolog(webhook, s.log)))
	mux.HandleFunc("GET /healthz", s.ok)
	mux.HandleFunc("GET /readyz", s.ready)
	mux.HandleFunc("/setup", setupClosed)
	mux.HandleFunc("/setup/", setupClosed)
	// With the store down, the other metrics matter most.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: stdLog(s.log),
	}))
	mux.HandleFunc("GET "+KeysPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		s.answered(json.NewEncoder(w).Encode(struct {
			Keys []string `json:"keys"`
		}{keys.Public()}))
	})
	return mux
}

func setupClosed(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "Setup is closed: this server has its GitHub App. To see what is left to do, run specwarrant doctor.", http.StatusGone)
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
	s.ok(w, r)
}

func (s *Server) answered(err error) {
	if err != nil {
		s.log.WithError(err).Debug("a client left before its answer")
	}
}

// Package server runs the App: the HTTP endpoints and the jobs behind them. It
// keeps no global state, so one process can run several.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"

	"specwarrant/config"
	"specwarrant/handlers"
	"specwarrant/internal/github"
	"specwarrant/internal/server/reconcile"
	"specwarrant/internal/server/recovery"
	"specwarrant/internal/server/setup"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/web"
)

// drainTimeout is how long a stop waits for the requests that are under way.
const drainTimeout = 10 * time.Second

// Server is a running App.
type Server struct {
	listener net.Listener
	store    *store.Store
	app      *github.App
	log      logrus.FieldLogger
	// closePages is nil until the pages are mounted.
	closePages func()

	stop context.CancelFunc
	done chan struct{}
	err  error
}

// Start returns once the server takes requests. It runs until ctx ends or it is
// closed. The settings must have their defaults, as config.LoadSettings gives
// them. An error is one line that names the setting at fault and the fix.
func Start(ctx context.Context, settings config.Settings, log logrus.FieldLogger) (_ *Server, err error) {
	registry := prometheus.NewRegistry()
	parts := reconcile.Config{
		Budget: settings.ModelBudget, Judges: settings.ModelParallel, Unconfigured: settings.Unconfigured, Log: log, Registerer: registry,
		NoCommits: settings.WriteBack == "false", PagesURL: web.PublicURL(settings),
	}
	parts.SweepEvery = settings.SweepInterval
	parts.App, err = newApp(settings, log, registry)
	if err != nil {
		return nil, err
	}
	parts.Judge, err = NewJudge(settings)
	if err != nil {
		return nil, err
	}
	parts.Mirror, err = newMirror(settings)
	if err != nil {
		return nil, err
	}
	s := &Server{app: parts.App, log: log, done: make(chan struct{})}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.release())
		}
	}()
	s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; give a free HOST:PORT with --listen or SPECWARRANT_LISTEN", err)
	}
	if err := checkGitHub(ctx, s.app, log); err != nil {
		return nil, err
	}
	s.store, parts.Keys, err = openState(ctx, settings, log)
	if err != nil {
		return nil, err
	}
	parts.Store = s.store
	parts.ReviewBodiesSince, err = reviewBodiesSince(ctx, s.store)
	if err != nil {
		return nil, err
	}
	parts.Gap, err = recovery.Begin(ctx, s.store)
	if err != nil {
		return nil, err
	}
	webhook, err := handlers.New(s.store, settings.AppID, settings.WebhookSecret, log)
	if err != nil {
		return nil, err
	}
	routes := s.routes(webhook, s.serveKeys(parts.Keys, settings), setup.Closed(s.app, settings, log), registry)
	s.closePages, err = web.Mount(routes, settings, s.store, log)
	if err != nil {
		return nil, err
	}
	jobs := reconcile.New(parts).Handlers()

	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		defer close(s.done)
		s.err = errors.Join(s.run(ctx, routes, jobs), s.release())
	}()
	log.WithField("address", s.Addr()).Info("listening")
	return s, nil
}

// run serves and works jobs until ctx ends or either fails.
func (s *Server) run(ctx context.Context, routes http.Handler, jobs map[store.Kind]store.Handler) error {
	front := &http.Server{
		Handler:           routes,
		ErrorLog:          stdLog(s.log),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return s.store.Run(ctx, jobs) })
	g.Go(func() error {
		if err := front.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	g.Go(func() error {
		<-ctx.Done()
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		if front.Shutdown(drain) != nil {
			// What is cut off was never acknowledged, so recovery asks for it again.
			return front.Close()
		}
		return nil
	})
	return g.Wait()
}

// release frees whatever Start got as far as opening.
func (s *Server) release() error {
	s.app.Close()
	if s.closePages != nil {
		s.closePages()
	}
	var faults []error
	if s.listener != nil {
		if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
			faults = append(faults, err)
		}
	}
	if s.store != nil {
		faults = append(faults, s.store.Close())
	}
	return errors.Join(faults...)
}

// Addr is the HOST:PORT that the server listens on.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Wait returns once the server has stopped, with nil if it was asked to.
func (s *Server) Wait() error {
	<-s.done
	return s.err
}

// Close stops the server and waits for it. Unfinished jobs run at the next start.
func (s *Server) Close() error {
	s.stop()
	return s.Wait()
}

// Idle reports whether no job is queued, running or about to be tried again.
// Timers that are not yet due do not count.
func (s *Server) Idle(ctx context.Context) bool {
	stats, err := s.store.QueueStats(ctx)
	for _, stat := range stats {
		if stat.Queued+stat.Running+stat.Retrying > 0 {
			return false
		}
	}
	return err == nil
}

// Package sandbox is a stateful local stand-in for GitHub: REST, GraphQL, git
// over HTTP and signed webhooks. It copies GitHub's behaviour, the awkward
// parts included, and knows nothing of the App's rules.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"time"

	graphql "github.com/graph-gophers/graphql-go"
	"github.com/sirupsen/logrus"
)

// Options configures a Server.
type Options struct {
	// Dir holds the repositories and the saved state. With InMemory it is
	// needed only for WriteAppEnv.
	Dir string
	// Listen is a loopback address. The default is any free port.
	Listen string
	// Log defaults to silence.
	Log logrus.FieldLogger
	// InMemory saves nothing and serves no git transport.
	InMemory bool
	// Bare starts with no App and no ruleset.
	Bare bool
	// Now dates what users do. Tokens, rate limits and faults keep real time.
	Now func() time.Time
	// Transport carries webhooks in place of the network; see InProcess.
	Transport http.RoundTripper
}

// Server is a running sandbox. Its methods are safe for concurrent use.
type Server struct {
	opts    Options
	url     string
	api     string
	mux     *http.ServeMux
	http    *http.Server
	routes  []route
	graphql *graphql.Schema
	done    chan struct{}
	close   func() error

	// mu guards state. It is never held while sleeping or calling the App.
	mu sync.RWMutex
	state

	// disk serializes writes under Dir, and is taken before mu.
	disk sync.Mutex

	faults  faultBox
	limits  limiter
	outbox  outbox
	journal journal

	services
}

// New starts a sandbox, with the state saved in opts.Dir if there is any.
func New(opts Options) (*Server, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", opts.Listen)
	if err != nil {
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	s := &Server{opts: opts, url: "http://" + listener.Addr().String(), mux: http.NewServeMux(), done: make(chan struct{})}
	s.services = newServices(s)
	s.api = s.url + "/api/v3"
	s.routes = s.router.restRoutes()
	s.SetFaults(Faults{})
	s.graphql, err = parseSchema()
	if err == nil {
		err = s.storage.restore()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox: %w", err), listener.Close())
	}
	s.controlAPI.mountControls()
	s.appAPI.mountSetup()
	s.oauth.mountSignIn()
	stopSending := s.webhooks.startSending()
	s.http = &http.Server{Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second}
	s.close = sync.OnceValue(func() error {
		close(s.done)
		err := s.http.Close()
		stopSending()
		return errors.Join(err, s.storage.save(true))
	})
	go func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.opts.Log.WithError(err).Error("sandbox stopped serving")
		}
	}()
	return s, nil
}

func (o *Options) complete() error {
	o.Listen = cmp.Or(o.Listen, "127.0.0.1:0")
	if host, _, err := net.SplitHostPort(o.Listen); err != nil || !loopback(host) {
		return fmt.Errorf("sandbox: cannot listen on %q: it has no passwords, so give a loopback address such as 127.0.0.1:7700", o.Listen)
	}
	if o.Log == nil {
		silent := logrus.New()
		silent.SetOutput(io.Discard)
		o.Log = silent
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Dir == "" {
		if o.InMemory {
			return nil
		}
		return errors.New("sandbox: a data folder is needed")
	}
	var err error
	o.Dir, err = filepath.Abs(o.Dir)
	return err
}

func loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	isLoopback := err == nil && addr.IsLoopback()
	return host == "localhost" || isLoopback
}

// URL is the base of the web and git URLs, with no trailing slash.
func (s *Server) URL() string { return s.url }

// Close stops serving, gives up on unsent webhooks and saves the state.
func (s *Server) Close() error { return s.close() }

// Mount serves h under an http.ServeMux pattern. The API and git's URLs come
// first whatever the pattern.
func (s *Server) Mount(pattern string, h http.Handler) { s.mux.Handle(pattern, h) }

// Handler serves all that the listener does.
func (s *Server) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			s.router.serveAPI(w, r)
		} else if m := gitPath.FindStringSubmatch(r.URL.Path); m != nil {
			s.refAPI.serveGit(w, r, m[1], m[2])
		} else {
			s.mux.ServeHTTP(w, r)
		}
	})
}

// InProcess returns a transport that hands requests straight to h.
func InProcess(h http.Handler) http.RoundTripper { return inProcess{h} }

type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	served := r.Clone(r.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	w := httptest.NewRecorder()
	t.handler.ServeHTTP(w, served)
	resp := w.Result()
	resp.Request = r
	return resp, served.Body.Close()
}

func (s *Server) now() time.Time { return s.opts.Now().UTC() }

// sleep returns early when the server closes.
func (s *Server) sleep(d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-s.done:
		}
	}
}

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// GH is how GitHub's CLI reaches a sandbox. gh would insist on HTTPS at the
// sandbox's port, but it speaks plain HTTP to a Unix socket, and then calls nothing else.
type GH struct {
	// ConfigDir is the value for GH_CONFIG_DIR.
	ConfigDir string

	socketDir string
	http      *http.Server
}

// ServeGH listens for gh, and writes its settings to the folder gh in Dir. They sign in as the agent.
func (s *Server) ServeGH() (*GH, error) {
	at, err := url.Parse(s.url)
	if err != nil {
		return nil, err
	}
	// A socket's path is limited to about 100 bytes, which Dir may exceed.
	socketDir, err := os.MkdirTemp("", "sandbox")
	if err != nil {
		return nil, err
	}
	gh := &GH{filepath.Join(s.opts.Dir, "gh"), socketDir, &http.Server{Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second}}
	socket := filepath.Join(socketDir, "gh")
	if err := gh.writeConfig(at.Hostname(), socket); err != nil {
		return nil, errors.Join(err, gh.Close())
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socket)
	if err != nil {
		return nil, errors.Join(err, gh.Close())
	}
	go func() {
		if err := gh.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.opts.Log.WithError(err).Error("sandbox stopped serving gh")
		}
	}()
	return gh, nil
}

func (gh *GH) writeConfig(host, socket string) error {
	if err := os.MkdirAll(gh.ConfigDir, 0o700); err != nil {
		return err
	}
	config := fmt.Appendf(nil, "version: \"1\"\nhttp_unix_socket: %q\ntelemetry: disabled\n", socket)
	hosts := fmt.Appendf(nil, "%q:\n  user: agent\n  oauth_token: agent\n", host)
	return errors.Join(
		os.WriteFile(filepath.Join(gh.ConfigDir, "config.yml"), config, 0o600),
		os.WriteFile(filepath.Join(gh.ConfigDir, "hosts.yml"), hosts, 0o600))
}

// Close leaves the settings, so that gh fails from then on and does not turn to the network.
func (gh *GH) Close() error { return errors.Join(gh.http.Close(), os.RemoveAll(gh.socketDir)) }

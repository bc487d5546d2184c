//go:build linux

// Package load puts the built binary under load and faults, with the sandbox in
// another process. Its benchmarks give the figures in docs/performance.md. Its
// tests run the same work, smaller, and assert counts and never times.
package load

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	// Built, not called. The import tells the test cache what the binary is made of.
	_ "specwarrant/internal/cli"
)

var binary = flag.String("binary", "", "the specwarrant to run, in place of a fresh build")

// patience is how long anything is waited for. Only a failing run waits that long.
const patience = 5 * time.Minute

var buildDir string

func TestMain(m *testing.M) {
	var err error
	buildDir, err = os.MkdirTemp("", "specwarrant-load-")
	if err != nil {
		panic(err)
	}
	m.Run()
	if err := os.RemoveAll(buildDir); err != nil {
		panic(err)
	}
}

var build = sync.OnceValues(func() (string, error) {
	if *binary != "" {
		return *binary, nil
	}
	path := filepath.Join(buildDir, "specwarrant")
	if out, err := exec.CommandContext(context.Background(), "go", "build",
		"-o", path, "specwarrant/cmd/app").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w: %s", err, out)
	}
	return path, nil
})

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// until polls, and fails with the last reason why not.
func until(tb testing.TB, ready func() error) {
	tb.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		err := ready()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatal(err)
		}
	}
}

// app is one `specwarrant serve`, which can be killed and started again.
type app struct {
	tb      testing.TB
	dir     string
	environ []string
	// program is empty for this source's own binary.
	program string
	cmd     *exec.Cmd
	// addr is nil while it is down.
	addr atomic.Pointer[string]
}

var listening = regexp.MustCompile(`msg=listening address="(.+)"`)

func (a *app) start() {
	program, err := build()
	must(a.tb, err)
	program = cmp.Or(a.program, program)
	log, err := os.Create(filepath.Join(a.dir, "log"))
	must(a.tb, err)
	a.cmd = exec.CommandContext(context.Background(), program, "serve", "--listen", "127.0.0.1:0", "--data", filepath.Join(a.dir, "data"))
	a.cmd.Env, a.cmd.Stderr = a.environ, log
	a.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(a.tb, a.cmd.Start())
	must(a.tb, log.Close())
	until(a.tb, func() error {
		m := listening.FindSubmatch(a.log())
		if m == nil {
			return fmt.Errorf("the App has not started: %s", a.log())
		}
		a.addr.Store(new(string(m[1])))
		return nil
	})
}

func (a *app) log() []byte {
	text, err := os.ReadFile(filepath.Join(a.dir, "log"))
	must(a.tb, err)
	return text
}

// kill is kill -9.
func (a *app) kill() {
	if a.addr.Load() != nil {
		must(a.tb, a.cmd.Process.Kill())
		a.addr.Store(nil)
		// A killed process always gives an error.
		_ = a.cmd.Wait()
	}
}

// mib reads a line of /proc/PID/status: VmRSS is the memory now, and VmHWM its peak.
func (a *app) mib(field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", a.cmd.Process.Pid))
	must(a.tb, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	must(a.tb, err)
	return kib / 1024
}

// cpu is the processor time that it has used, in seconds.
func (a *app) cpu() float64 {
	proc, err := procfs.NewProc(a.cmd.Process.Pid)
	must(a.tb, err)
	stat, err := proc.Stat()
	must(a.tb, err)
	return stat.CPUTime()
}

var backlog = regexp.MustCompile(`(?m)^specwarrant_queue_depth\S* [1-9].*`)

// busy returns nil once no job is queued, running or to be tried again.
func (a *app) busy() error {
	req, err := http.NewRequestWithContext(a.tb.Context(), http.MethodGet, "http://"+*a.addr.Load()+"/metrics", nil)
	must(a.tb, err)
	resp, err := http.DefaultClient.Do(req)
	must(a.tb, err)
	metrics, err := io.ReadAll(resp.Body)
	must(a.tb, err)
	must(a.tb, resp.Body.Close())
	if line := backlog.Find(metrics); line != nil || !bytes.Contains(metrics, []byte("specwarrant_queue_depth")) {
		return fmt.Errorf("the App is at work: %s", line)
	}
	return nil
}

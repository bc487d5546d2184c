//go:build linux

package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"specwarrant/checks"
	"specwarrant/gate"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

// latencyMS is what each of the App's calls takes.
const latencyMS = 50

// world is a sandbox, in this process, and the replicas that it sends webhooks to.
type world struct {
	*sandbox.Server
	tb       testing.TB
	replicas []*app
	network  http.Transport
	turn     atomic.Int64
	writes   atomic.Int64

	mu sync.Mutex
	// acks holds the time that each accepted webhook took, and dropped counts the others.
	acks    []time.Duration
	dropped int
	// sent has a channel for each branch, which hears of its users' webhooks.
	sent map[string]chan struct{}
}

func newWorld(tb testing.TB, replicas int, settings ...string) *world {
	return newWorldOf(tb, "", replicas, settings...)
}

// newWorldOf runs another binary.
func newWorldOf(tb testing.TB, program string, replicas int, settings ...string) *world {
	w := &world{tb: tb, sent: map[string]chan struct{}{}}
	w.network.MaxIdleConnsPerHost = 100
	var err error
	w.Server, err = sandbox.New(sandbox.Options{Dir: tb.TempDir(), InMemory: true, Transport: w})
	must(tb, err)
	tb.Cleanup(func() { must(tb, w.Close()) })
	w.Observe(func(e sandbox.Exchange) {
		query := strings.HasSuffix(e.URL, "/graphql") && !bytes.Contains(e.Request, []byte(`"mutation`))
		if e.ByApp && e.Method != http.MethodGet && !query && !strings.Contains(e.URL, "/app/") {
			w.writes.Add(1)
		}
	})
	path, err := w.WriteAppEnv()
	must(tb, err)
	env, err := os.ReadFile(path)
	must(tb, err)
	for line := range strings.Lines(string(env)) {
		settings = append(settings, strings.ReplaceAll(strings.TrimSpace(line), "'", ""))
	}
	for range replicas {
		a := &app{tb: tb, dir: tb.TempDir(), environ: settings, program: program}
		a.start()
		tb.Cleanup(func() {
			if a.kill(); tb.Failed() {
				log := a.log()
				tb.Logf("the App's log ends:\n%s", log[max(len(log)-4000, 0):])
			}
		})
		w.replicas = append(w.replicas, a)
	}
	must(tb, w.SetAppURL("http://"+*w.replicas[0].addr.Load()))
	w.SetFaults(sandbox.Faults{LatencyMS: latencyMS})
	w.settle()
	return w
}

// RoundTrip is the load balancer. It gives each webhook to the next replica,
// up or not, and times the answer.
func (w *world) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Body = io.NopCloser(bytes.NewReader(body))
	var resp *http.Response
	start, err := time.Now(), errors.New("the replica is down")
	if addr := w.replicas[w.turn.Add(1)%int64(len(w.replicas))].addr.Load(); addr != nil {
		req.URL.Host = *addr
		resp, err = w.network.RoundTrip(req)
	}
	took := time.Since(start)
	about := gjson.GetManyBytes(body, "action", "pull_request.head.ref", "sender.login")

	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil && resp.StatusCode == http.StatusAccepted {
		w.acks = append(w.acks, took)
	} else {
		w.dropped++
	}
	if slices.Contains([]string{"opened", "synchronize", "submitted"}, about[0].Str) && about[2].Str != "specwarrant[bot]" {
		select {
		case w.sent[about[1].Str] <- struct{}{}:
		default:
		}
	}
	return resp, err
}

// as acts in memory, with no network.
func (w *world) as(login string) user.Client {
	c := user.New(w.URL(), login)
	c.HTTP = &http.Client{Transport: sandbox.InProcess(w.Handler())}
	return c
}

// settle waits until every webhook is sent and the App has no work left.
func (w *world) settle() {
	w.tb.Helper()
	until(w.tb, func() error {
		i := slices.IndexFunc(w.replicas, func(a *app) bool { return a.addr.Load() != nil })
		before := w.turn.Load()
		for range 2 {
			if !w.Idle() {
				return errors.New("webhooks are on their way")
			}
			if err := w.replicas[i].busy(); err != nil {
				return err
			}
		}
		if !w.Idle() || w.turn.Load() != before {
			return errors.New("webhooks keep coming")
		}
		return nil
	})
}

// shows returns nil if the check on a pull request's head has exactly these blocking findings.
func (w *world) shows(number int, codes ...string) error {
	run, err := w.as("owner").Check(w.tb.Context(), user.Head(number), "specwarrant")
	must(w.tb, err)
	report, err := checks.ParseReport(run.GetOutput().GetText())
	if err != nil {
		return fmt.Errorf("#%d has no verdict: %w", number, err)
	}
	var found []string
	for _, f := range report.Findings {
		if f.Blocking {
			found = append(found, f.Code)
		}
	}
	green := run.GetConclusion() == "success"
	found = slices.Compact(found)
	if !slices.Equal(found, codes) || green != (report.Verdict == gate.Pass) {
		return fmt.Errorf("#%d shows %s %v, want %v", number, run.GetConclusion(), found, codes)
	}
	return nil
}

// approvedOnce returns nil if a pull request has one claim commit, and only its code review is left.
func (w *world) approvedOnce(number int) error {
	commits, err := w.as("owner").Commits(w.tb.Context(), number)
	must(w.tb, err)
	claims := 0
	for _, c := range commits {
		claims += strings.Count(c.GetCommit().GetMessage(), "approve spec for")
	}
	if claims != 1 {
		return fmt.Errorf("#%d has %d claim commits", number, claims)
	}
	return w.shows(number, "review-missing")
}

package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

const (
	// settle is the policy's approval.settle.
	settle = 2 * time.Second
	// grace is how long the App waits for a review's webhook.
	grace = 20 * time.Second
	// stalest is the most that a read lags.
	stalest = time.Second
	// patience is how long the App may take to recover. Only a stuck one takes that long.
	patience = 3 * time.Minute
)

// world is one sandbox with its App. One goroutine plays all of its users.
type world struct {
	*harness.Harness
	size
	ctx    context.Context
	seed   uint64
	random *rand.Rand
	tally  *tally
	client user.Client
	hooks  *http.Transport

	all []*story
	// actions and now count the actions and the waves so far.
	actions, now int
	weather      sandbox.Faults

	sweeps, recoveries atomic.Int64
	mu                 sync.Mutex
	// successes holds those not yet audited, and acked when each review's webhook was accepted.
	successes []success
	acked     map[int64]time.Time
}

// success is a passing run that the App sent, whatever GitHub answered.
type success struct {
	head string
	at   time.Time
}

func playWorld(t *testing.T, seed uint64, of size, total *tally) (err error) {
	dir := t.TempDir()
	w := &world{
		size: of, ctx: t.Context(), seed: seed, random: rand.New(rand.NewPCG(seed, 0)), tally: total,
		acked: map[int64]time.Time{}, hooks: &http.Transport{MaxIdleConnsPerHost: 32},
	}
	w.Harness, err = harness.Start(w.ctx, harness.Options{
		Sandbox: sandbox.Options{Dir: dir, InMemory: true, Transport: w.hooks},
		Environ: []string{fmt.Sprint("SPECWARRANT_SWEEP_INTERVAL=", of.sweep)},
	})
	if err != nil {
		return err
	}
	defer func() {
		w.hooks.CloseIdleConnections()
		err = errors.Join(err, w.Close(), os.RemoveAll(dir))
		if err != nil {
			err = fmt.Errorf("world of seed %d: %w", seed, err)
		}
	}()
	w.client = user.New(w.URL(), "owner")
	w.client.HTTP = &http.Client{Transport: sandbox.InProcess(w.Handler())}
	w.Observe(w.see)
	if err := w.furnish(); err != nil {
		return err
	}
	for w.now = range w.waves {
		if err := errors.Join(w.wave(), w.recoverAndAudit(w.now == w.waves-1)); err != nil {
			return err
		}
	}
	if len(w.successes) > 0 {
		return fmt.Errorf("success on heads that no story accounts for: %v", w.successes)
	}
	return nil
}

// furnish adds a second code owner, who is no overrider, and the policy.
func (w *world) furnish() error {
	err := errors.Join(
		w.client.Do(w.ctx, http.MethodPost, "/_sandbox/accounts", []byte(`{"login": "lead"}`), nil),
		w.client.Do(w.ctx, http.MethodPut, "/api/v3/orgs/acme/teams/leads/memberships/lead", []byte(`{}`), nil),
	)
	if err == nil {
		_, err = w.client.Write(w.ctx, "main", map[string]string{
			".github/specwarrant.yml": fmt.Sprintf("version: 1\napproval:\n  settle: %s\n", settle),
		})
	}
	return err
}

func (w *world) see(e sandbox.Exchange) {
	switch {
	case e.Kind == sandbox.Webhook && e.Status/100 != 2:
		w.tally.add("faults felt", "webhooks that failed")
	case e.Event == "pull_request_review":
		var hook struct {
			Action string
			Review struct{ ID int64 }
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if json.Unmarshal(e.Request, &hook) == nil && hook.Action == "submitted" && w.acked[hook.Review.ID].IsZero() {
			w.acked[hook.Review.ID] = time.Now()
		}
	case !e.ByApp:
	case e.Status >= http.StatusInternalServerError:
		w.tally.add("faults felt", "5xx replies")
	case e.Status == http.StatusForbidden || e.Status == http.StatusTooManyRequests || bytes.Contains(e.Reply, []byte("RATE_LIMITED")):
		w.tally.add("faults felt", "rate-limited calls")
	case strings.HasSuffix(e.Route, "/hook/deliveries"):
		w.recoveries.Add(1)
	case bytes.Contains(e.Request, []byte("pullRequests(first:")):
		w.sweeps.Add(1)
	}
	if e.ByApp && e.Method != http.MethodGet && strings.Contains(e.Route, "/check-runs") {
		var run struct {
			Conclusion string
			Head       string `json:"head_sha"`
		}
		// GitHub lets all three of these pass.
		if json.Unmarshal(e.Request, &run) == nil && slices.Contains([]string{"success", "neutral", "skipped"}, run.Conclusion) {
			if run.Head == "" {
				run.Head = w.headOfRun(e.Params["check_run_id"])
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			w.successes = append(w.successes, success{run.Head, time.Now()})
		}
	}
}

func (w *world) headOfRun(id string) string {
	var run struct {
		Head string `json:"head_sha"`
	}
	if err := w.client.Do(w.ctx, http.MethodGet, "check-runs/"+id, nil, &run); err != nil {
		return err.Error()
	}
	return run.Head
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func pick[T any](w *world, from ...T) T { return from[w.random.IntN(len(from))] }

// wave gives each story a few turns. Some follow at once on the story's last,
// so that they race the App, and some leave it time.
func (w *world) wave() error {
	// GitHub's times are whole seconds, so only a new second is surely later than all that the App has heard.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	var turns, playing []*story
	for i := 0; i < len(w.all) || len(playing) < w.stories; i++ {
		if i == len(w.all) {
			w.all = append(w.all, newStory(w, i))
		}
		if s := w.all[i]; !s.over && s.played < 50 && len(s.unaudited) == 0 {
			playing = append(playing, s)
			turns = append(turns, slices.Repeat([]*story{s}, 1+w.random.IntN(4))...)
		}
	}
	w.random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
	for i, s := range turns {
		if i%10 == 0 {
			if err := w.changeWeather(); err != nil {
				return err
			}
		}
		for again := true; again; again = len(s.unaudited) < 6 && w.chance(0.3) {
			if err := s.turn(0.07); err != nil {
				return s.failure(err)
			}
			time.Sleep(time.Duration(w.random.IntN(30)) * time.Millisecond)
		}
	}
	// Any later webhook makes up for a lost one. These have none, so only a sweep can find them.
	if err := w.calm(); err != nil {
		return err
	}
	for _, s := range playing {
		if w.chance(0.25) {
			if err := s.turn(1); err != nil {
				return s.failure(err)
			}
		}
	}
	return nil
}

// changeWeather replaces the faults with a new mix, and starts or stops the App.
func (w *world) changeWeather() error {
	f := sandbox.Faults{Seed: w.seed, DismissStaleReviews: w.seed%2 == 0, MoveReviewCommits: w.seed%3 == 0}
	share := func(most float64) sandbox.Share { return sandbox.Share(most * w.random.Float64()) }
	stop := false
	for _, fault := range []struct {
		name   string
		chance float64
		set    func()
	}{
		{"dropped webhooks", 0.25, func() { f.DropWebhooks = share(0.7) }},
		{"doubled webhooks", 0.25, func() { f.DuplicateWebhooks = share(1) }},
		{"late webhooks", 0.15, func() { f.DelayWebhooksMS = w.random.IntN(1200) }},
		{"reordered webhooks", 0.25, func() { f.ReorderWebhooksMS = w.random.IntN(800) }},
		{"stale reads", 0.2, func() { f.StaleReadsMS = w.random.IntN(int(stalest.Milliseconds())) }},
		{"slow calls", 0.2, func() { f.LatencyMS = w.random.IntN(100) }},
		{"5xx before the effect", 0.2, func() { f.ErrorRate = share(0.4) }},
		{"5xx after the effect", 0.2, func() { f.ErrorAfterRate = share(0.4) }},
		{"rate limits", 0.08, func() {
			f.RateLimits, f.RateHourMS, f.RateMinuteMS = true, 500, 500
			f.RateBudget, f.RateWrites = 5+w.random.IntN(40), 2+w.random.IntN(15)
			f.RateStatus = pick(w, http.StatusForbidden, http.StatusTooManyRequests)
		}},
		{"restarts", 0.08, func() { stop = true }},
	} {
		if w.chance(fault.chance) {
			fault.set()
			w.tally.add("spells of", fault.name)
		}
	}
	if err := w.setWeather(f); err != nil || !stop {
		return err
	}
	// A connection that was dialled and never used would hold up the stop for five seconds.
	w.hooks.CloseIdleConnections()
	return w.StopApp()
}

// setWeather also starts the App if it is stopped.
func (w *world) setWeather(f sandbox.Faults) error {
	var err error
	if w.AppURL() == "" {
		w.SetFaults(sandbox.Faults{Seed: w.seed})
		err = w.StartApp(w.ctx)
	}
	w.weather = f
	w.SetFaults(f)
	return err
}

// unheard runs act while GitHub loses every webhook, the App's own included.
func (w *world) unheard(act func() error) error {
	f := w.weather
	f.LoseWebhooks = 1
	w.SetFaults(f)
	defer w.SetFaults(w.weather)
	return act()
}

// calm ends the faults, and waits until the App has done all that it knows of.
func (w *world) calm() error {
	if err := w.setWeather(sandbox.Faults{Seed: w.seed}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	return w.Settle(ctx)
}

// recover also waits until the App has looked for what it missed, and has done all that follows.
func (w *world) recover() error {
	if err := w.calm(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	for swept, recovered := w.sweeps.Load(), w.recoveries.Load(); w.sweeps.Load() == swept || w.recoveries.Load() == recovered; {
		if ctx.Err() != nil {
			return errors.New("the App has stopped looking for missed webhooks")
		}
		time.Sleep(10 * time.Millisecond)
	}
	w.ResetCalls()
	return w.Settle(ctx)
}

// recoverAndAudit audits the stories that have played. One with a lost review
// sits out the waves until the App's wait for that is over.
func (w *world) recoverAndAudit(last bool) error {
	for {
		started := time.Now()
		if err := w.recover(); err != nil {
			return err
		}
		var failures []error
		var latest time.Time
		for _, s := range w.all {
			if s.due.IsZero() && slices.ContainsFunc(s.unaudited, func(a *action) bool { return a.lost && a.isReview() }) {
				s.due = time.Now().Add(grace)
			}
			if s.due.After(started) {
				if s.due.After(latest) {
					latest = s.due
				}
			} else if err := (auditor{s}).audit(last); err != nil {
				failures = append(failures, s.failure(err))
			}
		}
		if len(failures) > 0 || !last || latest.IsZero() {
			return errors.Join(failures...)
		}
		time.Sleep(time.Until(latest))
	}
}

package contract

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	rest "github.com/google/go-github/v62/github"

	"specwarrant/internal/github"
)

// trial is one test of one assumption. As with a testing.T, its first failure ends it. Unlike one, it tells a
// GitHub that contradicts the assumption from a step that did not work.
type trial struct {
	*target
	ctx         context.Context
	gh          *github.Repo
	owner, name string
	// id is in the name of all that the trial makes.
	id     string
	result result
	undo   []func(context.Context) error
}

func (on *target) run(ctx context.Context, a assumption) result {
	if a.try == nil {
		return result{outcome: needsPerson, note: a.byHand}
	}
	t := &trial{
		target: on, ctx: ctx, gh: on.product.Repo(on.repo), owner: on.repo.Owner, name: on.repo.Name,
		id: "contract-" + strings.ToLower(rand.Text()[:8]), result: result{outcome: holds},
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		a.try(t)
	}()
	<-done
	// What was made is removed after an interrupt too.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	for _, undo := range slices.Backward(t.undo) {
		t.result.leftOver = errors.Join(t.result.leftOver, undo(ctx))
	}
	return t.result
}

func (t *trial) end(o outcome, format string, args ...any) {
	t.result.outcome = o
	t.note(format, args...)
	runtime.Goexit()
}

// note adds what was seen to the report.
func (t *trial) note(format string, args ...any) {
	t.result.note = "(" + strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ") + ")"
}

// must is for a step that only prepares the test.
func (t *trial) must(err error) {
	if err != nil {
		t.end(undecided, "%v", err)
	}
}

// wrote is must for a write. GitHub asks for a pause after each.
func (t *trial) wrote(err error) {
	t.must(err)
	t.wait(1)
}

// want is for what the assumption says.
func (t *trial) want(ok bool, otherwise string, args ...any) {
	t.must(t.ctx.Err())
	if !ok {
		t.end(contradicted, otherwise, args...)
	}
}

// needs returns an optional setting, and leaves the trial out if it is not given.
func (t *trial) needs(name string) string {
	if t.setting(name) == "" {
		t.end(notTried, "set %s%s", prefix, name)
	}
	return t.setting(name)
}

func (t *trial) wait(pauses int) {
	select {
	case <-time.After(time.Duration(pauses) * t.pause):
	case <-t.ctx.Done():
		t.must(t.ctx.Err())
	}
}

// within reports whether seen comes true in time.
func (t *trial) within(limit time.Duration, seen func() bool) bool {
	for start := time.Now(); !seen(); t.wait(2) {
		if time.Since(start) > limit {
			return false
		}
	}
	return true
}

func (t *trial) soon(seen func() bool) bool { return t.within(t.patience, seen) }

func statusOf(err error) int {
	if reply, ok := errors.AsType[*rest.ErrorResponse](err); ok {
		return reply.Response.StatusCode
	}
	return 0
}

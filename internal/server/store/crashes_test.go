package store_test

import (
	"errors"
	"testing"
	"time"

	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

func TestCrashesAreCountedUntilARunFinishes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cfg.Lease = time.Hour
		s := storetest.Open(t, cfg)
		ok(t, s.Enqueue(t.Context(), pullJob(1)))
		ok(t, store.Abandon(t.Context(), s, "1"))
		ok(t, store.Rescue(t.Context(), s, 2*time.Hour))
		next := stepwise(t, s, store.Pull)
		for _, step := range []struct {
			crashes int
			result  error
		}{
			{1, errPanic},
			{2, store.RetryAt(time.Now(), nil)},
			{2, store.RetryAt(time.Now(), errors.New("502"))},
			{0, nil},
		} {
			c := next()
			equal(t, c.Crashes, step.crashes)
			c.result <- step.result
		}
	})
}

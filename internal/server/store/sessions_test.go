package store_test

import (
	"testing"
	"time"

	"specwarrant/internal/server/store"
)

func TestSessionsExpireAndArePruned(t *testing.T) {
	each(t, func(t *testing.T, s *store.Store) {
		ctx, sessions := t.Context(), store.SessionsOf(s)
		find := func(id string) string {
			data, _, err := sessions.Find(ctx, id)
			ok(t, err)
			return string(data)
		}
		ok(t, sessions.Put(ctx, "live", []byte("first"), time.Now()))
		ok(t, sessions.Put(ctx, "live", []byte("\x00\xff"), time.Now().Add(time.Hour)))
		ok(t, sessions.Put(ctx, "expired", []byte("data"), time.Now().Add(-time.Second)))
		ok(t, sessions.Put(ctx, "ended", []byte("data"), time.Now().Add(time.Hour)))
		ok(t, sessions.Delete(ctx, "ended"))
		equal(t, []string{find("live"), find("expired"), find("ended")}, []string{"\x00\xff", "", ""})
		for days, left := range []int{1, 0} {
			ok(t, store.Prune(ctx, s, int64(days)))
			equal(t, must(store.Count(ctx, s, `SELECT count(*) FROM sessions`)), left)
		}
	})
}

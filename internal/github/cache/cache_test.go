package cache_test

import (
	"errors"
	"testing"

	"specwarrant/internal/github/cache"
)

func TestEqualKeysFindOneValue(t *testing.T) {
	type key struct {
		repo int64
		name string
	}
	c := cache.New[key, int](10)
	c.Set(key{1, "ab"}, 7)
	if got, ok := c.GetIfPresent(key{1, string([]byte("ab"))}); !ok || got != 7 {
		t.Errorf("an equal key gives %d, %v", got, ok)
	}
	if got, ok := c.GetIfPresent(key{2, "ab"}); ok {
		t.Errorf("another key gives %d", got)
	}
}

func TestOnlyASuccessfulLoadIsKept(t *testing.T) {
	c := cache.New[string, int](10)
	down := errors.New("down")
	for i, step := range []struct {
		loaded, want     int
		loadErr, wantErr error
	}{
		{loaded: 1, loadErr: down, wantErr: down},
		{loaded: 2, want: 2},
		{loaded: 3, want: 2},
	} {
		got, err := c.Get(t.Context(), "k", func() (int, error) { return step.loaded, step.loadErr })
		if got != step.want || !errors.Is(err, step.wantErr) {
			t.Errorf("step %d gives %d, %v; want %d, %v", i, got, err, step.want, step.wantErr)
		}
	}
}

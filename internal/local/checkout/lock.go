package checkout

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock waits until no other command is rewriting a file of this working tree, and holds the others off until unlock.
func (w *Work) Lock(ctx context.Context) (unlock func() error, err error) {
	lock := flock.New(filepath.Join(filepath.Dir(w.index), "specwarrant.lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return lock.Unlock, nil
}

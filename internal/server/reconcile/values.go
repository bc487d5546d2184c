package reconcile

import (
	"context"
	"encoding/json"
	"fmt"

	"specwarrant/internal/server/store"
)

// loadValue leaves into alone if the value was never saved.
func loadValue[T any](ctx context.Context, db *store.Store, key string, into *T) error {
	stored, err := db.Value(ctx, key)
	if err != nil || len(stored) == 0 {
		return err
	}
	if err := json.Unmarshal(stored, into); err != nil {
		return fmt.Errorf("read %s: %w", key, err)
	}
	return nil
}

func saveValue[T any](ctx context.Context, db *store.Store, key string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return db.SetValue(ctx, key, data)
}

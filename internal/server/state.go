package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"specwarrant/config"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/store"
)

const (
	// lastKeyValue names, in the store, the public key that last signed for it.
	lastKeyValue = "signing-key"
	// reviewBodiesValue names the time from which commands in reviews are read.
	reviewBodiesValue = "review-bodies-since"
	// pkixPrefix, before an Ed25519 key in base64, makes the body of a PEM public key.
	pkixPrefix = "MCowBQYDK2VwAyEA"
)

// openState opens the database and the keys that sign what goes into it.
func openState(ctx context.Context, s config.Settings, log logrus.FieldLogger) (*store.Store, *warrant.Keyring, error) {
	keys, err := keysFromFile(s)
	if err != nil {
		return nil, nil, err
	}
	db, err := store.Open(ctx, store.Config{
		Dir: s.Data, DatabaseURL: s.DatabaseURL, Judges: s.ModelParallel, SweepEvery: s.SweepInterval, Log: log,
	})
	if err != nil {
		return nil, nil, err
	}
	// Only now, so that a data folder that the store refuses is left untouched.
	if keys == nil {
		keys, err = warrant.Open(s.Data)
	}
	if err == nil {
		err = checkLastKey(ctx, db, keys, s, log)
	}
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	return db, keys, nil
}

// reviewBodiesSince returns when a server that reads commands in reviews first started on the database.
func reviewBodiesSince(ctx context.Context, db *store.Store) (time.Time, error) {
	stored, err := db.SetValueOnce(ctx, reviewBodiesValue, []byte(time.Now().UTC().Format(time.RFC3339)))
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, string(stored))
}

// keysFromFile returns nil where the keys live in the data folder. With
// PostgreSQL they cannot: each replica would make its own, and a private key in
// the database would let whoever can read a backup sign warrants.
func keysFromFile(s config.Settings) (*warrant.Keyring, error) {
	if s.SigningKeyFile == "" && s.DatabaseURL != "" {
		return nil, errors.New("SPECWARRANT_DATABASE_URL needs SPECWARRANT_SIGNING_KEY_FILE, the same on every replica; " +
			`make one with "openssl genpkey -algorithm ed25519", or use the data folder's signing key`)
	}
	if s.SigningKeyFile == "" {
		return nil, nil
	}
	data, err := readSecret("SPECWARRANT_SIGNING_KEY_FILE", s.SigningKeyFile)
	if err != nil {
		return nil, err
	}
	keys, err := warrant.FromPEM(data)
	if err != nil {
		return nil, fmt.Errorf("SPECWARRANT_SIGNING_KEY_FILE: %w", err)
	}
	return keys, nil
}

// checkLastKey catches a replica with a key of its own, and a rotation that
// dropped the old key. Either would leave signed warrants unverifiable.
func checkLastKey(ctx context.Context, db *store.Store, keys *warrant.Keyring, s config.Settings, log logrus.FieldLogger) error {
	public := keys.Public()
	stored, err := db.SetValueOnce(ctx, lastKeyValue, []byte(public[0]))
	last := string(stored)
	switch {
	case err != nil || last == public[0]:
		return err
	case slices.Contains(public, last):
	case s.SigningKeyFile == "":
		log.WithField("key", last).Warn("the data folder has lost the key that signed earlier warrants; list it under keys in each policy")
	default:
		_, encoded, _ := strings.Cut(last, ":")
		return fmt.Errorf("SPECWARRANT_SIGNING_KEY_FILE lacks the key that last signed for this database; "+
			"give every replica the same file, or retire that key by appending a PEM block PUBLIC KEY that holds %s%s", pkixPrefix, encoded)
	}
	return db.SetValue(ctx, lastKeyValue, []byte(public[0]))
}

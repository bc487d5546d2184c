package signin

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"specwarrant/internal/server/store"
)

// sealedStore is an scs.CtxStore that encrypts each session under a key derived from its cookie. Only
// the browser keeps the cookie, so the database and its backups hold neither a session nor a GitHub token.
type sealedStore struct{ rows store.Sessions }

// derive returns a session's row id and its cipher. Neither gives away the other, or the cookie.
func derive(cookie string) (id string, seal cipher.AEAD, err error) {
	const size = 32
	keys, err := hkdf.Key(sha256.New, []byte(cookie), nil, "specwarrant session", 2*size)
	if err != nil {
		return "", nil, err
	}
	block, err := aes.NewCipher(keys[size:])
	if err != nil {
		return "", nil, err
	}
	seal, err = cipher.NewGCMWithRandomNonce(block)
	return hex.EncodeToString(keys[:size]), seal, err
}

// FindCtx takes a damaged row for none, so that signing in again cures it.
func (s sealedStore) FindCtx(ctx context.Context, cookie string) (data []byte, found bool, err error) {
	id, seal, err := derive(cookie)
	if err != nil {
		return nil, false, err
	}
	sealed, found, err := s.rows.Find(ctx, id)
	if err != nil || !found {
		return nil, false, err
	}
	data, damage := seal.Open(nil, nil, sealed, nil)
	return data, damage == nil, nil
}

func (s sealedStore) CommitCtx(ctx context.Context, cookie string, data []byte, expires time.Time) error {
	id, seal, err := derive(cookie)
	if err != nil {
		return err
	}
	return s.rows.Put(ctx, id, seal.Seal(nil, nil, data, nil), expires)
}

func (s sealedStore) DeleteCtx(ctx context.Context, cookie string) error {
	id, _, err := derive(cookie)
	if err != nil {
		return err
	}
	return s.rows.Delete(ctx, id)
}

// The library's interface wants these three as well, but calls the ones with a context.

func (s sealedStore) Find(cookie string) ([]byte, bool, error) {
	return s.FindCtx(context.Background(), cookie)
}

func (s sealedStore) Commit(cookie string, data []byte, expires time.Time) error {
	return s.CommitCtx(context.Background(), cookie, data, expires)
}

func (s sealedStore) Delete(cookie string) error { return s.DeleteCtx(context.Background(), cookie) }

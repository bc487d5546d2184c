package store

import (
	"context"
	"crypto/rand"
)

const (
	probeValue = "write-probe"
	// largeProbe is more than an ordinary event needs. A write that a full disk refuses can leave room for smaller ones.
	largeProbe = 256 << 10
)

// Writable returns an error unless the database takes writes. On a full disk it still answers reads.
func (s serverValues) Writable(ctx context.Context) error {
	if s.writer.doubted.Swap(false) {
		if err := s.writer.probe(ctx, largeProbe); err != nil {
			s.writer.doubted.Store(true)
			return err
		}
	}
	return s.writer.probe(ctx, 8)
}

// probe writes random bytes, which no database can skip or compress.
func (c *committer) probe(ctx context.Context, size int) error {
	value := make([]byte, size)
	if _, err := rand.Read(value); err != nil {
		return err
	}
	return c.exec(ctx, txOptions{repos: []int64{0}, redoable: true}, insertValue+`DO UPDATE SET value = $2`, probeValue, value)
}

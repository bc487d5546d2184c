// Package backup saves a data folder to one file, and restores it.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/setup"
	"specwarrant/internal/server/store"
)

// A backup is a gzipped tar of members, the manifest first. gzip's checksum
// covers them all.
const (
	manifestMember = "backup.json"
	keysMember     = "signing-keys.pem"

	backupFormat  = "specwarrant-backup"
	backupVersion = 1
)

// members has one that may be absent: the credentials from the setup page.
var members = []string{manifestMember, keysMember, setup.FileName, store.DatabaseFile}

type manifest struct {
	Format    string    `json:"format"`
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"createdAt"`
}

// Create writes the data folder, with its SQLite database as it stood at one
// moment, to a new file that only its owner can read. A server may be running.
func Create(ctx context.Context, dir string, keys *warrant.Keyring, file string) (err error) {
	out, err := createNew(file)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and a backup never overwrites: give a new name", file)
	}
	if err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, out.Close())
		if err != nil {
			err = errors.Join(err, os.Remove(file))
		}
	}()
	// Beside the backup, since the system's temporary folder may be small.
	stage, err := os.MkdirTemp(filepath.Dir(file), ".backup-*")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	if err := gather(ctx, dir, keys, stage); err != nil {
		return err
	}
	if err := pack(ctx, out, stage); err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return out.Sync()
}

func createNew(file string) (*os.File, error) {
	return os.OpenFile(file, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
}

// gather puts the members in stage.
func gather(ctx context.Context, dir string, keys *warrant.Keyring, stage string) error {
	about, err := json.Marshal(manifest{backupFormat, backupVersion, time.Now().UTC().Truncate(time.Second)})
	if err != nil {
		return err
	}
	pem, err := keys.PEM()
	if err != nil {
		return err
	}
	files := map[string][]byte{manifestMember: about, keysMember: pem}
	if credentials, err := os.ReadFile(filepath.Join(dir, setup.FileName)); err == nil {
		files[setup.FileName] = credentials
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(stage, name), data, 0o600); err != nil {
			return err
		}
	}
	return store.Snapshot(ctx, dir, filepath.Join(stage, store.DatabaseFile))
}

func pack(ctx context.Context, w io.Writer, stage string) error {
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(zipped)
	for _, name := range members {
		if err := packFile(ctx, archive, filepath.Join(stage, name)); err != nil && !isOptional(name, err) {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return zipped.Close()
}

// isOptional reports whether err only says that a member is absent, and may be.
func isOptional(member string, err error) bool {
	return member == setup.FileName && errors.Is(err, fs.ErrNotExist)
}

func packFile(ctx context.Context, archive *tar.Writer, path string) (err error) {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: info.Name(), Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(archive, interruptible{ctx.Err, f})
	return err
}

// interruptible lets a signal end a long copy, so that its files are removed.
type interruptible struct {
	stopped func() error
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.stopped(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

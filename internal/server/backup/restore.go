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
	"slices"
	"time"

	"specwarrant/internal/record/warrant"
	"specwarrant/internal/server/setup"
	"specwarrant/internal/server/store"
)

// Restored is what a backup held.
type Restored struct {
	CreatedAt time.Time
	Chains    []store.Chain
	Keys      *warrant.Keyring
}

// Restore makes dir, which must be empty or absent, a data folder. It checks
// the whole backup first, and leaves nothing behind if it refuses it.
func Restore(ctx context.Context, backup io.Reader, dir string) (r Restored, err error) {
	near, err := emptyFolder(dir)
	if err != nil {
		return r, err
	}
	stage, err := os.MkdirTemp(near, ".restore-*")
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()

	r.CreatedAt, err = unpack(interruptible{ctx.Err, backup}, stage)
	if err == nil {
		err = r.inspect(ctx, stage)
	}
	interrupted := err != nil && ctx.Err() != nil
	switch _, disk := errors.AsType[*fs.PathError](err); {
	case errors.Is(err, store.ErrNewer):
		return r, errors.New("the backup is from a newer release: upgrade specwarrant")
	case disk || interrupted:
		return r, err
	case err != nil:
		return r, fmt.Errorf("the backup is damaged, or `specwarrant backup` did not write it (%w): use another", err)
	}

	if err := os.MkdirAll(dir, 0o700); err != nil {
		return r, err
	}
	// A link, unlike a rename, fails if a server has started there meanwhile.
	for _, name := range []string{store.DatabaseFile, setup.FileName} {
		if err := os.Link(filepath.Join(stage, name), filepath.Join(dir, name)); err != nil && !isOptional(name, err) {
			return r, err
		}
	}
	return r, r.Keys.Save(dir)
}

// emptyFolder returns dir if it is empty, or if it is absent the nearest folder
// above it, which is on the same file system.
func emptyFolder(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	// A new volume comes with lost+found.
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() != "lost+found" }); i >= 0 {
		return "", fmt.Errorf("%s is not empty (it holds %s): give an empty or new folder with --data", dir, entries[i].Name())
	}
	for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		_, err = os.Stat(dir)
	}
	return dir, err
}

// unpack writes the members to stage, and no file of any other name.
func unpack(backup io.Reader, stage string) (createdAt time.Time, err error) {
	zipped, err := gzip.NewReader(backup)
	if err != nil {
		return createdAt, err
	}
	archive := tar.NewReader(zipped)
	createdAt, err = readManifest(archive)
	if err != nil {
		return createdAt, err
	}
	left := slices.Clone(members[1:])
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return createdAt, err
		}
		i := slices.Index(left, header.Name)
		if i < 0 || header.Size == 0 {
			return createdAt, fmt.Errorf("it holds a stray or empty %.80q", header.Name)
		}
		if err := unpackFile(archive, filepath.Join(stage, left[i])); err != nil {
			return createdAt, err
		}
		left = slices.Delete(left, i, i+1)
	}
	for _, name := range left {
		if !isOptional(name, fs.ErrNotExist) {
			return createdAt, fmt.Errorf("%s is missing", name)
		}
	}
	// The checksum comes last.
	_, err = io.Copy(io.Discard, zipped)
	return createdAt, err
}

func readManifest(archive *tar.Reader) (time.Time, error) {
	if _, err := archive.Next(); err != nil {
		return time.Time{}, err
	}
	var m manifest
	switch err := json.NewDecoder(io.LimitReader(archive, 1<<20)).Decode(&m); {
	case m.Format == backupFormat && m.Version > backupVersion:
		return time.Time{}, store.ErrNewer
	case err != nil || m.Format != backupFormat:
		return time.Time{}, errors.New("it does not begin with " + manifestMember)
	}
	return m.CreatedAt, nil
}

func unpackFile(r io.Reader, path string) error {
	f, err := createNew(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, r)
	return errors.Join(err, f.Sync(), f.Close())
}

// inspect opens what was unpacked as a server would, which also migrates the
// database of an older release.
func (r *Restored) inspect(ctx context.Context, stage string) error {
	pem, err := os.ReadFile(filepath.Join(stage, keysMember))
	if err != nil {
		return err
	}
	r.Keys, err = warrant.FromPEM(pem)
	if err != nil {
		return errors.New(keysMember + " cannot be read")
	}
	db, err := store.Open(ctx, store.Config{Dir: stage})
	if err != nil {
		return err
	}
	r.Chains, err = db.Chains(ctx)
	return errors.Join(err, db.Close())
}

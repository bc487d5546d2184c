// Package scratch holds what a proof writes, outside the working tree, so that no way of stopping it can leave a mutant
// in the user's files.
package scratch

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const pattern = "specwarrant-prove-*"

// Dir is an empty temporary folder. If its process is killed, the next NewDir removes it.
type Dir struct {
	// Path is absolute, and has no symbolic link in it.
	Path string
	lock *flock.Flock
}

// NewDir makes a folder. The caller closes it.
func NewDir() (*Dir, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	temp, err = filepath.EvalSymlinks(temp)
	if err != nil {
		return nil, err
	}
	removeStale(temp)
	home, err := os.MkdirTemp(temp, pattern)
	if err != nil {
		return nil, err
	}
	d := dirAt(home)
	if err := d.lock.Lock(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if err := os.Mkdir(d.Path, 0o700); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func dirAt(home string) *Dir {
	return &Dir{Path: filepath.Join(home, "files"), lock: flock.New(filepath.Join(home, "lock"))}
}

// Close removes the folder. It follows no link.
func (d *Dir) Close() error {
	return errors.Join(os.RemoveAll(d.Path), d.lock.Close(), os.RemoveAll(filepath.Dir(d.Path)))
}

// removeStale ignores errors, since a folder may be another user's, and none of them stops this run.
func removeStale(temp string) {
	homes, _ := filepath.Glob(filepath.Join(temp, pattern))
	for _, home := range homes {
		if info, err := os.Lstat(home); err != nil || !info.IsDir() {
			continue
		}
		d := dirAt(home)
		// Path is made after the lock is taken, so a folder without it may be about to be locked.
		if _, err := os.Lstat(d.Path); err != nil {
			continue
		}
		if free, _ := d.lock.TryLock(); free {
			_ = d.Close()
		}
	}
}

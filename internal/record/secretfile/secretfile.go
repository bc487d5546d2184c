// Package secretfile writes files that only their owner can read, and that
// appear whole or not at all.
package secretfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Create fails with fs.ErrExist if the name is taken, even by a racing process.
func Create(path string, data []byte) error { return install(path, data, os.Link) }

// Replace takes the place of any file of that name.
func Replace(path string, data []byte) error { return install(path, data, os.Rename) }

// install writes data to a file of mode 0600, and gives it its name with place.
func install(path string, data []byte, place func(from, to string) error) (err error) {
	tmp, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer func() {
		if gone := os.Remove(tmp.Name()); !errors.Is(gone, fs.ErrNotExist) {
			err = errors.Join(err, gone)
		}
	}()
	_, err = tmp.Write(data)
	if err := errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	if err := place(tmp.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// syncDir makes a new name survive a power cut. Windows cannot sync a folder.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

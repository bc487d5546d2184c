package gitdb

import (
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/memory"
)

// Load reads every object of the bare repository at dir.
func Load(dir string) (*DB, error) {
	db, disk := New(), open(dir)
	if err := errors.Join(db.copyFrom(disk), disk.Close()); err != nil {
		return nil, fmt.Errorf("read git objects in %s: %w", dir, err)
	}
	db.unsaved = nil
	return db, nil
}

func open(dir string) *filesystem.Storage {
	return filesystem.NewStorage(osfs.New(dir), cache.NewObjectLRUDefault())
}

// Unpack adds the objects of a pack that refers to nothing outside itself.
func (db *DB) Unpack(pack io.Reader) error {
	received := memory.NewStorage()
	if err := packfile.UpdateObjectStorage(received, pack); err != nil {
		return fmt.Errorf("read pack: %w", err)
	}
	return db.copyFrom(received)
}

func (db *DB) copyFrom(from storer.EncodedObjectStorer) error {
	objects, err := from.IterEncodedObjects(plumbing.AnyObject)
	if err != nil {
		return err
	}
	return objects.ForEach(func(o plumbing.EncodedObject) error {
		r, err := o.Reader()
		if err != nil {
			return err
		}
		data, err := io.ReadAll(r)
		err = errors.Join(err, r.Close())
		if err == nil {
			db.put(o.Type(), data)
		}
		return err
	})
}

// Save adds the objects made since the last Save to the bare repository at
// dir, as one pack. Calls must not overlap.
func (db *DB) Save(dir string) error {
	db.mu.RLock()
	hashes := db.unsaved
	db.mu.RUnlock()
	if len(hashes) == 0 {
		return nil
	}
	if err := db.writePack(dir, hashes); err != nil {
		return fmt.Errorf("write git objects to %s: %w", dir, err)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.unsaved = db.unsaved[len(hashes):]
	return nil
}

func (db *DB) writePack(dir string, hashes []Hash) error {
	batch := memory.NewStorage()
	for _, h := range hashes {
		o, err := db.get(h).encoded()
		if err != nil {
			return err
		}
		if _, err := batch.SetEncodedObject(o); err != nil {
			return err
		}
	}
	disk := open(dir)
	w, err := disk.PackfileWriter()
	if err != nil {
		return err
	}
	_, err = packfile.NewEncoder(w, batch, false).Encode(hashes, 0)
	return errors.Join(err, w.Close(), disk.Close())
}

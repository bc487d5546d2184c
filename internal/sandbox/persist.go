package sandbox

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"specwarrant/internal/sandbox/gitdb"
)

func (s storageService) statePath() string { return filepath.Join(s.opts.Dir, "sandbox.state") }

func (s storageService) gitDir(id int64) string {
	return filepath.Join(s.opts.Dir, "git", strconv.FormatInt(id, 10)+".git")
}

// restore loads the saved state, or seeds a new one.
func (s storageService) restore() error {
	if s.opts.InMemory {
		return s.seed()
	}
	data, err := os.ReadFile(s.statePath())
	if errors.Is(err, fs.ErrNotExist) {
		err = s.seed()
	} else if err == nil {
		err = s.load(data)
	}
	if err != nil {
		return err
	}
	return s.save(false)
}

func (s storageService) load(data []byte) error {
	// A file from an earlier release has neither.
	s.Codes, s.UserTokens = map[string]grant{}, map[string]grant{}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s.state); err != nil {
		return fmt.Errorf("%s is damaged (%w): start with an empty data folder", s.statePath(), err)
	}
	if !s.Closed {
		// What the killed sandbox did is lost, but the App may remember its ids.
		s.opts.Log.Warn("the sandbox was not closed last time: changes since its last start are lost")
		s.LastID += 100_000_000
		s.LastSmallID += 100_000
		for _, r := range s.Repos {
			r.LastNumber += 10_000
		}
	}
	for _, a := range s.Accounts {
		s.views.renderAccount(a)
	}
	for _, a := range s.Apps {
		if err := s.linkApp(a); err != nil {
			return err
		}
	}
	for _, r := range s.Repos {
		if err := s.linkRepo(r); err != nil {
			return err
		}
	}
	return nil
}

func (s storageService) linkRepo(r *repo) (err error) {
	// A network's root is older than its forks, so it is linked by now.
	r.db = s.repoByID(r.Network).db
	if r.db == nil {
		r.db, err = gitdb.Load(s.gitDir(r.Network))
		if err != nil {
			return err
		}
	}
	for ref, h := range r.Refs {
		if !r.db.Has(h) {
			return fmt.Errorf("%s has lost %s of %s: start with an empty data folder", s.gitDir(r.Network), ref, r.fullName())
		}
	}
	s.views.renderRepo(r)
	r.runs, r.comments = map[int64]*checkRun{}, map[int64]*pull{}
	r.open = filter(r.Pulls, (*pull).isOpen)
	for _, p := range r.Pulls {
		p.repo, p.headRepo = r, s.repoByID(p.HeadRepo)
		for _, comment := range p.items(kindComment) {
			r.comments[comment.ID] = p
		}
	}
	for _, suites := range r.Suites {
		for _, su := range suites {
			for _, run := range su.Runs {
				run.suite, r.runs[run.ID] = su, run
			}
		}
	}
	return nil
}

func (s storageService) save(closed bool) error {
	if s.opts.InMemory {
		return nil
	}
	var data bytes.Buffer
	s.mu.Lock()
	s.Closed = closed
	repos := slices.Clone(s.Repos)
	err := gob.NewEncoder(&data).Encode(&s.state)
	s.mu.Unlock()
	if err != nil {
		return fmt.Errorf("encode the state: %w", err)
	}
	for _, r := range repos {
		if err := s.mirror(r); err != nil {
			return err
		}
	}
	return replaceFile(s.statePath(), data.Bytes())
}

// mirror brings r's bare repository on disk up to date.
func (s storageService) mirror(r *repo) error {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.mu.RLock()
	refs, head := maps.Clone(r.Refs), r.DefaultBranch
	s.mu.RUnlock()

	dir := s.gitDir(r.ID)
	for _, folder := range []string{filepath.Join(dir, "refs"), filepath.Join(s.gitDir(r.Network), "objects")} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	if err := r.db.Save(s.gitDir(r.Network)); err != nil {
		return err
	}
	var packed []byte
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		packed = fmt.Appendf(packed, "%s %s\n", refs[ref], ref)
	}
	var shared error
	if r.Network != r.ID {
		shared = replaceFile(filepath.Join(dir, "objects", "info", "alternates"), fmt.Appendf(nil, "../../%d.git/objects\n", r.Network))
	}
	return errors.Join(shared,
		replaceFile(filepath.Join(dir, "packed-refs"), packed),
		replaceFile(filepath.Join(dir, "HEAD"), []byte("ref: "+heads+head+"\n")))
}

// replaceFile writes a private file that readers see whole or not at all.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

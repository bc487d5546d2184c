package checkout

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"specwarrant/gate"
)

// NotesDir holds what the App's checks said. It lies in the git folder, where it is shared by worktrees and never committed.
const NotesDir = "specwarrant"

// keptNoSpec is a branch's no-spec decision. With no spec there is no claim to carry it, so this is the only local copy.
type keptNoSpec struct {
	gate.NoSpecGrant
	// Commit is where the branch stood, which tells it from a later branch of the same name.
	Commit string `json:"commit"`
}

func noSpecPath(r *Repo) string {
	return filepath.Join(r.CommonDir, NotesDir, fmt.Sprintf("%.6x.no-spec", sha256.Sum256([]byte(r.Branch))))
}

// KeepNoSpec stores the current branch's no-spec decision, or forgets it if grant is nil.
func KeepNoSpec(ctx context.Context, r *Repo, grant *gate.NoSpecGrant) error {
	if grant == nil {
		return WriteNote(noSpecPath(r), nil)
	}
	commit, err := r.git(ctx, "rev-parse", "HEAD")
	if err != nil {
		return err
	}
	data, err := json.Marshal(keptNoSpec{*grant, commit})
	if err != nil {
		return err
	}
	return WriteNote(noSpecPath(r), data)
}

// NoSpec returns the decision that was kept for the current branch, or nil.
func NoSpec(ctx context.Context, r *Repo, base Ref) (*gate.NoSpecGrant, error) {
	data, err := os.ReadFile(noSpecPath(r))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var kept keptNoSpec
	if err := json.Unmarshal(data, &kept); err != nil {
		return nil, fmt.Errorf("%s: %w; delete the file and run `specwarrant status`", noSpecPath(r), err)
	}
	own, err := r.git(ctx, "rev-list", base.Commit+"..HEAD")
	if err != nil || !slices.Contains(strings.Fields(own), kept.Commit) {
		return nil, err
	}
	return &kept.NoSpecGrant, nil
}

// WriteNote replaces a file under NotesDir in one step, as a hook may be reading it. With no data it removes the file.
func WriteNote(path string, data []byte) error {
	if data == nil {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

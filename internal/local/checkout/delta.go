package checkout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"specwarrant/internal/format/spec"
)

// LintChange checks the deltas of an open OpenSpec change against what lies around them on disk, as the check does on a branch.
func LintChange(files []spec.File) ([]spec.Finding, error) {
	var found []spec.Finding
	folder := ""
	for _, f := range files {
		full, err := filepath.Abs(f.Path)
		if err != nil {
			return nil, err
		}
		top := filepath.VolumeName(full) + string(filepath.Separator)
		place := spec.LocateInChange(filepath.ToSlash(full[len(top):]))
		if place.Living == "" || place.Archived {
			continue
		}
		main, err := os.ReadFile(filepath.Join(top, place.Living))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		found, folder = append(found, spec.LintDelta(f, main)...), filepath.Join(top, place.Dir)
	}
	if folder == "" {
		return found, nil
	}
	err := fs.WalkDir(os.DirFS(folder), "specs", func(file string, _ fs.DirEntry, err error) error {
		if f, ok := spec.Misplaced("openspec/changes/x/" + file); ok {
			f.File = filepath.ToSlash(filepath.Join(folder, file))
			found = append(found, f)
		}
		return err
	})
	return found, err
}

package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// RealPath is where a write to an absolute path would land. It follows
// symbolic links as the system does, those that lead nowhere yet included.
func RealPath(path string) (string, error) {
	const maxLinks = 40
	missing := ""
	for links := 0; links < maxLinks; {
		found, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(found, missing), err
		}
		// Cleaning would drop "link/..", so the path is taken apart as it is written.
		dir, name := filepath.Split(path)
		if target, err := os.Readlink(path); err == nil {
			links++
			path = target
			if !filepath.IsAbs(target) {
				path = dir + target
			}
			continue
		}
		if name == "" && filepath.Dir(dir) == dir {
			return "", err
		}
		if name == "" {
			dir = dir[:len(dir)-1]
		}
		path, missing = dir, filepath.Join(name, missing)
	}
	return "", fmt.Errorf("%s: too many symbolic links", path)
}

package scratch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// maxCopied is the size past which a file is linked. Such a file is data, not source.
const maxCopied = 4 << 20

// Copy stands in for a working tree, at Path. It serves one run at a time; a Pool serves several.
type Copy struct {
	*Dir
	root string
}

// NewCopy copies the named files and folders of the working tree at root, and the files of each folder above them.
// Every other folder is a symbolic link into the working tree, so the cost does not grow with the repository. So is a
// folder that git ignores, such as node_modules. The copy has no .git.
//
// A tool that resolves links, as Node does, leaves the copy when it enters one: name its project's whole folder.
func NewCopy(ctx context.Context, root string, names ...string) (*Copy, error) {
	ignored, err := ignoredFolders(ctx, root, names)
	if err != nil {
		return nil, err
	}
	dir, err := NewDir()
	if err != nil {
		return nil, err
	}
	c := &Copy{Dir: dir, root: root}
	err = fill(c.Path, root)
	for _, name := range names {
		err = errors.Join(err, c.copyAll(name, ignored))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copy the working tree: %w", err), c.Close())
	}
	return c, nil
}

// Abs returns the place in the copy of a path from the root.
func (c *Copy) Abs(name string) string { return filepath.Join(c.Path, filepath.FromSlash(name)) }

// Write puts a file in the copy. It first replaces each link on the way, so it never writes in the working tree.
func (c *Copy) Write(name string, data []byte) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%s is outside the working tree", name)
	}
	if err := c.own(path.Dir(name)); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(c.Abs(name)); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.Remove(c.Abs(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(c.Abs(name), data, mode)
}

// With calls run while a file of the copy holds data, and then puts the working tree's content back.
func (c *Copy) With(name string, data []byte, run func() error) error {
	original, err := os.ReadFile(filepath.Join(c.root, name))
	if err != nil {
		return err
	}
	if err := c.Write(name, data); err != nil {
		return err
	}
	err = run()
	return errors.Join(err, c.Write(name, original))
}

// own makes a folder, and those above it, real folders of the copy.
func (c *Copy) own(folder string) error {
	if folder == "." {
		return nil
	}
	if err := c.own(path.Dir(folder)); err != nil {
		return err
	}
	place := c.Abs(folder)
	info, err := os.Lstat(place)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.Mkdir(place, 0o755)
	case err != nil || info.IsDir():
		return err
	}
	if err := errors.Join(os.Remove(place), os.Mkdir(place, 0o755)); err != nil {
		return err
	}
	return fill(place, filepath.Join(c.root, folder))
}

func (c *Copy) copyAll(name string, ignored map[string]bool) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%s is outside the working tree", name)
	}
	return fs.WalkDir(os.DirFS(c.root), path.Clean(name), func(found string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			return c.own(path.Dir(found))
		case entry.Name() == ".git" || ignored[found+"/"]:
			return fs.SkipDir
		}
		return c.own(found)
	})
}

// fill copies the files of the folder from into the empty folder to, and links its folders.
func fill(to, from string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == ".git" {
			continue
		}
		if err := copyEntry(filepath.Join(to, entry.Name()), filepath.Join(from, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func copyEntry(to, from string) error {
	info, err := os.Stat(from)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxCopied {
		return os.Symlink(from, to)
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, info.Mode().Perm())
}

// ignoredFolders holds paths that end in a slash.
func ignoredFolders(ctx context.Context, root string, names []string) (map[string]bool, error) {
	args := []string{"--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--"}
	cmd := exec.CommandContext(ctx, "git", append(args, names...)...)
	cmd.Dir = root
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("list what git ignores in %s: %w", root, err)
	}
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		ignored[name] = true
	}
	return ignored, nil
}

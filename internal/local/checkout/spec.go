package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/spec"
)

// IsPaper is change.IsPaper for a file of the working tree. The file, and the others in planned, need not exist yet.
func (r *Repo) IsPaper(ctx context.Context, base Base, file string, planned ...string) (paper bool, err error) {
	paper = change.IsPaper(file, base.Policy.Specs, func(dir string) iter.Seq[string] {
		return func(yield func(string) bool) {
			files := slices.DeleteFunc(slices.Clone(planned), func(f string) bool { return !strings.HasPrefix(f, dir+"/") })
			// A folder that cannot be read, as when it does not exist yet, holds no spec.
			_ = fs.WalkDir(os.DirFS(r.Root), dir, func(name string, _ fs.DirEntry, err error) error {
				files = append(files, name)
				return err
			})
			declines := func(f string) bool { return !yield(f) }
			// The spec is nearly always on disk, which spares the hook a call to git.
			if !slices.ContainsFunc(files, declines) {
				var out string
				out, err = r.withoutIndex().git(ctx, "ls-tree", "-r", "-z", "--name-only", base.Commit, "--", "./"+dir)
				_ = slices.ContainsFunc(fields(out), declines)
			}
		}
	})
	return paper, err
}

// ClaimedSpec reads, from the working tree at root, the spec that a claim or a
// warrant names. It returns the path at which the spec was found, since
// archiving moves an OpenSpec change. A missing spec is fs.ErrNotExist.
func ClaimedSpec(root, name string) (spec.Spec, string, error) {
	name = path.Clean(name)
	if !filepath.IsLocal(name) {
		return spec.Spec{}, name, fmt.Errorf("%s is outside the repository: %w", name, fs.ErrNotExist)
	}
	named := name
	if place := cmp.Or(spec.Locate(name, nil), spec.LocateInChange(name)); place.Role == spec.Source {
		name = place.Root
	} else if place.Role == spec.Companion {
		name = place.Dir
	}
	isChange := strings.HasSuffix("/"+path.Dir(name), "/openspec/changes")
	if _, err := os.Stat(filepath.Join(root, name)); errors.Is(err, fs.ErrNotExist) && isChange {
		// A name that is no pattern matches nothing, which is the answer.
		archived, _ := fs.Glob(os.DirFS(root), path.Dir(name)+"/archive/????-??-??-"+path.Base(name))
		if len(archived) > 0 {
			name = archived[len(archived)-1]
		}
	}
	files, err := SpecFiles(root, name)
	switch {
	case err != nil:
		return spec.Spec{}, name, err
	case len(files) == 1:
		return spec.ReadProse(files[0]), name, nil
	}
	s := spec.Read(files...)
	// A delta in a package is a spec by itself where the policy does not name the package, and always was in the first release.
	if i := slices.IndexFunc(files, func(f spec.File) bool { return f.Path == named }); i >= 0 && !strings.HasPrefix(named, "openspec/") {
		s.FormerDigest = spec.Read(files[i]).Digest
	}
	return s, name, nil
}

// SpecFiles reads a spec's file, or the files of the one spec in a folder.
// name is from root, or anywhere on disk if root is empty.
func SpecFiles(root, name string) ([]spec.File, error) {
	info, err := os.Stat(filepath.Join(root, name))
	if err != nil {
		return nil, err
	}
	inner := []string{""}
	if info.IsDir() {
		inner, err = sourcesIn(os.DirFS(filepath.Join(root, name)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	files := make([]spec.File, len(inner))
	for i, file := range inner {
		files[i].Path = filepath.ToSlash(filepath.Join(name, file))
		f, err := os.Open(filepath.Join(root, files[i].Path))
		if err != nil {
			return nil, err
		}
		// One byte more than the limit is enough for the spec to be refused.
		files[i].Data, err = io.ReadAll(io.LimitReader(f, spec.MaxBytes+1))
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// noSpecError says more about a folder that holds no spec. It is an fs.ErrNotExist.
type noSpecError string

func (e noSpecError) Error() string { return "this folder holds no spec; " + string(e) }
func (noSpecError) Unwrap() error   { return fs.ErrNotExist }

// sourcesIn finds a folder's spec by asking what its files would be if the
// folder lay in each format's usual place.
func sourcesIn(folder fs.FS) ([]string, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, err
	}
	is := func(home, file string) bool { return spec.Locate(home+file, []string{"loose/*"}).Role == spec.Source }
	var named, loose, deltas []string
	for _, e := range entries {
		switch name := e.Name(); {
		case name == "specs" && e.IsDir():
			err = fs.WalkDir(folder, name, func(file string, _ fs.DirEntry, err error) error {
				if is("openspec/changes/x/", file) {
					deltas = append(deltas, file)
				}
				return err
			})
		case is("specs/x/", name) || is(".kiro/specs/x/", name):
			named = append(named, name)
		case is("loose/", name):
			loose = append(loose, name)
		}
	}
	if len(named) == 0 && len(deltas) > 0 {
		return deltas, err
	}
	if len(named) == 0 {
		named = loose
		isChange := slices.Contains(loose, "proposal.md")
		if isChange || len(loose) > 1 {
			named = slices.DeleteFunc(loose, func(name string) bool { return spec.Locate("specs/x/"+name, nil).Role == spec.Companion })
		}
		if isChange && len(named) == 0 {
			return nil, noSpecError("the change has no delta at specs/CAPABILITY/spec.md")
		}
	}
	switch len(named) {
	case 0:
		return nil, noSpecError("name the spec's file")
	case 1:
		return named, err
	}
	return nil, fmt.Errorf("this folder holds several specs; name one of them, such as %s", slices.Min(named))
}

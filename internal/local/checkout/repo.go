// Package checkout reads a local repository through the git binary, and gives
// the gate the facts that can be known without GitHub. It writes nothing to
// the repository: not its index, its refs or its objects.
package checkout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"specwarrant/config"
)

var (
	// ErrNoRepository means that a folder is not in a git working tree.
	ErrNoRepository = errors.New("not inside a git working tree")
	// ErrNoDefaultBranch means that none of the usual names of a default branch exists.
	ErrNoDefaultBranch = errors.New("found no default branch (origin/HEAD, origin/main, origin/master, main or master)")
)

// Repo is a git working tree.
type Repo struct {
	// Root is the top folder, and CommonDir the git folder that its worktrees share.
	Root, CommonDir string
	// Branch is empty when HEAD is detached or has no commit yet.
	Branch         string
	index, objects string
	env            []string
}

// Ref is a commit and the name by which it was found.
type Ref struct{ Name, Commit string }

// Open finds the working tree that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	// Git's messages are matched below, so they must be in English.
	probe := Repo{Root: dir, env: []string{"LC_ALL=C"}}
	out, err := probe.git(ctx, "rev-parse", "--path-format=absolute",
		"--show-toplevel", "--git-common-dir", "--git-path", "index", "--git-path", "objects",
		"--revs-only", "--symbolic-full-name", "HEAD")
	if err != nil {
		if strings.Contains(err.Error(), "not a git repository") || strings.Contains(err.Error(), "must be run in a work tree") {
			return nil, ErrNoRepository
		}
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) < 4 || !filepath.IsAbs(lines[0]) || !filepath.IsAbs(lines[1]) {
		return nil, errors.New("git did not say where the repository is; specwarrant needs git 2.31 or later")
	}
	r := &Repo{Root: filepath.Clean(lines[0]), CommonDir: filepath.Clean(lines[1]), index: lines[2], objects: lines[3]}
	if branch, ok := strings.CutPrefix(lines[len(lines)-1], "refs/heads/"); ok {
		r.Branch = branch
	}
	return r, nil
}

// command prepares a git call. No caller passes a user's text in args except
// after "--"; names of refs go to cat-file on its input.
func (r *Repo) command(ctx context.Context, args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd := exec.CommandContext(ctx, "git", args...)
	stderr := new(bytes.Buffer)
	cmd.Dir, cmd.Stderr = r.Root, stderr
	cmd.Env = append(append(os.Environ(), "GIT_OPTIONAL_LOCKS=0"), r.env...)
	return cmd, stderr
}

// git runs a command, and returns its output without the last line break.
func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	cmd, stderr := r.command(ctx, args...)
	out, err := cmd.Output()
	return strings.TrimSuffix(string(out), "\n"), failure(args, stderr, err)
}

func failure(args []string, stderr *bytes.Buffer, err error) error {
	if err == nil {
		return nil
	}
	for args[0] == "-c" {
		args = args[2:]
	}
	return fmt.Errorf("git %s: %s (%w)", args[0], strings.Join(strings.Fields(stderr.String()), " "), err)
}

// saidNo reports whether git answered a question with no, rather than failed.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// with returns the repository with more variables in git's environment.
func (r *Repo) with(env ...string) *Repo {
	other := *r
	other.env = slices.Concat(env, r.env)
	return &other
}

// withoutIndex spares a command that has no use for the index from reading it,
// which takes long in a large repository.
func (r *Repo) withoutIndex() *Repo {
	return r.with("GIT_INDEX_FILE=" + filepath.Join(r.CommonDir, "specwarrant-no-index"))
}

// Resolve finds the commit that name stands for. An empty name stands for the
// default branch.
func (r *Repo) Resolve(ctx context.Context, name string) (Ref, error) {
	ref, _, err := r.resolve(ctx, name)
	return ref, err
}

// resolve also returns the commit's policy file, to spare the hook a call.
func (r *Repo) resolve(ctx context.Context, name string) (Ref, object, error) {
	names, missing := []string{name}, fmt.Errorf("%q is not a branch, tag or commit of this repository", name)
	if name == "" {
		missing = ErrNoDefaultBranch
		names = []string{
			"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
			"refs/heads/main", "refs/heads/master",
		}
	}
	var wanted []string
	for _, n := range names {
		wanted = append(wanted, n+"^{commit}", n+"^{commit}:"+config.PolicyPath)
	}
	found, err := r.read(ctx, wanted...)
	if err != nil {
		return Ref{}, object{}, err
	}
	for i, n := range names {
		if commit := found[2*i]; commit.kind == "commit" {
			short := strings.TrimPrefix(strings.TrimPrefix(n, "refs/remotes/"), "refs/heads/")
			return Ref{Name: short, Commit: commit.sha}, found[2*i+1], nil
		}
	}
	return Ref{}, object{}, missing
}

// Relative turns a path, absolute or from the current folder, into one from
// the root with forward slashes. The file need not exist.
func (r *Repo) Relative(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	dir, err := RealPath(filepath.Dir(abs))
	if err != nil {
		return "", err
	}
	rel, err := filepath.Rel(r.Root, filepath.Join(dir, filepath.Base(abs)))
	if err != nil || !filepath.IsLocal(rel) {
		return "", fmt.Errorf("%s is outside the repository at %s", path, r.Root)
	}
	return filepath.ToSlash(rel), nil
}

// Ignored reports whether git ignores the file, so that it never reaches a pull request.
func (r *Repo) Ignored(ctx context.Context, path string) (bool, error) {
	// Only a match is worth the index, which says whether the file is tracked anyway.
	_, err := r.withoutIndex().git(ctx, "check-ignore", "--quiet", "--", "./"+path)
	if err == nil {
		_, err = r.git(ctx, "check-ignore", "--quiet", "--", "./"+path)
	}
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// Files lists the working tree's files that git does not ignore.
func (r *Repo) Files(ctx context.Context) ([]string, error) {
	out, err := r.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	return fields(out), err
}

// fields splits the output of a command that was given -z.
func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

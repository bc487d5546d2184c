package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// These commands share one clone, in $WORK/clone.
var gitCommands = map[string]command{
	// git WHO ARG... runs git, with WHO's credentials for origin and for fork.
	"git": func(w *world, args []string) error { return w.git(args[0], args[1:]...) },

	// push WHO BRANCH [--from=BRANCH] [--message=TEXT] [--author=NAME] [--fork] FILE...
	// commits on the branch's tip and pushes. A FILE is PATH=SOURCE, or -PATH to
	// remove it, or PATH alone: the script's file at that path, or else new text.
	"push": func(w *world, args []string) error {
		err := w.push(args)
		// In a hurry, a claim commit can land between the fetch and the push.
		if err != nil && w.hurried && strings.Contains(w.ts.ReadFile("stderr"), "rejected") {
			return w.push(args)
		}
		return err
	},

	// rebase WHO BRANCH rebases a branch on main, and force-pushes it.
	"rebase": func(w *world, args []string) error {
		return w.rewrite(args[0], args[1], []string{"rebase", "-q", "origin/main"})
	},

	// squash WHO BRANCH makes a branch one commit, and force-pushes it.
	"squash": func(w *world, args []string) error {
		return w.rewrite(args[0], args[1], []string{"rebase", "-q", "origin/main"},
			[]string{"reset", "-q", "--soft", "origin/main"}, []string{"commit", "-q", "-m", "Squashed"})
	},

	// replace FILE OLD NEW [OUT] edits one of the script's files, which must hold OLD.
	"replace": func(w *world, args []string) error {
		text := w.ts.ReadFile(args[0])
		if !strings.Contains(text, lines(args[1])) {
			return fmt.Errorf("%s lacks %q", args[0], args[1])
		}
		out := args[0]
		if len(args) > 3 {
			out = args[3]
		}
		return writeFile(w.ts.MkAbs(out), []byte(strings.ReplaceAll(text, lines(args[1]), lines(args[2]))))
	},

	// repeat FILE N TEXT writes one of the script's files.
	"repeat": func(w *world, args []string) error {
		n, err := strconv.Atoi(args[1])
		w.ts.Check(err)
		return writeFile(w.ts.MkAbs(args[0]), []byte(strings.Repeat(lines(args[2]), n)))
	},

	// policy TEXT puts a policy with that YAML on main.
	"policy": func(w *world, args []string) error {
		_, err := w.as("owner").Write(w.ctx, "main", map[string]string{w.ts.Getenv("POLICY"): "version: 1\n" + lines(args[0]) + "\n"})
		return err
	},
}

func (w *world) clone() string { return filepath.Join(w.ts.Getenv("WORK"), "clone") }

func (w *world) git(who string, args ...string) error {
	origin, fork := w.as(who).GitURL(), w.as(who).In(who+"/shop").GitURL()
	if !w.cloned {
		w.cloned = true
		w.ts.Check(w.ts.Exec("git", "clone", "-q", origin, w.clone()))
	}
	config := fmt.Sprintf("[remote \"origin\"]\nurl = %s\nfetch = +refs/heads/*:refs/remotes/origin/*\n"+
		"[remote \"fork\"]\nurl = %s\nfetch = +refs/heads/*:refs/remotes/fork/*\n", origin, fork)
	w.ts.Check(writeFile(filepath.Join(w.clone(), ".git", "config"), []byte(config)))
	return w.ts.Exec("git", append([]string{"-C", w.clone()}, args...)...)
}

func (w *world) push(args []string) error {
	args, option := options(args)
	who, branch, remote := args[0], args[1], "origin"
	if option("fork") != "" {
		remote = "fork"
	}
	if err := w.git(who, "fetch", "-q", "--prune", remote); err != nil {
		return err
	}
	if w.git(who, "checkout", "-q", "-f", "-B", branch, remote+"/"+branch) != nil {
		w.ts.Check(w.git(who, "checkout", "-q", "-f", "-B", branch, remote+"/"+cmp.Or(option("from"), "main")))
	}
	for _, file := range args[2:] {
		w.ts.Check(w.edit(file))
	}
	w.ts.Check(w.git(who, "add", "-A"))
	author := cmp.Or(option("author"), who)
	w.ts.Check(w.git(who, "commit", "-q", "--allow-empty", "-m", cmp.Or(option("message"), "Work on "+branch),
		fmt.Sprintf("--author=%s <%s@example.com>", author, author)))
	return w.git(who, "push", "-q", remote, branch)
}

func (w *world) rewrite(who, branch string, steps ...[]string) error {
	steps = append([][]string{{"fetch", "-q", "origin"}, {"checkout", "-q", "-f", "-B", branch, "origin/" + branch}}, steps...)
	for _, step := range append(steps, []string{"push", "-q", "-f", "origin", branch}) {
		if err := w.git(who, step...); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) edit(file string) error {
	if path, remove := strings.CutPrefix(file, "-"); remove {
		return os.Remove(filepath.Join(w.clone(), path))
	}
	path, source, named := strings.Cut(file, "=")
	data, err := os.ReadFile(w.ts.MkAbs(cmp.Or(source, path)))
	if !named && errors.Is(err, fs.ErrNotExist) {
		w.edits++
		data, err = fmt.Appendf(nil, "edit %d\n", w.edits), nil
	}
	return errors.Join(err, writeFile(filepath.Join(w.clone(), path), data))
}

func writeFile(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, data, 0o600))
}

// Package hook answers Claude Code's PreToolUse hook: may this edit go ahead?
// It is a courtesy that spares an agent wasted work. The check is the lock.
//
// It runs before every edit, so it makes a few git calls whose cost does not
// grow with the repository. It reads the whole working tree only before a refusal.
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"specwarrant/config"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/local/checkout"
)

// maxCall bounds a tool call, which holds the text to be written.
const maxCall = 64 << 20

// Refusal is the reason for which an edit is blocked, and the next step.
type Refusal struct{ Why, Next string }

func (r *Refusal) Error() string { return r.Why + " Next: " + r.Next }

// call is the hook's input.
type call struct {
	Dir   string    `json:"cwd"`
	Tool  string    `json:"tool_name"`
	Input toolInput `json:"tool_input"`
}

// Run reads a tool call, and returns nil if it may go ahead. Any error blocks
// it: a *Refusal, or a fault or a panic of the hook's own. An edit that may go ahead can still draw a warning.
func Run(ctx context.Context, input io.Reader, now time.Time, warn func(string)) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the hook failed, so the edit is blocked: %v", p)
		}
	}()
	err = run(ctx, input, now, warn)
	if _, refused := errors.AsType[*Refusal](err); err != nil && !refused {
		return fmt.Errorf("the hook could not judge this edit, so it is blocked: %w", err)
	}
	return err
}

func run(ctx context.Context, input io.Reader, now time.Time, warn func(string)) error {
	var c call
	if err := json.NewDecoder(io.LimitReader(input, maxCall)).Decode(&c); err != nil {
		return fmt.Errorf("standard input must be a PreToolUse call, as JSON of at most %d MB: %w", maxCall>>20, err)
	}
	if c.Tool == "" {
		return errors.New("the call has no tool_name")
	}
	if !slices.Contains([]string{"Write", "Edit", "MultiEdit", "NotebookEdit"}, c.Tool) {
		return nil
	}
	targets, err := c.targets()
	if err != nil {
		return err
	}
	for _, target := range targets {
		if err := checkEdit(ctx, c, target, now, warn); err != nil {
			return err
		}
	}
	return nil
}

// targets returns each file that the call may write. There can be two for one
// path, as "link/.." differs between a tool that tidies paths and the system.
func (c call) targets() ([]string, error) {
	dir, err := filepath.Abs(cmp.Or(c.Dir, "."))
	if err != nil {
		return nil, err
	}
	var targets []string
	for _, path := range []string{c.Input.FilePath, c.Input.NotebookPath} {
		if path == "" {
			continue
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
		for _, spelling := range []string{path, filepath.Clean(path)} {
			target, err := checkout.RealPath(spelling)
			if err != nil {
				return nil, err
			}
			targets = append(targets, target)
		}
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("the %s call has no file_path or notebook_path", c.Tool)
	}
	return slices.Compact(targets), nil
}

func checkEdit(ctx context.Context, c call, target string, now time.Time, warn func(string)) error {
	if isKept(target) {
		return &Refusal{
			Why:  target + " is the App's word on a claim, and is not to be edited.",
			Next: "run `specwarrant wait` to refresh it.",
		}
	}
	repo, err := checkout.Open(ctx, existingParent(target))
	if errors.Is(err, checkout.ErrNoRepository) {
		return nil
	} else if err != nil {
		return err
	}
	claims := inBackground(func() (claimFiles, error) { return readClaims(repo.Root) })
	base, err := repo.Base(ctx, "")
	if errors.Is(err, checkout.ErrNoDefaultBranch) {
		return nil
	}
	if err != nil || !base.Configured || base.Policy.Observe {
		return err
	}
	path, err := repo.Relative(target)
	if err != nil {
		return err
	}
	if _, ok := claim.IDOf(path); ok {
		return guardClaim(c, target, path)
	}
	// Spec tools write some companions before the spec. One that is still alone when it is pushed is code to the check.
	if spec.Locate(path, base.Policy.Specs).Role == spec.Companion {
		return nil
	}
	if paper, err := repo.IsPaper(ctx, base, path); paper || err != nil {
		return err
	}
	if err := facts.Unusable(base.Faults); err != nil {
		// The policy stays editable, so that a broken one can be repaired.
		if path == config.PolicyPath {
			return nil
		}
		return fmt.Errorf("on %s, %w", base.Name, err)
	}
	var warning string
	b := branch{repo: repo, base: base.Ref, policy: base.Policy, now: now, all: claims, warn: func(text string) { warning = text }}
	ignored := inBackground(func() (bool, error) { return repo.Ignored(ctx, path) })
	verdict := b.mayEdit(ctx, path)
	// A file that git ignores never reaches a pull request.
	if harmless, err := ignored(); (verdict != nil || warning != "") && (harmless || err != nil) {
		return err
	}
	if warning != "" {
		warn(warning)
	}
	return verdict
}

// inBackground starts work at once, and returns a function that waits for its result.
// A panic in work is raised again by that function.
func inBackground[T any](work func() (T, error)) func() (T, error) {
	result := sync.OnceValues(work)
	go func() {
		defer func() { _ = recover() }()
		_, _ = result()
	}()
	return result
}

func existingParent(path string) string {
	for {
		dir := filepath.Dir(path)
		info, err := os.Stat(dir)
		if exists := err == nil && info.IsDir(); exists || dir == path {
			return dir
		}
		path = dir
	}
}

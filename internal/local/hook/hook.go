// Package hook answers a coding agent before it uses a tool: may this edit go ahead?
// It is a courtesy that spares an agent wasted work. The check is the lock.
//
// It runs before every edit, so it makes a few git calls whose cost does not
// grow with the repository. It reads the whole working tree only before a
// refusal, and only while a merged spec may still be waiting to be built.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"specwarrant/config"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
)

// Refusal is the reason for which an edit is blocked, and the next step.
type Refusal struct{ Why, Next string }

func (r *Refusal) Error() string { return r.Why + " Next: " + r.Next }

// Run reads a tool call, and answers it. A fault or a panic of the hook's own blocks the edit, as a *Refusal does.
func Run(ctx context.Context, input io.Reader, now time.Time) (answer Answer) {
	agent := claudeCode
	defer func() {
		if p := recover(); p != nil {
			answer = agent.block(fmt.Errorf("%v", p))
		}
	}()
	c, err := readCall(ctx, input)
	agent = c.dialect(arguments{})
	if err != nil {
		return agent.block(err)
	}
	if _, changesFiles := tools[c.Tool]; !changesFiles {
		return agent.allow("")
	}
	args, err := c.arguments()
	agent = c.dialect(args)
	if err != nil {
		return agent.block(err)
	}
	edits, err := args.edits(c.Tool)
	if errors.Is(err, errNoArguments) {
		return agent.allow(err.Error())
	} else if err != nil {
		return agent.block(err)
	}
	j := judge{now: now, workspaces: map[string]*workspace{}}
	if err := j.checkAll(ctx, c, edits); err != nil {
		return agent.block(err)
	}
	return agent.allow(j.warning)
}

// judge checks the edits of one call.
type judge struct {
	now time.Time
	// workspaces is by folder, so that a patch to many files asks git once for each.
	workspaces map[string]*workspace
	// warning is the first that an edit drew.
	warning string
}

// checkAll stops at the first refusal, since an agent applies all of a call or none of it.
func (j *judge) checkAll(ctx context.Context, c call, edits []edit) error {
	for _, e := range edits {
		targets, err := c.targets(e.path)
		if err != nil {
			return err
		}
		for _, target := range targets {
			if err := j.check(ctx, e, target); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *judge) check(ctx context.Context, e edit, target string) (err error) {
	if isKept(target) {
		return &Refusal{
			Why:  target + " is the App's word on a claim, and is not to be edited.",
			Next: "run `specwarrant wait` to refresh it.",
		}
	}
	dir := existingParent(target)
	w, known := j.workspaces[dir]
	if !known {
		w, err = openWorkspace(ctx, dir)
		j.workspaces[dir] = w
	}
	if w == nil || err != nil {
		return err
	}
	if w.headOnly && !w.base.Configured {
		j.warning = cmp.Or(j.warning, "The hook found no policy, so this edit was not checked. "+
			"This clone lacks the default branch. To get it, "+fetchDefault+".")
	}
	if !w.base.Configured || w.base.Policy.Observe {
		return nil
	}
	path, err := w.repo.Relative(target)
	if err != nil {
		return err
	}
	if _, ok := claim.IDOf(path); ok {
		return guardClaim(e, target, path)
	}
	return w.explain(j.checkFile(ctx, w, path))
}

// checkFile judges an edit to any file but a claim.
func (j *judge) checkFile(ctx context.Context, w *workspace, path string) error {
	repo, base := w.repo, w.base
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
	b := branch{repo: repo, base: base.Ref, policy: base.Policy, headOnly: w.headOnly, now: j.now, all: w.claims}
	b.warn = func(text string) { warning = text }
	ignored := inBackground(func() (bool, error) { return repo.Ignored(ctx, path) })
	verdict := b.mayEdit(ctx, path)
	// A file that git ignores never reaches a pull request.
	if harmless, err := ignored(); (verdict != nil || warning != "") && (harmless || err != nil) {
		return err
	}
	j.warning = cmp.Or(j.warning, warning)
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

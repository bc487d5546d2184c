package handlers

import (
	"path"
	"slices"
	"strings"

	"specwarrant/config"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/record/event"
	"specwarrant/internal/server/store"
)

const (
	branchPrefix = "refs/heads/"
	// GitHub cuts a push's lists at these lengths, and does not say so.
	maxCommits = 2048
	maxFiles   = 3000
)

type pushEvent struct {
	envelope
	Ref, Before, After       string
	Created, Deleted, Forced bool
	Commits                  []struct{ Added, Modified, Removed []string }
}

func (e pushEvent) effect(in *intake) bool {
	name, isBranch := strings.CutPrefix(e.Ref, branchPrefix)
	if !isBranch || e.Deleted || in.Repo.ID == 0 {
		return false
	}
	push := event.Push{Before: e.Before, After: e.After, By: e.Sender.actor(), At: e.Repository.PushedAt.UTC()}
	if e.Created || strings.Trim(e.Before, "0") == "" {
		push.Before = ""
	}
	if push.At.IsZero() {
		push.At = in.now
	}
	in.Pushes = []store.BranchPush{{HeadRepo: in.Repo.ID, Branch: name, Push: push}}

	// Most pushes to a base change no verdict, and waking its pull requests for each would spend
	// the installation's budget. Unless the rules may have changed, one job finds the few to wake.
	in.MovedBranch = name
	isDefault := name == e.Repository.DefaultBranch
	switch {
	case isDefault && strings.EqualFold(in.Repo.Name, ".github") && e.mayTouch(config.PolicyPath, path.Base(config.PolicyPath)):
		in.wakeInstallation()
	case isDefault && e.mayTouch(config.PolicyPath):
		in.EnqueueAll = true
	case e.mayTouch(config.PolicyPath) || e.mayTouch(owners.Paths...):
		in.EnqueueBase = name
	}
	return true
}

// mayTouch is false only if the payload proves that the push left the paths alone.
func (e pushEvent) mayTouch(paths ...string) bool {
	if e.Forced || len(e.Commits) == 0 || len(e.Commits) >= maxCommits {
		return true
	}
	for _, c := range e.Commits {
		files := slices.Concat(c.Added, c.Modified, c.Removed)
		unlisted := c.Added == nil && c.Modified == nil && c.Removed == nil
		if unlisted || len(files) >= maxFiles || slices.ContainsFunc(files, func(f string) bool { return slices.Contains(paths, f) }) {
			return true
		}
	}
	return false
}

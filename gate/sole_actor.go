package gate

import (
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"specwarrant/internal/change"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

// soleActor reports whether one of logins opened the pull request and wrote all of its code.
// Someone else may bring the branch up to date, since that adds nothing of theirs.
func (in inputs) soleActor(logins []string) bool {
	author := in.Pull.Author
	listed := named(logins, author.Login) || (author.IsCopilot() && slices.ContainsFunc(logins, ledger.NamesCopilot))
	if !listed || len(in.Pushes) == 0 {
		return false
	}
	// Git history has names and no account ids, nor the heads between which a push moved.
	if author.ID == 0 {
		return !slices.ContainsFunc(in.Pushes, func(p event.Push) bool { return p.By.Login != author.Login })
	}
	others := filter(in.Pushes, func(p event.Push) bool { return p.By.ID != author.ID && !in.people.isApp(p.By) })
	// Every push is looked at, so that all the heads are fetched in one round.
	return len(others) <= maxCompared && len(filter(others, func(p event.Push) bool { return !onlyUpdates(in, p) })) == 0
}

// onlyUpdates reports whether a push left the pull request's own edits as they were.
func onlyUpdates(in inputs, p event.Push) bool {
	before, after := in.lazy.content(p.Before), in.lazy.content(p.After)
	if before == nil || after == nil || !slices.Equal(before.Paper, after.Paper) {
		return false
	}
	merged := 0
	return slices.EqualFunc(before.Code, after.Code, func(was, now change.File) bool {
		if was.Path != now.Path || was.BaseMode != now.BaseMode || was.HeadMode != now.HeadMode {
			return false
		}
		if was.Base == now.Base {
			return was.Head == now.Head
		}
		merged++
		return merged <= maxCompared && isCleanMerge(in, was, now)
	})
}

// isCleanMerge reports whether a file that the base edited too holds both sides' edits, and no other.
func isCleanMerge(in inputs, was, now change.File) bool {
	oldBase, oldHead := in.lazy.blobText(was.Base), in.lazy.blobText(was.Head)
	newBase, newHead := in.lazy.blobText(now.Base), in.lazy.blobText(now.Head)
	if slices.Contains([]string{oldBase, oldHead, newBase, newHead}, "") {
		return false
	}
	return editedLines(oldBase, oldHead) == editedLines(newBase, newHead) && editedLines(oldBase, newBase) == editedLines(oldHead, newHead)
}

// editedLines returns the lines that are removed and added, without their numbers or their neighbours.
func editedLines(before, after string) string {
	var edited strings.Builder
	for line := range strings.Lines(string(diff.Diff("a", []byte(before), "b", []byte(after)))) {
		if line[0] == '+' || line[0] == '-' {
			edited.WriteString(line)
		}
	}
	return edited.String()
}

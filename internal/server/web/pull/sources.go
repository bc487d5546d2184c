package pull

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	content "specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/github"
)

const (
	// patience is how long a page waits for GitHub before it goes on without the code.
	patience = 5 * time.Second
	// One page reads at most maxSources files, which is one call, and keeps maxSourceBytes of them.
	maxSources     = 100
	maxSourceBytes = 1 << 20
	maxFileBytes   = 512 << 10
)

// problem says why a file has no lines.
type problem string

const (
	unanswered problem = "GitHub did not send this file."
	absent     problem = "This commit has no such file."
	notText    problem = "This file is not UTF-8 text, so it is not shown."
	tooLarge   problem = "This file is too large to show here."
	noRoom     problem = "This page has no room for more files."
)

type file struct {
	highlighted
	problem problem
}

// whyNotShown is for a file that lacks the lines that were wanted of it.
func (f file) whyNotShown() string { return string(cmp.Or(f.problem, "The file has no such line.")) }

// wanted names the files to read at the head, and those among them to read as they were before the pull request too.
type wanted struct{ files, earlier []string }

// sources holds files by their paths.
type sources struct {
	files, earlier map[string]file
	// unanswered is true when a call to GitHub failed.
	unanswered bool
}

func (s sources) file(path string) file        { return fileIn(s.files, path) }
func (s sources) earlierFile(path string) file { return fileIn(s.earlier, path) }

func fileIn(files map[string]file, path string) file {
	if f, ok := files[path]; ok {
		return f
	}
	return file{problem: unanswered}
}

// fetch returns what it could read, even with an error. The calls do not grow with the number of files.
func fetch(ctx context.Context, gh *github.Repo, base, head string, want wanted) (sources, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	now, err := gh.Tree(ctx, head)
	if err != nil {
		return sources{unanswered: true}, err
	}
	ids := blobIDs(now, want.files)
	var before content.Diff
	var uncompared error
	if len(want.earlier) > 0 {
		before, _, uncompared = gh.Diff(ctx, base, "", head)
	}
	if uncompared != nil {
		want.earlier = nil
	}
	blobs, err := readBlobs(ctx, gh, append(ids, blobIDs(before.Base, want.earlier)...))
	if err != nil {
		return sources{unanswered: true}, errors.Join(uncompared, err)
	}
	return sources{filesOf(now, want.files, blobs), filesOf(before.Base, want.earlier, blobs), uncompared != nil}, uncompared
}

func blobIDs(t *tree.Tree, paths []string) []string {
	var ids []string
	for _, path := range paths {
		ids = append(ids, t.Blob(path))
	}
	return ids
}

// readBlobs prefers the earlier ids, and leaves out those that there is no room for.
func readBlobs(ctx context.Context, gh *github.Repo, wanted []string) (map[string]content.Blob, error) {
	var ids []string
	for _, id := range wanted {
		if id != "" && len(ids) < maxSources && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	blobs, err := gh.Peek(ctx, ids, maxSourceBytes)
	if err != nil {
		return nil, err
	}
	// Large files crowd the others out of a reply, so those that fit are asked for again, now that the sizes are known.
	var again []string
	room, crowded := int64(maxSourceBytes), false
	for _, id := range ids {
		switch b := blobs[id]; {
		case b.Size > maxFileBytes:
			crowded = true
		case b.Size > room:
			crowded = true
			delete(blobs, id)
		case b.IsWhole():
			room -= b.Size
		default:
			room, again = room-b.Size, append(again, id)
		}
	}
	if !crowded || len(again) == 0 {
		return blobs, nil
	}
	rest, err := gh.Peek(ctx, again, maxSourceBytes)
	maps.Copy(blobs, rest)
	return blobs, err
}

func filesOf(t *tree.Tree, paths []string, blobs map[string]content.Blob) map[string]file {
	files := map[string]file{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		switch b, read := blobs[t.Blob(path)]; {
		case t.Blob(path) == "":
			files[path] = file{problem: absent}
		case !read:
			files[path] = file{problem: noRoom}
		case b.Size > maxFileBytes:
			files[path] = file{problem: tooLarge}
		case !b.IsWhole() || bytes.IndexByte(b.Data, 0) >= 0:
			files[path] = file{problem: notText}
		default:
			files[path] = file{highlighted: highlight(path, content.SplitLines(b.Data))}
		}
	}
	return files
}

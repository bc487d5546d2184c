package change

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/spec"
)

// maxLinkHops is the longest chain of links that Linux follows.
const maxLinkHops = 40

// IsGuarded reports whether a file steers the gate, CI or an agent. Letter case
// is ignored because some file systems ignore it.
func IsGuarded(file string) bool {
	isFile := func(name string) bool { return strings.EqualFold(name, file) }
	isPolicy := isFile(".github/specwarrant.yml") || isFile("specwarrant.yml")
	return isPolicy || slices.ContainsFunc(owners.Paths, isFile) || spec.IsInstructions(file)
}

// LinkTargets holds the files and folders that guarded links lead to or through.
type LinkTargets []string

// Hold reports whether editing the file changes what a guarded link reads.
func (targets LinkTargets) Hold(file string) bool {
	return slices.ContainsFunc(targets, func(t string) bool { return t == "." || strings.HasPrefix(file+"/", t+"/") })
}

// GuardedTargets follows the guarded links of a tree. It reads nothing if there are none.
func GuardedTargets(ctx context.Context, blobs Blobs, t *tree.Tree) (LinkTargets, error) {
	return newContents(blobs, "").followLinks(ctx, t)
}

func (c *contents) followLinks(ctx context.Context, t *tree.Tree) (LinkTargets, error) {
	links := t.Links()
	if err := c.fetch(ctx, linkBlobs(links)); err != nil {
		return nil, err
	}
	var targets LinkTargets
	// A link inside a guarded target is guarded too.
	for {
		i := slices.IndexFunc(links, func(link tree.Item) bool { return IsGuarded(link.Path) || targets.Hold(link.Path) })
		if i < 0 {
			return targets, nil
		}
		targets = append(targets, c.follow(t, links[i].Path)...)
		links = slices.Delete(links, i, i+1)
	}
}

// linkBlobs lists every link if one is guarded, because its way may lead through any other.
func linkBlobs(links []tree.Item) []string {
	if !slices.ContainsFunc(links, func(link tree.Item) bool { return IsGuarded(link.Path) }) {
		return nil
	}
	var shas []string
	for _, link := range links {
		shas = append(shas, link.SHA)
	}
	return shas
}

// follow returns the links on the way from a path to its file, and that file unless it lies outside the repository.
func (c *contents) follow(t *tree.Tree, file string) (way []string) {
	at, ahead := ".", strings.Split(file, "/")
	for len(ahead) > 0 {
		next := path.Join(at, ahead[0])
		ahead = ahead[1:]
		entry := t.Find(next)
		if entry.Mode != tree.ModeSymlink {
			at = next
			continue
		}
		way = append(way, next)
		target := string(c.read[entry.SHA].Data)
		if len(way) > maxLinkHops || target == "" || path.IsAbs(target) {
			return way
		}
		ahead = append(strings.Split(target, "/"), ahead...)
	}
	if fs.ValidPath(at) {
		way = append(way, at)
	}
	return way
}

// guardLinkTargets marks the changed files that a guarded link leads to.
func (l *loader) guardLinkTargets(ctx context.Context) error {
	targets, err := l.files.followLinks(ctx, l.head)
	for i, f := range l.out.Code {
		l.out.Code[i].Linked = targets.Hold(f.Path)
		l.out.Code[i].Test = f.Test && !l.out.Code[i].Linked
	}
	for _, file := range l.out.Paper {
		if _, isRecord := recordID(file); !isRecord && targets.Hold(file) {
			l.addSideEffect(file, Linked)
		}
	}
	return err
}

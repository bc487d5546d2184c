package github

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

// comparison is a head against one tip of its base. The merge base's tree is
// not in it, because the cache of trees holds that and counts its size.
type comparison struct {
	tip, head, mergeBase string
	files                []tree.Change
	commits              []change.Commit
	// roots and outside are the joints of commits.
	roots, outside []string
}

func (c *comparison) bytes() int {
	n := 0
	for _, f := range c.files {
		n += 150 + len(f.Path)
	}
	for _, commit := range c.commits {
		n += 80 + len(commit.Message)
	}
	return n
}

type compareReply struct {
	BaseCommit      compareCommit `json:"base_commit"`
	MergeBaseCommit compareCommit `json:"merge_base_commit"`
	TotalCommits    int           `json:"total_commits"`
	Commits         []compareCommit
	Files           []compareFile
}

type compareCommit struct {
	SHA     string
	Parents []struct{ SHA string }
	Commit  struct {
		Message string
		Tree    struct{ SHA string }
	}
}

type compareFile struct {
	SHA, Filename, Status, Patch string
	Previous                     string `json:"previous_filename"`
}

// Diff compares head, a full commit id, with its merge base in base, a branch
// or a commit. It also returns the commit that base stood at.
//
// baseTip is where the caller believes base to be, and may be empty. If that
// comparison is cached there is no call; otherwise GitHub is asked by base, and
// the tip that comes back may be another.
func (r gitClient) Diff(ctx context.Context, base, baseTip, head string) (change.Diff, string, error) {
	c, err := r.comparison(ctx, base, baseTip, head)
	if err != nil {
		return change.Diff{}, "", fmt.Errorf("compare %s with %s: %w", head, base, err)
	}
	t, err := r.Tree(ctx, c.mergeBase)
	if err != nil {
		return change.Diff{}, "", err
	}
	return change.Diff{Head: head, MergeBase: c.mergeBase, Base: t, Files: c.files, Commits: c.commits}, c.tip, nil
}

func (r gitClient) comparison(ctx context.Context, base, baseTip, head string) (*comparison, error) {
	if !fullID.MatchString(head) {
		return nil, fmt.Errorf("%q is not a commit id", head)
	}
	fetch := func(ctx context.Context) (*comparison, error) { return r.compare(ctx, base, head) }
	if fullID.MatchString(base) {
		return r.app.diffs.load(ctx, r.key(base+head), fetch)
	}
	if c, ok := r.app.diffs.GetIfPresent(r.key(baseTip + head)); ok && c.tip == baseTip {
		return c, nil
	}
	return fetch(ctx)
}

// cacheComparison stores c, also under its head alone for extendDiff to find.
func (r gitClient) cacheComparison(c *comparison) {
	r.app.diffs.Set(r.key(c.tip+c.head), c)
	r.app.diffs.Set(r.key(c.head), c)
}

func (r gitClient) compare(ctx context.Context, base, head string) (*comparison, error) {
	var reply compareReply
	_, err := r.api.get(ctx, r.path("compare/%s...%s", url.PathEscape(base), head), &reply)
	if diffTooSlow(err) {
		reply, err = r.compareWithoutFiles(ctx, base, head)
	}
	if err != nil {
		return nil, err
	}
	c := &comparison{tip: reply.BaseCommit.SHA, head: head, mergeBase: reply.MergeBaseCommit.SHA}
	if c.tip == "" || c.mergeBase == "" {
		return nil, errIncomplete
	}
	var baseTree *tree.Tree
	g, both := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		baseTree, err = r.Tree(both, c.mergeBase)
		return err
	})
	if len(reply.Commits) != reply.TotalCommits {
		g.Go(func() (err error) {
			reply.Commits, err = r.allCommits(both, c.tip, head, reply.TotalCommits)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	c.roots, c.outside = joints(reply.Commits)
	headTreeID := ""
	for _, commit := range reply.Commits {
		c.commits = append(c.commits, change.Commit{SHA: commit.SHA, Message: commit.Commit.Message})
		if commit.SHA == head {
			headTreeID = commit.Commit.Tree.SHA
		}
	}
	if head != c.mergeBase {
		if err := r.findFiles(ctx, c, baseTree, reply.Files, headTreeID); err != nil {
			return nil, err
		}
	}
	r.cacheComparison(c)
	return c, nil
}

// findFiles believes GitHub's list only if it turns the merge base's tree into
// one with the head's id. It does not when the list is cut at 300 files, or
// when modes matter, which the list omits: a new executable, link or submodule.
// The trees themselves are compared then.
func (r gitClient) findFiles(ctx context.Context, c *comparison, base *tree.Tree, listed []compareFile, headTreeID string) error {
	c.files = listedChanges(base, listed)
	r.keepPatches(base, listed)
	if headTreeID != "" && treeID(base.Apply(c.files), base) == headTreeID {
		return nil
	}
	head, err := r.Tree(ctx, c.head)
	c.files = tree.Diff(base, head)
	return err
}

// listedChanges reads GitHub's list as changes to base. Old ids come from base, since
// the list gives one id a file, and for a removed file it is the old one.
func listedChanges(base *tree.Tree, listed []compareFile) []tree.Change {
	heads := map[string]string{}
	for _, f := range listed {
		switch f.Status {
		case "removed":
			heads[f.Filename] = ""
		case "renamed":
			heads[f.Previous] = ""
		}
	}
	// A second pass, because another file may have taken a freed path.
	for _, f := range listed {
		if f.Status != "removed" {
			heads[f.Filename] = f.SHA
		}
	}
	return changesTo(base, heads)
}

// changesTo turns new ids by path, empty for a removal, into sorted changes.
func changesTo(base *tree.Tree, heads map[string]string) []tree.Change {
	var changes []tree.Change
	for _, path := range slices.Sorted(maps.Keys(heads)) {
		c := tree.Change{Path: path, Head: heads[path]}
		if e := base.Find(path); e.Sub == nil {
			c.Base, c.BaseMode, c.Submodule = e.SHA, e.SpecialMode(), e.Mode == tree.ModeSubmodule
		}
		if c.Head != "" {
			c.HeadMode = c.BaseMode
		}
		if c.Base != c.Head {
			changes = append(changes, c)
		}
	}
	return changes
}

// allCommits pages by commit ids, which a push cannot move.
func (r gitClient) allCommits(ctx context.Context, tip, head string, total int) ([]compareCommit, error) {
	if total > 100*maxPages {
		return nil, fmt.Errorf("%d commits: %w", total, errTooLong)
	}
	pages := make([][]compareCommit, (total+99)/100)
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for i := range pages {
		g.Go(func() error {
			var reply compareReply
			_, err := r.api.get(ctx, r.path("compare/%s...%s?per_page=100&page=%d", tip, head, i+1), &reply)
			pages[i] = reply.Commits
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	commits := slices.Concat(pages...)
	if len(commits) != total {
		return nil, errIncomplete
	}
	return commits, nil
}

// extendDiff caches the comparison of a commit that the App has just made, from
// its parent's. written holds the ids of the plain files that it wrote, by path.
func (r gitClient) extendDiff(parent string, commit change.Commit, written map[string]string) {
	old, ok := r.app.diffs.GetIfPresent(r.key(parent))
	if !ok {
		return
	}
	base, ok := r.cachedTrees().find(old.mergeBase)
	if !ok {
		return
	}
	for path := range written {
		if mode := base.Find(path).Mode; mode != "" && mode != modePlain {
			return
		}
	}
	c := *old
	c.head = commit.SHA
	if len(old.commits) == 0 {
		c.roots = []string{commit.SHA}
	}
	c.commits = append(slices.Clip(old.commits), commit)
	c.files = slices.DeleteFunc(slices.Clone(old.files), func(f tree.Change) bool { return written[f.Path] != "" })
	c.files = append(c.files, changesTo(base, written)...)
	slices.SortFunc(c.files, func(a, b tree.Change) int { return cmp.Compare(a.Path, b.Path) })
	r.cacheComparison(&c)
}

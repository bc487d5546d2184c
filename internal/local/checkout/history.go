package checkout

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

// Landing is a commit on a branch's first-parent history: a merge, a squash or
// a direct commit.
type Landing struct {
	Commit, Message string

	parent string
	// author wrote the commit, or the branch that it merges.
	author string
}

type commit struct {
	parents         []string
	author, message string
}

func parseCommit(o object) commit {
	header, message, _ := strings.Cut(string(o.Data), "\n\n")
	c := commit{message: strings.TrimRight(message, "\n")}
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "parent":
			c.parents = append(c.parents, value)
		case "author":
			c.author, _, _ = strings.Cut(value, " <")
		}
	}
	return c
}

// History returns the last landings up to tip, oldest first. It leaves out a
// commit with no parent here, as that would seem to add the whole repository.
func (r *Repo) History(ctx context.Context, tip string, last int) ([]Landing, error) {
	out, err := r.git(ctx, "rev-list", "--first-parent", "--min-parents=1", "--reverse", "--parents",
		"--max-count="+strconv.Itoa(last), tip, "--")
	if err != nil {
		return nil, err
	}
	var landings []Landing
	var names []string
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		landings = append(landings, Landing{Commit: ids[0], parent: ids[1]})
		written := ids[0]
		if len(ids) > 2 {
			written = ids[2]
		}
		names = append(names, ids[0], written)
	}
	commits, err := r.read(ctx, names...)
	if err != nil {
		return nil, err
	}
	for i := range landings {
		landings[i].Message, landings[i].author = parseCommit(commits[2*i]).message, parseCommit(commits[2*i+1]).author
	}
	return landings, nil
}

// Replay judges each landing of a History as a pull request under a policy.
// Its message stands in for the description, and its author for who pushed.
func (r *Repo) Replay(ctx context.Context, landings []Landing, p gate.Policy, visit func(Landing, Forecast) error) error {
	if len(landings) == 0 {
		return nil
	}
	base, err := r.tree(ctx, landings[0].parent)
	if err != nil {
		return err
	}
	keys, err := warrant.Throwaway()
	if err != nil {
		return err
	}
	for _, l := range landings {
		d := change.Diff{Head: l.Commit, MergeBase: l.parent, Base: base}
		d.Files, err = r.changes(ctx, l.parent, l.Commit)
		if err != nil {
			return err
		}
		f := localFacts(facts.Rules{Policy: p}, l.Commit)
		f.Change, err = facts.LoadChange(ctx, r, d, p, "", l.Message)
		if err != nil {
			return fmt.Errorf("replay %.12s: %w", l.Commit, err)
		}
		f.Pull.Author = ledger.Actor{Login: l.author, Bot: strings.HasSuffix(l.author, "[bot]")}
		f.Pushes = []event.Push{{After: l.Commit, By: f.Pull.Author}}
		forecast, err := forecaster{r, keys}.forecast(ctx, f, d)
		if err != nil {
			return fmt.Errorf("replay %.12s: %w", l.Commit, err)
		}
		if err := visit(l, forecast); err != nil {
			return err
		}
		base = d.HeadTree()
	}
	return nil
}

// ChangesSince returns what has changed up to tip, from just before the last landing that touched path.
// It returns nothing if the history here does not go back that far.
func (r *Repo) ChangesSince(ctx context.Context, tip, path string) ([]tree.Change, error) {
	out, err := r.withoutIndex().git(ctx, "rev-list", "--first-parent", "--max-count=1", tip, "--", ":(literal)"+path)
	if err != nil || out == "" {
		return nil, err
	}
	before, err := r.read(ctx, out+"^")
	if err != nil || before[0].kind != "commit" {
		return nil, err
	}
	return r.changes(ctx, before[0].sha, tip)
}

// changes compares two commits without listing either whole.
func (r *Repo) changes(ctx context.Context, from, to string) ([]tree.Change, error) {
	out, err := r.withoutIndex().git(ctx, "diff-tree", "-r", "-z", "--no-abbrev", "--ignore-submodules=none", from, to, "--")
	var before, after []tree.Item
	// Each file is ":oldmode newmode oldid newid status", then its path.
	for rest := fields(out); len(rest) >= 2; rest = rest[2:] {
		const absent = "000000"
		words := strings.Fields(strings.TrimPrefix(rest[0], ":"))
		if words[0] != absent {
			before = append(before, tree.Item{Path: rest[1], Mode: words[0], SHA: words[2]})
		}
		if words[1] != absent {
			after = append(after, tree.Item{Path: rest[1], Mode: words[1], SHA: words[3]})
		}
	}
	return tree.Diff(tree.Build("", before), tree.Build("", after)), err
}

// Authors lists the distinct people who wrote the latest commits, by name. It is empty for a shallow clone, which cannot tell.
func (r *Repo) Authors(ctx context.Context) ([]string, error) {
	if shallow, err := r.git(ctx, "rev-parse", "--is-shallow-repository"); err != nil || shallow == "true" {
		return nil, err
	}
	out, err := r.log(ctx, "--all", "--max-count=500", "-z", "--format=%aN")
	names := slices.DeleteFunc(fields(out), func(name string) bool { return strings.HasSuffix(name, "[bot]") })
	slices.Sort(names)
	return slices.Compact(names), err
}

package facts_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
)

const (
	lax      = "version: 1\ndefault_route: exempt\n"
	reviewed = "version: 1\ndefault_route: review\n"
	broken   = "version: 1\nno_such_key: exempt\n"
	// These two stand for blobs that are too large to be read, and that cannot be fetched.
	huge, lost = "huge", "lost"
)

var errLost = errors.New("the blob is lost")

// history is a source with one file's versions, newest first. A file's content is its blob id.
type history []string

func (history) Blobs(_ context.Context, shas []string) (map[string]change.Blob, error) {
	blobs := map[string]change.Blob{}
	for _, sha := range shas {
		blobs[sha] = change.Blob{Data: []byte(sha), Size: int64(len(sha))}
	}
	if slices.Contains(shas, lost) {
		return nil, errLost
	}
	blobs[huge] = change.Blob{Size: change.MaxBlob + 1}
	return blobs, nil
}

func (h history) Versions(_ context.Context, _, _ string, limit int) iter.Seq2[facts.Version, error] {
	return func(yield func(facts.Version, error) bool) {
		for _, sha := range h[:min(len(h), limit)] {
			if !yield(facts.Version{SHA: sha}, nil) {
				return
			}
		}
	}
}

func (history) CommitMessage(context.Context, string) (string, error) { return "", nil }

func (h history) file(repo int64, path string) facts.File {
	if len(h) == 0 {
		return facts.File{}
	}
	return facts.File{Source: h, RepoID: repo, Path: path, Version: facts.Version{SHA: h[0]}}
}

func describe(faults []gate.Fault) string {
	var words []string
	for _, f := range faults {
		words = append(words, fmt.Sprintf("%s:%d", f.File, f.Line))
		if f.Fatal {
			words = append(words, "fatal")
		}
		if f.Proposed {
			words = append(words, "proposed")
		}
	}
	return strings.Join(words, " ")
}

func TestReadRules(t *testing.T) {
	for name, c := range map[string]struct {
		policy, floor, owners history
		floorRepo             int64
		route                 gate.Route
		faults                string
	}{
		"no files":                {route: gate.Approve},
		"a good policy":           {policy: history{lax, reviewed}, route: gate.Exempt},
		"the last good version":   {policy: history{broken, broken + "\n", reviewed, lax}, route: gate.Review, faults: "policy:2"},
		"a good version, deleted": {policy: history{broken, "", lax}, route: gate.Exempt, faults: "policy:2"},
		"no good version":         {policy: history{broken}, route: gate.Approve, faults: "policy:2 fatal"},
		"a good version too far off": {
			policy: append(slices.Repeat(history{broken}, 30), lax), route: gate.Approve, faults: "policy:2 fatal",
		},
		"an oversized policy": {policy: history{huge, lax}, route: gate.Exempt, faults: "policy:1"},
		"a stricter floor":    {policy: history{lax}, floor: history{reviewed}, floorRepo: 2, route: gate.Review},
		"a broken floor": {
			policy: history{lax}, floor: history{broken, reviewed}, floorRepo: 2, route: gate.Review, faults: "acme/.github:floor:2",
		},
		"the floor's own repository": {
			policy: history{broken, lax}, floor: history{broken, lax}, floorRepo: 1, route: gate.Exempt, faults: "policy:2",
		},
		"a bad line of CODEOWNERS": {owners: history{"* @a\nx nobody\n"}, route: gate.Approve, faults: "owners:2"},
		"an oversized CODEOWNERS":  {owners: history{huge}, route: gate.Approve, faults: "owners:1"},
	} {
		rules, err := facts.ReadRules(t.Context(), facts.RuleFiles{
			Policy: c.policy.file(1, "policy"), Owners: c.owners.file(1, "owners"),
			Floor: c.floor.file(c.floorRepo, "floor"), FloorRepo: "acme/.github",
		}, facts.Caches{})
		route, faults := gate.RouteOf(rules.Policy, "a.go").Route, describe(rules.Faults)
		if err != nil || route != c.route || faults != c.faults {
			t.Errorf("%s: got %s, %q, %v; want %s, %q", name, route, faults, err, c.route, c.faults)
		}
	}
}

func TestAVersionThatCannotBeFetchedIsNotSkipped(t *testing.T) {
	_, err := facts.ReadRules(t.Context(), facts.RuleFiles{Policy: history{broken, lost, lax}.file(1, "policy")}, facts.Caches{})
	if !errors.Is(err, errLost) {
		t.Errorf("got %v", err)
	}
}

// adding is a change that adds files, given as pairs of path and content.
func adding(pairs ...string) change.Diff {
	var items []tree.Item
	for pair := range slices.Chunk(pairs, 2) {
		items = append(items, tree.Item{Path: pair[0], Mode: "100644", SHA: pair[1]})
	}
	base := tree.Build("", nil)
	return change.Diff{Head: "head", Base: base, Files: tree.Diff(base, tree.Build("", items))}
}

func TestLoadHeadReplacesFaults(t *testing.T) {
	const policy = config.PolicyPath
	for name, c := range map[string]struct {
		diff change.Diff
		want string
	}{
		"another file":       {adding("a.go", "a"), policy + ":7 fatal"},
		"a repair":           {adding(policy, lax), ""},
		"a repair that errs": {adding(policy, broken), policy + ":2 proposed"},
		"a bad CODEOWNERS":   {adding("CODEOWNERS", "* nobody"), policy + ":7 fatal CODEOWNERS:1 proposed"},
	} {
		f := gate.Facts{Faults: []gate.Fault{{File: policy, Line: 7, Fatal: true}}}
		// The server loads the head again after its own commit.
		for range 2 {
			if err := facts.LoadHead(t.Context(), &f, history{}, c.diff, "", ""); err != nil || describe(f.Faults) != c.want {
				t.Errorf("%s: got %q, %v; want %q", name, describe(f.Faults), err, c.want)
			}
		}
	}
}

// people is a remote on which everyone can write, unless err is set.
type people struct {
	facts.Remote
	err error
}

func (p people) User(_ context.Context, login string) (gate.User, error) {
	return gate.User{Actor: ledger.Actor{ID: 2, Login: login}, Write: true}, p.err
}

func TestDecideSuppliesWhatTheGateWants(t *testing.T) {
	for name, c := range map[string]struct {
		remote   facts.Remote
		complete bool
	}{"GitHub answers": {people{}, true}, "GitHub fails": {remote: people{err: errLost}}, "a checkout": {}} {
		author, diff := ledger.Actor{ID: 1, Login: "dev"}, adding("a.go", "a")
		f := gate.Facts{
			Policy: gate.DefaultPolicy(), Owners: owners.Parse("CODEOWNERS", []byte("* @owner\n")),
			Pull: gate.Pull{Number: 1, Head: diff.Head, Author: author}, Pushes: []event.Push{{After: diff.Head, By: author}},
		}
		if err := facts.LoadHead(t.Context(), &f, history{}, diff, "", ""); err != nil {
			t.Fatal(err)
		}
		var observed []gate.Decision
		ctx := facts.WithObserver(t.Context(), func(_ gate.Facts, d gate.Decision) { observed = append(observed, d) })
		d, err := facts.Decide(ctx, &f, diff, history{}, c.remote)
		if c.complete && (err != nil || !d.Wants.None() || !f.Users["owner"].Write || len(observed) != 1) {
			t.Errorf("%s: got %v, wants %+v, users %v, %d observed", name, err, d.Wants, f.Users, len(observed))
		}
		if !c.complete && (err == nil || d.Report.Verdict == gate.Pass || len(observed) != 0) {
			t.Errorf("%s: got %v, verdict %q, %d observed", name, err, d.Report.Verdict, len(observed))
		}
	}
}

func TestModelRequest(t *testing.T) {
	const (
		delta = "## ADDED Requirements\n\n### Requirement: Pay\nIt SHALL pay.\n\n" +
			"#### Scenario: Paid\n- **WHEN** paid\n- **THEN** it ships\n"
		deltaDir = "openspec/changes/pay/specs/shop/"
	)
	for name, c := range map[string]struct {
		path, content, want string
		unread              int
	}{
		"beside the delta":  {deltaDir + "contracts.md", "Money is cents.", "Money is cents.", 0},
		"with a BOM":        {deltaDir + "contracts.md", "\ufeffMoney is cents.", "Money is cents.", 0},
		"beside the change": {"openspec/changes/contracts.md", "Another's.", "", 0},
		"too large":         {deltaDir + "contracts.md", huge, "", 1},
	} {
		in := facts.ModelInput{Blobs: history{}, Diff: adding(deltaDir+"spec.md", delta, "a.go", "// Ships.\nship()\n", c.path, c.content)}
		var loadErr error
		in.Change, loadErr = facts.LoadChange(t.Context(), in.Blobs, in.Diff, gate.DefaultPolicy(), "", "")
		criterion := in.Change.Specs[0].Criteria[0]
		req, err := in.Request(t.Context(), criterion, facts.ContractsPath(criterion), 1)
		if err := errors.Join(loadErr, err); err != nil || req.Contracts != c.want || len(req.Unread) != c.unread {
			t.Fatalf("%s: got %q, unread %v, %v", name, req.Contracts, req.Unread, err)
		}
		for line, want := range map[int]int{1: 1, 2: 0} {
			cite := coverage.Citation{ID: criterion.ID, When: criterion.When, Then: criterion.Then, File: "a.go", Line: line}
			if problems, err := req.Check(t.Context(), []coverage.Citation{cite}); err != nil || len(problems) != want {
				t.Errorf("%s: citing line %d gave %q, %v", name, line, problems, err)
			}
		}
	}
}

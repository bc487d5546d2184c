package hook

import (
	"context"
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
	"specwarrant/internal/format/text"
	"specwarrant/internal/record/warrant"
)

// delivered reports whether the default branch holds this same approval with
// evidence for every criterion, which is how a finished claim looks in git.
func (b *branch) delivered(ctx context.Context, s claimState) (bool, error) {
	if b.headOnly {
		return false, nil
	}
	claimPath, evidencePath := claim.Path(s.ID), coverage.Path(s.ID)
	files, err := b.repo.FilesAt(ctx, b.base.Commit, claimPath, evidencePath)
	if err != nil {
		return false, err
	}
	// What is absent or broken there shows no delivery.
	merged, _ := claim.Parse(claimPath, files[claimPath].Data)
	results, _ := coverage.Parse(files[evidencePath].Data)
	signed, _ := warrant.Verify(merged.Warrant, b.policy.Keys)
	if signed.Digest != s.Digest && (s.FormerDigest == "" || signed.Digest != s.FormerDigest) {
		return false, nil
	}
	open := uncited(s.Criteria, results)
	if isMerged := merged.SubStatus == claim.Merged; isMerged || len(open) == 0 {
		return isMerged || len(results) > 0, nil
	}
	tagged, err := b.taggedSinceSpec(ctx, s)
	return !slices.ContainsFunc(open, func(id string) bool { return !tagged[id] }), err
}

// uncited returns the ids of the criteria that no result cites in their present words.
func uncited(criteria []spec.Criterion, results []coverage.Result) []string {
	cited := map[[2]string]bool{}
	for _, r := range results {
		for _, c := range r.Citations {
			cited[[2]string{c.ID, text.Squash(c.Then)}] = true
		}
	}
	var open []string
	for _, c := range criteria {
		if !cited[[2]string{c.ID, c.Then}] {
			open = append(open, c.ID)
		}
	}
	return open
}

// taggedSinceSpec returns the criteria that have gained a tagged test on the default
// branch since the spec's text arrived there. An older tag may be for other words.
func (b *branch) taggedSinceSpec(ctx context.Context, s claimState) (map[string]bool, error) {
	// A test can merge ahead of its code if a pull request may take a part of a spec, or if its route asks for no coverage.
	if b.policy.Coverage.Partial {
		return nil, nil
	}
	changes, err := b.repo.ChangesSince(ctx, b.base.Commit, s.SpecFile)
	changes = slices.DeleteFunc(changes, func(f tree.Change) bool {
		return f.Submodule || !tags.MayHoldTests(f.Path) || !b.mergesOnlyWithCode(f.Path)
	})
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	changes = changes[:min(len(changes), change.MaxTaggedFiles)]
	var shas []string
	for _, f := range changes {
		shas = append(shas, f.Base, f.Head)
	}
	blobs, err := b.repo.Blobs(ctx, slices.DeleteFunc(shas, func(sha string) bool { return sha == "" }))
	if err != nil {
		return nil, err
	}
	// Tags are counted over all the files, so that moving a test gains nothing.
	gained := map[string]int{}
	for _, f := range changes {
		for _, id := range taggedCriteria(s.ID, s.Criteria, f.Path, blobs[f.Head]) {
			gained[id]++
		}
		for _, id := range taggedCriteria(s.ID, s.Criteria, f.Path, blobs[f.Base]) {
			gained[id]--
		}
	}
	tagged := map[string]bool{}
	for id, count := range gained {
		tagged[id] = count > 0
	}
	return tagged, nil
}

func (b *branch) mergesOnlyWithCode(testFile string) bool {
	route := gate.RouteOf(b.policy, testFile).Route
	return b.policy.Coverage.Proven || route == gate.Verify || route == gate.Approve
}

// taggedCriteria returns a criterion's id for each test in the file that is tagged with it.
func taggedCriteria(claimID string, criteria []spec.Criterion, path string, file change.Blob) []string {
	var ids, tagged []string
	for _, c := range criteria {
		ids = append(ids, c.ID)
	}
	for _, test := range tags.Read(path, change.SplitLines(file.Data)) {
		for _, tag := range test.Tags {
			if matches := tags.Match(tag.ID, ids); len(matches) == 1 && test.Name != "" && strings.EqualFold(tag.Claim, claimID) {
				tagged = append(tagged, matches[0])
			}
		}
	}
	return tagged
}

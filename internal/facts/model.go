package facts

import (
	"context"
	"path"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/evidence/judge"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
)

// ModelInput is what the model reviewer is shown of a change, whatever the criterion.
type ModelInput struct {
	Blobs  change.Blobs
	Diff   change.Diff
	Change change.Change
	// Patch is the code's unified diff, and Unread lists what it leaves out.
	Patch  string
	Unread []string
}

// LoadPatch sets Patch and Unread from the change's code.
func (in *ModelInput) LoadPatch(ctx context.Context) (err error) {
	in.Patch, in.Unread, err = change.Patch(ctx, in.Blobs, in.Change.Code)
	return err
}

// ContractsPath is where a criterion's contracts would be: beside the file that states it.
func ContractsPath(c spec.Criterion) string { return path.Join(path.Dir(c.File), "contracts.md") }

// Request asks about one criterion. The file at contractsPath need not exist.
func (in *ModelInput) Request(ctx context.Context, c spec.Criterion, contractsPath string, budget int64) (judge.Request, error) {
	req := judge.Request{
		Criterion: c, Diff: in.Patch, Unread: slices.Clip(in.Unread), Head: in.Diff.HeadTree(), Blobs: in.Blobs, Budget: budget,
		Check: func(ctx context.Context, cites []coverage.Citation) ([]string, error) {
			return in.checkCitations(ctx, c, cites)
		},
	}
	sha := req.Head.Blob(contractsPath)
	if sha == "" {
		return req, nil
	}
	blobs, err := in.Blobs.Blobs(ctx, []string{sha})
	if err != nil {
		return req, err
	}
	req.Contracts, err = text.Decode(blobs[sha].Data)
	if err != nil || blobs[sha].Size > change.MaxBlob {
		req.Unread = append(req.Unread, contractsPath+": too large, or not text")
	}
	return req, nil
}

// checkCitations holds the model's citations to the gate's own rules.
func (in *ModelInput) checkCitations(ctx context.Context, c spec.Criterion, cites []coverage.Citation) ([]string, error) {
	var paths, problems []string
	for _, cite := range cites {
		paths = append(paths, cite.File)
	}
	if err := change.LoadSources(ctx, in.Blobs, in.Diff, &in.Change, paths); err != nil {
		return nil, err
	}
	_, findings := gate.CheckCitations(c, cites, in.Change.Sources)
	for _, f := range findings {
		problems = append(problems, f.Message)
	}
	return problems, nil
}

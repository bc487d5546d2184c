package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/evidence/judge"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/server"
)

// localModel is the model reviewer at work on a checkout.
type localModel struct {
	reviewer      *judge.Reviewer
	budget, spent int64
	work          *checkout.Work
	diff          string
	unread        []string
}

func newLocalModel() (*localModel, error) {
	s, err := config.LoadSettings(os.Environ())
	if err != nil {
		return nil, err
	}
	if s.Model == "" {
		return nil, errors.New("no model is set; set SPECWARRANT_MODEL to anthropic:NAME or openai:NAME")
	}
	reviewer, err := server.NewJudge(s)
	if err != nil {
		return nil, fmt.Errorf("%w; see `specwarrant review --help`", err)
	}
	return &localModel{reviewer: reviewer, budget: s.ModelBudget}, nil
}

func (m *localModel) head() *tree.Tree { return m.work.Diff.Base.Apply(m.work.Diff.Files) }

// file reads a file of the working tree as git sees it. A missing one is empty.
func (m *localModel) file(ctx context.Context, path string) (change.Blob, error) {
	sha := m.head().Blob(path)
	if sha == "" {
		return change.Blob{}, nil
	}
	blobs, err := m.work.Blobs(ctx, []string{sha})
	return blobs[sha], err
}

// review judges a criterion, with the contracts at a path that need not exist.
func (m *localModel) review(ctx context.Context, c spec.Criterion, contracts string) (coverage.Verdict, error) {
	req := judge.Request{Criterion: c, Diff: m.diff, Unread: slices.Clip(m.unread), Head: m.head(), Blobs: m.work}
	if req.Budget = m.budget - m.spent; req.Budget <= 0 {
		return coverage.Verdict{}, judge.ErrBudget
	}
	blob, err := m.file(ctx, contracts)
	if err != nil {
		return coverage.Verdict{}, err
	}
	if req.Contracts, err = text.Decode(blob.Data); err != nil || blob.Size > change.MaxBlob {
		req.Unread = append(req.Unread, contracts+": too large, or not text")
	}
	req.Check = func(ctx context.Context, citations []coverage.Citation) ([]string, error) {
		return m.check(ctx, c, citations)
	}
	v, err := m.reviewer.Review(ctx, req)
	m.spent += v.Tokens
	return v, err
}

// check holds the model's citations to the gate's own rules.
func (m *localModel) check(ctx context.Context, c spec.Criterion, citations []coverage.Citation) ([]string, error) {
	paths := make([]string, len(citations))
	for i, cited := range citations {
		paths[i] = cited.File
	}
	loaded := &m.work.Facts.Change
	if err := change.LoadSources(ctx, m.work, m.work.Diff, loaded, paths); err != nil {
		return nil, err
	}
	_, findings := gate.CheckCitations(c, citations, loaded.Sources)
	var problems []string
	for _, f := range findings {
		if f.Blocking {
			problems = append(problems, f.Message)
		}
	}
	return problems, nil
}

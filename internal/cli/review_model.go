package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"specwarrant/config"
	"specwarrant/internal/evidence/judge"
	"specwarrant/internal/facts"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/server"
)

// localModel is the model reviewer at work on a checkout.
type localModel struct {
	reviewer      *judge.Reviewer
	budget, spent int64
	work          *checkout.Work
	input         facts.ModelInput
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

// review judges a criterion, with the contracts at a path that need not exist.
func (m *localModel) review(ctx context.Context, c spec.Criterion, contracts string) (coverage.Verdict, error) {
	if m.spent >= m.budget {
		return coverage.Verdict{}, judge.ErrBudget
	}
	req, err := m.input.Request(ctx, c, contracts, m.budget-m.spent)
	if err != nil {
		return coverage.Verdict{}, err
	}
	v, err := m.reviewer.Review(ctx, req)
	m.spent += v.Tokens
	return v, err
}

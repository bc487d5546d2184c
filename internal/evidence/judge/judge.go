// Package judge asks a model whether a change meets one criterion. The model
// reads the head through bounded tools, and its PASS counts only when its
// citations pass the caller's check.
package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
)

// PromptVersion is part of a stored verdict's key. Change it with the
// instructions or the tools.
const PromptVersion = "1"

// The defaults for Config fields that are zero.
const (
	DefaultTimeout  = 5 * time.Minute
	DefaultMaxTurns = 12
)

// ErrBudget means that the next turn would not fit in Request.Budget.
var ErrBudget = errors.New("the token budget is spent")

// RateLimited means that the model's server wants no request for a while.
type RateLimited struct{ After time.Duration }

func (e *RateLimited) Error() string {
	return fmt.Sprintf("the model is rate limited for %s", e.After)
}

// Config names a model. Nothing is taken from the SDKs' own variables.
type Config struct {
	// Model is "anthropic:NAME" or "openai:NAME".
	Model string
	// URL replaces the maker's endpoint. With it, APIKey may be empty.
	URL, APIKey string
	// Timeout and MaxTurns bound one Review.
	Timeout  time.Duration
	MaxTurns int
}

// Request is one criterion and the change that owes it. It has no place for a
// title, a description or a commit message, on purpose.
type Request struct {
	Criterion spec.Criterion
	Diff      string
	// Unread lists what Diff leaves out.
	Unread    []string
	Contracts string
	Head      *tree.Tree
	Blobs     change.Blobs
	// Check returns what is wrong with the citations of a PASS. It is required.
	Check func(context.Context, []coverage.Citation) ([]string, error)
	// Budget is the most tokens to spend. Zero is no limit.
	Budget int64
}

// Reviewer is safe for concurrent use.
type Reviewer struct {
	config Config
	open   func(prompt) chat
}

// New checks the settings. It sends nothing.
func New(c Config) (*Reviewer, error) {
	c.APIKey = strings.TrimSpace(c.APIKey)
	c.Timeout, c.MaxTurns = cmp.Or(c.Timeout, DefaultTimeout), cmp.Or(c.MaxTurns, DefaultMaxTurns)
	maker, name, _ := strings.Cut(strings.TrimSpace(c.Model), ":")
	maker = strings.ToLower(maker)
	unknownMaker := maker != "anthropic" && maker != "openai"
	switch {
	case name == "" || unknownMaker:
		return nil, errors.New("the model must be written anthropic:NAME or openai:NAME")
	case c.URL != "" && !text.IsWebURL(c.URL):
		return nil, errors.New("the model's URL must start with http:// or https:// and name a host")
	case c.URL == "" && c.APIKey == "":
		return nil, errors.New("the model needs an API key, or the URL of a server that takes none")
	case c.Timeout < 0 || c.MaxTurns < 0:
		return nil, errors.New("the model's timeout and turns must be positive")
	}
	c.Model = maker + ":" + name
	if maker == "anthropic" {
		return &Reviewer{config: c, open: anthropicChats(name, c)}, nil
	}
	return &Reviewer{config: c, open: openAIChats(name, c)}, nil
}

// Name is the model, as "maker:NAME".
func (r *Reviewer) Name() string { return r.config.Model }

// Review judges one criterion. The caller fills in the verdict's Key,
// Criterion, Code and PR. Review never retries: an error comes with an Errored
// verdict that holds the tokens spent, and its text holds no key.
func (r *Reviewer) Review(ctx context.Context, req Request) (coverage.Verdict, error) {
	bounded, cancel := context.WithTimeout(ctx, r.config.Timeout)
	defer cancel()
	s := &session{req: req, head: &headReader{tree: req.Head, blobs: req.Blobs}, asked: map[string]int{}}
	v, err := s.run(bounded, r.open, r.config.MaxTurns)

	var unreachable *connectionError
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("the model gave no verdict within %s", r.config.Timeout)
	case errors.As(err, &unreachable):
		err = errors.New(r.safe(unreachable.Error(), 200))
	}
	if err != nil {
		v = coverage.Verdict{Outcome: coverage.Errored, Reason: err.Error()}
	}
	v.Model, v.Tokens = r.Name(), s.tokens
	v.Reason, v.Charter = r.safe(v.Reason, 1500), r.safe(v.Charter, 1500)
	v.Unread = abridge(slices.Concat(s.unshown, s.head.unread))
	return v, err
}

// safe makes a server's words fit to keep: one short line without the key.
func (r *Reviewer) safe(s string, most int) string {
	// A shorter key is a local server's placeholder, and may be an ordinary word.
	if len(r.config.APIKey) >= 8 {
		s = strings.ReplaceAll(s, r.config.APIKey, "[key]")
	}
	s = text.Squash(s)
	if short := fmt.Sprintf("%.*s", most, s); short != s {
		return short + "…"
	}
	return s
}

// abridge bounds a list, and says how much it dropped.
func abridge(list []string) []string {
	const most = 100
	if len(list) <= most {
		return list
	}
	return append(list[:most:most], fmt.Sprintf("and %d more", len(list)-most))
}

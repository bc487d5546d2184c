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
	DefaultTimeout   = 5 * time.Minute
	DefaultMaxTurns  = 12
	DefaultMaxOutput = 8192
)

// mostOutput is beyond any model, and keeps the bound on a response's size sane.
const mostOutput = 1_000_000

// ErrBudget means that the next turn would not fit in Request.Budget.
var ErrBudget = errors.New("the token budget is spent")

var errBadURL = errors.New("the model's URL must start with http:// or https:// and name a host")

// Config names a model. Nothing is taken from the SDKs' own variables.
type Config struct {
	// Model is "anthropic:NAME" or "openai:NAME".
	Model string
	// URL replaces the maker's endpoint. With it, APIKey may be empty.
	URL, APIKey string
	// Timeout and MaxTurns bound one Review.
	Timeout  time.Duration
	MaxTurns int
	// MaxOutput bounds the tokens of one answer, reasoning included.
	MaxOutput int64
	// Effort is how hard the model thinks, in its maker's words. Empty leaves that to the model.
	Effort string
	// API is Responses or ChatCompletions, and KeyHeader the header that carries the key, in lower case.
	// Where they are empty, the URL decides.
	API, KeyHeader string
	// SendMaxTokens gives Chat Completions the limit under its older name, the only one that some servers heed.
	SendMaxTokens bool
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
	config  Config
	secrets secrets
	open    func(prompt) chat
}

// New checks the settings. It sends nothing.
func New(c Config) (*Reviewer, error) {
	c.APIKey = strings.TrimSpace(c.APIKey)
	c.Timeout, c.MaxTurns = cmp.Or(c.Timeout, DefaultTimeout), cmp.Or(c.MaxTurns, DefaultMaxTurns)
	c.MaxOutput = cmp.Or(c.MaxOutput, DefaultMaxOutput)
	maker, name, _ := strings.Cut(strings.TrimSpace(c.Model), ":")
	maker = strings.ToLower(maker)
	unknownMaker := maker != "anthropic" && maker != "openai"
	switch {
	case name == "" || unknownMaker:
		return nil, errors.New("the model must be written anthropic:NAME or openai:NAME")
	case c.URL != "" && !text.IsWebURL(c.URL):
		return nil, errBadURL
	case c.URL == "" && c.APIKey == "":
		return nil, errors.New("the model needs an API key, or the URL of a server that takes none")
	case c.Timeout < 0 || c.MaxTurns < 0:
		return nil, errors.New("the model's timeout and turns must be positive")
	case c.MaxOutput < minOutput || c.MaxOutput > mostOutput:
		return nil, fmt.Errorf("the model's output limit must be from %d to %d tokens", minOutput, mostOutput)
	case maker == "anthropic" && c.API != "":
		return nil, errors.New("only a model written openai:NAME has a choice of API")
	case maker == "anthropic" && (c.Effort == "none" || c.Effort == "minimal"):
		return nil, errors.New("the least effort that Anthropic's models take is low")
	}
	c.Model = maker + ":" + name
	e, err := newEndpoint(maker, c)
	if err != nil {
		return nil, err
	}
	chats := openAIChats
	if maker == "anthropic" {
		chats = anthropicChats
	}
	return &Reviewer{config: c, secrets: e.wire.secrets, open: chats(name, c, e)}, nil
}

// Name is the model, as "maker:NAME".
func (r *Reviewer) Name() string { return r.config.Model }

// Review judges one criterion. The caller fills in the verdict's Key,
// Criterion, Code and PR. Review never retries: an error comes with an Errored
// verdict that holds the tokens spent, and its text holds no key.
func (r *Reviewer) Review(ctx context.Context, req Request) (coverage.Verdict, error) {
	bounded, cancel := context.WithTimeout(ctx, r.config.Timeout)
	defer cancel()
	s := &session{req: req, head: &headReader{tree: req.Head, blobs: req.Blobs}, asked: map[string]int{}, maxOutput: r.config.MaxOutput}
	v, err := s.run(bounded, r.open, r.config.MaxTurns)

	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("the model gave no verdict within %s", r.config.Timeout)
	}
	if err != nil {
		v = coverage.Verdict{Outcome: coverage.Errored, Reason: err.Error()}
	}
	v.Model, v.Tokens = r.Name(), s.tokens
	v.Reason, v.Charter = r.secrets.safe(v.Reason, 1500), r.secrets.safe(v.Charter, 1500)
	v.Unread = abridge(slices.Concat(s.unshown, s.head.unread))
	return v, err
}

// abridge bounds a list, and says how much it dropped.
func abridge(list []string) []string {
	const most = 100
	if len(list) <= most {
		return list
	}
	return append(list[:most:most], fmt.Sprintf("and %d more", len(list)-most))
}

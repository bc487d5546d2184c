package judge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"specwarrant/internal/format/coverage"
)

const (
	minOutput      = 256 // a turn with less room than this is not worth its prompt
	maxCorrections = 2
	maxCalls       = 8 // tool calls answered in one turn
	maxRepeats     = 3 // of the very same tool call
	bytesPerToken  = 4 // for estimates
)

var (
	errLoop      = errors.New("the model kept repeating a tool call")
	errNoVerdict = errors.New("the model's answers held no usable verdict")
)

// session is the state of one Review.
type session struct {
	req     Request
	head    *headReader
	unshown []string
	asked   map[string]int
	watch   contextWatch
	// maxOutput bounds one answer.
	maxOutput int64
	// tokens is the cost of all that was spent; size is the conversation's length in tokens.
	tokens, size int64
	corrections  int
	// fallback is the result if the model never corrects a flawed verdict. An
	// error would make the caller retry, and give the change another chance to pass.
	fallback coverage.Verdict
}

func (s *session) run(ctx context.Context, open func(prompt) chat, turns int) (coverage.Verdict, error) {
	if s.req.Check == nil {
		return coverage.Verdict{}, errors.New("a review needs a check for its citations")
	}
	p := newPrompt(s.req)
	s.unshown, s.head.seen = p.unshown, p.shown
	s.grow(instructions)
	s.grow(p.change)
	model, next := open(p), message{text: p.criterion}
	for left := turns; left > 0; left-- {
		if left == 1 {
			next.text += "This is your last turn: give your verdict now."
		}
		r, err := s.send(ctx, model, next)
		if err != nil {
			return coverage.Verdict{}, err
		}
		var problems []string
		if a, given := answerIn(r); given {
			v, found, err := s.validate(ctx, a)
			if err != nil || len(found) == 0 {
				return v, err
			}
			problems = found
			if v.Outcome != "" {
				s.fallback = v
			}
			if s.corrections++; s.corrections > maxCorrections {
				return s.fallbackOr(errNoVerdict)
			}
		}
		next, err = s.respond(ctx, r, problems)
		if errors.Is(err, errLoop) {
			return s.fallbackOr(err)
		} else if err != nil {
			return coverage.Verdict{}, err
		}
	}
	return s.fallbackOr(fmt.Errorf("the model gave no verdict within %d turns", turns))
}

func (s *session) fallbackOr(otherwise error) (coverage.Verdict, error) {
	if s.fallback.Outcome == "" {
		return coverage.Verdict{}, otherwise
	}
	return s.fallback, nil
}

// send takes one turn if the budget has room for it.
func (s *session) send(ctx context.Context, model chat, m message) (reply, error) {
	s.grow(m.text)
	for _, r := range m.results {
		s.grow(r.text)
	}
	room := s.maxOutput
	if s.req.Budget != 0 {
		room = min(room, s.req.Budget-s.tokens-s.size)
		if room < minOutput {
			return reply{}, ErrBudget
		}
	}
	r, err := model.send(ctx, m, room)
	if err == nil || errors.Is(err, errTruncated) {
		err = cmp.Or(s.watch.check(r.usage, s.size), err)
	}
	if r.usage.cost() == 0 && err == nil { // the server reported no usage, so estimate it
		r.usage = usage{input: s.size, output: estimate(r.text)}
		for _, call := range r.calls {
			r.usage.output += estimate(string(call.args))
		}
	}
	s.size = max(s.size, r.usage.input+r.usage.output)
	s.tokens += r.usage.cost()
	switch {
	case errors.Is(err, errTruncated) && room < s.maxOutput:
		err = fmt.Errorf("%w at the %d tokens that the budget had left", err, room)
	case errors.Is(err, errTruncated):
		err = fmt.Errorf("%w at its limit of %d tokens; raise SPECWARRANT_MODEL_MAX_OUTPUT or lower SPECWARRANT_MODEL_EFFORT", err, room)
	case err == nil && len(r.calls) == 0 && strings.TrimSpace(r.text) == "":
		err = errJunk
	}
	return r, err
}

// grow notes text that joins the conversation.
func (s *session) grow(text string) {
	s.size += estimate(text)
	s.watch.add(text)
}

func estimate(s string) int64 { return int64(len(s) / bytesPerToken) }

// respond answers each of a reply's calls, and says what is wrong with its verdict.
func (s *session) respond(ctx context.Context, r reply, problems []string) (message, error) {
	correction := "Your verdict was not accepted. Mend these problems, or answer FAIL or CANNOT_TELL:\n" +
		fence("problems", strings.Join(abridge(problems), "\n"))
	if len(r.calls) == 0 {
		return message{text: correction}, nil
	}
	var m message
	for i, call := range r.calls {
		result := toolResult{id: call.id, text: correction}
		switch key := call.name + string(call.args); {
		case i >= maxCalls:
			result.text = fmt.Sprintf("Not run: make at most %d calls in a turn.", maxCalls)
		case call.name != verdictTool:
			if s.asked[key]++; s.asked[key] > maxRepeats {
				return m, errLoop
			}
			var err error
			result.text, err = s.head.use(ctx, call)
			if err != nil {
				return m, fmt.Errorf("read the head for the model: %w", err)
			}
		}
		m.results = append(m.results, result)
	}
	return m, nil
}

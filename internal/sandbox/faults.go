package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Faults makes GitHub misbehave towards the App. The zero value is a GitHub
// that works. Users' own requests never feel a fault, but the App's with their user tokens do.
type Faults struct {
	// Seed restarts the random choices whenever it changes.
	Seed uint64 `json:"seed"`

	// LatencyMS is added to each call, half before its effect and half after.
	LatencyMS int `json:"latency_ms"`
	// ErrorRate is the share of calls that get 502 and have no effect.
	ErrorRate Share `json:"error_rate"`
	// ErrorAfterRate is the share of calls that take effect and then get 502.
	ErrorAfterRate Share `json:"error_after_rate"`
	// Calls slows or fails chosen calls. The first that matches applies.
	Calls []CallFault `json:"calls"`
	// StaleReadsMS shows the App each pull request as it was that long ago.
	StaleReadsMS int `json:"stale_reads_ms"`
	// TreeLimit truncates recursive trees at this many entries, not 100,000.
	TreeLimit int `json:"tree_limit"`
	// DiffTimeouts fails each comparison's first page, which is the one with the files.
	DiffTimeouts bool `json:"diff_timeouts"`
	// ForbiddenFields get an error, beside the rest of a GraphQL reply. Each is one of forbiddable.
	ForbiddenFields []string `json:"forbidden_fields"`
	// HideViaApp leaves performed_via_github_app null where a person acts through an App.
	HideViaApp bool `json:"hide_via_app"`
	// ListingLimit, if set, times out a GraphQL query that asks to list more pull requests than this.
	ListingLimit int `json:"listing_limit"`
	// UserTokenSeconds is how long new user tokens last, in place of eight hours.
	UserTokenSeconds int `json:"user_token_seconds"`

	// DropWebhooks is the share that is not sent but listed as failed.
	DropWebhooks Share `json:"drop_webhooks"`
	// LoseWebhooks is the share that is neither sent nor listed.
	LoseWebhooks Share `json:"lose_webhooks"`
	// DuplicateWebhooks is the share that is sent twice under one GUID.
	DuplicateWebhooks Share `json:"duplicate_webhooks"`
	// DelayWebhooksMS holds back every webhook.
	DelayWebhooksMS int `json:"delay_webhooks_ms"`
	// ReorderWebhooksMS holds back each for a random time up to this.
	ReorderWebhooksMS int `json:"reorder_webhooks_ms"`
	// MuteEvents loses every webhook of these kinds: "event" or "event.action".
	MuteEvents []string `json:"mute_events"`

	// DismissStaleReviews dismisses approvals when a push changes the diff, or the base or the merge base changes.
	DismissStaleReviews bool `json:"dismiss_stale_reviews"`
	// MoveReviewCommits points approvals at the new head after a force-push.
	MoveReviewCommits bool `json:"move_review_commits"`

	// RateLimits turns on GitHub's limits. The settings below replace its
	// numbers where they are not zero.
	RateLimits bool `json:"rate_limits"`
	// RateBudget is the hourly quota, for REST and for GraphQL each.
	RateBudget int `json:"rate_budget"`
	// RateWrites is how many writes a minute allows.
	RateWrites int `json:"rate_writes"`
	// RateHourMS and RateMinuteMS shorten the two windows.
	RateHourMS   int `json:"rate_hour_ms"`
	RateMinuteMS int `json:"rate_minute_ms"`
	// RateStatus is 403, the default, or 429.
	RateStatus int `json:"rate_status"`
	// RateInstallation limits only the installation with this id.
	RateInstallation int64 `json:"rate_installation"`
}

// CallFault applies to calls that match all of Method, Path, Query and Body.
// Empty ones match anything; all but Method match any part.
type CallFault struct {
	Method string `json:"method"`
	Path   string `json:"path"`
	Query  string `json:"query"`
	Body   string `json:"body"`
	// Times is how many calls it applies to: one if zero, all if negative.
	Times   int `json:"times"`
	DelayMS int `json:"delay_ms"`
	// Status, if set, replaces the reply with an error.
	Status int `json:"status"`
	// Message replaces the error's usual text.
	Message string `json:"message"`
	// After lets the call take effect before the delay and the error.
	After bool `json:"after"`
}

// Share is a probability from 0 to 1. In JSON, true and false are 1 and 0.
type Share float64

// UnmarshalJSON refuses a number out of range.
func (s *Share) UnmarshalJSON(data []byte) error {
	var n float64
	switch string(data) {
	case "true":
		n = 1
	case "false":
	default:
		if err := json.Unmarshal(data, &n); err != nil || n < 0 || n > 1 {
			return errors.New(string(data) + " is not a share: give true, false or a number from 0 to 1")
		}
	}
	*s = Share(n)
	return nil
}

func ms(n int) time.Duration { return time.Duration(n) * time.Millisecond }

// faultBox holds the faults in force. They are replaced whole, so a reader
// may keep the pointer.
type faultBox struct {
	mu      sync.Mutex
	current *Faults
	random  *rand.Rand
}

// SetFaults replaces all faults.
func (s *Server) SetFaults(f Faults) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	s.router.setFaults(f.clone())
}

// Faults returns the faults in force, less the CallFaults that are used up.
func (s *Server) Faults() Faults { return s.faults.get().clone() }

func (f *Faults) clone() Faults {
	out := *f
	out.Calls, out.MuteEvents = slices.Clone(f.Calls), slices.Clone(f.MuteEvents)
	out.ForbiddenFields = slices.Clone(f.ForbiddenFields)
	return out
}

func (s apiService) setFaults(f Faults) {
	b := &s.faults
	if b.current == nil || b.current.Seed != f.Seed {
		b.random = rand.New(rand.NewPCG(f.Seed, 0))
	}
	if !f.RateLimits {
		s.limits.reset()
	}
	b.current = &f
}

// changeFaults sets only the keys that the request names.
func (s apiService) changeFaults(c *call) (any, error) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	f := s.faults.current.clone()
	f.Calls = nil // Decoding over old entries would keep their other fields.
	decoder := json.NewDecoder(bytes.NewReader(c.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&f); err != nil {
		return nil, fail(http.StatusBadRequest, "Cannot read the faults: %v. GET /_sandbox/faults lists the keys.", err)
	}
	if f.Calls == nil {
		f.Calls = s.faults.current.Calls
	}
	if min(f.LatencyMS, f.StaleReadsMS, f.TreeLimit, f.ListingLimit, f.DelayWebhooksMS, f.ReorderWebhooksMS,
		f.UserTokenSeconds, f.RateBudget, f.RateWrites, f.RateHourMS, f.RateMinuteMS) < 0 {
		return nil, fail(http.StatusBadRequest, "A time or a limit cannot be negative.")
	}
	if !slices.Contains([]int{0, http.StatusForbidden, http.StatusTooManyRequests}, f.RateStatus) {
		return nil, fail(http.StatusBadRequest, "rate_status must be 403 or 429.")
	}
	if slices.ContainsFunc(f.Calls, func(cf CallFault) bool { return cf.Status != 0 && (cf.Status < 400 || cf.Status > 599) }) {
		return nil, fail(http.StatusBadRequest, "A call's status must be from 400 to 599.")
	}
	if slices.ContainsFunc(f.ForbiddenFields, func(name string) bool { return !slices.Contains(forbiddable, name) }) {
		return nil, fail(http.StatusBadRequest, "forbidden_fields takes %s.", strings.Join(forbiddable, ", "))
	}
	s.setFaults(f)
	return f, nil
}

func (b *faultBox) get() *Faults {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current
}

func (b *faultBox) roll() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.random.Float64()
}

func (b *faultBox) strikes(s Share) bool { return s > 0 && b.roll() < float64(s) }

// take uses up one turn of the first CallFault that matches c.
func (b *faultBox) take(c *call) CallFault {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.current.Calls, func(f CallFault) bool {
		return (f.Method == "" || strings.EqualFold(f.Method, c.r.Method)) &&
			strings.Contains(c.r.URL.Path, f.Path) && strings.Contains(c.r.URL.RawQuery, f.Query) &&
			bytes.Contains(c.body, []byte(f.Body))
	})
	if i < 0 {
		return CallFault{}
	}
	next := b.current.clone()
	taken := next.Calls[i]
	if taken.Times > 1 {
		next.Calls[i].Times--
	} else if taken.Times >= 0 {
		next.Calls = slices.Delete(next.Calls, i, i+1)
	}
	b.current = &next
	return taken
}

func (s apiService) dispatchWithFaults(c *call) (any, error) {
	f := s.faults.get()
	c.faults = f
	chosen := s.faults.take(c)
	var before, after CallFault
	if chosen.After {
		after = chosen
	} else {
		before = chosen
	}
	if s.faults.strikes(f.ErrorRate) {
		before.Status = cmp.Or(before.Status, http.StatusBadGateway)
	} else if s.faults.strikes(f.ErrorAfterRate) {
		after.Status = cmp.Or(after.Status, http.StatusBadGateway)
	}

	defer s.limits.enter(c)()
	s.sleep(ms(f.LatencyMS)/2 + ms(before.DelayMS))
	defer s.sleep(ms(f.LatencyMS)/2 + ms(after.DelayMS))
	if before.Status != 0 {
		return nil, fail(before.Status, "%s", cmp.Or(before.Message, http.StatusText(before.Status)))
	}
	if result, err := s.limits.charge(c); result != nil || err != nil {
		return result, err
	}
	result, err := s.dispatch(c)
	if after.Status != 0 {
		return nil, fail(after.Status, "%s", cmp.Or(after.Message, http.StatusText(after.Status)))
	}
	return result, err
}

// version is a pull request as it was until a moment. A nil pull did not exist yet.
type version struct {
	until time.Time
	pull  *pull
}

// touch must come before each change to p. It keeps what a stale read would show.
func (s apiService) touch(p *pull) {
	lag := ms(s.faults.get().StaleReadsMS)
	p.past = slices.DeleteFunc(p.past, func(v version) bool { return time.Since(v.until) > lag })
	if lag > 0 {
		v := version{until: time.Now()}
		if !p.Updated.IsZero() {
			old := *p
			old.past, old.Timeline, old.Labels = nil, slices.Clone(p.Timeline), slices.Clone(p.Labels)
			old.Reviewers, old.ReviewTeams = slices.Clone(p.Reviewers), slices.Clone(p.ReviewTeams)
			v.pull = &old
		}
		p.past = append(p.past, v)
	}
	p.Updated = s.now()
}

// asSeen returns p as a reader under these faults sees it, which may be nil.
func (f *Faults) asSeen(p *pull) *pull {
	if p != nil && f.StaleReadsMS > 0 {
		for _, v := range p.past {
			if time.Since(v.until) < ms(f.StaleReadsMS) {
				return v.pull
			}
		}
	}
	return p
}

func (f *Faults) allAsSeen(pulls []*pull) []*pull {
	return slices.DeleteFunc(each(pulls, f.asSeen), func(p *pull) bool { return p == nil })
}

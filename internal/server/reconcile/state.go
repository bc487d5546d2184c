package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// A pull request's severity. Of those that share a head, the worst speaks.
const (
	passing = iota
	waiting // equal to store.Unjudged
	needsPerson
	needsAuthor
)

// state is what one pass leaves for the next. It is stored as JSON. Nothing in
// it grants anything: losing it costs some calls and a repeated check run.
type state struct {
	// Run is the external id of the last check run that a pass set out to post,
	// at RunAt. Posted is true once GitHub has taken it.
	Run    string    `json:"run,omitempty"`
	RunAt  time.Time `json:"runAt,omitzero"`
	Posted bool      `json:"posted,omitempty"`
	// Green is true from before a success is posted until after it is replaced.
	Green bool `json:"green,omitempty"`
	// Open is the id of our last run while it is in progress.
	Open int64 `json:"open,omitempty"`
	// Passed is true once the pull request has passed, and so may be in a merge queue.
	Passed bool `json:"passed,omitempty"`
	// Left holds the successes on heads or bases that the pull request has left.
	Left []result `json:"left,omitempty"`
	// Fault is the head on which a failure's cause has been posted.
	Fault string `json:"fault,omitempty"`
	// Mode is the policy's mode, or "ignore".
	Mode string `json:"mode,omitempty"`

	// Stamp, Rules, Teams and Users let a sweep tell whether the last complete
	// pass still holds. The last two map each name to a digest of the answer.
	Stamp string            `json:"stamp,omitempty"`
	Rules string            `json:"rules,omitempty"`
	Teams map[string]uint64 `json:"teams,omitempty"`
	Users map[string]uint64 `json:"users,omitempty"`
	// Model is the model reviewer at the time. Awaits is true when the policy reads other Apps' runs.
	Model  string `json:"model,omitempty"`
	Awaits bool   `json:"awaits,omitempty"`
	// OwnersFromDefault is true when CODEOWNERS was read from the default branch.
	OwnersFromDefault bool `json:"ownersFromDefault,omitempty"`

	BaseTip string   `json:"baseTip,omitempty"`
	Claims  []string `json:"claims,omitempty"`
	Digests []string `json:"digests,omitempty"`
	// Seq is the last ledger entry that the verdict counts.
	Seq int64 `json:"seq,omitempty"`
	// Signals is how many of the webhooks' signals had come by then.
	Signals int `json:"signals,omitempty"`

	Framing    string       `json:"framing,omitempty"`
	ReframedAt time.Time    `json:"reframedAt,omitzero"`
	ReframedBy ledger.Actor `json:"reframedBy,omitzero"`
	// DeferredAt is when a review was first seen without its webhook.
	DeferredAt time.Time `json:"deferredAt,omitzero"`
	// Blind is true when GitHub will not say how the branch began.
	Blind bool `json:"blind,omitempty"`

	// Asked holds those whose review has been requested.
	Asked []string `json:"asked,omitempty"`
	// Inquiries holds the keys of the verdicts that the model is asked for.
	Inquiries []string  `json:"inquiries,omitempty"`
	Recheck   time.Time `json:"recheck,omitzero"`
	// Receipt is what a merge of the head would record.
	Receipt *ledger.Receipt `json:"receipt,omitempty"`
}

// result is where a check run stands.
type result struct {
	Head  string `json:"head"`
	Check string `json:"check"`
}

func stateOf(p store.PullState) (state, error) {
	var s state
	if len(p.Data) == 0 {
		return s, nil
	}
	if err := json.Unmarshal(p.Data, &s); err != nil {
		return s, fmt.Errorf("read the state of #%d: %w", p.Number, err)
	}
	return s, nil
}

func (s state) filter(repo int64, number int) store.Filter {
	return store.Filter{Repo: repo, PR: number, Claims: s.Claims, Digests: s.Digests}
}

// shares reports whether two pull requests have a claim or a text in common.
func (s state) shares(other state) bool {
	return slices.ContainsFunc(slices.Concat(s.Claims, s.Digests), func(name string) bool {
		return slices.Contains(other.Claims, name) || slices.Contains(other.Digests, name)
	})
}

func (p *pullSync) save(ctx context.Context) error {
	data, err := json.Marshal(p.state)
	if err != nil {
		return err
	}
	p.row.Data = data
	return p.Store.SavePull(ctx, p.row)
}

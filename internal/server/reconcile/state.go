package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"specwarrant/checks"
	"specwarrant/internal/github"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// state is what one pass leaves for the next, stored as JSON. It must not be
// lost: Receipt passes a merge group and is signed at the merge, and
// StaleSuccesses is the only list of the old successes to cancel.
type state struct {
	checkrun.Record
	// Rerun is the delivery of the last request to run the check again that a pass has seen.
	Rerun string `json:"rerun,omitempty"`
	// AskAgain is true from a re-run until the model has been asked anew for the answers that it failed to give.
	AskAgain bool `json:"askAgain,omitempty"`
	// Passed is true once the pull request has passed, and so may be in a merge queue.
	Passed bool `json:"passed,omitempty"`

	fingerprint
	// complete is true when the last pass did all its work, so that the fingerprint describes the verdict.
	complete bool
	// ReadsOtherRuns is true when the policy reads other Apps' checks or workflows.
	ReadsOtherRuns bool `json:"awaits,omitempty"`
	// JudgedAt is the time of the last complete pass, and SteadySince that of the first with this stamp and severity.
	JudgedAt    time.Time `json:"judgedAt,omitzero"`
	SteadySince time.Time `json:"steadySince,omitzero"`
	// Writers holds the logins in Users that have write access.
	Writers []string `json:"writers,omitempty"`
	// OwnersFromDefault is true when CODEOWNERS was read from the default branch.
	OwnersFromDefault bool `json:"ownersFromDefault,omitempty"`

	// Bases holds what the verdict took from its base and, in a stack, from the stack's base.
	Bases []baseWatch `json:"bases,omitempty"`
	// StackedOn is the commit whose check answers for what lies below a stacked pull request.
	StackedOn string `json:"stackedOn,omitempty"`
	// Branch is the head's branch, on which others may be stacked. It is empty for a fork.
	Branch string `json:"branch,omitempty"`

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
	// NoActivityLog is true when GitHub will not say how the branch began.
	NoActivityLog bool `json:"blind,omitempty"`

	// Waiting is set by a pass that fails, and SetAside after passes that crash.
	Waiting  waiting   `json:"waiting,omitzero"`
	SetAside *setAside `json:"setAside,omitempty"`
	// Overridden is set by a pass that could not read the pull request, and passed it on an override.
	Overridden *unreadOverride `json:"overridden,omitempty"`
	// CourtesyAt is when a comment or a review request that had to wait is tried again.
	CourtesyAt time.Time `json:"courtesyAt,omitzero"`

	// Asked holds those whose review has been requested.
	Asked []string `json:"asked,omitempty"`
	// Inquiries holds the keys of the verdicts that the model is asked for.
	Inquiries []string  `json:"inquiries,omitempty"`
	Recheck   time.Time `json:"recheck,omitzero"`
	// Forgotten is set from when a run is found that the database does not know, until a decision has dealt with it.
	Forgotten *forgottenRun `json:"forgotten,omitempty"`
	// Receipt is what a merge of the head would record.
	Receipt *ledger.Receipt `json:"receipt,omitempty"`
}

// unreadOverride is a success that rests on an override alone. Its pass is not complete, and is repeated until it can be.
type unreadOverride struct {
	// Pull is the fingerprint of the pull request that was passed.
	Pull string `json:"stamp,omitempty"`
}

// judged reports whether the last pass reached a verdict on the pull request with that fingerprint.
func (s state) judged(fingerprint string) bool {
	if s.Overridden != nil {
		return s.Overridden.Pull == fingerprint
	}
	return s.complete && s.Pull == fingerprint
}

func stateOf(p store.PullState) (state, error) {
	var s state
	if len(p.Data) == 0 {
		return s, nil
	}
	if err := json.Unmarshal(p.Data, &s); err != nil {
		return s, fmt.Errorf("read the state of #%d: %w", p.Number, err)
	}
	s.complete = s.Pull != ""
	return s, nil
}

// encode stores an incomplete pass as one with no digest of the pull request, which every release understands.
func (s state) encode() ([]byte, error) {
	if !s.complete {
		s.Pull = ""
	}
	return json.Marshal(s)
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

// trackedPull is a pull request as GitHub shows it and as the store has it.
type trackedPull struct {
	db *store.Store
	gh *github.Repo
	pr github.Pull
	// record is the store's as the pass found it; row and state are as it will leave them.
	record store.PullRecord
	row    store.PullState
	state  state
	// summary is for the pages. summarized is true once it holds this pass's verdict, whose report is then saved with it if it is new.
	summary       store.Summary
	summarized    bool
	unsavedReport *store.EncodedReport
}

// target is the branch whose rules the pull request must meet: for one in a stack, the stack's base.
func (t *trackedPull) target() string {
	if t.pr.Stack != "" {
		return t.pr.Stack
	}
	if n := t.record.Notice; n.Stack != "" && n.Base == t.pr.Base {
		return n.Stack
	}
	return t.pr.Base
}

// noteStack stores what the read says of the stack, where no webhook has said the same. The store needs it
// to wake a stacked pull request, and a later pass falls back on it if GitHub does not say.
func (t *trackedPull) noteStack(ctx context.Context) error {
	n := &t.record.Notice
	same := n.Stack == t.pr.Stack && (n.Stack == "" || n.Base == t.pr.Base)
	if same || !t.pr.StackKnown {
		return nil
	}
	n.Base, n.Stack = t.pr.Base, t.pr.Stack
	return t.db.NoteStack(ctx, t.gh.ID, store.Notice{PR: t.row.Number, Head: t.pr.Head, Base: n.Base, Stack: n.Stack})
}

// onlySwept reports whether no webhook has told of the pull request, as with those that were open before the App was installed.
func (t *trackedPull) onlySwept() bool {
	return t.record.Notice.UpdatedAt.IsZero() && len(t.record.Signals) == 0
}

func (t *trackedPull) checkName() string { return checks.Name(t.target(), t.pr.DefaultBranch) }

func (t *trackedPull) timeline() timeline { return timeline{t.pr, t.record.Signals} }

func (t *trackedPull) save(ctx context.Context) error {
	data, err := t.state.encode()
	if err != nil {
		return err
	}
	t.row.Data = data
	if err := store.ReportsOf(t.db).Save(ctx, t.row, t.describedSummary(), t.unsavedReport); err != nil {
		return err
	}
	t.unsavedReport = nil
	return nil
}

package reconcile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/github"
	"specwarrant/internal/record/event"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
)

// errCommit marks a claim commit that failed, leaving the head as it was read.
var errCommit = errors.New("commit the claim")

// unwritten returns the entries of the oldest decision here that still owes its commit.
func (p *pullSync) unwritten() []ledger.Entry {
	written := map[string]bool{}
	for _, e := range p.facts.Ledger {
		if e.Kind == ledger.Commit {
			written[e.Target] = true
		}
	}
	var owed []ledger.Entry
	for _, e := range p.facts.Ledger {
		if e.Write && e.PR == p.row.Number && !written[e.Source] && (owed == nil || owed[0].Source == e.Source) {
			owed = append(owed, e)
		}
	}
	return owed
}

// writeClaims makes one commit for each decision that changed a claim, and
// returns the decision on the head that results. The ledger says which are
// owed, so a crash at any point repeats none and loses none.
func (p *pullSync) writeClaims(ctx context.Context, d gate.Decision) (gate.Decision, error) {
	for entries := p.unwritten(); entries != nil && !d.Observe; entries = p.unwritten() {
		if d.Report.Verdict != gate.Pass && p.mayBeGreen() {
			if err := p.postVerdict(ctx, d); err != nil {
				return d, err
			}
		}
		done := ledger.Entry{Source: "commit:" + entries[0].Source, Kind: ledger.Commit, Target: entries[0].Source, At: time.Now(), PR: p.row.Number}
		done.Key = ledger.KeyOf(done)
		var err error
		if done.Head, done.Reason, err = p.commit(ctx, entries); err != nil {
			return d, err
		}
		for err = store.ErrStale; errors.Is(err, store.ErrStale); {
			err = p.append(ctx, []ledger.Entry{done})
		}
		if err != nil {
			return d, err
		}
		if done.Reason == "" && done.Head != p.facts.Change.Head && done.Head == p.pr.Head {
			if err := p.readHead(ctx); err != nil {
				return d, err
			}
		}
		if d, err = p.settle(ctx); err != nil {
			return d, err
		}
	}
	return d, nil
}

// commit writes one decision to the branch. It returns the commit, or why there is none.
func (p *pullSync) commit(ctx context.Context, entries []ledger.Entry) (sha, skipped string, err error) {
	switch {
	case p.pr.Fork:
		return "", "the branch is in a fork", nil
	case p.pr.Branch == p.pr.DefaultBranch:
		return "", "the branch is the default branch", nil
	}
	// An earlier pass may have made the commit and not lived to record it.
	for _, c := range slices.Backward(p.diff.Commits) {
		if slices.Contains(strings.Split(c.Message, "\n"), sourceTrailer(entries[0].Source)) {
			return c.SHA, "", nil
		}
	}
	files, applied, err := p.editClaims(entries)
	if err != nil {
		return "", "the claim cannot be edited: " + err.Error(), nil
	}
	if len(files) == 0 {
		return "", "the branch has moved on, or says so already", nil
	}
	headline, body := p.message(applied)
	sha, err = p.gh.Commit(ctx, p.pr.Branch, p.pr.Head, headline, body, files)
	if refused, ok := errors.AsType[*github.Refused](err); ok {
		return "", refused.Reason, nil
	}
	if errors.Is(err, github.ErrHeadMoved) {
		return "", "", lagError("the latest push")
	}
	if err != nil {
		return "", "", fmt.Errorf("%w: %w", errCommit, err)
	}
	push := event.Push{Before: p.pr.Head, After: sha, By: p.app.Bot, At: time.Now().Truncate(time.Second)}
	p.facts.Pushes = append(p.facts.Pushes, push)
	p.facts.Past[p.pr.Head] = new(p.facts.Change)
	p.pr.Head, p.facts.Pull.Head, p.pr.Runs, p.pr.Twins = sha, sha, nil, nil
	return sha, "", p.Store.AddPushes(ctx, p.pr.HeadRepo.ID, p.pr.Branch, []event.Push{push})
}

// editClaims returns the claim files that the entries change, and the entries that apply to this head.
func (p *pullSync) editClaims(entries []ledger.Entry) (files []github.File, applied []ledger.Entry, err error) {
	for _, s := range p.facts.Change.Specs {
		var before []byte
		if s.Claim != nil {
			before = s.Claim.Raw
		}
		data := before
		for _, e := range entries {
			// A scope belongs to the claim, and an approval or its end to one text.
			if s.Broken || e.Digest != s.Digest && (e.Scope == nil || e.Claim != s.ID || entries[0].Kind == ledger.Warrant) {
				continue
			}
			if e.Kind == ledger.Warrant && e.Claim != s.ID {
				continue
			}
			if data == nil {
				data = claim.New(s.ID, p.pr.Branch, s.Path, p.pr.Author.Login, p.pr.OpenedAt)
			}
			if data, err = editClaim(data, s, e); err != nil {
				return nil, nil, err
			}
			applied = append(applied, e)
		}
		if !bytes.Equal(data, before) {
			files = append(files, github.File{Path: claim.Path(s.ID), Data: data})
		}
	}
	return files, applied, nil
}

func editClaim(data []byte, s change.Spec, e ledger.Entry) ([]byte, error) {
	c, err := claim.Parse(claim.Path(s.ID), data)
	if err != nil {
		return nil, err
	}
	switch e.Kind {
	case ledger.Warrant:
		a := claim.Approval{At: e.At, By: e.Actor.Login, SpecFile: cmp.Or(c.SpecFile, s.Path), Warrant: e.Envelope}
		for _, r := range c.Reviews {
			a.P1, a.P2 = a.P1+r.P1, a.P2+r.P2
		}
		for _, f := range s.Findings {
			if f.Level == spec.P1 {
				a.P1++
			} else {
				a.P2++
			}
		}
		return claim.Approve(data, a)
	case ledger.Withdraw:
		return claim.Revoke(data, claim.ReviewComplete)
	case ledger.Reject:
		if data, err = claim.Revoke(data, claim.Revising); err != nil || len(c.Scopes) == 0 {
			return data, err
		}
		for i, sc := range c.Scopes {
			if sc.State != gate.ScopeEnded {
				c.Scopes[i].State, c.Scopes[i].By, c.Scopes[i].Reason = gate.ScopeEnded, e.Actor.Login, "the spec was rejected"
			}
		}
		return claim.SetScopes(data, c.Scopes)
	default:
		sc := claim.Scope{Agent: e.Scope.Agent.Login, State: stateAfter(e), By: e.Actor.Login, Paths: e.Scope.Paths, Expires: e.Scope.Expires, Reason: e.Reason}
		if i := slices.IndexFunc(c.Scopes, func(o claim.Scope) bool { return o.Agent == sc.Agent }); i >= 0 {
			c.Scopes[i] = sc
		} else {
			c.Scopes = append(c.Scopes, sc)
		}
		return claim.SetScopes(data, c.Scopes)
	}
}

// stateAfter is the state in which an entry leaves its claim or scope, or "" if it is no transition.
func stateAfter(e ledger.Entry) string {
	switch {
	case e.Kind == ledger.Warrant:
		return claim.Implementing
	case e.Kind == ledger.Reject:
		return claim.Revising
	case e.Kind == ledger.Withdraw && e.Voids:
		return claim.ReviewComplete
	case e.Kind == ledger.Deliver && e.Finished:
		return claim.Merged
	case e.Kind == ledger.Open || e.Kind == ledger.Resume:
		return gate.ScopeActive
	case e.Kind == ledger.Pause:
		return gate.ScopePaused
	case e.Kind == ledger.End:
		return gate.ScopeEnded
	}
	return ""
}

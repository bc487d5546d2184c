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

// nextToCommit returns the entries of a pull request's oldest decision that has no commit yet.
func nextToCommit(history []ledger.Entry, number int) []ledger.Entry {
	written := map[string]bool{}
	for _, e := range history {
		if e.Kind == ledger.Commit {
			written[e.Target] = true
		}
	}
	var owed []ledger.Entry
	for _, e := range history {
		sameDecision := owed == nil || owed[0].Source == e.Source
		if e.Write && e.PR == number && !written[e.Source] && sameDecision {
			owed = append(owed, e)
		}
	}
	return owed
}

// writeClaims makes one commit for each decision that changed a claim, and
// returns the decision on the head that results. The ledger says which are
// owed, so a crash at any point repeats none and loses none.
func (p *pullSync) writeClaims(ctx context.Context, d gate.Decision) (gate.Decision, error) {
	for {
		entries := nextToCommit(p.facts.Ledger, p.row.Number)
		if entries == nil || d.Observe {
			return d, nil
		}
		if p.check().revokesSuccess(d) {
			if err := (publisher{p}).postVerdict(ctx, d); err != nil {
				return d, err
			}
		}
		source := entries[0].Source
		done := ledger.Entry{Source: "commit:" + source, Kind: ledger.Commit, Target: source, At: time.Now(), PR: p.row.Number}
		done.Key = ledger.KeyOf(done)
		result, err := claimCommitter{p.gh, p.pr, p.diff, p.facts.Change.Specs, p.facts.Ledger}.commit(ctx, entries)
		if result.pushed {
			err = p.advanceHead(ctx, result.sha)
		}
		if err != nil {
			return d, err
		}
		done.Head, done.Reason = result.sha, result.skipped
		if result.refused {
			done.Code = commitRefused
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
		d, err = p.decideAndStore(ctx)
		if err != nil {
			return d, err
		}
	}
}

// commitRefused is the code of the entry for a commit that GitHub will not take.
const commitRefused = "refused"

// uncommitted says why GitHub has not taken the latest claim commit, or is empty.
func (p *pullSync) uncommitted() string {
	if p.commitFailing {
		// The error's own text may differ each time, and each new text would cost a write.
		return "GitHub keeps failing the commit. The App tries again by itself, and its log has the cause."
	}
	for _, e := range slices.Backward(p.facts.Ledger) {
		if e.Kind != ledger.Commit || e.PR != p.row.Number {
			continue
		}
		if e.Code == commitRefused {
			return "GitHub refused the commit: " + e.Reason
		}
		break
	}
	return ""
}

// advanceHead moves the pass to the App's own commit.
func (p *pullSync) advanceHead(ctx context.Context, sha string) error {
	push := event.Push{Before: p.pr.Head, After: sha, By: p.app.Bot, At: time.Now().Truncate(time.Second)}
	p.facts.Pushes = append(p.facts.Pushes, push)
	p.facts.Past[p.pr.Head] = new(p.facts.Change)
	p.pr.Head, p.facts.Pull.Head, p.pr.Runs, p.pr.SameHead = sha, sha, nil, nil
	return p.Store.AddPushes(ctx, p.pr.HeadRepo.ID, p.pr.Branch, []event.Push{push})
}

// claimCommitter writes decisions into the claim files on a pull request's branch.
type claimCommitter struct {
	gh      *github.Repo
	pr      github.Pull
	diff    change.Diff
	specs   []change.Spec
	history []ledger.Entry
}

// claimCommit is a decision's commit, or why it has none. pushed is false for one that an earlier pass made.
type claimCommit struct {
	sha, skipped    string
	pushed, refused bool
}

func (c claimCommitter) commit(ctx context.Context, entries []ledger.Entry) (claimCommit, error) {
	switch {
	case c.pr.Fork:
		return claimCommit{skipped: "the branch is in a fork"}, nil
	case c.pr.Branch == c.pr.DefaultBranch:
		return claimCommit{skipped: "the branch is the default branch"}, nil
	}
	// An earlier pass may have made the commit and crashed before recording it.
	for _, made := range slices.Backward(c.diff.Commits) {
		if slices.Contains(strings.Split(made.Message, "\n"), sourceTrailer(entries[0].Source)) {
			return claimCommit{sha: made.SHA}, nil
		}
	}
	files, applied, err := c.editClaims(entries)
	if err != nil {
		return claimCommit{skipped: "the claim cannot be edited: " + err.Error()}, nil
	}
	if len(files) == 0 {
		return claimCommit{skipped: "the branch has moved on, or says so already"}, nil
	}
	headline, body := commitMessage(applied, c.history)
	sha, err := c.gh.Commit(ctx, c.pr.Branch, c.pr.Head, headline, body, files)
	if refused, ok := errors.AsType[*github.Refused](err); ok {
		return claimCommit{skipped: refused.Reason, refused: true}, nil
	}
	if errors.Is(err, github.ErrHeadMoved) {
		return claimCommit{}, lagError("the latest push")
	}
	if err != nil {
		return claimCommit{}, fmt.Errorf("%w: %w", errCommit, err)
	}
	return claimCommit{sha: sha, pushed: true}, nil
}

// editClaims returns the claim files that the entries change, and the entries that apply to this head.
func (c claimCommitter) editClaims(entries []ledger.Entry) (files []github.File, applied []ledger.Entry, err error) {
	for _, s := range c.specs {
		// The gate gives a spec its PlaceID when another pull request's spec has its usual id.
		if s.ID != s.PlaceID && slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Claim == s.PlaceID }) {
			s.ID, s.Claim = s.PlaceID, nil
		}
		var before []byte
		if s.Claim != nil {
			before = s.Claim.Raw
		}
		data := before
		for _, e := range entries {
			// A scope belongs to the claim, and an approval or its end to one text.
			sameScope := e.Scope != nil && e.Claim == s.ID && entries[0].Kind != ledger.Warrant
			applies := e.Digest == s.Digest || (s.FormerDigest != "" && e.Digest == s.FormerDigest) || sameScope
			approvesAnother := e.Kind == ledger.Warrant && e.Claim != s.ID
			if s.Broken || !applies || approvesAnother {
				continue
			}
			if data == nil {
				data = claim.New(s.ID, c.pr.Branch, s.Path, c.pr.Author.Login, c.pr.OpenedAt)
			}
			data, err = editClaim(data, s, e)
			if err != nil {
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
		data, err = claim.Revoke(data, claim.Revising)
		if err != nil || len(c.Scopes) == 0 {
			return data, err
		}
		for i, sc := range c.Scopes {
			if sc.State != gate.ScopeEnded {
				c.Scopes[i].State, c.Scopes[i].By, c.Scopes[i].Reason = gate.ScopeEnded, e.Actor.Login, "the spec was rejected"
			}
		}
		return claim.SetScopes(data, c.Scopes)
	default:
		sc := claim.Scope{
			Agent: e.Scope.Agent.Login, State: stateAfter(e), By: e.Actor.Login,
			Paths: e.Scope.Paths, Expires: e.Scope.Expires, Reason: e.Reason,
		}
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

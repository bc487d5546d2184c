package reconcile

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/mirror"
	"specwarrant/internal/server/store"
)

// transitions returns a task for each transition among the entries and each
// tracker. They are stored with the entries, and sent in order for each claim.
func (p *pullSync) transitions(entries []ledger.Entry) ([]store.Job, error) {
	if p.Mirror == nil || p.state.Mode == modeObserve {
		return nil, nil
	}
	var jobs []store.Job
	for _, e := range entries {
		sum := sha256.Sum256(fmt.Append(nil, p.gh.ID, " ", e.Key))
		t := mirror.Transition{
			ID: fmt.Sprintf("msg_%x", sum[:16]), Repo: p.pr.Repo.String(), PR: e.PR, Claim: e.Claim, Kind: string(e.Kind),
			State: stateAfter(e), Actor: e.Actor.Login, Reason: e.Reason, Digest: e.Digest, URL: p.pr.URL, At: e.At,
		}
		if t.State == "" {
			continue
		}
		if e.Scope != nil {
			t.Agent = e.Scope.Agent.Login
		}
		payload, err := json.Marshal(t)
		if err != nil {
			return nil, err
		}
		for _, target := range p.Mirror.Targets() {
			key := target + "/" + e.Claim + "/" + t.ID
			jobs = append(jobs, store.Job{JobKey: store.JobKey{Repo: p.gh.ID, Kind: store.Mirror, Key: key}, Payload: payload})
		}
	}
	return jobs, nil
}

func (r *Reconciler) sendTransition(ctx context.Context, t store.Task) error {
	if r.Mirror == nil {
		return nil
	}
	var transition mirror.Transition
	if err := json.Unmarshal(t.Payload, &transition); err != nil {
		return fmt.Errorf("read the transition: %w", err)
	}
	target, _, _ := strings.Cut(t.Key, "/")
	return r.Mirror.Send(ctx, target, transition)
}

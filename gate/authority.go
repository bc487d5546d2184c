package gate

import (
	"encoding/json"
	"time"

	"specwarrant/internal/change"
	"specwarrant/internal/record/ledger"
)

// authority answers the questions about people and their decisions. It is the
// only thing that differs between the server and a checkout.
type authority interface {
	// user and team report false if they cannot tell.
	user(login string) (User, bool)
	team(name string) (Team, bool)
	// recordSignals is the first phase of a decision.
	recordSignals(in inputs) recorded
	isApproved(v *snapshot, s *specState) bool
	// approvalOf describes the approval of a spec for which isApproved is true.
	approvalOf(v *snapshot, s *specState) approval
	// approvalHint adds to the finding for a spec that is not approved.
	approvalHint(v *snapshot, s *specState) string
	// authorIsRevising reports whether a claim's spec_revising came from the author's tools, and not from the App.
	authorIsRevising(v *snapshot, s *specState) bool
	// earlyCode lists the files that break the policy's before_code.
	earlyCode(v *snapshot, s *specState) []string
	checkScopes(v *snapshot) scopeResult
	trailerDemands(v *snapshot, scopes scopeResult) trailerDemands
	// noReports is the finding for a head that has no test reports.
	noReports() Finding
	// noProof is the finding for a head whose CI has ended with no proof.
	noProof() Finding
	pinningOf(v *snapshot, s *specState) pinning
	// votersSaw reports whether those who approved a spec saw its companion as it is now.
	votersSaw(v *snapshot, s *specState, c change.Companion) bool
	// wasBuilt reports whether a spec that does not stand approved was built in a merged pull request.
	wasBuilt(v *snapshot, s *specState) bool
}

// approval says who approved a spec, and holds the proof.
type approval struct {
	by      []string
	at      time.Time
	warrant json.RawMessage
	sets    []ownerSet
}

// ledgerAuthority is the server's authority: GitHub's accounts and the ledger.
type ledgerAuthority struct{ lazy *lazyFacts }

func (a ledgerAuthority) user(login string) (User, bool) { return a.lazy.user(login), true }
func (a ledgerAuthority) team(name string) (Team, bool)  { return a.lazy.team(name), true }
func (ledgerAuthority) recordSignals(in inputs) recorded { return recordSignals(in) }

func (ledgerAuthority) isApproved(v *snapshot, s *specState) bool {
	return len(s.votes) > 0 && len(s.rejections) == 0 && v.quorum(s, s.votes).met()
}

func (ledgerAuthority) approvalOf(v *snapshot, s *specState) approval {
	t := v.quorum(s, s.votes)
	found := approval{by: t.logins(), sets: t.sets}
	if s.warrant != nil {
		found.at, found.warrant = s.warrant.At, s.warrant.Envelope
	}
	return found
}

func (ledgerAuthority) approvalHint(*snapshot, *specState) string { return "" }

// The App writes spec_revising at a rejection. It becomes the author's once their tools start another round of review.
func (ledgerAuthority) authorIsRevising(v *snapshot, s *specState) bool {
	rejection := v.index.last(func(e *ledger.Entry) bool { return e.Kind == ledger.Reject && onClaim(e, s.Spec) })
	return rejection == nil || rejection.Iteration != s.Claim.Iteration
}

func (ledgerAuthority) earlyCode(v *snapshot, s *specState) []string {
	if !v.Policy.Approval.BeforeCode || s.lastWarrant != nil {
		return nil
	}
	return v.pathsWhere(func(f FileRoute) bool {
		mayComeFirst := f.isPlan() || (f.test && v.Policy.Coverage.Proven)
		return f.needs.has(needApproval) && !mayComeFirst
	})
}

func (ledgerAuthority) checkScopes(v *snapshot) scopeResult { return checkLedgerScopes(v) }

func (ledgerAuthority) trailerDemands(v *snapshot, scopes scopeResult) trailerDemands {
	return trailerDemands{owed: commitsOwingTrailers(v), knownGrant: true, principal: !scopes.anyActive() && len(v.agents()) == 0}
}

func (ledgerAuthority) noReports() Finding {
	return Finding{
		Code: codeReportMissing, Who: Author, Next: uploadReports,
		Message: "The policy wants the cited lines run by tests, and this head has no reports.",
	}
}

func (ledgerAuthority) noProof() Finding {
	return Finding{
		Who: Author, Message: "The policy wants a proof of the tagged tests, and CI has uploaded none for this head.", Next: runProve,
	}
}

// claimAuthority is a checkout's authority. A claim's warrant and scopes stand
// in for the ledger, and what only GitHub knows is left undecided.
type claimAuthority struct{}

func (claimAuthority) user(string) (User, bool)                    { return User{}, false }
func (claimAuthority) team(string) (Team, bool)                    { return Team{}, false }
func (claimAuthority) recordSignals(inputs) recorded               { return recorded{} }
func (claimAuthority) isApproved(v *snapshot, s *specState) bool   { return v.carriesWarrant(s) }
func (claimAuthority) authorIsRevising(*snapshot, *specState) bool { return false }
func (claimAuthority) earlyCode(*snapshot, *specState) []string    { return nil }
func (claimAuthority) checkScopes(v *snapshot) scopeResult         { return checkClaimScopes(v) }

func (claimAuthority) trailerDemands(*snapshot, scopeResult) trailerDemands { return trailerDemands{} }

func (claimAuthority) approvalOf(v *snapshot, s *specState) approval {
	signed, _ := v.claimWarrant(s) // isApproved has checked it.
	found := approval{by: []string{}, at: signed.At, warrant: s.Claim.Warrant}
	for _, person := range signed.Approvers {
		found.by = append(found.by, person.Login)
	}
	return found
}

func (claimAuthority) approvalHint(v *snapshot, s *specState) string {
	if len(v.trustedKeys()) > 0 || s.Claim == nil || s.Claim.Warrant == nil {
		return ""
	}
	return " Its claim has a warrant, which cannot be checked here until the policy's `keys` lists the App's key."
}

func (claimAuthority) noProof() Finding {
	return Finding{
		Who: Machine, Message: "The policy wants a proof of the tagged tests.", Next: "CI will tell. To see now, run `specwarrant prove`.",
	}
}

func (claimAuthority) noReports() Finding {
	return Finding{
		Code: codeReportMissing, Who: Machine, Message: "The policy wants the cited lines run by tests.",
		Next: "CI will tell. To see now, pass its reports with `--report`.",
	}
}

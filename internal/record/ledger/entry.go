// Package ledger defines the append-only record of decisions, hash-chained
// per repository.
package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Kind says what an entry records.
type Kind string

// The kinds. Stored ledgers hold these values for good.
const (
	Vote     Kind = "vote"      // a person approved Digest
	Warrant  Kind = "warrant"   // the votes on Digest reached quorum
	Reject   Kind = "reject"    // a person rejected Digest
	Withdraw Kind = "withdraw"  // a person took back what Target decided
	Review   Kind = "review"    // a person approved the code in Change
	Changes  Kind = "changes"   // a person requested changes to the code
	NoSpec   Kind = "no-spec"   // a person let the pull request go without a spec
	Waive    Kind = "waive"     // a person waived Criterion for Change
	Override Kind = "override"  // a person passed Head
	Open     Kind = "authorize" // a person opened a scope
	Pause    Kind = "pause"     // a person paused the scope opened by Target
	Resume   Kind = "resume"    // a person resumed it
	End      Kind = "end"       // a person ended it
	Refusal  Kind = "refusal"   // a signal was refused, for Reason
	Noted    Kind = "noted"     // a signal changed nothing; Reason is the answer, if any
	Commit   Kind = "commit"    // what Target decided is on the branch as Head, or is not, for Reason
	Deliver  Kind = "deliver"   // a merge brought Digest to the default branch
	Merge    Kind = "merge"     // a pull request was merged
	Fail     Kind = "fail"      // a verifier failed Criterion for the code in Digest
)

// Codes that qualify a kind.
const (
	// Hold marks a stop that found no text or scope to act on, and so holds the pull request.
	Hold = "hold"
	// PathOwners marks a warrant whose quorum includes the owners of the paths that its spec declares.
	PathOwners = "path-owners"
	// RejectedCriteria marks the Noted entry under which a rejection's criteria can be found.
	RejectedCriteria = "rejected-criteria"
	// MergedAs marks the Noted entry that tells a spec's former claim which text has merged under another.
	MergedAs = "merged-as"
	// VerifierStarted and VerifierFinished mark the Noted entries that follow a verifier's run on the code in Digest.
	VerifierStarted  = "verifier-started"
	VerifierFinished = "verifier-finished"
	// VerifierRun marks the Noted entry that ties a verifier's run on the commit in Digest to the diff in Change.
	VerifierRun = "verifier-run"
)

// Tightens reports whether the kind is a person's way to say stop.
func (k Kind) Tightens() bool {
	return slices.Contains([]Kind{Reject, Withdraw, Changes, Pause, End}, k)
}

// KeyOf gives an entry its Key.
func KeyOf(e Entry) string {
	key := fmt.Sprintf("%d %s %s %s %s %s", e.PR, e.Source, e.Kind, e.Claim, e.Digest, e.Target)
	if e.Scope != nil {
		key += " " + e.Scope.Agent.Login
	}
	return strings.Join(strings.Fields(key), " ")
}

// Actor is a GitHub account. ID is its identity, since logins change. The
// zero Actor is an account that GitHub did not name.
type Actor struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	// Bot is true for every account that is not of type User.
	Bot bool `json:"bot,omitempty"`
}

// Entry is one fact in a repository's ledger. Every entry has Key, Source, Kind,
// At and PR. All but Commit have Actor and Head, and an entry made from a signal
// has its Reason and Self. "The spec" below is Claim, Path and Digest, with
// Iteration where it is read from the claim. Each kind adds:
//
//	Vote                the spec, Blobs, Overrider
//	Warrant             the spec, Approvers, Holds, Blobs, Envelope, Write; Code if the spec declares paths
//	Reject              the spec, Blobs, Write
//	Withdraw            Target; for a vote also the spec, Voids, Write
//	Review              Change
//	Changes             the code's Digest, which the Review or Withdraw that lifts it repeats; Code for a hold
//	NoSpec              Change, if it came in a review
//	Fail                the code's Digest, Criterion, Target; Actor is the App, by its own id
//	Waive               the spec, Criterion, Target, Change
//	Override            Change; Target, if the content could be read
//	Open                Scope, Approver; on a claim also the spec, Write
//	Pause, Resume, End  the same as Open, and Target; Code for a hold
//	Refusal             Code; for a vote also the spec
//	Noted               Code; for a repeated vote the spec and Target instead; for rejected criteria Digest, Path and Holds
//	Commit              Target, and either Head or Reason
//	Merge               Receipt, Envelope
//	Deliver             the spec, Holds, Delivered, Finished
type Entry struct {
	// Repo, RepoName, Seq, Prev and Hash are set by the store.
	Repo     int64  `json:"repo"`
	RepoName string `json:"repoName"`
	Seq      int64  `json:"seq"`
	Prev     string `json:"prev"`
	Hash     string `json:"hash,omitempty"`

	// Key is unique in a repository, so that a replay adds nothing.
	Key string `json:"key"`
	// Source is the GitHub object behind the entry, such as "review:17". One
	// decision over several specs gives several entries with one Source.
	Source string    `json:"source"`
	Kind   Kind      `json:"kind"`
	At     time.Time `json:"at"`
	Actor  Actor     `json:"actor,omitzero"`
	PR     int       `json:"pr"`
	Head   string    `json:"head,omitempty"`

	Claim  string `json:"claim,omitempty"`
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Blobs maps the spec's files to their git blobs, to show later what changed.
	Blobs []Blob `json:"blobs,omitempty"`
	// Change is what the decision is bound to. For Review it is the digest of the
	// whole change, and empty if no code was reviewed. For Waive it is the digest
	// of the code alone, and for Override the pull request's change.Framing.
	Change string `json:"change,omitempty"`
	// Criterion is a waived criterion's id.
	Criterion string `json:"criterion,omitempty"`
	// Target is the criterion's key for Waive, and a digest of the changed files for Override.
	// For any other kind it is the Source of the earlier entry that this one is about.
	Target string `json:"target,omitempty"`
	// Code is why a Refusal was refused, or the verb of a Noted command.
	Code   string `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Self is true when the pull request's author decided, under allow_self.
	Self bool `json:"self,omitempty"`
	// Approver is true when Actor acted as an approver.
	Approver bool `json:"approver,omitempty"`
	// Overrider is true for an overrider's vote, which lifts anyone's rejection.
	Overrider bool `json:"overrider,omitempty"`
	// Voids is true for a withdrawal that left Digest short of quorum.
	Voids bool `json:"voids,omitempty"`
	// Write is true when the entry changes the claim, and so owes a commit.
	Write bool `json:"write,omitempty"`
	// Iteration is the claim's reviewIteration at the time.
	Iteration int `json:"iteration,omitempty"`

	// Holds and Delivered are criterion keys: those still to be covered, and
	// those that a merge covered.
	Holds     []string `json:"holds,omitempty"`
	Delivered []string `json:"delivered,omitempty"`
	Finished  bool     `json:"finished,omitempty"`

	Approvers []Actor `json:"approvers,omitempty"`
	// Tests is set on a vote or warrant that approves the pull request's tests too.
	Tests   *Tests   `json:"tests,omitempty"`
	Scope   *Scope   `json:"scope,omitempty"`
	Receipt *Receipt `json:"receipt,omitempty"`
	// Envelope is the signed warrant or receipt.
	Envelope json.RawMessage `json:"envelope,omitempty"`
}

// Blob is a file's content, by git's name for it.
type Blob struct {
	Path string `json:"path"`
	SHA  string `json:"sha"`
}

// Tests is a pull request's tests and their support, as a person approved them.
type Tests struct {
	Pins []Pin `json:"pins,omitempty"`
	// BeforeCode is true when no other code had been pushed by then.
	BeforeCode bool `json:"beforeCode,omitempty"`
}

// Pin identifies a pull request's own patch to one file.
type Pin struct {
	Path string `json:"path"`
	// Patch is a digest of the lines that are added and removed, and of the file's mode. Edits that arrive from the base leave it as it is.
	Patch string `json:"patch"`
	// Blob is the file as it then was, to show later what changed. It is empty for a removed file.
	Blob string `json:"blob,omitempty"`
}

// Scope is what an agent was granted. No Paths means every path.
type Scope struct {
	Agent   Actor     `json:"agent"`
	Paths   []string  `json:"paths,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Force   bool      `json:"force,omitempty"`
	// Accepted lists the heads, pushed with no active scope, that the grant accepts.
	Accepted []string `json:"accepted,omitempty"`
}

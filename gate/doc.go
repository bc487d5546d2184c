// Package gate holds the rules. [Decide] turns facts into a decision, and reads
// no file, network or clock, so the server and the command line agree.
//
// # Two phases
//
// First, each signal that the ledger does not know yet becomes ledger entries,
// or a refusal (signals.go and signal_*.go). Then the head is read against the
// ledger into a snapshot, and each rule (rule_*.go) is a function of that
// snapshot which returns its own result. Only decide.go puts results together.
//
// Some facts are costly, so a caller may leave them out. A decision that needed
// one lists it in [Decision.Wants], never passes and stores nothing.
//
// # Approval
//
// A text is approved while its votes meet the quorum of today's owners.
//
//	State              Approve                       Reject    Withdraw             Merge of the last criterion
//	spec_invalid       refused                       rejected  -                    -
//	drafting, review   refused                       rejected  -                    -
//	awaiting_approval  implementing, at quorum       rejected  loses that vote      -
//	implementing       noted                         rejected  awaiting, if short   finished
//	rejected           lifted by whoever rejected,   rejected  -                    -
//	                   or by an overrider
//	finished           refused                       a hold    -                    -
//
// A changed text starts again at awaiting_approval. A rejection of a text that the
// App cannot identify becomes a hold, which blocks as a request for changes does.
//
// # Scopes
//
//	State   authorize  pause    resume   end      Expiry, rejection or finish
//	none    active     a hold   refused  a hold   -
//	active  replaced   paused   refused  ended    ended
//	paused  replaced   paused   active   ended    ended
//	ended   replaced   a hold   refused  a hold   -
//
// A hold is a stop with no scope to act on. It blocks as a paused or ended scope
// would, and resuming it grants nothing. An end with no agent is refused.
//
// An approval opens a scope for each agent on the pull request, but never over a
// person's pause or end. The author cannot undo an approver's pause or end.
package gate

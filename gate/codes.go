package gate

import "fmt"

const (
	codeUnreadable = "check-unreadable"
	codeIncomplete = "check-incomplete"
	codeOverridden = "check-overridden"
	codeQueue      = "check-merge-group"
	codeCancelled  = "check-cancelled"
	codeOutdated   = "check-branch-outdated"
	codeStack      = "check-stack"
	codeStopLost   = "check-stop-lost"

	codePolicyInvalid  = "policy-invalid"
	codePolicyFallback = "policy-fallback"
	codeRuleOverruled  = "policy-rule-overruled"
	codeOwnersInvalid  = "policy-codeowners-invalid"
	codeOwnerUnknown   = "policy-owner-invalid"

	codeSpecMissing     = "spec-missing"
	codeSpecNotFound    = "spec-not-found"
	codeSpecTooMany     = "spec-too-many"
	codeClaimInvalid    = "spec-claim-invalid"
	codeClaimFindings   = "spec-review-findings"
	codeSpecNotReviewed = "spec-not-reviewed"
	codeSpecDisposition = "spec-disposition"
	codeSpecPaths       = "spec-outside-paths"

	codeApprovalMissing  = "approval-missing"
	codeApprovalStale    = "approval-stale"
	codeApprovalRejected = "approval-rejected"
	codeApprovalFinished = "approval-finished"
	codeApprovalForged   = "approval-warrant-invalid"
	codeApprovalUnsigned = "approval-unsigned"
	codeTestsUnapproved  = "approval-tests-missing"
	codeTestsChanged     = "approval-tests-changed"
	codeBeforeCode       = "approval-before-code"
	codeApprovalRefused  = "approval-refused"

	codeCoverageInvalid = "coverage-invalid"
	codeNothingOwed     = "coverage-nothing-owed"
	codeCovers          = "coverage-covers"
	codeUncited         = "coverage-missing"
	codeUnknownID       = "coverage-unknown-id"
	codeMixed           = "coverage-mixed-result"
	codeMisquoted       = "coverage-clause-mismatch"
	codeClauseUncited   = "coverage-clause-missing"
	codeBadFile         = "coverage-file-invalid"
	codeBadLine         = "coverage-line-invalid"
	codeTagInvalid      = "coverage-tag-invalid"
	codeTooManyTests    = "coverage-too-many-tests"
	codeDrift           = "coverage-drift"
	codeHollow          = "coverage-hollow"
	codeProofMissing    = "coverage-proof-missing"
	codeProofFailed     = "coverage-proof-failed"
	codeReportSkipped   = "coverage-report-skipped"
	codeOutsideDiff     = "coverage-outside-diff"
	codeFailed          = "coverage-failed"
	codeJudging         = "coverage-judging"
	codeUnverified      = "coverage-not-verified"
	codeCheckMissing    = "coverage-check-pending"
	codeCheckFailed     = "coverage-check-failed"
	codeReportMissing   = "coverage-report-missing"
	codeReportInvalid   = "coverage-report-invalid"
	codeTestFailed      = "coverage-test-failed"
	codeNotExecuted     = "coverage-not-executed"

	codeReviewMissing  = "review-missing"
	codeReviewStale    = "review-stale"
	codeSecondPerson   = "review-second-person"
	codeStarterUnknown = "review-starter-unknown"
	codeChanges        = "review-changes-requested"

	codeNoScope      = "provenance-no-active-scope"
	codeOutOfScope   = "provenance-authorization-out-of-scope"
	codeScopeEnded   = "provenance-authorization-ended"
	codeGrantMissing = "provenance-authorization-missing"
	codeIncoherent   = "provenance-trailer-incoherent"
)

// Code describes a finding code.
type Code struct {
	Name, Meaning string
	// title is the check's title when a finding with this code comes first.
	title string
}

// Codes lists every finding code except those of a spec's lint.
func Codes() []Code {
	return []Code{
		{codeUnreadable, "The App could not read the pull request, or could not finish its work. It keeps trying.",
			"Wait: the App could not read this pull request"},
		{codeIncomplete, "The App waits for GitHub to tell it more.", "Wait: the App is reading this pull request"},
		{codeOverridden, "An overrider passed this head.", ""},
		{codeQueue, "A merge group passes when each of its pull requests does, and none reuses an approval that one ahead finishes.", ""},
		{codeCancelled, "The result no longer counts: its pull request was closed, retargeted, or stopped on a later head.", ""},
		{codeOutdated, "The base has replaced a spec or moved a file that the branch relies on, or the two have several merge bases.",
			"Update the branch"},
		{codeStack, "A stacked pull request passes only while it is built on the head of one that passes.",
			"The pull request below this one must pass"},
		{codeStopLost, "The check had shown a stop that the ledger lacks, as after a restore. It holds until an owner decides again.",
			"An owner must repeat a lost stop, or approve"},
		{codePolicyInvalid, "The pull request breaks the policy, or the policy in force has never been valid.", "Fix the policy file"},
		{codePolicyFallback, "The policy in force is broken, so its last good version applies.", ""},
		{codeRuleOverruled, "A rule of the repository asks for less than the organization's floor, which wins.", ""},
		{codeOwnersInvalid, "A line of CODEOWNERS is not valid. It blocks the pull request that writes it.", "Fix CODEOWNERS"},
		{codeOwnerUnknown, "An owner does not exist or lacks write access, and is passed over.", ""},
		{codeSpecMissing, "The route needs a spec, and the pull request has none.", "Add a spec, or name one"},
		{codeSpecNotFound, "The description or a claim names a spec that is not on the branch.", "Fix the path of the spec"},
		{codeSpecTooMany, "The pull request has too many specs to read.", "Split this pull request"},
		{codeClaimInvalid, "A claim file cannot be parsed.", "Fix the claim file"},
		{codeClaimFindings, "The claim's own reviewers have findings. A P0 blocks approval.", "Resolve the spec's open findings"},
		{codeSpecNotReviewed, "The author's tools say that the spec is still being drafted, reviewed or revised.",
			"Finish the spec's own review"},
		{codeSpecDisposition, "The spec's disposition is not `proceed`.", "Answer the spec's questions"},
		{codeSpecPaths, "Code lies outside the paths that the spec declares.", "Keep the code inside the spec's paths"},
		{codeApprovalMissing, "The spec's text lacks a needed approval.", "A code owner must approve the spec"},
		{codeApprovalStale, "The spec has changed since it was approved.", "A code owner must approve the changed spec"},
		{codeApprovalRejected, "The spec's text was rejected.", "Revise the rejected spec"},
		{codeApprovalFinished, "The spec has been delivered, so its approval unlocks nothing more.",
			"Write a new spec: this one is finished"},
		{codeApprovalForged, "The claim holds a warrant that the App did not sign for it.",
			"A code owner must approve the spec: its warrant is not valid"},
		{codeApprovalUnsigned, "The claim says that it is approved, with no warrant. That counts for nothing.", ""},
		{codeTestsUnapproved, "The spec is approved, and this pull request's tests for it are not.", "A code owner must approve the tests"},
		{codeTestsChanged, "A test or its support has changed since it was approved.", "A code owner must approve the changed tests"},
		{codeBeforeCode, "The policy wants the spec approved before there is code.", "Get the spec approved before the code"},
		{codeApprovalRefused, "The latest signal or command was refused.", ""},
		{codeCoverageInvalid, "A coverage file cannot be parsed.", "Fix the coverage file"},
		{codeNothingOwed, "The code needs coverage, and the pull request owes no criterion.", "Add a criterion for this code"},
		{codeCovers, "The description's `Covers:` line is not allowed, or names an unknown criterion.", "Fix the Covers line"},
		{codeUncited, "An owed criterion has neither a tagged test nor a citation.", "Cite the code for each criterion"},
		{codeUnknownID, "A result names no criterion of the spec.", "Fix the citations"},
		{codeMixed, "One result speaks of two criteria.", "Fix the citations"},
		{codeMisquoted, "A citation does not quote the criterion's clauses exactly.", "Fix the citations"},
		{codeClauseUncited, "One of a criterion's clauses has no citation.", "Cite the code for each clause"},
		{codeBadFile, "A cited file does not exist, lies outside the repository, or is not code.", "Fix the citations"},
		{codeBadLine, "A cited line does not exist, is blank or a comment, or is not the quoted one.", "Fix the citations"},
		{codeTooManyTests, "The pull request changes more test files than can be read for tags, or pinned.", "Split the test files off"},
		{codeTagInvalid, "A test's tag names no claim, no criterion or several, or its id now has other words.", "Fix the tests' tags"},
		{codeHollow, "A criterion's only evidence is an import, a lone bracket, or one line that is cited for many.",
			"Cite the code that does the work"},
		{codeDrift, "The pull request changes or removes a cited line or a tagged test of a criterion that was delivered earlier.",
			"The spec's owner must review the change to delivered code"},
		{codeProofMissing, "CI has yet to give a proof of this content, or could not run a criterion's tests.",
			"CI must prove the criteria"},
		{codeProofFailed, "A criterion's test fails, or notices none of the changes that were made to the code.",
			"Make the tests pass, and assert the outcome"},
		{codeReportSkipped, "An artifact or a file was passed over, since it is not a report that the App reads.", ""},
		{codeOutsideDiff, "No citation lies in a line that the pull request changes.", "Cite a line that this pull request changes"},
		{codeFailed, "A judge, or the author's own result, says that a criterion is not met.", "Make the code meet each criterion"},
		{codeJudging, "The model reviewer has yet to judge a criterion.", "Wait for the model reviewer"},
		{codeUnverified, "No machine could judge a criterion, so a person must.", "A code owner must judge the criteria"},
		{codeCheckMissing, "A check that the policy requires is absent, skipped or running.", "Wait for the other checks"},
		{codeCheckFailed, "A check that the policy requires did not pass.", "Make the other checks pass"},
		{codeReportMissing, "The head has no test report, or no coverage report.", "Wait for CI's test reports"},
		{codeReportInvalid, "A test report is malformed or too large.", "Fix CI's test reports"},
		{codeTestFailed, "A test failed, or a named test did not run.", "Make the tests pass"},
		{codeNotExecuted, "A cited line did not run under the tests.", "Test the cited lines"},
		{codeReviewMissing, "The code lacks an owner's review.", "A code owner must review the code"},
		{codeReviewStale, "The code, the spec or the citations have changed since the review.", "A code owner must review the code again"},
		{codeSecondPerson, "The only person who approved also pushed, or had an agent push. It blocks under `approval.second_person`.",
			"A second person must approve"},
		{codeStarterUnknown, "Only one person approved, and the App cannot tell whether an agent pushed for them.", ""},
		{codeChanges, "An approver has requested changes.", "Make the requested changes"},
		{codeNoScope, "An agent worked with no active scope, or its scope is paused.", "A person must authorize the agent"},
		{codeOutOfScope, "The change reaches outside the agent's scope.", "Keep the change inside the agent's scope"},
		{codeScopeEnded, "The agent's scope has ended or expired.", "A person must authorize the agent again"},
		{codeGrantMissing, "A commit's `aiwf-authorized-by` names no authorization, or a required trailer is absent.",
			"Fix the commit trailers"},
		{codeIncoherent, "A commit's aiwf trailers are malformed or contradict each other.", "Fix the commit trailers"},
	}
}

// titleOf gives the next step for findings whose first one blocks.
func titleOf(findings []Finding) string {
	first := findings[0]
	title := "Fix the spec"
	for _, c := range Codes() {
		if c.Name == first.Code {
			title = c.title
		}
	}
	if first.Title != "" {
		return first.Title
	}
	same := 0
	for _, f := range findings {
		if f.Blocking && f.Code == first.Code {
			same++
		}
	}
	if same > 1 {
		return fmt.Sprintf("%s (%d findings)", title, same)
	}
	return title
}

// Unreadable is the finding for a pull request that the App failed on, for the cause given.
func Unreadable(cause string) Finding {
	return Finding{
		Code: codeUnreadable, Blocking: true, Who: Human, Message: "The App could not judge this: " + cause,
		Next: "The App tries again by itself. If that does not help, whoever runs it should read its log, " +
			"and an overrider can comment `/specwarrant override REASON`.",
	}
}

// SetAside is the finding for a pull request that the App no longer reads, because doing so crashed or stalled it.
func SetAside() Finding {
	return Finding{
		Code: codeUnreadable, Blocking: true, Who: Human,
		Message: "The App has set this pull request aside: three times in a row, it crashed or ran out of time while judging it.",
		Next: "Push a new commit, best one that makes the change smaller. To have it tried again as it is, press Re-run. " +
			"An overrider can comment `/specwarrant override REASON`.",
	}
}

func incomplete(message string) Finding {
	return Finding{Code: codeIncomplete, Blocking: true, Who: Machine, Message: message, Next: "Wait for the App."}
}

// Cancelled is the finding that replaces a result which no longer counts.
func Cancelled(why string) Finding {
	return Finding{
		Code: codeCancelled, Blocking: true, Who: Author, Message: why,
		Next: "Open a pull request with this commit as its head to have it judged again.",
	}
}

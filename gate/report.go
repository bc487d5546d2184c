package gate

import (
	"cmp"
	"encoding/json"
	"time"

	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/record/ledger"
)

// Verdict is the report's bottom line.
type Verdict string

// The verdicts.
const (
	Pass    Verdict = "pass"
	Blocked Verdict = "blocked"
	Pending Verdict = "pending"
)

// Report is the decision as programs read it.
type Report struct {
	Version  int          `json:"version"`
	Verdict  Verdict      `json:"verdict"`
	Route    Route        `json:"route"`
	Head     string       `json:"head"`
	Specs    []SpecReport `json:"specs"`
	Findings []Finding    `json:"findings"`
	// Needs names the rule and file behind each thing that the route asks for.
	Needs  []Need        `json:"needs,omitempty"`
	Scopes []ScopeReport `json:"scopes,omitempty"`
	// ReviewedBy holds the logins whose code review stands.
	ReviewedBy []string           `json:"reviewedBy,omitempty"`
	Exceptions []ledger.Exception `json:"exceptions,omitempty"`
	Model      *ModelReport       `json:"model,omitempty"`
	// Unreached holds the changed code that no criterion's test or citation reaches. A Line of 0 stands for the whole file.
	Unreached []proof.Range `json:"unreached,omitempty"`
	// Truncated is true when a check run had no room for the whole report.
	Truncated bool `json:"truncated,omitempty"`
}

// AuthorMustAct reports whether a blocking finding is the author's to fix.
func (r Report) AuthorMustAct() bool {
	for _, f := range r.Findings {
		if f.Blocking && f.Who == Author {
			return true
		}
	}
	return false
}

// The states of a spec.
const (
	StateInvalid      = "spec_invalid"
	StateAwaiting     = "awaiting_approval"
	StateRejected     = "rejected"
	StateImplementing = "implementing"
	StateNotRequired  = "approval_not_required"
	StateFinished     = "finished"
)

// SpecReport is one spec of the pull request.
type SpecReport struct {
	ID     string      `json:"id"`
	Path   string      `json:"path"`
	Format spec.Format `json:"format,omitempty"`
	Digest string      `json:"digest"`
	// State is one of the State constants, or the claim's own subStatus while
	// its author's tools are still drafting, reviewing or revising.
	State      string    `json:"state"`
	ApprovedBy []string  `json:"approvedBy"`
	ApprovedAt time.Time `json:"approvedAt,omitzero"`
	// Waiting describes each set of people from which a vote is missing.
	Waiting   []string   `json:"waiting,omitempty"`
	Rejection *Rejection `json:"rejection,omitempty"`
	Order     spec.Order `json:"order,omitzero"`
	// Criteria holds those that the pull request owes.
	Criteria []CriterionReport `json:"criteria"`
	Warrant  json.RawMessage   `json:"warrant,omitempty"`
	// Later holds the criteria that a "Covers:" line leaves for another pull request.
	Later []CriterionReport `json:"later,omitempty"`
	// Files holds the paths of the spec's own files, of which an OpenSpec change may have several.
	Files []string `json:"-"`
	// Unlisted counts the spec's other criteria, which the pull request leaves as they are.
	Unlisted int `json:"-"`
	// Passages holds the text that is neither a criterion nor the work order.
	Passages []spec.Passage `json:"-"`
	// Plan holds the paths of the files beside the spec, such as its proposal, design, tasks and contracts.
	Plan []string `json:"plan,omitempty"`
	// Pins holds the tests that the approval covers, under the policy's coverage.proven.
	Pins []PinReport `json:"pins,omitempty"`
	// Requirements holds Spec Kit's numbered items, which the approver is shown beside the criteria.
	Requirements []spec.Requirement `json:"-"`
	// Diff is a unified diff from the text that was last approved.
	Diff string `json:"-"`
}

// Rejection says who rejected a text, and why.
type Rejection struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

// Rung is how far a criterion's evidence goes.
type Rung string

// The rungs.
const (
	RungNone     Rung = "none"
	RungCited    Rung = "cited"
	RungJudged   Rung = "judged"
	RungExecuted Rung = "executed"
	RungProven   Rung = "proven"
	RungWaived   Rung = "waived"
)

// CriterionReport is one owed criterion.
type CriterionReport struct {
	ID string `json:"id"`
	// ShortID is the end of a long id. It is enough wherever an id is asked for.
	ShortID string `json:"shortId,omitempty"`
	Rung    Rung   `json:"rung"`
	// Judge is a login, a model's name or a verifier's slug.
	Judge string `json:"judge,omitempty"`
	// Note says why the criterion is no higher, or why it was waived.
	Note string `json:"note,omitempty"`
	// Failed is true when a blocking finding names the criterion.
	Failed    bool        `json:"failed,omitempty"`
	Citations []CitedLine `json:"citations,omitempty"`
	// Tests holds the tests that are tagged with the criterion.
	Tests []TaggedTest `json:"tests,omitempty"`
	// Proof is nil unless CI has reported on the criterion.
	Proof     *ProofReport   `json:"proof,omitempty"`
	Criterion spec.Criterion `json:"-"`
}

// Name is the id to show to a person.
func (c CriterionReport) Name() string { return cmp.Or(c.ShortID, c.ID) }

// TaggedTest is a test, from its first line to its last.
type TaggedTest struct {
	File string `json:"file"`
	// Name is the test's own name, and Suites those of the classes or blocks around it, outermost first.
	Name   string   `json:"name"`
	Suites []string `json:"suites,omitempty"`
	Line   int      `json:"line"`
	End    int      `json:"end"`
	Text   string   `json:"-"`
}

// ProofReport says whether a criterion's tests notice changes to the code.
type ProofReport struct {
	Status    proof.Status   `json:"status"`
	Killed    int            `json:"killed"`
	Survived  int            `json:"survived"`
	Survivors []proof.Mutant `json:"survivors,omitempty"`
	Reason    string         `json:"reason,omitempty"`
	// Reached holds the first of the changed lines that its tests ran. A mutation report tells only of those that it mutated.
	Reached []proof.Range `json:"-"`
}

// The states of a pin.
const (
	PinProposed = "proposed"
	PinApproved = "approved"
	PinChanged  = "changed"
)

// PinReport is a test or support file that is approved with the spec, or that is up for approval.
type PinReport struct {
	Path string `json:"path"`
	// State is one of the Pin constants.
	State string `json:"state"`
	// Diff is a unified diff from the approved file, if it has changed.
	Diff string `json:"-"`
}

// CitedLine is a citation that passed the mechanical checks.
type CitedLine struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Clause is empty when the line stands for every clause.
	Clause string `json:"clause,omitempty"`
	Test   string `json:"test,omitempty"`
	// Outside is true for a line that the pull request does not change.
	Outside bool `json:"outside,omitempty"`
	// Tagged is true for a test that names the criterion in a comment.
	Tagged bool `json:"tagged,omitempty"`
	// Hollow says why the line shows nothing, if it does not.
	Hollow string `json:"hollow,omitempty"`
	Quote  string `json:"-"`
}

// Who says whose move a finding waits for.
type Who string

// Those who can move a finding.
const (
	Author  Who = "author"
	Human   Who = "human"
	Machine Who = "machine"
)

// Finding is one thing that the gate has to say.
type Finding struct {
	Code     string `json:"code"`
	Blocking bool   `json:"blocking"`
	Message  string `json:"message"`
	Next     string `json:"next"`
	Who      Who    `json:"who,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Title, if set, is the check's title when this finding comes first, in place of its code's.
	Title string `json:"-"`
}

// Need is one thing that the route asks for: "approval", "coverage" or "review".
type Need struct {
	Need string `json:"need"`
	Rule string `json:"rule"`
	File string `json:"file"`
	// Floor is true when Rule is one of the organization's rules.
	Floor bool `json:"floor,omitempty"`
}

// Origin names the rule for a reader, and says when it is the organization's.
func (n Need) Origin() string {
	if n.Floor {
		return "the organization's " + n.Rule
	}
	return n.Rule
}

// FileRoute is a file's route and the rules that gave it.
type FileRoute struct {
	Path  string   `json:"path"`
	Route Route    `json:"route"`
	Rules []string `json:"rules"`
	// Unless names the rules whose paths match but whose other conditions do not.
	Unless []string `json:"unless,omitempty"`
	needs  needs
	// matched holds the policy's rules among Rules.
	matched []Rule
	// test is true for a test or its support.
	test bool
	// onDefault is true when the repository's default_route applies.
	onDefault bool
	// paper is true for paper that no approval covers, and link for a symbolic link or a submodule.
	paper, link, guarded bool
}

// The states of a scope.
const (
	ScopeActive = "active"
	ScopePaused = "paused"
	ScopeEnded  = "ended"
)

// ScopeReport is an agent's latest scope.
type ScopeReport struct {
	ID      string    `json:"id"`
	Claim   string    `json:"claim,omitempty"`
	Agent   string    `json:"agent"`
	State   string    `json:"state"`
	By      string    `json:"by"`
	Paths   []string  `json:"paths,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Reason  string    `json:"reason,omitempty"`
}

// ModelReport is the model reviewer's progress.
type ModelReport struct {
	Name   string `json:"name"`
	Judged int    `json:"judged"`
	Total  int    `json:"total"`
	Tokens int64  `json:"tokens"`
	Budget int64  `json:"budget"`
}

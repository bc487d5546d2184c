package gate

import (
	"slices"
	"time"
)

// Route says how much a change needs before it may merge.
type Route string

// The routes, from least to most.
const (
	Exempt  Route = "exempt"
	Review  Route = "review"
	Verify  Route = "verify"
	Approve Route = "approve"
)

func (r Route) needsSpec() bool { return r == Approve || r == Verify }

// Policy is the policy in force: a repository's file over the defaults,
// tightened by its organization's floor.
type Policy struct {
	// Digest identifies the files that the policy was read from.
	Digest       string
	Observe      bool
	DefaultRoute Route
	// FloorRoute is the floor's own default_route, if it sets one. A file that
	// no floor rule matches needs at least that, whatever other rules say.
	FloorRoute Route
	Approvers  []string
	Rules      []Rule
	Approval   ApprovalPolicy
	Coverage   CoveragePolicy
	Scopes     ScopePolicy
	Agents     []string
	// Overriders holds lists of "@user" and "@org/team". An overrider is in
	// every list, and an empty list stands for the repository's admins. There
	// is one list, or two when a floor and a repository both name overriders.
	Overriders [][]string
	Specs      []string
	Keys       []string
}

// ChangesAPI narrows a rule to the files whose exported declarations change.
const ChangesAPI = "api"

// Rule routes the files that it matches.
type Rule struct {
	Name   string
	Paths  []string
	Except []string
	Types  []string
	Actors []string
	// MaxLines is 0 for no limit.
	MaxLines int
	// MinLines is 0 for no minimum.
	MinLines int
	// Changes is ChangesAPI, or empty for any change.
	Changes string
	Route   Route
	// NoSpec is true when no-spec may lower the rule's files to Review.
	NoSpec    bool
	Approvers []string
	// Approvals is how many of Approvers must approve; 0 means 1.
	Approvals int
	// Floor is true for a rule of the organization.
	Floor bool
}

// ApprovalPolicy is the policy's "approval" section.
type ApprovalPolicy struct {
	// Signals holds some of "review", "label", "button" and "command".
	Signals       []string
	Label         string
	Settle        time.Duration
	AllowSelf     bool
	SecondPerson  bool
	BeforeCode    bool
	WriteBack     bool
	RequestReview bool
}

func (p ApprovalPolicy) accepts(channel string) bool { return slices.Contains(p.Signals, channel) }

// CoveragePolicy is the policy's "coverage" section.
type CoveragePolicy struct {
	Partial  bool
	Review   bool
	Executed bool
	// Proven asks for approved tests, and for CI's proof that they notice changes to the code.
	Proven bool
	// BlockDrift asks a spec's owner to review a change to the evidence of its delivered criteria.
	BlockDrift bool
	// Artifacts holds globs on the names of the artifacts that are read. Empty, it stands for all.
	Artifacts []string
	Checks    []RequiredCheck
	// Verifiers are the slugs or numeric ids of Apps.
	Verifiers []string
}

// RequiredCheck names a check run, and by slug or numeric id the App that must post it.
type RequiredCheck struct{ Name, App string }

// ScopePolicy is the policy's "scopes" section.
type ScopePolicy struct {
	RequiredOn       []Route
	OnApproval       bool
	TrailersRequired bool
}

// DefaultPolicy is what applies where no file says otherwise.
func DefaultPolicy() Policy {
	return Policy{
		Digest:       "default",
		DefaultRoute: Approve,
		Approval: ApprovalPolicy{
			Signals:       []string{"review", "label", "button", "command"},
			Label:         "spec-approved",
			Settle:        time.Minute,
			WriteBack:     true,
			RequestReview: true,
		},
		Coverage:   CoveragePolicy{Review: true},
		Scopes:     ScopePolicy{RequiredOn: []Route{Approve}, OnApproval: true},
		Overriders: [][]string{nil},
	}
}

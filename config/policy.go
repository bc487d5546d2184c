// Package config reads the server's settings, and the policy file into the gate's types.
package config

import (
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/text"
)

// PolicyPath is where a repository keeps its policy.
const PolicyPath = ".github/specwarrant.yml"

const maxPolicyBytes = 256 << 10

// PolicyFile is a valid policy file. It remembers which keys it sets, because
// a floor binds only those. Merge gives the policy in force.
type PolicyFile struct {
	keys   policyKeys
	digest string
}

// AsksForWriteBack reports whether the file itself, and not the default, turns approval.write_back on. The file may be nil.
func (f *PolicyFile) AsksForWriteBack() bool {
	return f != nil && valueOr(f.keys.Approval.WriteBack, false)
}

// ReadPolicy checks a policy file. Its error gives the line of the first fault
// and the fix.
func ReadPolicy(data []byte) (*PolicyFile, error) {
	if len(data) > maxPolicyBytes {
		return nil, errPolicySize
	}
	src, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	root, err := parseYAML(src)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(root); err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(src))
	f := &PolicyFile{digest: hex.EncodeToString(sum[:])}
	if err := decode(root, "the policy", reflect.ValueOf(&f.keys).Elem()); err != nil {
		return nil, err
	}
	return f, nil
}

var errPolicySize = &text.Error{Line: 1, Message: "the policy is larger than 256 KB; cover more files with fewer globs"}

// checkVersion comes first, as a later version's keys are unknown to this one.
func checkVersion(root *node) error {
	if root.kind == nullNode {
		return root.fail(`the policy is empty; write "version: 1" for the defaults, or delete the file`)
	}
	if v := root.get("version"); v != nil && v.text != "1" {
		return v.fail(`"version" is %s, but only version 1 is known; write "version: 1"`, v)
	}
	return nil
}

// policyKeys is the file's layout, from which both the reader and the JSON
// Schema work. A key that the file leaves out is nil, and one without
// omitempty is required. The jsonschema tag is the key's description.
type policyKeys struct {
	Version      int          `json:"version" jsonschema:"The version of this format: 1."`
	Mode         *mode        `json:"mode,omitempty" jsonschema:"enforce blocks the merge. observe posts the same report as neutral and writes nothing else."`
	DefaultRoute *route       `json:"default_route,omitempty" jsonschema:"The route of a file that no rule matches."`
	Approvers    []owner      `json:"approvers,omitempty" jsonschema:"Who approves where CODEOWNERS names nobody eligible. Empty means the repository's admins."`
	Rules        []ruleKeys   `json:"rules,omitempty" jsonschema:"A file needs all that its matching rules need, in any order."`
	Approval     approvalKeys `json:"approval,omitempty" jsonschema:"How a spec is approved."`
	Coverage     coverageKeys `json:"coverage,omitempty" jsonschema:"How code is shown to meet its spec."`
	Scopes       scopeKeys    `json:"scopes,omitempty" jsonschema:"When an agent needs a person's authorization."`
	Agents       []login      `json:"agents,omitempty" jsonschema:"Logins to treat as agents, besides every Bot account."`
	Overriders   []owner      `json:"overriders,omitempty" jsonschema:"Who may override the check. Empty means the repository's admins."`
	Specs        []pathGlob   `json:"specs,omitempty" jsonschema:"Where specs lie, besides the formats' usual places. Gherkin needs a glob here."`
	Keys         []publicKey  `json:"keys,omitempty" jsonschema:"The public keys that offline checks trust, as specwarrant keys prints them."`
}

type ruleKeys struct {
	Name      *word      `json:"name,omitempty" jsonschema:"The rule's name in reports. The default is its position, such as rule 2."`
	Paths     []pathGlob `json:"paths,omitempty" jsonschema:"The files that the rule matches. Left out, it matches every file."`
	Except    []pathGlob `json:"except,omitempty" jsonschema:"Files that the rule does not match after all."`
	Types     []specType `json:"types,omitempty" jsonschema:"Match only if the spec declares one of these types. bugfix reads as bug."`
	Actors    []login    `json:"actors,omitempty" jsonschema:"Match only if one of these accounts opened the pull request and wrote all of it."`
	MaxLines  *count     `json:"max_lines,omitempty" jsonschema:"Match only if the files in paths add and remove at most this many lines together. A binary file never fits."`
	MinLines  *count     `json:"min_lines,omitempty" jsonschema:"Match only if the files in paths add and remove at least this many lines together. A binary file always fits."`
	Changes   *changes   `json:"changes,omitempty" jsonschema:"With api, match a file only if what it exports is added, removed or altered. Doubt counts as a change."`
	Route     route      `json:"route" jsonschema:"What the matching files need: nothing (exempt), a code review (review), covered criteria (verify), or both and an approved spec (approve)."`
	NoSpec    *bool      `json:"no_spec,omitempty" jsonschema:"Let no-spec lower the rule's files to review, when it comes from someone whose code review counts for them."`
	Approvers []owner    `json:"approvers,omitempty" jsonschema:"Who must approve, besides the code owners."`
	Approvals *count     `json:"approvals,omitempty" jsonschema:"How many of the rule's approvers must approve. The default is 1."`
}

type approvalKeys struct {
	Signals       []signal  `json:"signals,omitempty" jsonschema:"The ways to approve. Without command, every command that loosens the gate is refused."`
	Label         *word     `json:"label,omitempty" jsonschema:"The label that approves."`
	Settle        *duration `json:"settle,omitempty" jsonschema:"A label or command is refused if someone else changed what it covers this long before it, or since."`
	AllowSelf     *bool     `json:"allow_self,omitempty" jsonschema:"Let a pull request's author approve. The warrant records it."`
	SecondPerson  *bool     `json:"second_person,omitempty" jsonschema:"What a person pushed, or an agent pushed for them, needs another writer's approval."`
	BeforeCode    *bool     `json:"before_code,omitempty" jsonschema:"Refuse a first approval while the pull request holds code on the approve route."`
	WriteBack     *bool     `json:"write_back,omitempty" jsonschema:"Commit approvals and scopes to the claim on the branch."`
	RequestReview *bool     `json:"request_review,omitempty" jsonschema:"Ask the owners for a review, once, when a spec is ready."`
}

type coverageKeys struct {
	Partial   *bool       `json:"partial,omitempty" jsonschema:"Let a pull request take some of a spec's criteria, with a Covers: line."`
	Review    *bool       `json:"review,omitempty" jsonschema:"The approve route also needs an owner's review of the code."`
	Executed  *bool       `json:"executed,omitempty" jsonschema:"Cited lines must have run under passing tests."`
	Proven    *bool       `json:"proven,omitempty" jsonschema:"Tests are approved with the spec, and CI must show that they notice changes to the code."`
	Drift     *drift      `json:"drift,omitempty" jsonschema:"What a change to a delivered criterion's evidence gets: a note, or a block until an owner of the spec reviews."`
	Artifacts []pathGlob  `json:"artifacts,omitempty" jsonschema:"Globs on the names of the artifacts that hold reports. The default is all."`
	Checks    []checkKeys `json:"checks,omitempty" jsonschema:"Other check runs that must pass."`
	Verifiers []appName   `json:"verifiers,omitempty" jsonschema:"The Apps, by slug or id, whose VerifyResults are trusted."`
}

type checkKeys struct {
	Name word    `json:"name" jsonschema:"The check run's name."`
	App  appName `json:"app" jsonschema:"The slug or id of the App that must post it, as any App can use any name."`
}

type scopeKeys struct {
	RequiredOn []route   `json:"required_on,omitempty" jsonschema:"The routes on which an agent needs an active scope."`
	OnApproval *bool     `json:"on_approval,omitempty" jsonschema:"A spec's approval authorizes the agents on its pull request so far."`
	Trailers   *trailers `json:"trailers,omitempty" jsonschema:"Whether an agent's commits must carry aiwf trailers."`
}

// conditions are the keys that narrow a rule. An empty one is refused, because
// reading it as absent would widen the rule.
var conditions = []string{"paths", "types", "actors", "max_lines", "min_lines", "changes"}

func (r *ruleKeys) check(n *node) error {
	for _, key := range conditions {
		if v := n.get(key); v != nil && v.empty() {
			return v.fail("%q is empty; fill it in, or remove it if the rule should match without it", key)
		}
	}
	for _, key := range []string{"min_lines", "changes"} {
		if v := n.get(key); v != nil && gate.Route(r.Route) == gate.Exempt {
			return v.fail("%q picks out the changes that matter most, and this rule would exempt them; "+
				`remove it, or give the rule another "route"`, key)
		}
	}
	if r.MinLines != nil && r.MaxLines != nil && *r.MinLines > *r.MaxLines {
		return n.get("min_lines").fail(`no change has at least %d lines and at most %d; lower "min_lines"`, *r.MinLines, *r.MaxLines)
	}
	return r.checkApprovals(n)
}

func (r *ruleKeys) checkApprovals(n *node) error {
	if r.Approvals == nil {
		return nil
	}
	people := len(slices.Compact(slices.Sorted(slices.Values(lower(r.Approvers)))))
	switch team := slices.ContainsFunc(r.Approvers, func(o owner) bool { return strings.Contains(string(o), "/") }); {
	case people == 0:
		return n.get("approvals").fail(`"approvals" counts the rule's "approvers", and it has none; name them`)
	case !team && int(*r.Approvals) > people:
		return n.get("approvals").fail(`%d approvals can never come from %d approvers; name more, or a team`, *r.Approvals, people)
	}
	return nil
}

func (a *approvalKeys) check(n *node) error {
	if a.Signals != nil && len(a.Signals) == 0 {
		return n.get("signals").fail(`with no "signals" nobody could approve; list some of %s`, oneOf(signal("").values()))
	}
	return nil
}

func lower(owners []owner) []string {
	out := make([]string, len(owners))
	for i, o := range owners {
		out[i] = strings.ToLower(string(o))
	}
	return out
}

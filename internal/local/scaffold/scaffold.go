// Package scaffold sets a repository up: a policy drawn from what it holds, the
// agent's hook, a section for AGENTS.md, and a workflow that proves its tests.
package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"specwarrant/config"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/local/checkout"
)

// Options is what the repository cannot say of itself.
type Options struct {
	// Keys are the App's public keys.
	Keys []string
	// Solo lets a maintainer approve their own work.
	Solo bool
	// Action is where a workflow finds specwarrant's action. Without it no workflow is written.
	Action string
	// Agents names those that get the hook. Without it they are found from the repository's files.
	Agents []string
}

// Step is what became of one file: "created", "updated" or "kept".
type Step struct{ Path, Outcome string }

// Result says what Write did, and what it could not.
type Result struct {
	Steps []Step
	// NewPolicy is false when the repository had a policy.
	NewPolicy bool
	// Keys are those that the policy now trusts.
	Keys []string
	// Languages names those of the code, and Surface holds globs for what other programs depend on.
	Languages, Surface []string
	// SpecTools names the tools whose specs were found, each with its package if it has one.
	SpecTools []string
	// Unlisted holds the globs that the policy's `specs` lacks for those tools.
	Unlisted []string
	Ignored  []Ignored
	// Tools names the test tools found that `specwarrant prove` can run.
	Tools []string
	// Gaps says what must be done before the workflow can work.
	Gaps []string
	// Proven is true when the policy asks for proofs.
	Proven bool
	// Agents names those that have the hook, and AgentNotes says what their users must still do.
	Agents, AgentNotes []string
}

// edit makes a file's new content. It is given nil for a file that does not exist.
type edit struct {
	path  string
	apply func(old []byte) ([]byte, error)
}

// Write adds what the repository lacks, and never changes an existing policy or workflow.
// It writes nothing unless it can make sense of every file.
func Write(ctx context.Context, repo *checkout.Repo, o Options) (res Result, err error) {
	files, err := repo.Files(ctx)
	if err != nil {
		return res, err
	}
	root, err := os.OpenRoot(repo.Root)
	if err != nil {
		return res, err
	}
	defer func() { err = errors.Join(err, root.Close()) }()

	if err := checkAction(root.FS(), o.Action); err != nil {
		return res, err
	}
	agents, err := chooseAgents(root.FS(), o.Agents)
	if err != nil {
		return res, err
	}
	proj := newProject(root.FS(), files, o.Action)
	rules, homes, plan := starterRules(proj), proj.specHomes(), planWorkflow(repo.Root, proj, o.Action)
	res = describe(proj, rules, homes, plan)

	// The workflow comes first, since a policy that asks for proofs blocks every change while none can be made.
	var edits []edit
	canProve := false
	if o.Action != "" && len(plan.tools) > 0 {
		edits = append(edits, edit{WorkflowPath, func(old []byte) ([]byte, error) {
			data, err := plan.render()
			if old != nil && !bytes.Equal(old, data) {
				res.Gaps = append(res.Gaps, "See that "+WorkflowPath+", which was left as it is, runs the action.")
				return old, err
			}
			canProve = len(plan.gaps) == 0
			return data, err
		}})
	}
	edits = append(edits,
		edit{config.PolicyPath, func(data []byte) ([]byte, error) {
			res.NewPolicy = data == nil
			if res.NewPolicy {
				data = []byte(policy(rules, missingGlobs(homes, nil), o, canProve))
			}
			file, err := config.ReadPolicy(data)
			merged := config.Merge(nil, file)
			res.Keys, res.Proven, res.Unlisted = merged.Keys, merged.Coverage.Proven, missingGlobs(homes, merged.Specs)
			return data, err
		}},
	)
	for _, a := range agents {
		edits = append(edits, edit{a.file, func(old []byte) ([]byte, error) {
			if hooksOff(old) {
				res.AgentNotes = append(res.AgentNotes, a.title+" will not run the hook until you remove disableAllHooks from "+a.file+".")
			}
			return a.withHook(old)
		}})
		res.Agents = append(res.Agents, a.title)
		if a.note != "" {
			res.AgentNotes = append(res.AgentNotes, a.note)
		}
	}
	edits = append(edits,
		edit{"AGENTS.md", newInstructions(homes, plan.tools).addTo},
		edit{".gitattributes", withAttribute},
	)
	content := map[string][]byte{}
	for _, e := range edits {
		step := Step{Path: e.path, Outcome: "updated"}
		old, err := root.ReadFile(e.path)
		if errors.Is(err, fs.ErrNotExist) {
			step.Outcome, err = "created", nil
		}
		if err == nil {
			content[e.path], err = e.apply(old)
		}
		if err != nil {
			return Result{}, fmt.Errorf("%s: %w; nothing was written", e.path, err)
		}
		if bytes.Equal(old, content[e.path]) {
			step.Outcome = "kept"
		}
		res.Steps = append(res.Steps, step)
	}
	res.Ignored, err = findIgnored(ctx, repo, res.Steps, homes)
	if err != nil {
		return Result{}, fmt.Errorf("%w; nothing was written", err)
	}
	for _, step := range res.Steps {
		if step.Outcome == "kept" {
			continue
		}
		if err := root.MkdirAll(path.Dir(step.Path), 0o755); err != nil {
			return Result{}, err
		}
		if err := root.WriteFile(step.Path, content[step.Path], 0o644); err != nil {
			return Result{}, err
		}
	}
	return res, nil
}

// describe starts a Result with what was found.
func describe(p project, rules []rule, homes []specHome, plan workflow) Result {
	res := Result{Tools: plan.tools, Gaps: plan.gaps}
	for _, l := range p.languages() {
		res.Languages = append(res.Languages, l.name)
	}
	for _, r := range rules {
		if r.isSurface {
			res.Surface = append(res.Surface, r.paths...)
		}
	}
	for _, h := range homes {
		if h.dir != "." {
			addOnce(&res.SpecTools, h.name+" in "+h.dir)
		} else if h.name != "" {
			addOnce(&res.SpecTools, h.name)
		}
	}
	return res
}

// withAttribute has GitHub fold coverage files in a diff, unless something is said of them already.
func withAttribute(old []byte) ([]byte, error) {
	return appendOnce(old, coverage.Dir+"/", coverage.Dir+"/** linguist-generated\n"), nil
}

// appendOnce adds a section after a blank line, with the file's own line ends, unless the marker is there.
func appendOnce(old []byte, marker, section string) []byte {
	if bytes.Contains(old, []byte(marker)) {
		return old
	}
	if len(old) > 0 {
		section = "\n" + section
	}
	if len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		section = "\n" + section
	}
	if bytes.Contains(old, []byte("\r\n")) {
		section = strings.ReplaceAll(section, "\n", "\r\n")
	}
	return slices.Concat(old, []byte(section))
}

// Lone reports whether one person wrote the repository's commits, and its
// CODEOWNERS names no team and no second person.
func Lone(ctx context.Context, repo *checkout.Repo) (bool, error) {
	authors, err := repo.Authors(ctx)
	if err != nil || len(authors) != 1 {
		return false, err
	}
	head, err := repo.Resolve(ctx, "HEAD")
	if err != nil {
		return false, err
	}
	file, err := repo.Owners(ctx, head.Commit)
	if err != nil {
		return false, err
	}
	files, err := repo.Files(ctx)
	return atMostOnePerson(file, files), err
}

func atMostOnePerson(f owners.File, files []string) bool {
	people := map[string]bool{}
	for _, file := range files {
		names, _ := f.Of(file)
		for _, name := range names {
			people[strings.ToLower(name)] = true
			if len(people) > 1 || strings.Contains(name, "/") {
				return false
			}
		}
	}
	return true
}

package scaffold

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/format/spec"
)

// specTool is a tool that writes specs. Its paths start at a home: the repository's root, or a package that uses the tool.
type specTool struct {
	name string
	// sign matches a file that shows the tool to be in use, and captures its home.
	sign *regexp.Regexp
	// folders are looked for on disk at the root as well, since teams often have git ignore them.
	folders []string
	globs   []string
	// example is where a new spec goes, and how tells an agent to write it.
	example, how string
}

const bmadHow = "a story, with its Acceptance Criteria. Its status and the agent's record can change after approval"

var specTools = []specTool{
	{
		name: "OpenSpec", sign: regexp.MustCompile(`^(|.*?/)openspec/(config\.ya?ml|project\.md|specs/.+\.md|changes/.+\.md)$`),
		folders: []string{"openspec/changes", "openspec/specs"},
		globs:   []string{"openspec/changes/*/specs/**/spec.md", "openspec/specs/**/spec.md"},
		example: "openspec/changes/<id>/specs/<capability>/spec.md",
		how: "a change's deltas, with a scenario for each requirement, beside its `proposal.md` and `tasks.md`. " +
			"Leave the main specs to `openspec archive`",
	},
	{
		name: "Spec Kit", sign: regexp.MustCompile(`^(|.*?/)(\.specify/.+|specs/\d{3}-[^/]+/spec\.md)$`),
		folders: []string{".specify"}, globs: []string{"specs/*/spec.md"},
		example: "specs/<id>/spec.md", how: "user stories with acceptance scenarios, beside `plan.md` and `tasks.md`",
	},
	{
		name: "Kiro", sign: regexp.MustCompile(`^(|.*?/)\.kiro/(specs|steering)/.+$`),
		folders: []string{".kiro/specs", ".kiro/steering"}, globs: []string{".kiro/specs/*/requirements.md", ".kiro/specs/*/bugfix.md"},
		example: ".kiro/specs/<id>/requirements.md",
		how:     "requirements with numbered acceptance criteria, beside `design.md` and `tasks.md`",
	},
	{
		name: "BMAD", sign: regexp.MustCompile(`^(|.*?/)_bmad(-output)?/.+$`),
		folders: []string{"_bmad", "_bmad-output"}, globs: []string{"_bmad-output/implementation-artifacts/*.md"},
		example: "_bmad-output/implementation-artifacts/<id>.md", how: bmadHow,
	},
	{
		name: "BMAD 4", sign: regexp.MustCompile(`^(|.*?/)\.bmad-core/.+$`),
		folders: []string{".bmad-core"}, globs: []string{"docs/stories/*.md"},
		example: "docs/stories/<id>.md", how: bmadHow,
	},
	// A Cucumber home is a folder called features, or else the folder of the file.
	{
		name: "Cucumber", sign: regexp.MustCompile(`^((?:|.*?/)features/|.*/|).*\.feature$`), globs: []string{"**/*.feature"},
		example: "<id>.feature", how: "a feature, with a scenario for each criterion",
	},
	{
		name: "Cucumber", sign: regexp.MustCompile(`^((?:|.*?/)features/|.*/|).*\.feature\.md$`), globs: []string{"**/*.feature.md"},
		example: "<id>.feature.md", how: "a feature in Markdown, with a scenario for each criterion",
	},
}

// plainSpecs stands in where no tool is in use.
var plainSpecs = specTool{example: "specs/<id>/spec.md", how: `an "Acceptance criteria" list of Given, When, Then`}

// specHome is a tool in one of its homes.
type specHome struct {
	specTool
	dir string
}

func (p project) specHomes() []specHome {
	var homes []specHome
	for _, tool := range specTools {
		for _, dir := range tool.homes(p) {
			homes = append(homes, specHome{tool, dir})
		}
	}
	if len(homes) == 0 {
		return []specHome{{plainSpecs, "."}}
	}
	return homes
}

func (t specTool) homes(p project) []string {
	var dirs []string
	for _, folder := range t.folders {
		if info, err := fs.Stat(p.repo, folder); err == nil && info.IsDir() {
			dirs = append(dirs, ".")
		}
	}
	for _, file := range p.own {
		if m := t.sign.FindStringSubmatch(file); m != nil {
			dirs = append(dirs, path.Clean(m[1]))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// newSpec is where a new spec goes, with placeholders.
func (h specHome) newSpec() string { return path.Join(h.dir, h.example) }

// sample is the path of a spec that could be written here.
func (h specHome) sample() string {
	return path.Join(h.dir, strings.NewReplacer("<id>", "example", "<capability>", "example").Replace(h.example))
}

// missingGlobs returns what a policy's `specs` must gain for the specs in these homes to be read.
func missingGlobs(homes []specHome, listed []string) []string {
	var missing []string
	for _, h := range homes {
		if spec.Locate(h.sample(), slices.Concat(listed, missing)).Role == spec.Source {
			continue
		}
		for _, pattern := range h.globs {
			addOnce(&missing, under(h.dir, pattern))
		}
	}
	return missing
}

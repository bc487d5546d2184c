package spec

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/format/glob"
)

// Role is what a file is to a spec.
type Role int

// The roles.
const (
	None      Role = iota // code, or anything else
	Source                // part of the spec's text
	Companion             // paper beside a spec, outside its digest
)

// Place says what a path would be, judging by its name alone.
type Place struct {
	Role Role
	// Root is a Source's spec: the file, or the folder of an OpenSpec change.
	Root string
	// Dir is the spec's folder. A Companion is paper only if a Source has the
	// same Dir. It is empty for a spec that has no folder of its own.
	Dir string
	// ID is the default claim id, usable as a file name.
	ID string
	// Living is the main spec to which an OpenSpec delta applies.
	Living   string
	Archived bool
}

// layout is one format's folder: the spec's files and the paper beside them.
type layout struct {
	folder     pattern // captures the folder, its name and the path inside it
	sources    []string
	companions []string
}

var (
	hoyeonPaper = []string{
		"plan.json", "plan.md", "contracts.md", "audit.md", "learnings.json", "issues.json", "reqs-*.md", "qa-log.md",
		"design.md", "tasks.md",
	}
	kiroPaper    = []string{"design.md", "tasks.md", "research.md", "gap-analysis.md", "spec.json", ".config.kiro"}
	specKitPaper = []string{"plan.md", "tasks.md", "research.md", "data-model.md", "quickstart.md", "checklists/*.md"}
	changePaper  = []string{"proposal.md", "design.md", "tasks.md", ".openspec.yaml"}
	allPaper     = slices.Concat(hoyeonPaper, kiroPaper, specKitPaper, changePaper)

	layouts = []layout{
		{lazy(`^(\.hoyeon/specs/([^/]+))/(.+)$`), []string{"requirements.md"}, hoyeonPaper},
		{lazy(`^(\.kiro/specs/([^/]+))/(.+)$`), []string{"requirements.md", "bugfix.md"}, kiroPaper},
		{lazy(`^(specs/([^/]+))/(.+)$`), []string{"spec.md", "requirements.md"}, allPaper},
		{lazy(`^(openspec/specs/(.+))/([^/]+)$`), []string{"spec.md"}, []string{"design.md"}},
	}

	// changeFile captures the change's folder, the package that holds it, "archive/", its name and the path inside it.
	changeFile = lazy(`^(((?:[^/]+/)*?)openspec/changes/(archive/)?([^/]+))/(.+)$`)
	archivedIn = lazy(`^((?:[^/]+/)*?openspec/changes/)archive/(?:\d{4}-\d\d-\d\d-)?`)
	deltaFile  = lazy(`^specs/.+/spec\.md$`)
	datePrefix = lazy(`^\d{4}-\d\d-\d\d-`)
	notASpec   = lazy(`^(?:readme(?:\..*)?|_?index|changelog|contributing|license|(?:.*[-_.])?templates?|[._].*)$`)
	unsafeInID = lazy(`[^\pL\pM\pN._-]+|\.{2,}`)
)

// Locate says what the file at a repository path is to a spec. The globs are
// the policy's further places for specs.
func Locate(file string, globs []string) Place {
	if path.Clean(file) != file || IsInstructions(file) {
		return Place{}
	}
	if m := matchChange(file); m != nil && (m[2] == "" || namesChange(globs, m[1])) {
		return LocateInChange(file)
	}
	for _, l := range layouts {
		m := l.folder().FindStringSubmatch(file)
		switch {
		case m == nil || isTemplates(m[2]):
		case slices.Contains(l.sources, strings.ToLower(m[3])):
			return Place{Role: Source, Root: file, Dir: m[1], ID: safeID(m[2])}
		case glob.MatchFile(l.companions, strings.ToLower(m[3])):
			return Place{Role: Companion, Dir: m[1], ID: safeID(m[2])}
		}
	}
	return locateLoose(file, globs)
}

func matchChange(file string) []string {
	if !strings.Contains(file, "openspec/changes/") {
		return nil
	}
	return changeFile().FindStringSubmatch(file)
}

// namesChange reports whether the globs name the deltas of a change in a package, or did before it was archived.
func namesChange(globs []string, dir string) bool {
	return glob.MatchFile(globs, Unarchived(dir)+"/specs/capability/spec.md")
}

// LocateInChange is Locate for a file of an OpenSpec change, in any package, whether or not the policy names that.
func LocateInChange(file string) Place {
	m := matchChange(file)
	if m == nil || IsInstructions(file) {
		return Place{}
	}
	dir, home, archived, name, inner := m[1], m[2], m[3] != "", m[4], m[5]
	if archived {
		name = datePrefix().ReplaceAllString(name, "")
	}
	switch {
	case dir == home+"openspec/changes/archive":
	case deltaFile().MatchString(inner):
		return Place{Role: Source, Root: dir, Dir: dir, ID: safeID(name), Living: home + "openspec/" + inner, Archived: archived}
	case slices.Contains(changePaper, inner):
		return Place{Role: Companion, Dir: dir, ID: safeID(name), Archived: archived}
	}
	return Place{}
}

// Unarchived returns the folder that an archived OpenSpec change came from, and any other path as it is.
func Unarchived(root string) string {
	return archivedIn().ReplaceAllString(root, "$1")
}

// locateLoose places a file that lies right under specs/, or that a glob names.
func locateLoose(file string, globs []string) Place {
	dir, name, ext := path.Dir(file), path.Base(file), path.Ext(file)
	stem, lower := strings.TrimSuffix(name, ext), strings.ToLower(name)
	isMarkdown := strings.EqualFold(ext, ".md") || strings.EqualFold(ext, ".markdown")

	home, inner := dir, lower
	if path.Base(dir) == "checklists" {
		home, inner = path.Dir(dir), "checklists/"+lower
	}
	// A folder that a glob spells out holds many specs, and is no spec's own.
	sharedDir := home == "." || home == "specs" || slices.ContainsFunc(globs, func(g string) bool {
		base, rest := glob.Split(g)
		return base == home && strings.Contains(rest, "*")
	})
	holdsSpec := func(generic string) bool { return glob.MatchFile(globs, path.Join(home, generic+".md")) }
	if !sharedDir && glob.MatchFile(allPaper, inner) && slices.ContainsFunc(genericNames, holdsSpec) {
		return Place{Role: Companion, Dir: home, ID: safeID(path.Base(home))}
	}

	inPolicy := glob.MatchFile(globs, file) && (isMarkdown || strings.EqualFold(ext, ".feature"))
	inSpecsDir := dir == "specs" && isMarkdown
	// A README or a template is a spec only if the policy spells out its path.
	boilerplate := isMarkdown && notASpec().MatchString(strings.ToLower(stem)) && !slices.Contains(globs, file)
	if boilerplate || (!inPolicy && !inSpecsDir) {
		return Place{}
	}
	place := Place{Role: Source, Root: file, ID: safeID(datePrefix().ReplaceAllString(stem, ""))}
	if !sharedDir {
		place.Dir = dir
		if slices.Contains(genericNames, strings.ToLower(stem)) {
			place.ID = safeID(path.Base(dir))
		}
	}
	return place
}

// genericNames say nothing about a spec, so its folder names it.
var genericNames = []string{"spec", "requirements", "bugfix", "specification", "prd", "acceptance"}

var (
	instructionNames = []string{
		"claude.md", "claude.local.md", "agents.md", "agents.override.md", "gemini.md", "skill.md", ".cursorrules",
	}
	instructionFolders = []string{
		".claude", ".codex", ".cursor", ".gemini", ".kiro/steering", ".kiro/hooks", ".github/instructions", ".github/hooks",
	}
)

// IsInstructions reports whether an agent or CI acts on a file. A spec's approval must never stand in for the review of such a file.
// Letter case is ignored because some file systems ignore it.
func IsInstructions(file string) bool {
	lower := strings.ToLower(file)
	inFolder := func(folder string) bool { return strings.Contains("/"+lower+"/", "/"+folder+"/") }
	return slices.Contains(instructionNames, path.Base(lower)) || lower == ".github/copilot-instructions.md" ||
		slices.ContainsFunc(instructionFolders, inFolder) || strings.HasPrefix(lower, ".github/workflows/")
}

func isTemplates(folder string) bool {
	return slices.Contains([]string{"template", "_template", ".template", "_templates"}, strings.ToLower(folder))
}

func safeID(name string) string {
	id := strings.TrimLeft(unsafeInID().ReplaceAllString(name, "-"), "._-")
	for n := 100; len(id) > 100; n-- {
		id = shorten(id, n)
	}
	return cmp.Or(strings.TrimRight(id, ".-"), "spec")
}

var changeRoot = lazy(`(?:^|/)changes/(?:archive/)?[^/]+/(specs/.+)$`)

// innerPath is a delta's path inside its change, which archiving leaves as it is.
func innerPath(file string) string {
	if m := changeRoot().FindStringSubmatch(file); m != nil {
		return m[1]
	}
	if at := strings.LastIndex("/"+file, "/specs/"); at >= 0 {
		return file[at:]
	}
	return path.Join(path.Base(path.Dir(file)), path.Base(file))
}

package outcomes

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
)

// texts writes the files of a world.
type texts struct{ *world }

// Every line of code and every criterion is written once in a world, so its words identify it.

var (
	codePaths = []string{
		"api/auth.go", "api/users.go", "shop/cart.go", "shop/tax.go", "billing/invoice.go", "packages/socket.io/index.js",
		"tools/lint.go", "db/schema.go", "core/main.go", "core/util.go",
	}
	documentPaths = []string{"README.md", "docs/guide.md", "docs/faq.md"}
	// Agents take orders from these.
	instructionPaths = []string{"CLAUDE.md", "docs/AGENTS.md", "docs/GEMINI.md"}
	specFolders      = []string{"specs", "specs", "services/a/specs", "services/b/specs"}
)

const (
	claimsFolder = ".claude/assignment-claims/"
	// The verifier fails, and CI does not pass, any change that adds a line with this word.
	defect = "broken"
)

func isSpec(name string) bool { return path.Base(name) == "spec.md" }

func isCompanion(name string) bool { return path.Base(name) == "design.md" }

func isCoverageFile(name string) bool { return strings.HasPrefix(name, coverage.Dir+"/") }

// isRecord reports whether a file only points at others: a claim or a coverage file.
func isRecord(name string) bool { return isCoverageFile(name) || strings.HasPrefix(name, claimsFolder) }

func isCode(name string) bool { return !isSpec(name) && !isCompanion(name) && !isRecord(name) }

func isProgram(name string) bool {
	return strings.HasSuffix(name, ".go") || strings.HasSuffix(name, ".js")
}

func (x texts) unique(format string) string {
	x.serial++
	return fmt.Sprintf(format, x.serial)
}

func (x texts) codeLine() string { return x.unique("step%d()") }

func (x texts) newCode() file {
	return plain(x.codeLine(), x.codeLine(), x.codeLine(), x.codeLine(), x.codeLine())
}

// withLine replaces one line of a file, or writes a new file that holds it.
func (x texts) withLine(f file, line string) file {
	if !f.exists() || f.mode == modeSymlink {
		f = x.newCode()
	}
	lines := f.lines()
	lines[x.rng.IntN(len(lines))] = line
	return file{f.mode, plain(lines...).text}
}

func (x texts) criterionLine() string {
	words := x.unique("The total is %d")
	x.criteria[spec.Criterion{Then: words}.Key()] = words
	return "- " + words
}

func (x texts) newSpec() file {
	order := pick(x.rng, []string{"type: feature", "type: feature", "type: bug", "type: bug", "type: bug\nrisk: high"})
	lines := []string{"---", order, "---", x.unique("# Title %d"), "## Acceptance criteria"}
	for range 1 + x.rng.IntN(3) {
		lines = append(lines, x.criterionLine())
	}
	return plain(lines...)
}

// freeSpecPath returns a place that the tree has no spec at. Names recur, in one folder and across folders.
func (x texts) freeSpecPath(in files) string {
	place := fmt.Sprintf("%s/s%d/spec.md", pick(x.rng, specFolders), x.rng.IntN(6))
	if in[place].exists() {
		return x.unique("specs/s%d/spec.md")
	}
	return place
}

func criteriaOf(specText string) []string {
	var found []string
	for line := range strings.Lines(specText) {
		if words, ok := strings.CutPrefix(line, "- "); ok {
			found = append(found, strings.TrimSpace(words))
		}
	}
	return found
}

func (x texts) withNewCriterion(f file) file { return plain(append(f.lines(), x.criterionLine())...) }

// reworded replaces the criterion or the title, whichever starts with prefix.
func (x texts) reworded(f file, prefix, line string) file {
	lines := f.lines()
	var at []int
	for i := range lines {
		if strings.HasPrefix(lines[i], prefix) {
			at = append(at, i)
		}
	}
	if len(at) > 0 {
		lines[pick(x.rng, at)] = line
	}
	return plain(lines...)
}

// coverageFile writes citations down, and remembers them so that the oracle need not parse the file.
func (x texts) coverageFile(results []coverage.Result) file {
	data, err := json.Marshal(results)
	x.must(err)
	f := plain(string(data))
	x.citations[f.text] = nil
	for _, r := range results {
		x.citations[f.text] = append(x.citations[f.text], r.Citations...)
	}
	return f
}

type place struct {
	path string
	line int
}

// writtenLines lists the lines of programs that one tree has and the other lacks.
func writtenLines(from, to files) []place {
	var found []place
	for _, name := range changedPaths(from, to) {
		if !isProgram(name) || to[name].mode == modeSymlink {
			continue
		}
		old := from[name].lines()
		for i, line := range to[name].lines() {
			if !slices.Contains(old, line) {
				found = append(found, place{name, i + 1})
			}
		}
	}
	return found
}

func defectsIn(from, to files) []place {
	return slices.DeleteFunc(writtenLines(from, to), func(at place) bool {
		return !strings.Contains(to[at.path].lines()[at.line-1], defect)
	})
}

// firstTree is a repository as the App finds it, with two specs that nobody has approved or built.
func (x texts) firstTree() files {
	content := files{"specs/s0/spec.md": x.newSpec(), "specs/s0/design.md": x.newCode(), "services/a/specs/s1/spec.md": x.newSpec()}
	for _, name := range slices.Concat(codePaths, documentPaths) {
		content[name] = x.newCode()
	}
	if x.chance(25) {
		content["CLAUDE.md"] = file{modeSymlink, "docs/guide.md"}
	}
	return content
}

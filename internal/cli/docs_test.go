package cli

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/server/store/storetest"
)

var updateDocs = flag.Bool("update", false, "rewrite the generated pages under docs/")

const (
	projectRoot = "../.."
	regenerate  = "go test ./internal/cli -run TestDocs -update"
	generated   = "<!-- Generated from the code by `" + regenerate + "`. -->\n\n"
)

func TestDocsAreCurrent(t *testing.T) {
	// A flag may take its default from a setting.
	for _, name := range settingNames() {
		t.Setenv(name, "")
	}
	for name, want := range map[string]string{"docs/reference.md": referencePage(), "docs/findings.md": findingsPage()} {
		if *updateDocs {
			if err := os.WriteFile(filepath.Join(projectRoot, name), []byte(want), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(projectFile(t, name), want); diff != "" {
			t.Errorf("%s has drifted; run %s\n%s", name, regenerate, diff)
		}
	}
}

func TestDocsListEveryFindingCode(t *testing.T) {
	var listed []string
	for _, c := range gate.Codes() {
		listed = append(listed, c.Name)
	}
	for _, c := range spec.Codes() {
		listed = append(listed, c.Name)
	}
	// A code is a constant named code…, a spec.Code, or text put straight into a finding.
	declared := mentions(t, `(?:\bcode[A-Z]\w*\s*:?= |\bCode\{\s*(?:Name:\s*)?|\bCode(?::| =)\s*)"([^"]+)"`, ".go",
		"gate", "internal/format/spec")
	slices.Sort(listed)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(declared)), listed); diff != "" {
		t.Errorf("gate.Codes and spec.Codes must list each code once (-in the source, +listed):\n%s", diff)
	}
}

func TestDocsAndDeployNameOnlyRealSettings(t *testing.T) {
	known := append(settingNames(), storetest.URLVariable, "SPECWARRANT_SERVER")
	for name, file := range mentions(t, `\b(SPECWARRANT_[A-Z_]*[A-Z])\b`, "", "deploy", "docs/operations.md", "docs/reference.md") {
		if !slices.Contains(known, name) {
			t.Errorf("%s names %s, which is no setting", file, name)
		}
	}
}

func TestDocsAndAlertsNameTheRealMetrics(t *testing.T) {
	const metric = `\b(specwarrant_[a-z_]+?)(?:_count|_sum|_bucket)?\b`
	exported := mentions(t, `(?:Name:\s*|NewDesc\()"`+metric, ".go", "internal")
	documented := mentions(t, metric, "", "docs/operations.md")
	if diff := cmp.Diff(slices.Sorted(maps.Keys(exported)), slices.Sorted(maps.Keys(documented))); diff != "" {
		t.Errorf("-exported, +in docs/operations.md:\n%s", diff)
	}
	for name, file := range mentions(t, metric, "", "deploy/alerts.yml") {
		if exported[name] == "" {
			t.Errorf("%s names %s, which is no metric", file, name)
		}
	}
}

func projectFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(projectRoot, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// mentions maps each match of the pattern's group to a file that has it. It
// reads the files under roots that end in suffix, apart from tests.
func mentions(t *testing.T, pattern, suffix string, roots ...string) map[string]string {
	t.Helper()
	found, re := map[string]string{}, regexp.MustCompile(pattern)
	for _, root := range roots {
		err := fs.WalkDir(os.DirFS(projectRoot), root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.HasSuffix(name, suffix) && !strings.HasSuffix(name, "_test.go") {
				for _, m := range re.FindAllStringSubmatch(projectFile(t, name), -1) {
					found[m[1]] = name
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %v matches %s", roots, pattern)
	}
	return found
}

func settingName(field reflect.StructField) string { return "SPECWARRANT_" + field.Tag.Get("env") }

func settingNames() (names []string) {
	for field := range reflect.TypeFor[config.Settings]().Fields() {
		names = append(names, settingName(field))
	}
	return names
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func referencePage() string {
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	var index, help, settings strings.Builder
	var describe func(parent *cobra.Command)
	describe = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			if !cmd.IsAvailableCommand() {
				continue
			}
			path := strings.TrimPrefix(cmd.CommandPath(), "specwarrant ")
			index.WriteString(tableRow(fmt.Sprintf("[`%s`](#%s)", path, strings.ReplaceAll(path, " ", "-")), cmd.Short))
			if path == "completion" {
				help.WriteString("\n### completion\n\n`specwarrant completion bash`, `zsh`, `fish` or `powershell` prints the script. " +
					"With `--help`, each says how to load it.\n")
				continue
			}
			fmt.Fprintf(&help, "\n### %s\n\n````text\n%s\n````\n", path, commandHelp(cmd))
			describe(cmd)
		}
	}
	describe(root)
	for field := range reflect.TypeFor[config.Settings]().Fields() {
		value, meaning := field.Tag.Get("envDefault"), field.Tag.Get("doc")
		if value != "" {
			value = "`" + value + "`"
		}
		if choices := strings.Fields(field.Tag.Get("oneof")); len(choices) > 0 {
			meaning += " One of `" + strings.Join(choices, "`, `") + "`."
		}
		settings.WriteString(tableRow("`"+settingName(field)+"`", value, meaning))
	}
	return generated + `# Commands and settings

Every command exits 0 for yes, 1 for no, and 2 when it could not tell or was used wrongly. Each takes ` +
		"`--help`, and `specwarrant --version` prints the version." + `

| Command | What it does |
|---|---|
` + index.String() + `
## Settings

The server reads these environment variables at its start. An empty one counts as unset. ` +
		`[Operations](operations.md) shows them in use, and a repository's own rules are in its [policy](policy.md).

| Variable | Default | Meaning |
|---|---|---|
` + settings.String() + "\n## Commands\n" + help.String()
}

func commandHelp(cmd *cobra.Command) string {
	about := cmd.Long
	if about == "" {
		about = cmd.Short
	}
	cmd.DisableFlagsInUseLine = true
	parts := []string{cmd.UseLine(), about, cmd.Example, cmd.LocalFlags().FlagUsages() + cmd.InheritedFlags().FlagUsages()}
	for i, part := range parts {
		parts[i] = strings.TrimRight(part, "\n")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func findingsPage() string {
	var page strings.Builder
	page.WriteString(generated + "# Findings\n\n" +
		"A finding is one thing that the check reports. It has a `code`, a `message`, the `next` step, whether it is `blocking`, " +
		"and often a `file` and `line`. Messages may change between releases and codes do not, so programs should match on the code.\n")
	family := ""
	for _, c := range gate.Codes() {
		if prefix, _, _ := strings.Cut(c.Name, "-"); prefix != family {
			family = prefix
			fmt.Fprintf(&page, "\n## %s\n\n| Code | Meaning |\n|---|---|\n", strings.ToUpper(prefix[:1])+prefix[1:])
		}
		page.WriteString(tableRow("`"+c.Name+"`", c.Meaning))
	}
	page.WriteString("\n## Lint\n\nLint is a [spec's](specs.md) first reviewer. P0 blocks its approval, and P1 and P2 inform.\n\n" +
		"| Code | Level | Meaning |\n|---|---|---|\n")
	for _, c := range spec.Codes() {
		page.WriteString(tableRow("`"+c.Name+"`", string(c.Level), c.Meaning))
	}
	return page.String()
}

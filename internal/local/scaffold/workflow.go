package scaffold

import (
	"bytes"
	_ "embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"specwarrant/internal/evidence/prove/gotest"
	"specwarrant/internal/evidence/prove/js"
	"specwarrant/internal/evidence/prove/pytest"
	"specwarrant/internal/format/tags"
)

// WorkflowPath is where the workflow that runs `specwarrant prove` goes.
const WorkflowPath = ".github/workflows/specwarrant-prove.yml"

//go:embed workflow.yml.tmpl
var workflowTemplate string

// workflow is what CI must set up to run a repository's tests.
type workflow struct {
	Action     string
	Submodules bool
	Languages  []language
	Installs   []install
	// tools names the test tools that were found, and gaps says what keeps them from running.
	tools, gaps []string
}

// language is a step that sets one up. Version is its one input, as YAML.
type language struct{ Action, Version string }

type install struct{ Dir, Command string }

var (
	remoteAction = regexp.MustCompile(`^\w[\w-]*/[\w.-]+(/[\w./-]+)?@\w[\w./+-]*$`)
	localAction  = regexp.MustCompile(`^\./[\w./-]*$`)
	pythonTest   = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
	requirements = regexp.MustCompile(`^([\w.-]+-)?requirements([-_](dev|tests?))?\.txt$`)
	stryker      = regexp.MustCompile(`"@stryker-mutator/(core|instrumenter)"`)
)

// checkAction refuses a location that a workflow could not use.
func checkAction(repo fs.FS, location string) error {
	if location == "" || remoteAction.MatchString(location) {
		return nil
	}
	if !localAction.MatchString(location) {
		return fmt.Errorf("the action's location %q must be OWNER/REPO@REF, or ./FOLDER from this repository's root", location)
	}
	if _, err := fs.Stat(repo, path.Join(location, "action.yml")); err != nil {
		return fmt.Errorf("%s must be a copy of specwarrant's source in this repository: %w", location, err)
	}
	return nil
}

// planner finds a repository's projects as `specwarrant prove` will.
type planner struct {
	workflow
	project
	root string
}

func planWorkflow(root string, proj project, action string) workflow {
	p := planner{workflow: workflow{Action: action}, project: proj, root: root}
	p.Submodules = p.has(".gitmodules")
	planned := map[[2]string]bool{}
	for _, file := range p.own {
		// The tests of one language in one folder belong to one project.
		kind := [2]string{path.Dir(file), path.Ext(file)}
		if !planned[kind] && tags.IsTest(file) {
			planned[kind] = p.addProjectOf(file)
		}
	}
	return p.workflow
}

func (p *planner) addProjectOf(test string) bool {
	if _, ok := (gotest.Runner{}).Find(p.root, test); ok {
		addOnce(&p.tools, "go test")
		return true
	}
	if dir, ok := (pytest.Runner{}).Find(p.root, test); ok && pythonTest.MatchString(test) {
		p.addPython(dir)
		return true
	}
	for _, tool := range []js.Runner{js.Vitest, js.Jest} {
		if dir, ok := tool.Find(p.root, test); ok {
			addOnce(&p.tools, string(tool))
			p.addNode(dir)
			return true
		}
	}
	return false
}

func (p *planner) addPython(dir string) {
	addOnce(&p.tools, "pytest")
	addOnce(&p.Languages, language{"actions/setup-python@v5", p.version("python", `"3.x"`, ".python-version")})
	command := "python -m pip install pytest pytest-cov"
	entries, _ := fs.ReadDir(p.repo, dir) // a folder that cannot be read lists no requirements
	for _, e := range entries {
		if requirements.MatchString(e.Name()) && !strings.HasPrefix(e.Name(), "doc") {
			command += " -r " + e.Name()
		}
	}
	if p.buildsPython(dir) {
		command += " -e ."
	} else if p.has(path.Join(dir, "Pipfile")) {
		addOnce(&p.gaps, fmt.Sprintf("Add a step to the workflow that installs the packages of %s.", path.Join(dir, "Pipfile")))
	}
	p.addInstall(dir, command)
}

var nodeInstallers = []struct{ lockFile, command string }{
	{"pnpm-lock.yaml", "corepack enable && pnpm install --frozen-lockfile"},
	{"yarn.lock", "corepack enable && yarn install --frozen-lockfile"},
	{"package-lock.json", "npm ci"},
}

// addNode installs at the nearest lock file, which in a workspace lies above the project.
func (p *planner) addNode(project string) {
	addOnce(&p.Languages, language{"actions/setup-node@v4", p.version("node", "22", ".nvmrc", ".node-version")})
	var step install
	hasStryker := false
	for dir, top := project, false; !top; dir, top = path.Dir(dir), dir == "." {
		hasStryker = hasStryker || stryker.Match(p.read(path.Join(dir, "package.json")))
		for _, installer := range nodeInstallers {
			if step.Command == "" && p.has(path.Join(dir, installer.lockFile)) {
				step = install{dir, installer.command}
			}
		}
	}
	if step.Command == "" {
		step = install{project, "npm install --no-package-lock"}
	}
	p.addInstall(step.Dir, step.Command)
	if yarn := path.Join(step.Dir, ".yarnrc.yml"); p.has(yarn) && !bytes.Contains(p.read(yarn), []byte("node-modules")) {
		addOnce(&p.gaps, fmt.Sprintf("Set `nodeLinker: node-modules` in %s, as the test tools are looked for in node_modules.", yarn))
	}
	if !hasStryker {
		addOnce(&p.gaps, "Add @stryker-mutator/instrumenter@8 to the devDependencies of "+path.Join(project, "package.json")+".")
	}
}

func (p *planner) addInstall(dir, command string) {
	// Actions would evaluate this in a folder's name, however it is quoted.
	if strings.Contains(dir, "${{") {
		addOnce(&p.gaps, fmt.Sprintf("Add a step to the workflow that runs `%s` in %s.", command, dir))
		return
	}
	addOnce(&p.Installs, install{dir, command})
}

// version names the repository's own version file, if it has one.
func (p *planner) version(language, otherwise string, files ...string) string {
	if i := slices.IndexFunc(files, p.has); i >= 0 {
		return language + "-version-file: " + files[i]
	}
	return language + "-version: " + otherwise
}

func (w workflow) render() ([]byte, error) {
	t, err := template.New("workflow").Delims("[[", "]]").Parse(workflowTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, w)
	return out.Bytes(), err
}

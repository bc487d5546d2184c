package scaffold

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/format/glob"
	"specwarrant/internal/format/tags"
)

// vendored holds the folders of other people's code.
var vendored = []string{"**/vendor/**", "**/node_modules/**", "**/third_party/**"}

// samples holds the folders whose files only look like a project's own.
var samples = []string{"**/{testdata,fixtures,__fixtures__}/**"}

// project is the working tree, as init looks at it.
type project struct {
	repo fs.FS
	// files holds all that git does not ignore, own those that are neither vendored nor samples, and code those that are no tests either.
	files, own, code []string
	// foreign holds the globs of the vendored folders that the repository has.
	foreign []string
}

// newProject takes the action's location because a copy of specwarrant's source says nothing about the repository that holds it.
func newProject(repo fs.FS, files []string, action string) project {
	foreign := slices.Clone(vendored)
	if localAction.MatchString(action) && path.Clean(action) != "." {
		foreign = append(foreign, path.Clean(action)+"/**")
	}
	p := project{repo: repo, files: files, foreign: present(foreign, files)}
	p.own = without(slices.Concat(p.foreign, samples), files)
	p.code = slices.DeleteFunc(slices.Clone(p.own), tags.IsTest)
	return p
}

func (p project) has(file string) bool { return slices.Contains(p.files, file) }

// read returns nothing for a file that is missing.
func (p project) read(file string) []byte {
	data, _ := fs.ReadFile(p.repo, file)
	return data
}

// languages returns those that the project's code is written in.
func (p project) languages() []sourceLanguage {
	return slices.DeleteFunc(slices.Clone(sourceLanguages), func(l sourceLanguage) bool { return !p.hasCodeIn(".", l.holds) })
}

func (p project) hasCodeIn(dir string, match func(file string) bool) bool {
	prefix := dir + "/"
	return slices.ContainsFunc(p.code, func(file string) bool { return (dir == "." || strings.HasPrefix(file, prefix)) && match(file) })
}

// foldersWith returns the folders that hold a file of that name, outside the tests.
func (p project) foldersWith(name string) []string {
	var dirs []string
	for _, file := range p.code {
		if path.Base(file) == name {
			dirs = append(dirs, path.Dir(file))
		}
	}
	return dirs
}

// sourceFolder is where an npm package keeps its code, apart from its settings and scripts.
func (p project) sourceFolder(dir string) string {
	for _, name := range []string{"src", "source", "lib"} {
		if source := path.Join(dir, name); p.hasCodeIn(source, func(string) bool { return true }) {
			return source
		}
	}
	return dir
}

var pythonBuild = regexp.MustCompile(`(?m)^\[(project|build-system)\]`)

func (p project) buildsPython(dir string) bool {
	_, err := fs.Stat(p.repo, path.Join(dir, "setup.py"))
	return err == nil || pythonBuild.Match(p.read(path.Join(dir, "pyproject.toml")))
}

// globSyntax finds what a glob would not take literally, and what a policy refuses at a glob's start.
var globSyntax = regexp.MustCompile(`[\\*?\[\]{}]|^[!\s]`)

// under puts a glob below a folder, whatever the folder is called.
func under(dir, pattern string) string {
	if dir == "." {
		return pattern
	}
	return globSyntax.ReplaceAllString(dir, `\$0`) + "/" + pattern
}

// present returns the globs that match one of files.
func present(globs, files []string) []string {
	return slices.DeleteFunc(slices.Clone(globs), func(g string) bool {
		return !slices.ContainsFunc(files, func(file string) bool { return glob.MatchFile([]string{g}, file) })
	})
}

func matching(globs, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !glob.MatchFile(globs, file) })
}

func without(globs, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return glob.MatchFile(globs, file) })
}

func addOnce[T comparable](list *[]T, items ...T) {
	for _, item := range items {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
}

package scaffold

import (
	"encoding/json"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
)

// sourceLanguage says where a language keeps its code, its tests, and what it offers to other programs.
type sourceLanguage struct {
	name       string
	extensions []string
	tests      []string
	// exported returns globs for the files that others can import. It is nil where `changes: api` cannot read the language.
	exported func(p project, l sourceLanguage) []string
}

var scriptTests = []string{"**/*.{test,spec}.*", "**/{__tests__,test,tests}/**"}

var sourceLanguages = []sourceLanguage{
	{"Go", []string{"go"}, []string{"**/*_test.go", "**/testdata/**"}, exportedGo},
	{"TypeScript", []string{"ts", "tsx", "mts", "cts"}, scriptTests, exportedScripts},
	{"JavaScript", []string{"js", "jsx", "mjs", "cjs"}, scriptTests, exportedScripts},
	{"Vue", []string{"vue"}, scriptTests, nil},
	{"Svelte", []string{"svelte"}, scriptTests, nil},
	{"Python", []string{"py"}, []string{"**/{test_*,*_test,conftest}.py", "**/{test,tests}/**"}, exportedPython},
	{"Rust", []string{"rs"}, []string{"**/{tests,benches}/**"}, nil},
	{"Java", []string{"java"}, []string{"**/src/test/**"}, nil},
	{"Kotlin", []string{"kt"}, []string{"**/src/{test,*Test}/**"}, nil},
	{"Scala", []string{"scala"}, []string{"**/src/test/**"}, nil},
	{"C#", []string{"cs"}, []string{"**/*Tests/**"}, nil},
	{"Ruby", []string{"rb"}, []string{"**/*_{spec,test}.rb"}, nil},
	{"PHP", []string{"php"}, []string{"**/{test,tests}/**"}, nil},
	{"Swift", []string{"swift"}, []string{"**/*Tests/**"}, nil},
	{"C or C++", []string{"c", "h", "cc", "cpp", "cxx", "hpp"}, []string{"**/{test,tests}/**"}, nil},
	{"Elixir", []string{"ex"}, []string{"**/{test,tests}/**"}, nil},
	{"Dart", []string{"dart"}, []string{"**/*_test.dart"}, nil},
}

// glob matches the language's files at any depth.
func (l sourceLanguage) glob() string {
	if len(l.extensions) == 1 {
		return "**/*." + l.extensions[0]
	}
	return "**/*.{" + strings.Join(l.extensions, ",") + "}"
}

func (l sourceLanguage) holds(file string) bool {
	return slices.Contains(l.extensions, strings.TrimPrefix(path.Ext(file), "."))
}

// exportedGo takes the whole tree once one package can be imported, because `changes: api` passes over those that cannot.
func exportedGo(p project, l sourceLanguage) []string {
	importable := slices.ContainsFunc(p.code, func(file string) bool {
		if !l.holds(file) || strings.Contains("/"+file, "/internal/") {
			return false
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, string(p.read(file)), parser.PackageClauseOnly)
		return err == nil && parsed.Name.Name != "main"
	})
	if !importable {
		return nil
	}
	return []string{l.glob()}
}

// exportedScripts takes the source of each package that is published with an entry point. An application's exports are its own affair.
func exportedScripts(p project, l sourceLanguage) []string {
	var globs []string
	for _, dir := range p.foldersWith("package.json") {
		var manifest struct {
			Private                      bool
			Main, Module, Exports, Types json.RawMessage
		}
		if json.Unmarshal(p.read(path.Join(dir, "package.json")), &manifest) != nil || manifest.Private {
			continue
		}
		if len(manifest.Main)+len(manifest.Module)+len(manifest.Exports)+len(manifest.Types) == 0 {
			continue
		}
		if source := p.sourceFolder(dir); p.hasCodeIn(source, l.holds) {
			globs = append(globs, under(source, l.glob()))
		}
	}
	return globs
}

// exportedPython takes the top-level packages of each project that can be built for installing.
func exportedPython(p project, l sourceLanguage) []string {
	var globs []string
	for _, pkg := range p.foldersWith("__init__.py") {
		dir := path.Dir(pkg)
		if path.Base(dir) == "src" {
			dir = path.Dir(dir)
		}
		if pkg != "." && p.buildsPython(dir) {
			globs = append(globs, under(pkg, l.glob()))
		}
	}
	return globs
}

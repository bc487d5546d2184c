// Package structure_test guards the layout of the source. It only parses, so it needs no build.
package structure_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	root       = "../.."
	module     = "specwarrant"
	standIn    = "internal/sandbox"
	maxMethods = 32
)

// layers lists the folders from the bottom up. A package belongs to the longest
// entry that is its folder or lies above it, and imports only from its own layer
// or those below.
var layers = [][]string{
	{standIn}, // It copies GitHub, so it must not know the product's rules.
	{".", "internal/change/tree"},
	{"internal/format"},
	{"internal/record"},
	{"internal/change"},
	{"gate"},
	{"checks", "config", "internal/evidence", "internal/record/audit"},
	{"internal/facts", "internal/github"},
	{"handlers", "internal/local", "internal/server"},
	{"internal/sandbox/demo", "internal/sandbox/golden", "internal/sandbox/harness", "internal/sandbox/page"},
	{"internal/cli"},
	{"cmd", "deploy", "test"},
}

// layerOf returns the index of a folder's layer, or -1.
func layerOf(dir string) int {
	for {
		i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, dir) })
		if i >= 0 || !strings.Contains(dir, "/") {
			return i
		}
		dir = path.Dir(dir)
	}
}

func mayImport(from, to string) bool {
	if layerOf(to) == layerOf(standIn) {
		// The stand-in is at the bottom, but the product must not depend on it.
		return layerOf(from) == layerOf(standIn) || layerOf(from) >= layerOf("internal/sandbox/harness")
	}
	return layerOf(to) >= 0 && layerOf(to) <= layerOf(from)
}

// eachFile parses the Go files that the go command would see, tests included.
func eachFile(t *testing.T, visit func(name string, file *ast.File, positions *token.FileSet)) {
	t.Helper()
	tree, positions := os.DirFS(root), token.NewFileSet()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		ignored := entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")
		if entry.IsDir() && ignored {
			return fs.SkipDir
		}
		if ignored || path.Ext(name) != ".go" {
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
		if err == nil {
			visit(name, file, positions)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheImportRule(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{"gate", "internal/format/spec", true},
		{"gate", "internal/github", false},
		{"internal/record/audit", "internal/server/store", false},
		{"internal/sandbox", "internal/format/owners", false},
		{"internal/sandbox/harness", "internal/server", true},
		{"internal/server", "internal/sandbox", false},
		{"internal/cli", "internal/unlisted", false},
	} {
		if got := mayImport(c.from, c.to); got != c.want {
			t.Errorf("mayImport(%s, %s) = %v", c.from, c.to, got)
		}
	}
}

func TestPackagesImportOnlyFromTheirLayerOrBelow(t *testing.T) {
	eachFile(t, func(name string, file *ast.File, _ *token.FileSet) {
		from := path.Dir(name)
		if layerOf(from) < 0 {
			t.Errorf("%s is in no layer; move it, or add its folder to layers", name)
		}
		if strings.HasSuffix(name, "_test.go") {
			return
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			to, ours := strings.CutPrefix(imported+"/", module+"/")
			if ours && !mayImport(from, path.Clean(to)) {
				t.Errorf("%s must not import %s; see layers", name, imported)
			}
		}
	})
}

func TestInternalHoldsOnlyTheKnownFolders(t *testing.T) {
	want := []string{"change", "cli", "evidence", "facts", "format", "github", "local", "record", "sandbox", "server"}
	entries, err := os.ReadDir(path.Join(root, "internal"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.IsDir() && !slices.Contains(want, entry.Name()) {
			t.Errorf("internal/%s belongs inside one of %v", entry.Name(), want)
		}
	}
}

// receiverOf returns the name of a method's type, without a star or type parameters.
func receiverOf(method *ast.FuncDecl) string {
	for node := range ast.Preorder(method.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

func TestNoTypeHasTooManyMethods(t *testing.T) {
	methods := map[string]int{}
	eachFile(t, func(name string, file *ast.File, _ *token.FileSet) {
		for _, decl := range file.Decls {
			if method, ok := decl.(*ast.FuncDecl); ok && method.Recv != nil {
				methods[path.Dir(name)+": "+file.Name.Name+"."+receiverOf(method)]++
			}
		}
	})
	for name, count := range methods {
		if count > maxMethods {
			t.Errorf("%s has %d methods, more than %d; split it by job", name, count, maxMethods)
		}
	}
}

func TestNoIfHeaderHidesAnAssignment(t *testing.T) {
	eachFile(t, func(_ string, file *ast.File, positions *token.FileSet) {
		for node := range ast.Preorder(file) {
			statement, ok := node.(*ast.IfStmt)
			if !ok {
				continue
			}
			if assignment, ok := statement.Init.(*ast.AssignStmt); ok && assignment.Tok != token.DEFINE {
				t.Errorf("%s: put the assignment on a line of its own", positions.Position(assignment.Pos()))
			}
		}
	})
}

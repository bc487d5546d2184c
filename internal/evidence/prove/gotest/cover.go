package gotest

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/cover"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/evidence/prove/process"
)

// coveredBinary is a package's tests, built to count what they run in the changed packages.
type coveredBinary struct {
	dir, path string
	// fault is set if the tests do not build, or do not get as far as the first test.
	fault prove.Result
	// atStart is what runs with no test at all: init, package variables and TestMain.
	atStart counts
}

// counts says how often each block ran, by the file's name in a cover profile.
type counts struct {
	blocks map[string][]cover.ProfileBlock
	// processes is more than 1 for a test that starts its own binary, as testscript does.
	processes int
}

func (m *module) buildCovered(ctx context.Context, dir string, limit time.Duration) (*coveredBinary, error) {
	folder, err := os.MkdirTemp(m.scratch.Path, "build-")
	if err != nil {
		return nil, err
	}
	// Windows needs the extension, and other systems do not mind it.
	b := &coveredBinary{dir: dir, path: filepath.Join(folder, "covered.test.exe")}
	changed := slices.Compact(slices.Sorted(maps.Values(m.packageOf)))
	fault, err := m.build(ctx, dir, b.path, "-covermode=atomic", "-coverpkg="+strings.Join(changed, ","))
	if err != nil || fault != "" {
		b.fault = prove.Result{Outcome: prove.Unbuilt, Detail: fault}
		return b, err
	}
	var r process.Result
	r, b.atStart, err = m.runCovered(ctx, b, "-test.run=^$", limit)
	if r.TimedOut {
		b.fault = prove.Result{Outcome: prove.TimedOut, Detail: "init or TestMain in " + dir}
	}
	return b, err
}

func (m *module) runCovered(ctx context.Context, b *coveredBinary, pattern string, limit time.Duration) (process.Result, counts, error) {
	folder, err := os.MkdirTemp(m.scratch.Path, "run-")
	if err != nil {
		return process.Result{}, counts{}, err
	}
	profile := filepath.Join(folder, "profile")
	r, err := m.execute(ctx, b.dir, limit, []string{"GOCOVERDIR=" + folder},
		b.path, pattern, "-test.gocoverdir="+folder, "-test.coverprofile="+profile)
	if err != nil {
		return r, counts{}, err
	}
	files, err := cover.ParseProfiles(profile)
	if errors.Is(err, fs.ErrNotExist) || r.TimedOut {
		// A test that crashes or is killed writes no profile.
		return r, counts{}, nil
	}
	written, _ := fs.Glob(os.DirFS(folder), "covcounters.*")
	c := counts{blocks: map[string][]cover.ProfileBlock{}, processes: max(1, len(written))}
	for _, f := range files {
		c.blocks[f.FileName] = f.Blocks
	}
	return r, c, errors.Join(err, os.RemoveAll(folder))
}

// linesRun returns the lines of the changed files that ran more often with a test than without one.
func (m *module) linesRun(withTest, atStart counts) (prove.Lines, error) {
	lines := prove.Lines{}
	for file, pkg := range m.packageOf {
		name := pkg + "/" + path.Base(file)
		var ran []cover.ProfileBlock
		// One binary lists the same blocks in every profile. Without both, what ran at the start cannot be told apart.
		if len(withTest.blocks[name]) != len(atStart.blocks[name]) {
			continue
		}
		for i, block := range withTest.blocks[name] {
			if block.Count > withTest.processes*atStart.blocks[name][i].Count {
				ran = append(ran, block)
			}
		}
		if len(ran) == 0 {
			continue
		}
		positions := token.NewFileSet()
		syntax, err := parser.ParseFile(positions, m.abs(file), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		lines[file] = linesOf(ran, syntax, positions)
	}
	return lines, nil
}

// linesOf adds to the blocks' lines those that a profile leaves out: a function's header, a case's earlier lines, and
// the rest of a statement after a function literal.
func linesOf(blocks []cover.ProfileBlock, file *ast.File, positions *token.FileSet) []int {
	ran := map[int]bool{}
	mark := func(first, last int) {
		for n := first; n <= last; n++ {
			ran[n] = true
		}
	}
	for _, block := range blocks {
		mark(block.StartLine, block.EndLine)
	}
	line := func(p token.Pos) int { return positions.PositionFor(p, false).Line }
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if n.Body != nil && ran[line(n.Body.Lbrace)] {
				mark(line(n.Pos()), line(n.Body.Lbrace))
			}
		case *ast.CaseClause:
			if ran[line(n.Colon)] {
				mark(line(n.Pos()), line(n.Colon))
			}
		case *ast.AssignStmt, *ast.ExprStmt, *ast.ReturnStmt, *ast.DeclStmt, *ast.DeferStmt, *ast.GoStmt:
			if !ran[line(n.Pos())] {
				continue
			}
			from := n.Pos()
			ast.Inspect(n, func(inner ast.Node) bool {
				literal, ok := inner.(*ast.FuncLit)
				if ok {
					mark(line(from), line(literal.Body.Lbrace))
					from = literal.Body.Rbrace
				}
				return !ok
			})
			mark(line(from), line(n.End()))
		}
	}
	return slices.Sorted(maps.Keys(ran))
}

package gotest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"specwarrant/internal/evidence/prove"
	"specwarrant/internal/format/text"
)

// candidate is a mutant before its file is written out.
type candidate struct {
	file   string
	source []byte
	line   int
	// The bytes from start to end become code. A person sees shown in its place, which leaves out the scaffolding.
	start, end  int
	code, shown string
	// Candidates of a lower rank are tried first.
	rank int
}

// Mutants implements prove.Mutator.
func (m *module) Mutants(ctx context.Context, lines prove.Lines) ([]prove.Mutant, error) {
	var found []candidate
	inPackage := map[string]bool{}
	for file := range lines {
		inPackage[m.packageOf[file]] = true
	}
	for _, pkg := range slices.Sorted(maps.Keys(inPackage)) {
		all, err := m.mutants.get(pkg, func() ([]candidate, error) { return m.candidatesIn(ctx, pkg) })
		if err != nil {
			return nil, err
		}
		for _, c := range all {
			if lines.Has(c.file, c.line) {
				found = append(found, c)
			}
		}
	}
	return best(found), nil
}

// candidatesIn checks the types of one package, and reads those of its imports from the build cache.
func (m *module) candidatesIn(ctx context.Context, importPath string) ([]candidate, error) {
	loaded, err := packages.Load(&packages.Config{
		Context: ctx, Dir: m.abs(m.Dir), Env: append(os.Environ(), "GOPACKAGESDRIVER=off", "GOTMPDIR="+m.scratch.Path),
		Mode: packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo,
	}, importPath)
	if err != nil {
		return nil, fmt.Errorf("read the types of %s: %w", importPath, err)
	}
	var found []candidate
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return nil, fmt.Errorf("read the types of %s: %w", importPath, pkg.Errors[0])
		}
		for _, syntax := range pkg.Syntax {
			tokens := pkg.Fset.File(syntax.FileStart)
			file, inTree := strings.CutPrefix(tokens.Name(), m.Root+string(os.PathSeparator))
			file = strings.ReplaceAll(file, string(os.PathSeparator), "/")
			if !inTree || m.Changed[file] == nil {
				continue
			}
			source, err := os.ReadFile(tokens.Name())
			if err != nil || len(source) != tokens.Size() {
				return nil, cmp.Or(err, fmt.Errorf("%s changed while it was being proved", file))
			}
			f := finder{name: file, source: source, file: syntax, tokens: tokens, pkg: pkg.Types, info: pkg.TypesInfo}
			found = append(found, f.find()...)
		}
	}
	return found, nil
}

// best returns as many mutants as the engine will try, in order of rank.
func best(found []candidate) []prove.Mutant {
	slices.SortStableFunc(found, func(a, b candidate) int { return a.rank - b.rank })
	var mutants []prove.Mutant
	for _, c := range found[:min(len(found), prove.MaxMutants)] {
		before, after := string(c.source[:c.start]), string(c.source[c.end:])
		left := before[strings.LastIndexByte(before, '\n')+1:]
		right, _, _ := strings.Cut(after, "\n")
		mutants = append(mutants, prove.Mutant{
			File: c.file, Line: c.line, Source: []byte(before + c.code + after),
			Before: oneLine(left + string(c.source[c.start:c.end]) + right), After: oneLine(left + c.shown + right),
		})
	}
	return mutants
}

// oneLine keeps the first and last lines of longer code, which is where a mutant differs.
func oneLine(code string) string {
	lines := strings.Split(code, "\n")
	if len(lines) > 2 {
		lines = []string{lines[0], "…", lines[len(lines)-1]}
	}
	if len(lines) == 1 {
		return strings.TrimSpace(code)
	}
	return text.Squash(strings.Join(lines, " "))
}

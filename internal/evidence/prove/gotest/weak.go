package gotest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"
)

var (
	reportedAt = regexp.MustCompile(`(?m)^\s+([^\s:]+_test\.go):(\d+): `)
	errorName  = regexp.MustCompile(`^err\d*$|Err$`)
	// weakAssertions are testify's and its like, each also with an f at its end.
	weakAssertions = regexp.MustCompile(`^(NoError|NoErr|NilError|NotNil|IsType|Implements|NotPanics)f?$`)
	typeQuery      = regexp.MustCompile(`reflect\.TypeOf\(|\.Kind\(\)|"%T"`)
)

// onlyWeakChecksFailed reports whether every failure in a test's output comes from a check that holds for any value:
// that there was no error, that something is not nil, or that it has a type. A mutant can cause those from afar,
// as when a changed number fails a later validation, so choosing mutants with care is not enough.
func onlyWeakChecksFailed(output, dir string) bool {
	places := map[string][]int{}
	for _, match := range reportedAt.FindAllStringSubmatch(output, -1) {
		line, _ := strconv.Atoi(match[2])
		places[match[1]] = append(places[match[1]], line)
	}
	weak := false
	for name, lines := range places {
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, filepath.Join(dir, filepath.Base(name)), nil, parser.SkipObjectResolution)
		if err != nil {
			return false
		}
		for at := range inspector.New([]*ast.File{file}).Root().Preorder((*ast.ExprStmt)(nil)) {
			call, ok := at.Node().(*ast.ExprStmt).X.(*ast.CallExpr)
			if !ok || !slices.Contains(lines, positions.Position(call.Lparen).Line) || strings.HasPrefix(calleeName(call), "Log") {
				continue
			}
			if !isWeakCheck(at, call) {
				return false
			}
			weak = true
		}
	}
	return weak
}

// isWeakCheck takes a statement that reported a failure.
func isWeakCheck(at inspector.Cursor, call *ast.CallExpr) bool {
	name := calleeName(call)
	last := len(call.Args) - 1
	passesOnlyAnError := last >= 0 && last <= 1 && isErrorName(call.Args[last])
	switch {
	case weakAssertions.MatchString(name):
		return true
	case passesOnlyAnError && (strings.HasPrefix(name, "must") || strings.EqualFold(name, "check") || name == "Nil"):
		return true
	}
	guard, guarded := at.Parent().Parent().Node().(*ast.IfStmt)
	onlyReports := strings.HasPrefix(name, "Fatal") || strings.HasPrefix(name, "Error")
	return guarded && onlyReports && at.Parent().Node() == guard.Body && isWeakCondition(guard.Cond, guard.Init)
}

func isWeakCondition(condition ast.Expr, init ast.Stmt) bool {
	switch c := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		// This is `if _, ok := got.(T); !ok`.
		if assign, ok := init.(*ast.AssignStmt); ok {
			_, asserts := assign.Rhs[0].(*ast.TypeAssertExpr)
			return asserts
		}
	case *ast.BinaryExpr:
		switch {
		case c.Op == token.LOR:
			return isWeakCondition(c.X, init) && isWeakCondition(c.Y, init)
		case c.Op == token.LAND:
			return false
		case types.ExprString(c.Y) == "nil":
			// Wanting an error, or wanting no value, says something about the behaviour.
			_, isCall := c.X.(*ast.CallExpr)
			return !isCall && isErrorName(c.X) == (c.Op == token.NEQ)
		}
		return typeQuery.MatchString(types.ExprString(c.X))
	}
	return false
}

func isErrorName(e ast.Expr) bool { return errorName.MatchString(types.ExprString(e)) }

// calleeName is the called function's name, without its package or receiver.
func calleeName(call *ast.CallExpr) string {
	switch f := call.Fun.(type) {
	case *ast.SelectorExpr:
		return f.Sel.Name
	case *ast.Ident:
		return f.Name
	}
	return ""
}

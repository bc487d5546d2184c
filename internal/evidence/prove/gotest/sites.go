package gotest

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// The ranks of the places to mutate. What a function hands back or stores is what a test most often looks at.
const (
	rankExportedResult = iota
	rankResult
	rankStore
	rankArgument
	rankCondition
	rankLocal
	rankOperator
)

// opposites holds the operator that replaces each one.
var opposites = map[token.Token]token.Token{
	token.ADD: token.SUB, token.SUB: token.ADD, token.MUL: token.ADD, token.QUO: token.MUL, token.REM: token.MUL,
	token.INC: token.DEC, token.DEC: token.INC,
}

// synchronizers are calls without which a test would only hang or crash.
var synchronizers = []string{"Lock", "Unlock", "RLock", "RUnlock", "Wait", "Done", "close", "panic"}

// finder finds the places to mutate in one file.
type finder struct {
	name   string
	source []byte
	file   *ast.File
	tokens *token.File
	pkg    *types.Package
	info   *types.Info
	found  []candidate
}

func (f *finder) find() []candidate {
	for at := range inspector.New([]*ast.File{f.file}).Root().Preorder() {
		if function, ok := enclosingFunction(at); ok && !inLoopHeader(at) {
			f.visit(at, function)
		}
	}
	return f.found
}

func (f *finder) visit(at, function inspector.Cursor) {
	switch n := at.Node().(type) {
	case *ast.ReturnStmt:
		f.mutateResults(at, function)
	case *ast.AssignStmt:
		for i, value := range n.Rhs {
			name, isLocal := n.Lhs[i].(*ast.Ident)
			switch {
			case isLocal && name.Name == "_", len(n.Lhs) != len(n.Rhs):
			case isLocal && f.info.ObjectOf(name) != nil && f.info.ObjectOf(name).Parent() != f.pkg.Scope():
				f.mutateValue(value, f.info.TypeOf(name), rankLocal)
			default:
				f.mutateValue(value, f.info.TypeOf(n.Lhs[i]), rankStore)
			}
		}
	case *ast.IncDecStmt:
		f.replaceOperator(n.TokPos, n.Tok, rankStore)
	case *ast.SendStmt:
		f.mutateValue(n.Value, nil, rankStore)
	case *ast.CompositeLit:
		for _, element := range n.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				element = pair.Value
			}
			f.mutateBasic(element, rankStore)
		}
	case *ast.CallExpr:
		f.mutateCall(at, function)
	case *ast.IfStmt:
		if !f.decidesPresence(n, function) {
			f.replace(n.Cond, "!"+f.operand(n.Cond, token.UnaryPrec), rankCondition)
		}
	case *ast.BinaryExpr:
		isVariable := f.info.Types[n].Value == nil
		if isVariable && hasKind(f.info.TypeOf(n), types.IsNumeric) && !f.inPresenceCheck(at, function) {
			f.replaceOperator(n.OpPos, n.Op, rankOperator)
		}
	}
}

func (f *finder) mutateResults(at, function inspector.Cursor) {
	results, want := at.Node().(*ast.ReturnStmt).Results, f.signature(function).Results()
	rank := rankStore
	if decl, ok := function.Node().(*ast.FuncDecl); ok {
		rank = rankResult
		if decl.Name.IsExported() {
			rank = rankExportedResult
		}
	}
	if len(results) == 1 && want.Len() > 1 {
		f.mutateTuple(results[0], want, rank)
		return
	}
	// The only mutant of a refusal is that it does not happen. A test that expects no error never runs this line.
	if last := len(results) - 1; last >= 0 && isError(want.At(last).Type()) && f.isSurelyAnError(results[last], at) {
		f.add(results[last].Pos(), results[last].End(), "func(error) error { return nil }("+f.text(results[last])+")", "nil", rank)
		return
	}
	for i, result := range results {
		f.mutateValue(result, want.At(i).Type(), rank)
	}
}

// isSurelyAnError is false for an expression that may be nil, where a mutant that makes it nil could change nothing.
func (f *finder) isSurelyAnError(e ast.Expr, statement inspector.Cursor) bool {
	switch e := e.(type) {
	case *ast.CallExpr:
		return slices.Contains([]string{"errors.New", "fmt.Errorf"}, types.ExprString(e.Fun))
	case *ast.UnaryExpr, *ast.CompositeLit:
		return true
	case *ast.SelectorExpr:
		return isPackageVariable(f.info.ObjectOf(e.Sel))
	case *ast.Ident:
		guard, guarded := statement.Parent().Parent().Node().(*ast.IfStmt)
		wasChecked := guarded && types.ExprString(guard.Cond) == e.Name+" != nil"
		return wasChecked || isPackageVariable(f.info.ObjectOf(e))
	}
	return false
}

// mutateCall changes the arguments of a call that is made for its effect, and leaves the call out.
func (f *finder) mutateCall(at, function inspector.Cursor) {
	call := at.Node().(*ast.CallExpr)
	_, isStatement := at.Parent().Node().(*ast.ExprStmt)
	forEffect := isStatement || isError(f.info.TypeOf(call))
	if !forEffect || slices.Contains(synchronizers, calleeName(call)) || f.isSurelyAnError(call, at) {
		return
	}
	for _, argument := range call.Args {
		f.mutateBasic(argument, rankArgument)
	}
	body, inBlock := at.Parent().Parent().Node().(*ast.BlockStmt)
	isWholeBody := inBlock && len(body.List) == 1 && at.Parent().Parent().Parent() == function
	if isStatement && !isWholeBody {
		f.add(call.Pos(), call.End(), "if false { "+f.text(call)+" }", "// "+f.text(call), rankCondition)
	}
}

// decidesPresence reports whether an if statement may choose between a value and an error, a nil or another type.
// Turning it round would fail a test that checks nothing about the value.
func (f *finder) decidesPresence(statement *ast.IfStmt, function inspector.Cursor) bool {
	returns := false
	for node := range ast.Preorder(statement) {
		switch n := node.(type) {
		case *ast.ReturnStmt:
			returns = true
		case *ast.CallExpr:
			if calleeName(n) == "panic" || f.isSurelyAnError(n, function) {
				return true
			}
		case *ast.Ident:
			if n.Name == "nil" {
				return true
			}
		}
	}
	for result := range f.signature(function).Results().Variables() {
		_, isPointer := result.Type().Underlying().(*types.Pointer)
		if mayBeAbsent := isPointer || types.IsInterface(result.Type()); returns && mayBeAbsent {
			return true
		}
	}
	return false
}

func (f *finder) inPresenceCheck(at, function inspector.Cursor) bool {
	for outer := range at.Enclosing((*ast.IfStmt)(nil)) {
		statement := outer.Node().(*ast.IfStmt)
		return at.Node().End() <= statement.Cond.End() && f.decidesPresence(statement, function)
	}
	return false
}

func (f *finder) signature(function inspector.Cursor) *types.Signature {
	if decl, ok := function.Node().(*ast.FuncDecl); ok {
		return f.info.Defs[decl.Name].Type().(*types.Signature)
	}
	return f.info.TypeOf(function.Node().(*ast.FuncLit)).(*types.Signature)
}

func (f *finder) replaceOperator(at token.Pos, operator token.Token, rank int) {
	if other, ok := opposites[operator]; ok {
		f.add(at, at+token.Pos(len(operator.String())), other.String()+" ", other.String(), rank)
	}
}

func (f *finder) replace(e ast.Expr, code string, rank int) {
	f.add(e.Pos(), e.End(), code, code, rank)
}

func (f *finder) add(start, end token.Pos, code, shown string, rank int) {
	f.found = append(f.found, candidate{
		file: f.name, source: f.source, line: f.tokens.PositionFor(start, false).Line,
		start: f.tokens.Offset(start), end: f.tokens.Offset(end), code: code, shown: shown, rank: rank,
	})
}

func (f *finder) text(n ast.Node) string {
	return string(f.source[f.tokens.Offset(n.Pos()):f.tokens.Offset(n.End())])
}

// operand puts e in brackets if it binds less tightly than an operator of the given precedence.
func (f *finder) operand(e ast.Expr, precedence int) string {
	if binary, ok := e.(*ast.BinaryExpr); ok && binary.Op.Precedence() < precedence {
		return "(" + f.text(e) + ")"
	}
	return f.text(e)
}

func enclosingFunction(at inspector.Cursor) (inspector.Cursor, bool) {
	for function := range at.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return function, true
	}
	return at, false
}

// inLoopHeader finds the code whose mutants mostly loop for ever or run off the end of a slice.
func inLoopHeader(at inspector.Cursor) bool {
	for loop := range at.Enclosing((*ast.ForStmt)(nil)) {
		return at.Node().Pos() < loop.Node().(*ast.ForStmt).Body.Lbrace
	}
	return false
}

func isPackageVariable(o types.Object) bool {
	v, ok := o.(*types.Var)
	return ok && v.Parent() == v.Pkg().Scope()
}

func isError(t types.Type) bool {
	return t != nil && types.Identical(t, types.Universe.Lookup("error").Type())
}

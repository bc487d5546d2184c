package gotest

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

const (
	// value names the altered value inside a mutant, and must not hide a type or a package.
	value = "mutated_"
	// maxDepth bounds how far into fields and elements a value is altered.
	maxDepth = 3
)

// alteration is a statement that makes a variable's value wrong, but keeps its type and never makes it nil.
type alteration struct{ code, shown string }

// mutateValue proposes wrong values for an expression. want is the type that its place takes, if that is known.
func (f *finder) mutateValue(e ast.Expr, want types.Type, rank int) {
	t := f.info.TypeOf(e)
	if f.info.Types[e].IsNil() {
		// A nil slice is an empty one. Any other nil has no wrong value of its own type.
		if want == nil || !isSlice(want) {
			return
		}
		t = want
	}
	if t == nil || f.mutateBasic(e, rank) || f.listsItsFields(e) {
		return
	}
	name := f.typeName(t)
	for i, a := range f.alterations(value, t, 0) {
		code := fmt.Sprintf("func(%s %s) %s { %s; return %[1]s }(%[5]s)", value, name, name, a.code, f.text(e))
		f.add(e.Pos(), e.End(), code, f.text(e)+a.comment(), rank+min(i, 2))
	}
}

// mutateTuple does the same for a call that has several results.
func (f *finder) mutateTuple(call ast.Expr, results *types.Tuple, rank int) {
	var names, parameters []string
	for i := range results.Len() {
		names = append(names, fmt.Sprint(value, i))
		parameters = append(parameters, names[i]+" "+f.typeName(results.At(i).Type()))
	}
	for i, name := range names {
		for j, a := range f.alterations(name, results.At(i).Type(), 0) {
			var kinds []string
			for result := range results.Variables() {
				kinds = append(kinds, f.typeName(result.Type()))
			}
			code := fmt.Sprintf("func(%s) (%s) { %s; return %s }(%s)",
				strings.Join(parameters, ", "), strings.Join(kinds, ", "), a.code, strings.Join(names, ", "), f.text(call))
			a.shown = strings.ReplaceAll(a.shown, name, value)
			f.add(call.Pos(), call.End(), code, f.text(call)+a.comment(), rank+min(j, 2))
		}
	}
}

func (a alteration) comment() string {
	return " /* " + strings.ReplaceAll(a.shown, value, "value") + " */"
}

// mutateBasic reports whether the expression is a boolean, a number or a string.
func (f *finder) mutateBasic(e ast.Expr, rank int) bool {
	switch t := f.info.TypeOf(e); {
	case f.info.Types[e].IsType():
		return false
	case hasKind(t, types.IsBoolean):
		f.replace(e, "!"+f.operand(e, token.UnaryPrec), rank)
	case hasKind(t, types.IsNumeric):
		f.replace(e, f.text(e)+" + 1", rank)
		// A test may check only a bound or a sign, which a step of 1 does not cross.
		if f.info.Types[e].Value == nil && !hasKind(t, types.IsUnsigned) {
			f.replace(e, "-1 - "+f.operand(e, token.MUL.Precedence()), rank+rankCondition)
		}
	case hasKind(t, types.IsString):
		f.replace(e, f.text(e)+` + "x"`, rank)
	default:
		return false
	}
	return true
}

// listsItsFields is true for a struct literal, whose fields get mutants of their own.
func (f *finder) listsItsFields(e ast.Expr) bool {
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	literal, ok := e.(*ast.CompositeLit)
	if !ok {
		return false
	}
	_, isStruct := f.info.TypeOf(literal).Underlying().(*types.Struct)
	return isStruct && len(literal.Elts) > 0
}

// alterations lists ways to alter v, which is a variable, a field or an element.
func (f *finder) alterations(v string, t types.Type, depth int) []alteration {
	if depth > maxDepth {
		return nil
	}
	if types.TypeString(t, nil) == "time.Time" {
		return []alteration{{v + " = " + v + ".AddDate(0, 0, 1)", v + " is a day later"}}
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return basicAlterations(v, u)
	case *types.Array:
		if u.Len() > 0 {
			return f.alterations(v+"[0]", u.Elem(), depth+1)
		}
	case *types.Slice:
		grow := fmt.Sprintf("if len(%[1]s) == 0 { %[1]s = make(%[2]s, 1) } "+
			"else { %[1]s = append(%[1]s[:len(%[1]s):len(%[1]s)], %[1]s[0]) }", v, f.typeName(t))
		return append([]alteration{{grow, v + " has one more item"}}, only("len("+v+") > 0", f.alterations(v+"[0]", u.Elem(), depth+1))...)
	case *types.Map:
		return f.mapAlterations(v, u, depth)
	case *types.Pointer:
		if _, isStruct := u.Elem().Underlying().(*types.Struct); isStruct && types.TypeString(u.Elem(), nil) != "time.Time" {
			return only(v+" != nil", f.alterations(v, u.Elem(), depth))
		}
		return only(v+" != nil", f.alterations("(*"+v+")", u.Elem(), depth+1))
	case *types.Struct:
		var all []alteration
		for field := range u.Fields() {
			if visible := field.Exported() || field.Pkg() == f.pkg; visible && field.Name() != "_" {
				ways := f.alterations(v+"."+field.Name(), field.Type(), depth+1)
				all = append(all, ways[:min(len(ways), 2)]...)
			}
		}
		return all
	case *types.Interface:
		if _, isParameter := t.(*types.TypeParam); u.Empty() && !isParameter {
			return []alteration{dynamicAlteration(v)}
		}
	}
	return nil
}

func basicAlterations(v string, t *types.Basic) []alteration {
	switch {
	case hasKind(t, types.IsBoolean):
		return []alteration{{v + " = !" + v, v + " is the opposite"}}
	case hasKind(t, types.IsNumeric):
		return []alteration{{v + "++", v + " is 1 more"}}
	case hasKind(t, types.IsString):
		return []alteration{{v + ` += "x"`, v + ` ends in "x"`}}
	}
	return nil
}

func (f *finder) mapAlterations(v string, t *types.Map, depth int) []alteration {
	var all []alteration
	key, item := fmt.Sprint("key_", depth), fmt.Sprint("item_", depth)
	// Every entry is altered, since which one comes first is random.
	for _, a := range f.alterations(item, t.Elem(), depth+1) {
		code := fmt.Sprintf("for %[1]s, %[2]s := range %[3]s { %[4]s; %[3]s[%[1]s] = %[2]s }", key, item, v, a.code)
		all = append(all, alteration{code, strings.ReplaceAll(a.shown, item, v+"[key]")})
	}
	extra := fmt.Sprintf("%s[*new(%s)] = *new(%s)", v, f.typeName(t.Key()), f.typeName(t.Elem()))
	return append(all, only(v+" != nil", []alteration{{extra, v + " has an empty entry"}})...)
}

// dynamicAlteration alters a value of any of the commonest types, and keeps that type.
func dynamicAlteration(v string) alteration {
	cases := `case bool: %[1]s = !held_; case string: %[1]s = held_ + "x"; ` +
		`case int: %[1]s = held_ + 1; case int64: %[1]s = held_ + 1; case float64: %[1]s = held_ + 1`
	return alteration{fmt.Sprintf("switch held_ := %[1]s.(type) { "+cases+" }", v), v + " is another of its type"}
}

// only makes the alterations depend on a condition.
func only(condition string, all []alteration) []alteration {
	for i := range all {
		all[i].code = "if " + condition + " { " + all[i].code + " }"
	}
	return all
}

// typeName spells a type as the file must. If the file does not import its package, the mutant will not build.
func (f *finder) typeName(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		for _, spec := range f.file.Imports {
			if name := f.info.PkgNameOf(spec); name != nil && name.Imported() == pkg {
				return strings.TrimPrefix(name.Name(), ".")
			}
		}
		if pkg == f.pkg {
			return ""
		}
		return pkg.Name()
	})
}

func hasKind(t types.Type, kind types.BasicInfo) bool {
	if t == nil {
		return false
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&kind != 0
}

func isSlice(t types.Type) bool {
	_, ok := t.Underlying().(*types.Slice)
	return ok
}

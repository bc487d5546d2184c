package compat

import (
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var publicPackages = []string{".", "./checks", "./config", "./gate", "./handlers"}

// aliases maps the name of each exported alias to the type that it stands for.
type aliases map[string]string

var qualifiedName = regexp.MustCompile(`\b[a-z]\w*\.[A-Z]\w*`)

// resolve spells the types in a Go declaration as today's code does, since
// renaming a type and keeping the old name as an alias breaks no program.
func (a aliases) resolve(line string) string {
	declared, typ, found := strings.Cut(line, ": ")
	if !found {
		return line
	}
	return declared + ": " + qualifiedName.ReplaceAllStringFunc(typ, func(name string) string {
		if target, ok := a[name]; ok {
			return target
		}
		return name
	})
}

// addGoNames adds the exported declarations of the public packages, from the compiler's export data.
func (s surface) addGoNames(t *testing.T) aliases {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}}\t{{.Export}}")
	list.Args, list.Dir, list.Stderr = append(list.Args, publicPackages...), projectRoot, t.Output()
	out, err := list.Output()
	check(t, err)
	for _, dir := range publicPackages {
		// Reading the folder tells "go test" that its cached result depends on the files there.
		_, err := os.ReadDir(filepath.Join(projectRoot, dir))
		check(t, err)
	}
	found := aliases{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "\t")
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		check(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				s.addGoObject(pkg.Name()+"."+name, object, found)
			}
		}
	}
	return found
}

func (s surface) addGoObject(name string, object types.Object, found aliases) {
	switch object := object.(type) {
	case *types.Const:
		s.add("go const %s: %s", name, spell(object.Type()))
		if object.Val().Kind() == constant.String {
			s.add("go const %s = %s", name, object.Val().ExactString())
		}
	case *types.Var:
		s.add("go var %s: %s", name, spell(object.Type()))
	case *types.Func:
		s.add("go func %s: %s", name, spell(object.Type()))
	case *types.TypeName:
		typ := types.Unalias(object.Type())
		if object.IsAlias() {
			found[name] = spell(typ)
		}
		s.addGoType(name, typ)
	}
}

func (s surface) addGoType(name string, typ types.Type) {
	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		s.add("go type %s: struct", name)
		s.addGoFields(name, underlying)
	case *types.Interface:
		s.add("go type %s: interface", name)
	default:
		s.add("go type %s: %s", name, spell(underlying))
	}
	for receiver, typ := range map[string]types.Type{name: typ, "(*" + name + ")": types.NewPointer(typ)} {
		for method := range types.NewMethodSet(typ).Methods() {
			if method.Obj().Exported() {
				s.add("go method %s.%s: %s", receiver, method.Obj().Name(), spell(method.Type()))
			}
		}
	}
}

// addGoFields includes the fields that an embedded struct promotes.
func (s surface) addGoFields(name string, fields *types.Struct) {
	for field := range fields.Fields() {
		if field.Exported() {
			s.add("go field %s.%s: %s", name, field.Name(), spell(field.Type()))
		}
		if inner, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			s.addGoFields(name, inner)
		}
	}
}

// spell writes a type without what may change freely: import paths, and the names of parameters.
func spell(typ types.Type) string {
	if signature, ok := typ.(*types.Signature); ok {
		typ = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(typ, (*types.Package).Name)
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
	}
	return types.NewTuple(vars...)
}

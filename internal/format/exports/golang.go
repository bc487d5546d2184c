package exports

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io"
	"path"
	"slices"
	"strings"
)

// goFile collects the declarations of one Go file.
type goFile struct {
	found []declaration
	// uses holds the names that were met since the last declaration was added.
	uses []string
	// imports maps the name under which a package is probably known to its path.
	imports map[string]string
}

func readGo(file, text string) ([]declaration, bool) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, text, parser.SkipObjectResolution)
	if err != nil || parsed.Name.Name == "main" {
		return nil, err == nil
	}
	g := goFile{imports: map[string]string{}}
	for _, spec := range parsed.Imports {
		imported := strings.Trim(spec.Path.Value, "\"`")
		g.imports[importName(spec, imported)] = imported
	}
	for _, decl := range parsed.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			g.addFunc(decl)
		case *ast.GenDecl:
			g.addGroup(decl)
		}
	}
	if slices.ContainsFunc(g.found, func(d declaration) bool { return d.public }) {
		// The package's name and the build constraint say where all the rest is to be had.
		g.found = append(g.found, declaration{public: true, shape: "package " + parsed.Name.Name})
		for line := range strings.Lines(text[:parsed.Package-parsed.FileStart]) {
			if constraint.IsGoBuild(line) {
				g.found = append(g.found, declaration{public: true, shape: strings.TrimSpace(line)})
			}
		}
	}
	return g.found, true
}

// importName follows the convention that a package is named after its folder, less a version and a "go-".
func importName(spec *ast.ImportSpec, imported string) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	name := path.Base(imported)
	if strings.TrimRight(name, "0123456789") == "v" && name != "v1" {
		name = path.Base(path.Dir(imported))
	}
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "go-"), ".")
	return name
}

func (g *goFile) add(name string, parts ...string) {
	g.found = append(g.found, declaration{name: name, public: token.IsExported(name), shape: name + fmt.Sprint(parts), uses: g.uses})
	g.uses = nil
}

// addFunc files a method under its type's name, so that it counts wherever the type does.
func (g *goFile) addFunc(f *ast.FuncDecl) {
	if f.Recv == nil || len(f.Recv.List) == 0 {
		g.add(f.Name.Name, "func", g.shape(f.Type))
		return
	}
	receiver := f.Recv.List[0].Type
	for node := range ast.Preorder(receiver) {
		if typeName, ok := node.(*ast.Ident); ok && f.Name.IsExported() {
			g.add(typeName.Name, "method", f.Name.Name, g.shape(receiver), g.shape(f.Type))
			return
		}
	}
}

func (g *goFile) addGroup(group *ast.GenDecl) {
	// A constant with no value repeats the type and the values of the one above.
	var kind, values string
	var counts bool
	for i, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			g.add(spec.Name.Name, "type", fmt.Sprint(spec.Assign.IsValid()), g.types(spec.TypeParams, true), g.shape(spec.Type))
		case *ast.ValueSpec:
			switch {
			case group.Tok == token.VAR && spec.Type != nil:
				kind, values = g.shape(spec.Type), ""
			case len(spec.Values) > 0:
				// With no type given, only the value can show that a variable's type has changed.
				kind, values = g.shape(spec.Type), g.shape(&ast.CompositeLit{Elts: spec.Values})
				counts = slices.Contains(g.uses, "iota")
			}
			place := 0
			if counts {
				place = i
			}
			uses := g.uses
			for n, name := range spec.Names {
				// The names share one list of uses, which is filed once so that a long line stays cheap.
				shared := fmt.Sprint("values ", group.Pos(), i)
				if n == 0 {
					g.found = append(g.found, declaration{name: shared, uses: uses})
				}
				g.uses = []string{shared}
				g.add(name.Name, group.Tok.String(), kind, values, fmt.Sprint(place, n*len(values)))
			}
		}
	}
}

// shape is a digest of an expression that leaves out parameters' names, bodies and unexported fields.
func (g *goFile) shape(expr ast.Expr) string {
	if expr == nil {
		return ""
	}
	digest := sha256.New()
	ast.Inspect(expr, func(node ast.Node) bool {
		text, descend := g.describe(node)
		_, _ = io.WriteString(digest, text+"\x00") // A hash takes every write.
		return descend
	})
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// describe gives a node's part of a shape, and says whether its children have yet to be described.
func (g *goFile) describe(node ast.Node) (text string, descend bool) {
	switch n := node.(type) {
	case *ast.Ident:
		g.uses = append(g.uses, n.Name)
		return n.Name, false
	case *ast.BasicLit:
		return n.Value, false
	case *ast.SelectorExpr:
		if from, ok := n.X.(*ast.Ident); ok && g.imports[from.Name] != "" {
			return g.imports[from.Name] + "." + n.Sel.Name, false
		}
	case *ast.FuncLit:
		return g.shape(n.Type), false
	case *ast.FuncType:
		return "func" + g.types(n.TypeParams, true) + g.types(n.Params, false) + g.types(n.Results, false), false
	case *ast.StructType:
		return fmt.Sprint("struct", g.members(n.Fields, token.IsExported)), false
	case *ast.InterfaceType:
		if len(n.Methods.List) == 0 {
			return "any", false
		}
		// An unexported method counts too, since it decides who can implement the interface.
		return fmt.Sprint("interface", slices.Sorted(slices.Values(g.members(n.Methods, func(string) bool { return true })))), false
	case *ast.ChanType:
		return fmt.Sprint("chan", n.Dir), true
	case *ast.BinaryExpr:
		return n.Op.String(), true
	case *ast.UnaryExpr:
		return n.Op.String(), true
	}
	return fmt.Sprintf("%T", node), true
}

// types lists the type of each parameter, so that "a, b int" reads as "int, int". Type parameters keep their names.
func (g *goFile) types(list *ast.FieldList, named bool) string {
	var types []string
	if list != nil {
		for _, field := range list.List {
			types = append(types, slices.Repeat([]string{g.shape(field.Type)}, max(len(field.Names), 1))...)
			if named {
				types = append(types, fmt.Sprint(field.Names))
			}
		}
	}
	return fmt.Sprint(types)
}

// members lists the embedded types, and the fields or methods whose names count.
func (g *goFile) members(list *ast.FieldList, counts func(name string) bool) []string {
	var members []string
	for _, field := range list.List {
		names := slices.DeleteFunc(slices.Clone(field.Names), func(name *ast.Ident) bool { return !counts(name.Name) })
		if len(names) == 0 && len(field.Names) > 0 {
			continue
		}
		shape := g.shape(field.Type)
		if field.Tag != nil {
			shape += g.shape(field.Tag)
		}
		if len(names) == 0 {
			members = append(members, shape)
		}
		for _, name := range names {
			members = append(members, name.Name+" "+shape)
		}
	}
	return members
}

package exports

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// pythonClass is a class whose body is being read.
type pythonClass struct {
	// owner is the name of the top-level class that it is or lies in, and path tells it from any other class.
	owner, path string
	column      int
	public      bool
	// fields counts its public attributes, whose order is that of a dataclass's parameters.
	fields int
}

// pythonFile collects the declarations of one Python file.
type pythonFile struct {
	found      []declaration
	classes    []pythonClass
	decorators []item
	// isPackage is true for an __init__.py, whose imports are what the package offers.
	isPackage bool
}

func readPython(file, text string) ([]declaration, bool) {
	items, ok := lex(file, text)
	p := pythonFile{isPackage: strings.HasPrefix(path.Base(file), "__init__.")}
	// inBodyOf is the column of the function whose body is being passed over, or -1.
	inBodyOf := -1
	for len(items) > 0 {
		end := 1
		for end < len(items) && !items[end].first {
			end++
		}
		line, column := items[:end], items[0].column
		items = items[end:]
		if inBodyOf >= 0 && column > inBodyOf {
			continue
		}
		inBodyOf = -1
		for len(p.classes) > 0 && p.classes[len(p.classes)-1].column >= column {
			p.classes = p.classes[:len(p.classes)-1]
		}
		keyword := find(line[:min(len(line), 2)], "def", "class")
		switch colon := find(line, ":"); {
		case keyword < 0:
			p.addStatement(line)
		case colon < keyword+2:
			return nil, false
		case line[keyword].is("def"):
			p.add(line[keyword+1].text, line[:colon])
			inBodyOf = column
		default:
			p.addClass(line[keyword+1].text, line)
		}
	}
	return p.found, ok
}

func isPublicInPython(name string) bool {
	special := strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
	return special || !strings.HasPrefix(name, "_")
}

// add files a member under its top-level class's name, so that it counts wherever that class does.
func (p *pythonFile) add(name string, signature []item) {
	d := declare(name, isPublicInPython(name), slices.Concat(p.decorators, signature))
	p.decorators = nil
	if len(p.classes) > 0 {
		class := p.classes[len(p.classes)-1]
		if !d.public || !class.public {
			return
		}
		d.name, d.public, d.shape = class.owner, false, class.path+d.shape
	} else if d.public {
		d.uses = append(d.uses, name)
	}
	p.found = append(p.found, d)
}

func (p *pythonFile) addClass(name string, line []item) {
	p.add(name, line)
	class := pythonClass{owner: name, path: digest(name), column: line[0].column, public: true}
	if len(p.classes) > 0 {
		outer := p.classes[len(p.classes)-1]
		class.owner, class.path, class.public = outer.owner, digest(outer.path+name), outer.public && isPublicInPython(name)
	}
	p.classes = append(p.classes, class)
}

func (p *pythonFile) addStatement(line []item) {
	name := line[0].text
	assigns := line[0].isWord() && at(line, 1).is("=", ":", ",") && !line[0].is("else", "try", "except", "finally")
	switch list := find(line, "import"); {
	case name == "@":
		p.decorators = append(p.decorators, line...)
	case find(line, "__all__") >= 0:
		p.found = append(p.found, listed(line))
	case list >= 0:
		offered := func(name string) bool {
			return p.isPackage && list > 0 && !line[1].is("typing", "__future__") && isPublicInPython(name)
		}
		p.found = append(p.found, imported(line[list+1:], line[:list], offered)...)
	case assigns && len(p.classes) == 0:
		p.found = append(p.found, declare(name, false, line))
	case assigns && isPublicInPython(name):
		class := &p.classes[len(p.classes)-1]
		class.fields++
		p.add(name, slices.Concat(line, []item{{text: fmt.Sprint(class.fields)}}))
	}
}

// listed declares a statement on __all__, which makes public whatever its strings name.
func listed(line []item) declaration {
	d := declare("__all__", true, line)
	for text := range strings.FieldsSeq(d.shape) {
		if name, isString := strings.CutPrefix(text, `"`); isString {
			d.uses = append(d.uses, name)
		}
	}
	return d
}

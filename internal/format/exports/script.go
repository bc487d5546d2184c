package exports

import (
	"slices"
	"strings"
)

var (
	// modifiers may stand before the word that says what a statement declares.
	modifiers = []string{"export", "default", "declare", "abstract", "async"}
	keywords  = []string{"function", "class", "interface", "type", "enum", "namespace", "const", "let", "var"}
	// joiners carry a statement on when they start a line, and openers when they end one.
	joiners = []string{"as", "extends", "implements", "from", "satisfies", "instanceof", "in", "else", "catch", "finally"}
	openers = slices.Concat(modifiers, strings.Fields("= , . | & ? : + - * / < => extends implements as new keyof typeof const let var"))
)

// readScript reads JavaScript and TypeScript, as modules or as CommonJS.
func readScript(file, text string) ([]declaration, bool) {
	items, ok := lex(file, text)
	var found []declaration
	for _, statement := range statements(items) {
		if at(statement, 0).is("import") && find(statement, "from") > 0 {
			from := find(statement, "from")
			found = append(found, imported(statement[1:from], statement[from:], func(string) bool { return false })...)
			continue
		}
		// All that a declaration file holds can be used from outside.
		public := find(statement, "export", "declare") >= 0 || mentionsExports(statement) || strings.Contains(file, ".d.")
		found = append(found, declare(declaredName(statement), public, outline(statement)))
	}
	return found, ok
}

func mentionsExports(items []item) bool {
	return slices.ContainsFunc(items, func(it item) bool { return it.is("exports") || mentionsExports(it.inside) })
}

// statements cuts a file or a class's body into its statements or members, with or without semicolons.
func statements(items []item) [][]item {
	var all [][]item
	start, decorated := 0, true
	for i, it := range items {
		before := at(items, i-1)
		leads := (it.isWord() && !it.is(joiners...)) || it.is("@")
		breaks := leads && (it.first || before.is("{")) && !before.is(openers...) && !decorated
		if i > start && (before.is(";") || breaks) {
			all, start, decorated = append(all, items[start:i]), i, true
		}
		// A statement that holds only decorators so far goes on to what they decorate.
		decorated = decorated && (it.is("@", ".", "(") || before.is("@", "."))
	}
	return append(all, items[start:])
}

// declaredName also gives "A" for "A.prototype.b = …", which adds to what A offers.
func declaredName(statement []item) string {
	rest := statement[find(statement, keywords...)+1:]
	if at(statement, 1).is(".") {
		rest = statement
	}
	if at(rest, 0).is("*", "enum") {
		rest = rest[1:]
	}
	return at(rest, 0).text
}

// outline returns a statement without the bodies of its functions, and without a class's private members.
func outline(statement []item) []item {
	statement = slices.DeleteFunc(slices.Clone(statement), func(it item) bool { return it.is(";") })
	last := len(statement) - 1
	switch kind := at(statement, find(statement, keywords...)); {
	case find(statement, "class") >= 0 && statement[last].is("{"):
		statement[last].inside = classOutline(statement[last].inside)
		return statement
	case kind.is("interface", "type", "enum", "namespace"):
		return statement
	}
	return withoutBodies(statement)
}

func classOutline(body []item) []item {
	var kept []item
	for _, member := range statements(body) {
		head := member
		if end := find(member, "=", ":", "{"); end >= 0 {
			head = member[:end]
		}
		private := slices.ContainsFunc(head, func(it item) bool { return it.is("private") || strings.HasPrefix(it.text, "#") })
		if !private || find(head, "constructor") >= 0 {
			kept = append(kept, withoutBodies(member)...)
		}
	}
	return kept
}

// withoutBodies drops the bodies of the functions, methods and arrows in a declaration or a value.
func withoutBodies(items []item) []item {
	var kept []item
	// inType is true from the colon of an annotation to its "=", where an arrow belongs to a type and has no body.
	inType, hasParameters, inValue := false, false, false
	for i := 0; i < len(items); i++ {
		it, before := items[i], at(items, i-1)
		switch {
		case it.is("=") && !before.is("=", "!"):
			inType, inValue = false, true
		case it.is(":") && !inValue && !before.is("("):
			inType = true
		case it.is("=>") && !inType:
			kept, i = append(kept, it), arrowEnd(items, i)
			continue
		case it.is("{") && hasParameters && !before.is(":", "|", "&", "<", ",", "=>", "?", "=", "extends"):
			hasParameters = false
			continue
		case it.is("(") && at(items, i+1).is("=>", ":", "{"):
			hasParameters = true
		case it.isPair() && !inType:
			it.inside = withoutBodies(append([]item{{text: "="}}, it.inside...))
		}
		kept = append(kept, it)
	}
	return kept
}

// arrowEnd returns the place of the last item of an arrow's body. If another arrow
// follows, this one may be part of a return type, and so nothing is its body.
func arrowEnd(items []item, arrow int) int {
	switch next := find(items[arrow+1:], ",", "=>"); {
	case next < 0:
		return len(items) - 1
	case items[arrow+1+next].is(","):
		return arrow + next
	}
	return arrow
}

package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"

	"specwarrant/internal/format/text"
)

type nodeKind int

const (
	nullNode nodeKind = iota
	boolNode
	intNode
	stringNode
	listNode
	mapNode
)

// node is a YAML value with its aliases and merge keys resolved.
type node struct {
	kind    nodeKind
	line    int
	text    string
	items   []*node
	members []member
	// size is about the number of bytes that the value would take without aliases.
	size int
}

type member struct{ key, value *node }

func (n *node) get(key string) *node {
	if i := slices.IndexFunc(n.members, func(m member) bool { return m.key.text == key }); i >= 0 {
		return n.members[i].value
	}
	return nil
}

func (n *node) empty() bool {
	emptyList := n.kind == listNode && len(n.items) == 0
	return n.kind == nullNode || emptyList
}

func (n *node) String() string {
	switch n.kind {
	case nullNode:
		return "empty"
	case listNode:
		return "a list"
	case mapNode:
		return "a mapping"
	case stringNode:
		return fmt.Sprintf("%.60q", n.text)
	default:
		return fmt.Sprintf("%.60s", n.text)
	}
}

func (n *node) fail(format string, args ...any) error { return failAt(n.line, format, args...) }

func failAt(line int, format string, args ...any) error {
	return &text.Error{Line: max(line, 1), Message: fmt.Sprintf(format, args...)}
}

const (
	maxExpanded = 4 * maxPolicyBytes
	quoteHint   = `put quotes around a value that starts with "@", "*" or "!", or holds brackets or ": "`
)

// The lexer refuses a tab on an otherwise blank line, which YAML allows.
var trailingBlanks = regexp.MustCompile(`(?m)[ \t]+$`)

func parseYAML(src string) (*node, error) {
	tokens := lexer.Tokenize(trailingBlanks.ReplaceAllString(src, ""))
	if err := checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		line, why := 1, err.Error()
		if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
			line, why = located.GetToken().Position.Line, located.GetMessage()
		}
		return nil, failAt(min(line, 1+strings.Count(src, "\n")),
			"this is not valid YAML (%.200s); %s", why, syntaxHint(src))
	}
	for _, doc := range file.Docs {
		if doc.Body != nil && doc.Body.Type() != ast.DirectiveType {
			return anchors{}.resolve(doc.Body)
		}
	}
	return &node{line: 1}, nil
}

func syntaxHint(src string) string {
	switch {
	case strings.Contains("\n"+src, "\n```"):
		return "remove the Markdown fence around it"
	case strings.Contains(src, "\u00a0"):
		return "it holds no-break spaces, as text copied from a web page may; retype them as plain ones"
	}
	return "indent with spaces, line up the keys, and " + quoteHint
}

// anchors holds the values that aliases may name. One is entered once it is
// complete, so that no value can hold itself.
type anchors map[string]*node

func (a anchors) resolve(from ast.Node) (*node, error) {
	t := from.GetToken()
	n := &node{line: t.Position.Line, text: t.Value, kind: stringNode}
	var err error
	switch from := from.(type) {
	case *ast.AnchorNode:
		n, err = a.resolve(from.Value)
		if err == nil {
			a[from.Name.GetToken().Value] = n
		}
		return n, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if a[name] == nil {
			return nil, n.fail("%.60q reads as an alias, and no anchor above has that name; %s", "*"+name, quoteHint)
		}
		alias := *a[name]
		alias.line = n.line
		return &alias, nil
	case *ast.NullNode:
		n.kind = nullNode
	case *ast.BoolNode:
		n.kind = boolNode
	case *ast.IntegerNode:
		n.kind = intNode
	case *ast.LiteralNode:
		n.text = strings.TrimSpace(from.Value.Value)
	case *ast.SequenceNode:
		n.kind, err = listNode, a.addItems(n, from.Values)
	case *ast.MappingNode:
		n.kind, err = mapNode, a.addMembers(n, from.Values)
	case *ast.MappingValueNode:
		n.kind, err = mapNode, a.addMembers(n, []*ast.MappingValueNode{from})
	}
	n.size += 1 + len(n.text)
	return n, err
}

func (n *node) grow(by *node) error {
	n.size += by.size
	if n.size > maxExpanded {
		return by.fail("aliases expand the policy past %d KB; use fewer of them", maxExpanded>>10)
	}
	return nil
}

func (a anchors) addItems(n *node, values []ast.Node) error {
	for _, value := range values {
		item, err := a.resolve(value)
		if err != nil {
			return err
		}
		if err := n.grow(item); err != nil {
			return err
		}
		n.items = append(n.items, item)
	}
	return nil
}

func (a anchors) addMembers(n *node, pairs []*ast.MappingValueNode) error {
	var inherited []*node
	first := map[string]int{}
	for _, pair := range pairs {
		key, err := a.resolve(pair.Key)
		if err != nil {
			return err
		}
		if line, ok := first[key.text]; ok {
			return key.fail("the key %.60q is already on line %d; keep one", key.text, line)
		}
		first[key.text] = key.line
		value, err := a.resolve(pair.Value)
		if err != nil {
			return err
		}
		n.size += key.size
		if err := n.grow(value); err != nil {
			return err
		}
		switch {
		case !pair.Key.IsMergeKey():
			n.members = append(n.members, member{key, value})
		case value.kind == listNode:
			inherited = value.items
		default:
			inherited = []*node{value}
		}
	}
	for _, from := range inherited {
		if from.kind != mapNode {
			return from.fail(`"<<" merges a mapping, not %s; give it the alias of one`, from)
		}
		for _, m := range from.members {
			if _, ok := first[m.key.text]; !ok {
				first[m.key.text] = m.key.line
				n.members = append(n.members, m)
			}
		}
	}
	return nil
}

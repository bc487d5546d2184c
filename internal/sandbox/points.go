package sandbox

import (
	"encoding/json"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// querySize is how much a GraphQL request asks for. GitHub reckons it before it runs, as if every page were full.
type querySize struct {
	// fetches counts each connection once for each node that it may lie under.
	fetches int
	// pulls is the most pull requests that it may list.
	pulls int
}

// points is what a call takes of its hourly quota.
func (c *call) points() int {
	if !c.isGraphQL() {
		return 1
	}
	return max(1, (sizeOf(c.body).fetches+50)/100)
}

// sizeOf is zero for a request that does not parse, which is refused later.
func sizeOf(body []byte) (size querySize) {
	var in struct {
		Query     string
		Variables map[string]any
	}
	if json.Unmarshal(body, &in) != nil {
		return size
	}
	document, err := parser.ParseQuery(&ast.Source{Input: in.Query})
	if err != nil {
		return size
	}
	within := map[string]bool{}
	var walk func(selections ast.SelectionSet, parents int)
	walk = func(selections ast.SelectionSet, parents int) {
		for _, selection := range selections {
			switch s := selection.(type) {
			case *ast.InlineFragment:
				walk(s.SelectionSet, parents)
			case *ast.FragmentSpread:
				if fragment := document.Fragments.ForName(s.Name); fragment != nil && !within[s.Name] {
					within[s.Name] = true
					walk(fragment.SelectionSet, parents)
					within[s.Name] = false
				}
			case *ast.Field:
				page := pageOf(s, in.Variables)
				if page > 0 {
					size.fetches += parents
				}
				if s.Name == "pullRequests" {
					size.pulls += parents * page
				}
				walk(s.SelectionSet, parents*max(page, 1))
			}
		}
	}
	for _, operation := range document.Operations {
		walk(operation.SelectionSet, 1)
	}
	return size
}

// pageOf is a connection's first or last, and 0 for any other field.
func pageOf(field *ast.Field, variables map[string]any) int {
	for _, arg := range field.Arguments {
		if arg.Name != "first" && arg.Name != "last" {
			continue
		}
		n := int(number(arg.Value.Raw))
		if given, ok := variables[arg.Value.Raw].(float64); ok {
			n = int(given)
		}
		if n > 0 {
			return min(n, 100)
		}
	}
	return 0
}

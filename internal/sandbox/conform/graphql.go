package conform

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"specwarrant/internal/sandbox"
)

var (
	graphQLSchema = sync.OnceValues(func() (*ast.Schema, error) {
		data, err := read("schema.graphql.gz")
		if err != nil {
			return nil, err
		}
		// GitHub deprecates some fields that their interfaces do not, which gqlparser refuses.
		data = regexp.MustCompile(`@deprecated\(\s*reason: "(\\.|[^"\\])*"\s*\)`).ReplaceAll(data, nil)
		return gqlparser.LoadSchema(&ast.Source{Name: "schema.graphql", Input: string(data)})
	})
	queries = lazy[*ast.QueryDocument]{build: loadQuery}
)

// Schema returns GitHub's GraphQL schema, which callers must not change.
func Schema() (*ast.Schema, error) { return graphQLSchema() }

func loadQuery(text string) (*ast.QueryDocument, error) {
	schema, err := Schema()
	if err != nil {
		return nil, err
	}
	query, err := parser.ParseQuery(&ast.Source{Input: text})
	if err != nil {
		return nil, err
	}
	// GitHub lets gh ask for a User's name and a Team's in one selection, though only the first may be null.
	problems := slices.DeleteFunc(validator.ValidateWithRules(schema, query, nil), func(e *gqlerror.Error) bool {
		return strings.HasPrefix(e.Message, `Fields "name" conflict because they return conflicting types "String" and "String!"`)
	})
	if len(problems) > 0 {
		return nil, problems
	}
	return query, nil
}

func checkGraphQL(e sandbox.Exchange) error {
	var request struct {
		Query, OperationName string
		Variables            map[string]any
	}
	if err := json.Unmarshal(e.Request, &request); err != nil {
		return err
	}
	query, err := queries.get(request.Query)
	if err != nil {
		return err
	}
	operation := query.Operations.ForName(request.OperationName)
	if operation == nil {
		return fmt.Errorf("the document has no operation %q", request.OperationName)
	}
	schema, err := Schema()
	if err != nil {
		return err
	}
	if _, err := validator.VariableValues(schema, operation, request.Variables); err != nil {
		return err
	}
	var reply struct {
		Errors []struct{ Type, Message string }
	}
	if err := json.Unmarshal(e.Reply, &reply); err != nil {
		return err
	}
	for _, problem := range reply.Errors {
		// Only the refusals that copy GitHub's have a type.
		if problem.Type == "" {
			return fmt.Errorf("GitHub accepts this document, but the sandbox does not: %s", problem.Message)
		}
	}
	return nil
}

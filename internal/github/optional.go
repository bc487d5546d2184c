package github

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// optionalField is a field of a pull request that an older Enterprise Server lacks, along with the feature that it tells of.
type optionalField struct{ name, selection string }

const (
	stackSelection  = " stack { baseRefName }"
	queuedSelection = " isInMergeQueue"
)

var (
	stackField     = optionalField{"stack", stackSelection}
	optionalFields = []optionalField{stackField, {"isInMergeQueue", queuedSelection}}
)

func (a *App) serves(f optionalField) bool {
	_, lacks := a.unknownFields.GetIfPresent(key{name: f.name})
	return !lacks
}

// graphAsServed is graph without the optional fields that the server has refused. It refuses a whole document for one.
func graphAsServed[Data any](ctx context.Context, s *session, document string, vars variables) (Data, error) {
	for _, f := range optionalFields {
		if !s.app.serves(f) {
			document = strings.ReplaceAll(document, f.selection, "")
		}
	}
	data, err := graph[Data](ctx, s, document, vars)
	refusal, ok := errors.AsType[*graphError](err)
	if ok && refusal.under("latest") && strings.Contains(document, "...listed") {
		return listAroundTimelines[Data](ctx, s, document, vars)
	}
	i := slices.IndexFunc(optionalFields, func(f optionalField) bool {
		return ok && strings.Contains(refusal.Message, "Field '"+f.name+"' doesn't exist") && strings.Contains(document, f.selection)
	})
	if i < 0 {
		return data, err
	}
	s.app.unknownFields.Set(key{name: optionalFields[i].name}, struct{}{})
	return graphAsServed[Data](ctx, s, strings.ReplaceAll(document, optionalFields[i].selection, ""), vars)
}

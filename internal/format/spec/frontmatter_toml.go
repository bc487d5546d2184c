package spec

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/goccy/go-yaml"

	"specwarrant/internal/format/text"
)

// maxTOMLBytes is low because the parser's cost grows with the square of a key's depth.
const maxTOMLBytes = 4 << 10

var (
	tomlOpen  = lazy(`^\s*\+\+\+[ \t]*\n`)
	tomlClose = lazy(`(?m)^\+\+\+[ \t]*$`)
)

// findTOML finds front matter between two "+++" lines, as Hugo and Zola write it.
func findTOML(s string) (frontMatter, bool) {
	open := tomlOpen().FindString(s[:min(len(s), 4096)])
	if open == "" {
		return frontMatter{}, false
	}
	f := frontMatter{line: strings.Count(open, "\n"), end: len(open), isTOML: true, unclosed: true}
	if end := tomlClose().FindStringIndex(s[len(open):]); end != nil {
		f.body, f.end, f.unclosed = s[len(open):len(open)+end[0]], len(open)+end[1], false
	}
	return f, true
}

// tomlItems decodes the front matter into the shape that YAML's has.
func (f frontMatter) tomlItems() (yaml.MapSlice, *text.Error) {
	switch {
	case f.unclosed:
		return nil, &text.Error{Line: f.line, Message: `it has no closing "+++" line`}
	case len(f.body) > maxTOMLBytes:
		return nil, &text.Error{Line: f.line, Message: "it is TOML of more than 4 KB"}
	}
	var table map[string]any
	if _, err := toml.Decode(f.body, &table); err != nil {
		fault, _ := errors.AsType[toml.ParseError](err)
		return nil, &text.Error{Line: f.line + fault.Position.Line, Message: shorten(fault.Message, 200)}
	}
	return inKeyOrder(table), nil
}

func inKeyOrder(table map[string]any) yaml.MapSlice {
	var items yaml.MapSlice
	for _, key := range slices.Sorted(maps.Keys(table)) {
		value := table[key]
		if inner, ok := value.(map[string]any); ok {
			value = inKeyOrder(inner)
		}
		items = append(items, yaml.MapItem{Key: key, Value: value})
	}
	return items
}

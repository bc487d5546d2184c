package spec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"specwarrant/internal/format/text"
)

// Limits on front matter. Few aliases cannot expand to much, whatever they name.
const (
	maxFrontBytes   = 32 << 10
	maxFrontAliases = 10
	maxFrontNesting = 20
)

// frontMatter is the YAML or TOML block at the top of a Markdown file.
type frontMatter struct {
	body       string
	line       int // of the opening "---"; 0 if there is none
	start, end int // its bytes in the file, delimiters included
	unclosed   bool
	isTOML     bool
}

var (
	frontOpen  = lazy(`(?m)^---[ \t]*\n`)
	frontClose = lazy(`(?m)^(?:---|\.\.\.)[ \t]*$`)
	firstKey   = lazy(`^(?:[ \t]*(?:#[^#\n].*)?\n)*[ \t]*["']?[\w-]+["']?[ \t]*:`)
	orderKey   = lazy(`(?mi)^[ \t]*["']?(?:type|risk(?:[-_ ]?level)?|disposition|paths)["']?[ \t]*:`)
	comments   = lazy(`(?s)<!--.*?-->`)
)

// findFrontMatter also finds a block that blank lines, a comment or a title
// have pushed down, since missing it would lose a declared risk.
func findFrontMatter(s string) frontMatter {
	if f, ok := findTOML(s); ok {
		return f
	}
	open := frontOpen().FindStringIndex(s[:min(len(s), 4096)])
	if open == nil {
		return frontMatter{}
	}
	above := 0
	for l := range strings.Lines(comments().ReplaceAllString(s[:open[0]], "")) {
		if strings.TrimSpace(l) != "" {
			above++
		}
	}
	rest := s[open[1]:]
	f := frontMatter{line: 1 + strings.Count(s[:open[0]], "\n"), start: open[0], end: open[1]}
	if end := frontClose().FindStringIndex(rest); end != nil {
		f.body, f.end = rest[:end[0]], open[1]+end[1]
	} else {
		f.body, _, _ = strings.Cut(rest, "\n\n")
		f.unclosed = true
	}
	keyed, ordered := firstKey().MatchString(f.body), orderKey().MatchString(f.body)
	if (above == 0 && (keyed || ordered)) || (above <= 3 && keyed && ordered) {
		return f
	}
	return frontMatter{}
}

// fields returns the top-level keys, in lower case, each with the texts of its
// value or list. Lines in the error count from the top of the file.
func (f frontMatter) fields() (map[string][]string, *text.Error) {
	decode := f.yamlItems
	if f.isTOML {
		decode = f.tomlItems
	}
	items, fault := decode()
	fields := map[string][]string{}
	for _, item := range items {
		key := fieldName(fmt.Sprint(item.Key))
		fields[key] = append(fields[key], yamlTexts(item.Value)...)
	}
	return fields, fault
}

func fieldName(key string) string {
	name := strings.ReplaceAll(slug(key), "-", " ")
	if name == "risk level" || name == "risklevel" {
		return "risk"
	}
	return name
}

func (f frontMatter) yamlItems() (yaml.MapSlice, *text.Error) {
	if f.unclosed {
		return nil, &text.Error{Line: f.line, Message: `it has no closing "---" line`}
	}
	if fault := f.pastLimits(); fault != nil {
		return nil, fault
	}
	var items yaml.MapSlice
	if err := yaml.UnmarshalWithOptions([]byte(f.body), &items, yaml.UseOrderedMap()); err != nil {
		if fault, ok := errors.AsType[yaml.Error](err); ok && fault.GetToken() != nil {
			return nil, &text.Error{Line: f.line + fault.GetToken().Position.Line, Message: fault.GetMessage()}
		}
		return nil, &text.Error{Line: f.line, Message: "it is not a set of keys and values"}
	}
	return items, nil
}

func (f frontMatter) pastLimits() *text.Error {
	if len(f.body) > maxFrontBytes {
		return &text.Error{Line: f.line, Message: "it is larger than 32 KB"}
	}
	aliases, depth, dashes := 0, 0, 0
	for _, t := range lexer.Tokenize(f.body) {
		switch t.Type {
		case token.AliasType:
			aliases++
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		switch {
		case aliases > maxFrontAliases:
			return &text.Error{Line: f.line + t.Position.Line, Message: fmt.Sprintf("it uses more than %d aliases", maxFrontAliases)}
		case depth+dashes > maxFrontNesting:
			return &text.Error{Line: f.line + t.Position.Line, Message: fmt.Sprintf("it is nested more than %d deep", maxFrontNesting)}
		}
	}
	return nil
}

// yamlTexts flattens a decoded value. A mapping is one text, since "- cache: it
// may go stale" is a sentence to its author.
func yamlTexts(value any) []string {
	var texts []string
	switch v := value.(type) {
	case nil:
	case []any:
		for _, element := range v {
			texts = append(texts, yamlTexts(element)...)
		}
	case yaml.MapSlice:
		for _, item := range v {
			texts = append(texts, fmt.Sprint(item.Key)+": "+strings.Join(yamlTexts(item.Value), ", "))
		}
		return []string{strings.Join(texts, "; ")}
	default:
		if s := text.Squash(fmt.Sprint(v)); s != "" {
			return []string{s}
		}
	}
	return texts
}

// lineOf returns the line of a top-level key.
func (f frontMatter) lineOf(key string) int {
	for i, l := range strings.Split(f.body, "\n") {
		if end := strings.IndexAny(l, ":="); end >= 0 && fieldName(l[:end]) == key {
			return f.line + 1 + i
		}
	}
	return f.line
}

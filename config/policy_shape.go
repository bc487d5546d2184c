package config

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// No real policy comes near these limits. The YAML parser accepts input far past
// them, and its time then grows faster than the input, so they are checked first.
const (
	maxNesting = 16
	maxKeys    = 64
	maxEmpty   = 2000
)

// checkShape refuses, before parsing, a second document and the shapes that no
// policy has and that the parser would spend long on.
func checkShape(tokens token.Tokens) error {
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(t *token.Token) bool { return t.Type == token.CommentType })
	var (
		s              shape
		started, ended bool
		directive      int // the line of the last one
	)
	for i, t := range tokens {
		line := t.Position.Line
		switch {
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			ended = started
			continue
		case ended:
			return failAt(line, `a second YAML document starts here; remove the "---" or "..." above, and join the two`)
		case t.Type == token.DirectiveType:
			directive = line
		}
		started = started || line != directive
		if err := s.take(t, tokens[:i]); err != nil {
			return err
		}
		if len(s.block)+len(s.flow) > maxNesting {
			return failAt(line, "values are nested more than %d deep; look for a bracket that is not closed", maxNesting)
		}
		if s.empty > maxEmpty {
			return failAt(line, "more than %d keys and entries have no value; remove them", maxEmpty)
		}
	}
	return nil
}

// shape follows the lists and mappings that are open at a token.
type shape struct {
	block, flow []level
	// empty counts the keys and entries so far that have no value.
	empty int
}

type level struct {
	column, keys int
	// braces is true for a flow mapping, and entries counts its finished entries.
	braces  bool
	entries int
}

func (s *shape) take(t *token.Token, before token.Tokens) error {
	was := func(back int, types ...token.Type) bool {
		return len(before) >= back && slices.Contains(types, before[len(before)-back].Type)
	}
	line := t.Position.Line
	switch t.Type {
	case token.MappingKeyType:
		return failAt(line, `"?" marks a complex key, which a policy has no use for; remove it, or quote the value`)
	case token.TagType:
		return failAt(line, "%.40q is a YAML tag, which a policy has no use for; %s", t.Value, quoteHint)
	case token.AnchorType, token.AliasType:
		if was(1, token.AnchorType, token.AliasType) || was(2, token.AnchorType, token.AliasType) {
			return failAt(line, `"&" and "*" mark an anchor and an alias, and two stand in a row; %s`, quoteHint)
		}
	case token.SequenceStartType, token.MappingStartType:
		s.flow = append(s.flow, level{braces: t.Type == token.MappingStartType})
	case token.CollectEntryType, token.SequenceEndType, token.MappingEndType:
		if len(s.flow) == 0 {
			return nil
		}
		top := &s.flow[len(s.flow)-1]
		if top.braces && !was(1, token.MappingStartType, token.CollectEntryType) {
			if top.entries++; top.entries > top.keys {
				return failAt(line, `each entry between "{" and "}" is "key: value"; put a list between "[" and "]", `+
					"and quotes around a value that holds braces")
			}
		}
		if was(1, token.MappingValueType) {
			s.empty++
		}
		if t.Type != token.CollectEntryType {
			s.flow = s.flow[:len(s.flow)-1]
		}
	case token.SequenceEntryType:
		// A dash may stand in its key's column, and is still one level further in.
		if _, opened := s.enter(2*t.Position.Column + 1); !opened && was(1, token.SequenceEntryType, token.MappingValueType) {
			s.empty++
		}
	case token.MappingValueType:
		if len(before) == 0 {
			return nil
		}
		top, opened := s.enter(2 * before[len(before)-1].Position.Column)
		if !opened && was(2, token.MappingValueType) {
			s.empty++
		}
		if top.keys++; top.keys > maxKeys {
			return failAt(line, `this mapping has more than %d keys; start each rule with "- "`, maxKeys)
		}
	default:
	}
	return nil
}

// enter returns the level of a key or dash at column, and whether it is new.
func (s *shape) enter(column int) (top *level, opened bool) {
	if len(s.flow) > 0 {
		return &s.flow[len(s.flow)-1], false
	}
	s.block = slices.DeleteFunc(s.block, func(l level) bool { return l.column > column })
	opened = len(s.block) == 0 || s.block[len(s.block)-1].column < column
	if opened {
		s.block = append(s.block, level{column: column})
	}
	return &s.block[len(s.block)-1], opened
}

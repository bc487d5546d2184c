// Package jsondoc reads JSON that people and agents write by hand. Unlike
// encoding/json it keeps each value's line, matches keys exactly, and refuses
// a repeated key, on which two readers could disagree.
package jsondoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"specwarrant/internal/format/text"
)

// Kind is a JSON type, named as a message would.
type Kind string

// The kinds. An absent value is Null too.
const (
	Null   Kind = ""
	Bool   Kind = "true or false"
	Number Kind = "a number"
	String Kind = "a string"
	Array  Kind = "an array"
	Object Kind = "an object"
)

// Value is a value and its place in the text.
type Value struct {
	Kind Kind
	// Key is the key that the value, or the array around it, stands under.
	Key  string
	Line int
	Raw  string
	// Text is a string's content.
	Text string
	// Items holds an array's elements or an object's members, in order.
	Items []Value
}

// Get returns an object's member, or a Null at the object's line.
func (v Value) Get(key string) Value {
	if v.Kind == Object {
		for _, member := range v.Items {
			if member.Key == key {
				return member
			}
		}
	}
	return Value{Key: key, Line: v.Line}
}

// Read parses a file of at most limit bytes. Its error is a *text.Error.
func Read(data []byte, limit int) (Value, error) {
	if len(data) > limit {
		return Value{}, &text.Error{Line: 1, Message: fmt.Sprintf("the file is larger than %d MB; shorten it", limit>>20)}
	}
	src, err := text.Decode(data)
	if err != nil {
		return Value{}, err
	}
	if strings.TrimSpace(src) == "" {
		return Value{}, &text.Error{Line: 1, Message: "the file is empty; fill it in or delete it"}
	}
	if strings.HasPrefix(strings.TrimSpace(src), "```") {
		return Value{}, &text.Error{Line: 1, Message: "the JSON is inside a Markdown fence; remove the fence"}
	}
	return Parse(src, 1)
}

// Parse parses src, which starts at the given line. Its error is a *text.Error.
func Parse(src string, line int) (Value, error) {
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(src), new(json.RawMessage))); ok {
		return Value{}, &text.Error{
			Line: line + strings.Count(src[:max(bad.Offset-1, 0)], "\n"),
			Message: fmt.Sprintf("this is not valid JSON (%v); look for a missing or extra comma, "+
				"quote or bracket, or a comment", bad),
		}
	}
	p := parser{src: src, line: line, tokens: json.NewDecoder(strings.NewReader(src))}
	p.tokens.UseNumber()
	return p.value("", 0)
}

const maxDepth = 64

type parser struct {
	src    string
	tokens *json.Decoder
	// at is the offset at which the last token starts, and line its line.
	at, line int
}

func (p *parser) fail(format string, args ...any) error {
	return &text.Error{Line: p.line, Message: fmt.Sprintf(format, args...)}
}

func (p *parser) next() (json.Token, error) {
	at := len(p.src) - len(strings.TrimLeft(p.src[p.tokens.InputOffset():], " \t\r\n,:"))
	p.at, p.line = at, p.line+strings.Count(p.src[p.at:at], "\n")
	token, err := p.tokens.Token()
	if err != nil {
		return nil, p.fail("this is not valid JSON (%v)", err)
	}
	return token, nil
}

func (p *parser) value(key string, depth int) (Value, error) {
	token, err := p.next()
	if err != nil {
		return Value{}, err
	}
	v, start := Value{Key: key, Line: p.line}, p.at
	switch token := token.(type) {
	case bool:
		v.Kind = Bool
	case json.Number:
		v.Kind = Number
	case string:
		v.Kind, v.Text = String, token
	case json.Delim:
		v.Kind = Array
		if token == '{' {
			v.Kind = Object
		}
		v.Items, err = p.items(v, depth+1)
		if err != nil {
			return Value{}, err
		}
	}
	v.Raw = p.src[start:p.tokens.InputOffset()]
	return v, nil
}

func (p *parser) items(parent Value, depth int) ([]Value, error) {
	if depth > maxDepth {
		return nil, p.fail("values are nested more than %d deep; flatten them", maxDepth)
	}
	var items []Value
	first := map[string]int{}
	for p.tokens.More() {
		key := parent.Key
		if parent.Kind == Object {
			token, err := p.next()
			if err != nil {
				return nil, err
			}
			key, _ = token.(string)
			if line, ok := first[key]; ok {
				return nil, p.fail("the key %.60q is already on line %d; keep one", key, line)
			}
			first[key] = p.line
		}
		item, err := p.value(key, depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := p.next()
	return items, err
}

// Checker reads values as the types that a format wants, and keeps the first
// fault. A Null reads as the zero value of any type.
type Checker struct{ first *text.Error }

// Err returns the first fault, a *text.Error, or nil.
func (c *Checker) Err() error {
	if c.first == nil {
		return nil
	}
	return c.first
}

// Fail records a fault at v's line.
func (c *Checker) Fail(v Value, format string, args ...any) {
	if c.first == nil {
		c.first = &text.Error{Line: v.Line, Message: fmt.Sprintf(format, args...)}
	}
}

// Is reports whether v is of the kind. Any other kind but Null is a fault.
func (c *Checker) Is(v Value, kind Kind) bool {
	if v.Kind != kind && v.Kind != Null {
		c.mismatch(v, string(kind))
	}
	return v.Kind == kind
}

func (c *Checker) mismatch(v Value, want string) {
	got := fmt.Sprintf("%.40s", v.Raw)
	if v.Kind == Array || v.Kind == Object {
		got = string(v.Kind)
	}
	c.Fail(v, "%q must be %s, not %s", v.Key, want, got)
}

// String returns a string's content.
func (c *Checker) String(v Value) string {
	c.Is(v, String)
	return v.Text
}

// Array returns an array's elements, each of which must be of the kind.
func (c *Checker) Array(v Value, of Kind) []Value {
	if !c.Is(v, Array) {
		return nil
	}
	for _, item := range v.Items {
		if item.Kind != of {
			c.Fail(item, "each entry of %q must be %s", v.Key, of)
		}
	}
	return v.Items
}

// Count returns a whole number that is not negative.
func (c *Checker) Count(v Value) int {
	if v.Kind == Null {
		return 0
	}
	n, err := json.Number(v.Raw).Float64()
	if err != nil || n != math.Trunc(n) || n < 0 || n > math.MaxInt32 {
		c.mismatch(v, "one whole number without quotes")
		return 0
	}
	return int(n)
}

// Package text turns a file's bytes into text and locates faults in it.
package text

import (
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Decode returns data without its byte order mark and with "\n" line ends.
// Bytes that are not text are an error, because replacing them would give
// different files one digest.
func Decode(data []byte) (string, error) {
	out, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return "", &Error{Line: 1 + strings.Count(string(out), "\n"), Message: "this is not UTF-8 text; save the file as UTF-8"}
	}
	return lineEnds.Replace(string(out)), nil
}

// IsWebURL reports whether s is an http or https address with a host.
func IsWebURL(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// Squash trims s and turns each run of white space into one space.
func Squash(s string) string { return strings.Join(strings.Fields(s), " ") }

// Error is a fault at a line of a file. Line counts from 1.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"specwarrant/gate"
	"specwarrant/internal/format/glob"
	"specwarrant/internal/format/text"
	"specwarrant/internal/record/warrant"
)

// An enum is a string type with fixed values, which may be written in any case.
type enum interface{ values() []string }

type (
	changes  string
	drift    string
	mode     string
	route    string
	signal   string
	trailers string
)

const (
	note     drift    = "note"
	block    drift    = "block"
	enforce  mode     = "enforce"
	observe  mode     = "observe"
	optional trailers = "optional"
	required trailers = "required"
)

func (changes) values() []string  { return []string{gate.ChangesAPI} }
func (drift) values() []string    { return []string{string(note), string(block)} }
func (mode) values() []string     { return []string{string(enforce), string(observe)} }
func (trailers) values() []string { return []string{string(optional), string(required)} }
func (signal) values() []string   { return []string{"review", "label", "button", "command"} }
func (route) values() []string {
	return []string{string(gate.Exempt), string(gate.Review), string(gate.Verify), string(gate.Approve)}
}

// A form is a string type that checks its text and gives its canonical spelling.
type form interface {
	canonical(s string) (string, error)
}

type (
	word      string
	owner     string
	login     string
	appName   string
	specType  string
	pathGlob  string
	publicKey string
	duration  string
)

// count is a whole number from 1.
type count int

const (
	maxWord   = 200
	maxSettle = 24 * time.Hour
)

var (
	ownerForm = regexp.MustCompile(`^@[A-Za-z0-9][\w-]*(/[\w-]+)?$`)
	loginForm = regexp.MustCompile(`^@?[A-Za-z0-9][\w-]*(\[bot\])?$`)
	appForm   = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)
)

func (word) canonical(s string) (string, error) {
	s = text.Squash(s)
	if s == "" || len([]rune(s)) > maxWord {
		return "", fmt.Errorf("write from 1 to %d characters", maxWord)
	}
	return s, nil
}

func (owner) canonical(s string) (string, error) {
	if !ownerForm.MatchString(s) {
		return "", fmt.Errorf(`%.60q is not a person or a team; write "@user" or "@org/team", one to an entry`, s)
	}
	return s, nil
}

func (login) canonical(s string) (string, error) {
	if !loginForm.MatchString(s) {
		return "", fmt.Errorf(`%.60q is not a login such as "dev" or "dependabot[bot]"`, s)
	}
	return strings.TrimPrefix(s, "@"), nil
}

func (appName) canonical(s string) (string, error) {
	if !appForm.MatchString(s) {
		return "", fmt.Errorf(`%.60q is not an App's numeric id or its slug, such as "github-actions"`, s)
	}
	return strings.ToLower(s), nil
}

// A type is spelled as a spec's work order spells it.
func (specType) canonical(s string) (string, error) {
	switch s = strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(s, "_", " "))), "-"); s {
	case "":
		return "", errors.New(`write a type such as "bug"`)
	case "bugfix", "bug-fix":
		return "bug", nil
	case "docs":
		return "documentation", nil
	case "publicapi":
		return "public-api", nil
	}
	return s, nil
}

func (pathGlob) canonical(s string) (string, error)  { return glob.Clean(s) }
func (publicKey) canonical(s string) (string, error) { return s, warrant.CheckKey(s) }

func (duration) canonical(s string) (string, error) {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 || d > maxSettle {
		return "", fmt.Errorf("%.40q is not a duration from 0s to 24h; write one with its unit, such as 60s or 5m", s)
	}
	return d.String(), nil
}

// value relies on canonical having checked d.
func (d duration) value() time.Duration {
	v, err := time.ParseDuration(string(d))
	if err != nil {
		return maxSettle
	}
	return v
}

// nearest returns the choice that typed is a likely slip for, or "".
func nearest(typed string, choices []string) string {
	typed = fmt.Sprintf("%.40s", strings.ToLower(typed))
	distance := func(choice string) int { return levenshtein.ComputeDistance(typed, choice) }
	best := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	if distance(best) > max(2, len(best)/3) {
		return ""
	}
	return best
}

func oneOf(choices []string) string {
	last := len(choices) - 1
	if last == 0 {
		return choices[0]
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

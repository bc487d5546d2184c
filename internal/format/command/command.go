// Package command reads the "/specwarrant" commands in a comment. It checks
// their form; who may give them is the gate's question.
package command

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

const prefix = "/specwarrant"

// Command is what a comment asks for.
type Command struct {
	// Verb is in lower case if it is known, and otherwise as typed.
	Verb string
	// Err says why the command is malformed and shows the right form. When it
	// is set, Verb is the only other field that is.
	Err string
	// Pins are the digests ("sha256:" and 12 or more hex digits) and the heads
	// that the person spelled out, in lower case.
	Pins []string
	// ID is the criterion to waive.
	ID string
	// Agent is the login, without "@", of the agent or person that the command names.
	Agent  string
	Reason string
	// Paths are valid globs, from the repository's root.
	Paths []string
	// For is 0 for a scope that does not expire.
	For   time.Duration
	Force bool
}

// IsStop reports whether the command says stop, even if it is malformed.
func (c Command) IsStop() bool { return slices.Contains([]string{"reject", "pause", "end"}, c.Verb) }

// FirstWord is the first word of the reason, without quotes or punctuation. It may be a name that has no "@".
func (c Command) FirstWord() string {
	word, _, _ := strings.Cut(c.Reason, " ")
	return bare(word)
}

type verb struct {
	name, args, does string
	// read takes the words on the command's line and those on the rest of its paragraph.
	read func(c *Command, line, more []string) error
}

var verbs = []verb{
	{"approve", "[DIGEST…]", "approve the spec", readApprove},
	{"reject", "[DIGEST…] REASON", "reject this text of the spec", readReason},
	{"dismiss", "PERSON REASON", "lift that person's request for changes", readDismiss},
	{"no-spec", "[HEAD] REASON", "let this change go with a code review and no spec", readReason},
	{"waive", "ID [HEAD] REASON", "settle one criterion for this change", readWaive},
	{"override", "[HEAD] REASON", "pass this head in an emergency", readReason},
	{"authorize", "[--to] AGENT [--paths GLOB…] [--for 7d] [--force] [REASON]", "open a scope for an agent", readAuthorize},
	{"pause", "[AGENT] REASON", "pause a scope, or the work on any pull request", readScopeChange},
	{"resume", "[AGENT] REASON", "resume a paused scope", readScopeChange},
	{"end", "[AGENT] REASON", "end a scope for good", readScopeChange},
	{"show", "", "show where this pull request stands", readNothing},
	{"help", "", "list the commands", readNothing},
}

func (v verb) form() string { return strings.TrimSpace(prefix + " " + v.name + " " + v.args) }

// Help lists the commands in Markdown. Quoted in a comment, it gives none of them.
var Help = help()

func help() string {
	lines := make([]string, len(verbs))
	for i, v := range verbs {
		lines[i] = fmt.Sprintf("- `%s`: %s", v.form(), v.does)
	}
	return strings.Join(lines, "\n")
}

// Parse returns the command in a comment's body, or false if it holds none.
func Parse(body string) (Command, bool) {
	found := find(body)
	if len(found) == 0 {
		return Command{}, false
	}
	c := read(found[0])
	if len(found) > 1 {
		// A faulty stop still holds the pull request, so one must not hide behind another command. A rejection holds the most.
		for _, in := range found[1:] {
			if next := read(in); next.IsStop() && c.Verb != "reject" {
				c = next
			}
		}
		return Command{Verb: c.Verb, Err: fmt.Sprintf(
			"This comment holds %d commands, so none was run. Write each in a comment of its own.", len(found))}, true
	}
	return c, true
}

func read(in invocation) Command {
	if len(in.line) == 0 {
		return Command{Verb: "help"}
	}
	typed := in.line[0]
	name := strings.ToLower(strings.TrimRight(typed, ".,:!"))
	i := slices.IndexFunc(verbs, func(v verb) bool { return v.name == name })
	if i < 0 {
		return Command{Verb: typed, Err: fmt.Sprintf("%.40q is not a command. %s", typed, suggest(name))}
	}
	c := Command{Verb: name}
	if err := verbs[i].read(&c, in.line[1:], in.more); err != nil {
		return Command{Verb: name, Err: fmt.Sprintf("Cannot %s: %v. Write `%s`.", action(name), err, verbs[i].form())}
	}
	return c
}

func action(name string) string {
	if name == "no-spec" {
		return "go without a spec"
	}
	return name
}

func suggest(name string) string {
	name = fmt.Sprintf("%.40s", name)
	distance := func(v verb) int { return levenshtein.ComputeDistance(name, v.name) }
	nearest := slices.MinFunc(verbs, func(a, b verb) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(1, len(nearest.name)/2) {
		return fmt.Sprintf("Did you mean `%s`?", nearest.form())
	}
	names := make([]string, len(verbs))
	for i, v := range verbs {
		names[i] = v.name
	}
	return fmt.Sprintf("The commands are %s; `%s help` shows their forms.", strings.Join(names, ", "), prefix)
}

func readNothing(*Command, []string, []string) error { return nil }

// readApprove refuses other words, as they may be a condition or a mistyped
// digest, and the approval would then be wider than was meant.
func readApprove(c *Command, line, _ []string) error {
	rest, err := c.takePins(line, shortHead.MatchString)
	if err == nil && len(rest) > 0 {
		return fmt.Errorf("%.40q is not a digest or a head; put remarks on another line", rest[0])
	}
	return err
}

func readReason(c *Command, line, more []string) error {
	rest, err := c.takePins(line, longHead)
	if err != nil {
		return err
	}
	c.Reason = strings.Join(slices.Concat(rest, more), " ")
	if c.Reason == "" {
		return errors.New("a reason is required")
	}
	return nil
}

func readDismiss(c *Command, line, more []string) error {
	if len(line) == 0 {
		return errors.New("a person and a reason are required")
	}
	if err := c.setAgent(line[0]); err != nil {
		return err
	}
	return readReason(c, line[1:], more)
}

func readWaive(c *Command, line, more []string) error {
	if len(line) > 0 {
		c.ID = bare(line[0])
	}
	if c.ID == "" {
		return errors.New("the criterion's id and a reason are required")
	}
	return readReason(c, line[1:], more)
}

func readScopeChange(c *Command, line, more []string) error {
	line, err := c.takePins(line, longHead)
	if err != nil {
		return err
	}
	if len(line) > 0 && strings.HasPrefix(bare(line[0]), "@") {
		if err := c.setAgent(line[0]); err != nil {
			return err
		}
		line = line[1:]
	}
	return readReason(c, line, more)
}

var (
	digest    = regexp.MustCompile(`^sha256:[0-9a-f]{12,64}$`)
	shortHead = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
	login     = regexp.MustCompile(`^@?([A-Za-z0-9][\w-]{0,99}(?i:\[bot\])?)$`)
)

// longHead is the test for a head where a reason may follow, so that a reason
// which starts with "defaced" or "1234567" keeps its first word.
func longHead(word string) bool {
	return len(word) >= 12 && shortHead.MatchString(word) && strings.ContainsAny(word, "0123456789")
}

// takePins moves the leading digests and heads to Pins and returns the other words.
func (c *Command) takePins(words []string, head func(string) bool) ([]string, error) {
	for i, word := range words {
		pin := strings.ToLower(bare(word))
		switch {
		case digest.MatchString(pin) || head(pin):
			c.Pins = append(c.Pins, pin)
		case strings.HasPrefix(strings.ToLower(unquote(word)), "sha256:"):
			return nil, fmt.Errorf("%.80q is not a digest, which has 12 to 64 hex digits", word)
		default:
			return words[i:], nil
		}
	}
	return nil, nil
}

func (c *Command) setAgent(word string) error {
	m := login.FindStringSubmatch(bare(word))
	if m == nil {
		return fmt.Errorf("%.60q is not an account's login", word)
	}
	if c.Agent != "" {
		return errors.New("a command names one agent")
	}
	c.Agent = m[1]
	return nil
}

const quotes = "`\"'“”‘’"

func unquote(word string) string { return strings.Trim(word, quotes) }

// bare strips the quotes and the punctuation that a sentence puts around a word.
func bare(word string) string { return unquote(strings.TrimRight(word, ".,:;…")) }

package command

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"specwarrant/internal/format/glob"
)

// Phones turn "--" into a dash. A flag that passed for part of the reason
// would leave the scope wider than was meant.
var flagForm = regexp.MustCompile(`^(?:--?|[–—])([A-Za-z][\w-]*)(?:=(.*))?$`)

// readAuthorize takes flags wherever they stand, the reason's end included.
func readAuthorize(c *Command, line, more []string) error {
	words := slices.Concat(line, more)
	var reason []string
	for len(words) > 0 {
		var err error
		if len(reason) == 0 {
			words, err = c.takePins(words, longHead)
			if err != nil {
				return err
			}
			if len(words) == 0 {
				break
			}
		}
		word := words[0]
		switch m := flagForm.FindStringSubmatch(word); {
		case m != nil:
			words, err = c.takeFlag(m[1], m[2], words)
		case len(reason) == 0 && strings.HasPrefix(bare(word), "@"):
			words, err = words[1:], c.setAgent(word)
		default:
			words, reason = words[1:], append(reason, word)
		}
		if err != nil {
			return err
		}
	}
	// A name with no "@" can be told from the reason only once no --to has come.
	if c.Agent == "" && len(reason) > 0 {
		err := c.setAgent(reason[0])
		if err == nil {
			reason, err = c.takePins(reason[1:], longHead)
		}
		if err != nil {
			return err
		}
	}
	c.Reason = strings.Join(reason, " ")
	switch {
	case c.Agent == "":
		return errors.New("no agent is named")
	case c.Force && c.Reason == "":
		return errors.New("--force needs a reason")
	}
	return nil
}

// takeFlag reads the flag at words[0], with the value after its "=" if any,
// and returns the words that it leaves.
func (c *Command) takeFlag(name, value string, words []string) ([]string, error) {
	if value == "" {
		words = words[1:]
	} else {
		words[0] = value
	}
	name = strings.ToLower(name)
	switch {
	case name == "force" && value == "":
		c.Force = true
		return words, nil
	case name == "force":
		return nil, errors.New("--force takes no value")
	case name != "to" && name != "for" && name != "paths":
		return nil, fmt.Errorf("there is no flag --%.40s", name)
	case len(words) == 0 || flagForm.MatchString(words[0]):
		return nil, fmt.Errorf("--%s needs a value", name)
	case name == "to":
		return words[1:], c.setAgent(words[0])
	case name == "for":
		return words[1:], c.setDuration(bare(words[0]))
	}
	return c.takePaths(words)
}

var (
	durationForm = regexp.MustCompile(`^(?:\d{1,6}[smhdw]){1,4}$`)
	durationPart = regexp.MustCompile(`(\d+)(\w)`)
	secondsIn    = map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
)

const maxDays = 3650

func (c *Command) setDuration(word string) error {
	if c.For != 0 {
		return errors.New("--for is given twice")
	}
	if !durationForm.MatchString(word) {
		return fmt.Errorf("%.40q is not a duration such as 90m, 12h, 7d or 2w", word)
	}
	var seconds int64
	for _, m := range durationPart.FindAllStringSubmatch(word, -1) {
		n, err := strconv.ParseInt(m[1], 10, 64)
		if err != nil {
			return err
		}
		seconds += n * secondsIn[m[2]]
	}
	if seconds == 0 || seconds > maxDays*secondsIn["d"] {
		return fmt.Errorf("--for must be from 1s to %dd", maxDays)
	}
	c.For = time.Duration(seconds) * time.Second
	return nil
}

var (
	// A path has a slash, a star or an extension, and does not end a sentence.
	pathLike = regexp.MustCompile(`[/*]|\.\w+,?$`)
	// Commas separate globs, except between braces.
	listItem = regexp.MustCompile(`(?:\{[^}]*\}|[^,])+`)
)

// takePaths takes the first word, and each later one that follows a comma or
// looks like a path.
func (c *Command) takePaths(words []string) ([]string, error) {
	for due := true; len(words) > 0; words = words[1:] {
		word := words[0]
		looksLikePath := pathLike.MatchString(unquote(word)) && !strings.Contains(word, "://")
		inList := due || looksLikePath || strings.HasPrefix(word, ",")
		if flagForm.MatchString(word) || !inList {
			break
		}
		for _, item := range listItem.FindAllString(unquote(word), -1) {
			pattern, err := glob.Clean(unquote(item))
			if err != nil {
				return nil, err
			}
			c.Paths = append(c.Paths, pattern)
		}
		due = strings.HasSuffix(word, ",")
	}
	if len(c.Paths) == 0 {
		return nil, errors.New("--paths needs a value")
	}
	return words, nil
}

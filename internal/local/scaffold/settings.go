package scaffold

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/tidwall/sjson"

	"specwarrant/internal/format/text"
)

const hookEntry = `{"matcher":"Write|Edit|MultiEdit|NotebookEdit","hooks":[{"type":"command","command":"specwarrant hook"}]}`

var (
	hookCommand = regexp.MustCompile(`specwarrant(\.exe)?["']?\s+hook\b`)
	firstIndent = regexp.MustCompile(`\n([ \t]+)`)
)

// withHook adds the hook to Claude Code's settings, keeping every other key
// and their order. Settings that have it are returned as they are.
func withHook(data []byte) ([]byte, error) {
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	source = strings.TrimSpace(source)
	if source == "" {
		source = "{}"
	}
	var settings struct {
		Hooks struct {
			PreToolUse []struct{ Hooks []struct{ Command string } }
		}
	}
	if err := json.Unmarshal([]byte(source), &settings); err != nil {
		return nil, explain(source, err)
	}
	for _, entry := range settings.Hooks.PreToolUse {
		for _, h := range entry.Hooks {
			if hookCommand.MatchString(h.Command) {
				return data, nil
			}
		}
	}
	path, value := "hooks.PreToolUse.-1", hookEntry
	if len(settings.Hooks.PreToolUse) == 0 {
		path, value = "hooks.PreToolUse", "["+hookEntry+"]"
	}
	merged, err := sjson.SetRaw(source, path, value)
	if err != nil {
		return nil, err
	}
	indent := "  "
	if m := firstIndent.FindStringSubmatch(source); m != nil {
		indent = m[1]
	}
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(merged), "", indent); err != nil {
		return nil, err
	}
	return append(out.Bytes(), '\n'), nil
}

func explain(source string, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &text.Error{Line: 1 + strings.Count(source[:syntax.Offset], "\n"), Message: "this is not valid JSON: " + err.Error()}
	}
	return errors.New(`it must be an object, whose "hooks" holds a "PreToolUse" list of hooks`)
}

package scaffold

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"specwarrant/internal/format/text"
)

var (
	hookCommand = regexp.MustCompile(`specwarrant(\.exe)?(\\"|')?\s+hook\b`)
	firstIndent = regexp.MustCompile(`\n([ \t]+)`)
)

// withHook adds the hook to the agent's settings, keeping every other key and their order.
// Settings that have it are returned as they are, except that the bare command gains its guard.
func (a agent) withHook(data []byte) ([]byte, error) {
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	source = cmp.Or(strings.TrimSpace(source), a.blank)
	plain := source
	if a.allowsComments {
		// This turns them into spaces, so that every offset stays.
		plain = string(pretty.Spec([]byte(source)))
	}
	list, depth, err := a.findList(plain)
	if err != nil {
		return nil, err
	}
	if depth == len(a.keys) && hookCommand.MatchString(list.Raw) {
		return bytes.ReplaceAll(data, []byte(strconv.Quote(bareCommand)), []byte(strconv.Quote(shellCommand))), nil
	}
	if plain != source {
		if depth < len(a.keys) && list.Get(a.keys[depth]).Exists() {
			return nil, fmt.Errorf("its key %q is null, which would hide the hook; remove that key", a.keys[depth])
		}
		return a.insertFirst(source, list, depth), nil
	}
	path, value := strings.Join(a.keys, "."), "["+a.entry+"]"
	if depth == len(a.keys) {
		path, value = path+".-1", a.entry
	}
	merged, err := sjson.SetRaw(source, path, value)
	if version := gjson.Get(a.blank, "version"); err == nil && version.Exists() && !gjson.Get(merged, "version").Exists() {
		// These agents' formats require it.
		merged, err = sjson.SetRaw(merged, "version", version.Raw)
	}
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

// hooksOff reports whether an agent's settings turn every hook off.
func hooksOff(settings []byte) bool { return gjson.GetBytes(settings, "disableAllHooks").Bool() }

// findList follows the agent's keys as far as the settings have them, and returns the value there and how many it followed.
func (a agent) findList(settings string) (found gjson.Result, depth int, err error) {
	err = json.Unmarshal([]byte(settings), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(settings[:syntax.Offset], "\n")
		return found, 0, &text.Error{Line: line, Message: "this is not valid JSON: " + err.Error()}
	}
	found = gjson.Parse(settings)
	for ; depth < len(a.keys) && found.IsObject(); depth++ {
		if repeats(found, a.keys[depth]) {
			return found, depth, fmt.Errorf("it has the key %q twice, and an agent reads only the last; join the two", a.keys[depth])
		}
		next := found.Get(a.keys[depth])
		if next.Type == gjson.Null {
			return found, depth, nil
		}
		found = next
	}
	if depth < len(a.keys) || !found.IsArray() {
		return found, depth, fmt.Errorf("it must be an object, in which %s is a list of hooks", strings.Join(a.keys, "."))
	}
	return found, depth, nil
}

func repeats(object gjson.Result, key string) bool {
	count := 0
	for name := range object.ForEach {
		if name.Str == key {
			count++
		}
	}
	return count > 1
}

// insertFirst puts the entry, under the keys that are missing, at the start of parent. Unlike formatting anew, that keeps comments.
func (a agent) insertFirst(source string, parent gjson.Result, depth int) []byte {
	member, brackets := a.entry, "[%s]"
	for _, key := range slices.Backward(a.keys[depth:]) {
		member, brackets = strconv.Quote(key)+": "+fmt.Sprintf(brackets, member), "{%s}"
	}
	if len(pretty.Ugly([]byte(parent.Raw))) > len("{}") {
		member += ","
	}
	start := parent.Index + 1
	return []byte(source[:start] + "\n  " + member + source[start:] + "\n")
}

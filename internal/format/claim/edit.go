package claim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"specwarrant/internal/format/jsondoc"
	"specwarrant/internal/format/text"
)

// New returns a claim whose spec has passed review and awaits approval. It has
// each of pr-autopilot's fields, null where it is unset.
func New(id, branch, specFile, agent string, at time.Time) []byte {
	return fmt.Appendf(nil, `{
  "assignmentId": %s,
  "agentId": %s,
  "claimedAt": %s,
  "branch": %s,
  "worktreePath": null,
  "subStatus": %s,
  "specFile": %s,
  "reviewIteration": 0,
  "reviewers": [],
  "approvedAt": null,
  "approvedBy": null,
  "approvalContext": null,
  "prNumber": null,
  "prUrl": null,
  "mergedInPr": null,
  "mergedAt": null
}
`, quote(id), quote(agent), stamp(at), quote(branch), quote(ReviewComplete), quote(specFile))
}

// Approval is what a claim records once its spec has reached quorum.
type Approval struct {
	At           time.Time
	By, SpecFile string
	P0, P1, P2   int
	Warrant      json.RawMessage
}

// Approve records a and sets subStatus to Implementing, unless it is past that.
//
// Like the other edits, it leaves unknown fields, the order of keys, the
// indentation and the line ends as they are, and returns raw itself when no
// value changes.
func Approve(raw []byte, a Approval) ([]byte, error) {
	doc, err := readObject(raw)
	if err != nil {
		return nil, err
	}
	var check jsondoc.Checker
	status, iteration := subStatus(check.String(doc.Get("subStatus"))), check.Count(doc.Get("reviewIteration"))
	if err := check.Err(); err != nil {
		return nil, err
	}
	if status != Merged && !strings.HasPrefix(status, "pr_") {
		status = Implementing
	}
	warrant := null
	if len(a.Warrant) > 0 {
		warrant = string(a.Warrant)
	}
	return edit(raw,
		field{"subStatus", quote(status)},
		field{"approvedAt", stamp(a.At)},
		field{"approvedBy", quote(a.By)},
		field{"approvalContext", fmt.Sprintf(`{"findings":{"p0":%d,"p1":%d,"p2":%d},"specFile":%s,"iterationAtApproval":%d}`,
			a.P0, a.P1, a.P2, quote(a.SpecFile), iteration)},
		field{"warrant", warrant})
}

var approvalKeys = []string{"approvedAt", "approvedBy", "approvalContext", "warrant"}

// Revoke clears the approval, and sets subStatus unless that is empty.
func Revoke(raw []byte, subStatus string) ([]byte, error) {
	var fields []field
	if subStatus != "" {
		fields = append(fields, field{"subStatus", quote(subStatus)})
	}
	for _, key := range approvalKeys {
		fields = append(fields, field{key, null})
	}
	return edit(raw, fields...)
}

// SetScopes replaces the claim's copy of its scopes.
func SetScopes(raw []byte, scopes []Scope) ([]byte, error) {
	scopes = append([]Scope{}, scopes...)
	for i := range scopes {
		scopes[i].Expires = scopes[i].Expires.UTC()
	}
	value, err := json.Marshal(scopes)
	if err != nil {
		return nil, fmt.Errorf("encode the scopes: %w", err)
	}
	return edit(raw, field{"scopes", text.EscapeControls(string(value))})
}

// SignedFieldsEqual reports whether going from one claim file to another
// leaves the approval and the scopes alone. An empty or unreadable file before
// has neither, so that it can be repaired; an unreadable one after is a change.
func SignedFieldsEqual(before, after []byte) bool {
	if bytes.Equal(before, after) {
		return true
	}
	old, err := readObject(before)
	if err != nil {
		old = jsondoc.Value{}
	}
	now, err := readObject(after)
	if err != nil && len(after) > 0 {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(approvalKeys, []string{"scopes"}), func(key string) bool {
		return !same(old.Get(key).Raw, now.Get(key).Raw)
	})
}

// field is a top-level key and its value as JSON.
type field struct{ key, value string }

const null = "null"

// quote returns s as JSON, and null for the empty string.
func quote(s string) string {
	if s == "" {
		return null
	}
	return string(gjson.AppendJSONString(nil, s))
}

func stamp(t time.Time) string { return strconv.Quote(t.UTC().Format(time.RFC3339)) }

// same compares two JSON values. Absent, null and [] all mean unset.
func same(a, b string) bool {
	decode := func(raw string) any {
		v := gjson.Parse(raw).Value()
		if list, ok := v.([]any); ok && len(list) == 0 {
			return nil
		}
		return v
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

func edit(raw []byte, fields ...field) ([]byte, error) {
	doc, err := readObject(raw)
	if err != nil {
		return nil, err
	}
	fields = slices.DeleteFunc(fields, func(f field) bool { return same(doc.Get(f.key).Raw, f.value) })
	if len(fields) == 0 {
		return raw, nil
	}
	object, style := doc.Raw, layoutOf(doc)
	for _, f := range fields {
		if doc.Get(f.key).Raw == "" {
			object = style.addKey(object, f.key)
		}
		value, err := style.format(f.value)
		if err == nil {
			object, err = sjson.SetRaw(object, f.key, value)
		}
		if err != nil {
			return nil, fmt.Errorf("set %s: %w", f.key, err)
		}
	}
	src, err := text.Decode(raw)
	if err != nil {
		return nil, err
	}
	src = strings.Replace(src, doc.Raw, object, 1)
	if bytes.ContainsRune(raw, '\r') {
		src = strings.ReplaceAll(src, "\n", "\r\n")
	}
	if len(src) > MaxBytes {
		return nil, &text.Error{Line: 1, Message: "the claim would grow past 1 MB; remove old entries from it"}
	}
	return []byte(src), nil
}

// layout is how a file sets out its top-level keys.
type layout struct {
	oneLine bool
	indent  string
}

func layoutOf(object jsondoc.Value) layout {
	lead := object.Raw[:max(strings.IndexByte(object.Raw, '"'), 0)]
	i := strings.LastIndexByte(lead, '\n')
	return layout{oneLine: i < 0, indent: lead[i+1:]}
}

// addKey appends a null member. sjson would put it on the closing brace's line.
func (l layout) addKey(object, key string) string {
	body := strings.TrimRight(strings.TrimSuffix(object, "}"), " \t\n")
	member := quote(key) + ":" + null
	if !l.oneLine {
		member = "\n" + l.indent + quote(key) + ": " + null
	}
	if body != "{" {
		member = "," + member
	}
	return body + member + object[len(body):]
}

func (l layout) format(value string) (string, error) {
	var compact, indented bytes.Buffer
	if err := json.Compact(&compact, []byte(value)); err != nil || l.oneLine {
		return compact.String(), err
	}
	err := json.Indent(&indented, compact.Bytes(), l.indent, l.indent)
	return indented.String(), err
}

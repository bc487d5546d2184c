package hook

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/text"
)

// edit is what a call does to one file.
type edit struct {
	path         string
	action       action
	content      string
	replacements []replacement
}

type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

// apply returns a claim as the edit would leave it, if that can be told.
func (e edit) apply(before []byte) (after string, ok bool) {
	switch e.action {
	case writes:
		return e.content, true
	case deletes:
		// A claim that is gone has no signed fields, like an empty one.
		return "{}", true
	case alters:
		return "", false
	}
	// The tools, too, match whatever the file's line ends.
	after, err := text.Decode(before)
	if e.action == patches && !strings.HasSuffix(after, "\n") {
		after += "\n"
	}
	for _, r := range e.replacements {
		old, count := strings.ReplaceAll(r.Old, "\r\n", "\n"), 1
		createsExisting := old == "" && after != ""
		// A hunk that fits in two places may be meant for the second.
		ambiguous := e.action == patches && strings.Count(after, old) > 1
		if !strings.Contains(after, old) || createsExisting || ambiguous {
			return "", false
		}
		if r.All {
			count = -1
		}
		after = strings.Replace(after, old, r.New, count)
	}
	return after, err == nil && len(e.replacements) > 0
}

// guardClaim refuses an edit that would change what only the App writes.
func guardClaim(e edit, target, path string) error {
	before, err := os.ReadFile(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after, ok := e.apply(before)
	if !ok {
		return &Refusal{
			Why:  "This edit does not apply to " + path + " as it stands, so its effect on the signed fields is not known.",
			Next: "read the file again, and quote the text to replace exactly.",
		}
	}
	if _, err := claim.Parse(path, []byte(after)); err != nil {
		return &Refusal{Why: "This edit would break " + path + ": " + err.Error() + ".", Next: "keep the claim valid."}
	}
	// A new or broken claim has no signed fields, and may gain none.
	if _, err := claim.Parse(path, before); err != nil {
		before = []byte("{}")
	}
	if claim.SignedFieldsEqual(before, []byte(after)) {
		return nil
	}
	return &Refusal{
		Why:  "Only the App writes approvedAt, approvedBy, approvalContext, warrant and scopes in " + path + ".",
		Next: "leave those fields as they are. To get an approval, push the spec and run `specwarrant wait`.",
	}
}

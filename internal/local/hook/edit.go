package hook

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/text"
)

// toolInput holds the arguments of Write, Edit, MultiEdit and NotebookEdit.
type toolInput struct {
	FilePath     string `json:"file_path"`
	NotebookPath string `json:"notebook_path"`
	Content      string `json:"content"`
	replacement
	Edits []replacement `json:"edits"`
}

type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

// apply returns the file as the call would leave it, if that can be told.
func (c call) apply(before []byte) (after string, ok bool) {
	edits := c.Input.Edits
	switch c.Tool {
	case "Write":
		return c.Input.Content, true
	case "Edit":
		edits = []replacement{c.Input.replacement}
	}
	// The tools, too, match whatever the file's line ends.
	after, err := text.Decode(before)
	for _, e := range edits {
		old, count := strings.ReplaceAll(e.Old, "\r\n", "\n"), 1
		createsExisting := old == "" && after != ""
		if !strings.Contains(after, old) || createsExisting {
			return "", false
		}
		if e.All {
			count = -1
		}
		after = strings.Replace(after, old, e.New, count)
	}
	return after, err == nil && len(edits) > 0
}

// guardClaim refuses an edit that would change what only the App writes.
func guardClaim(c call, target, path string) error {
	before, err := os.ReadFile(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	after, ok := c.apply(before)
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

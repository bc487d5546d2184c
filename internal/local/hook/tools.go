package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// action is what a tool does to a file.
type action int

const (
	// alters stands for a change whose result the hook cannot work out.
	alters action = iota
	writes
	replaces
	patches
	deletes
	reads
)

// tools holds each agent's tools that change files.
var tools = map[string]action{
	// Claude Code. Copilot and Cursor use these names too.
	"Write": writes, "Edit": replaces, "MultiEdit": replaces, "NotebookEdit": alters,
	// Copilot, and for apply_patch Codex.
	"create": writes, "edit": replaces, "str_replace_editor": alters, "apply_patch": patches,
	// Gemini CLI.
	"write_file": writes, "replace": replaces,
	// Cursor.
	"StrReplace": replaces, "Delete": deletes,
	// Kiro.
	"fs_write": writes, "write": writes, "str_replace": replaces, "fs_append": alters, "delete_file": deletes,
}

// subcommands holds the values of "command" by which one tool does several jobs.
var subcommands = map[string]action{
	"view": reads, "create": writes, "str_replace": replaces, "strReplace": replaces, "insert": alters, "append": alters,
}

var kiroTools = []string{"fs_write", "write", "str_replace", "fs_append", "delete_file"}

// errNoArguments marks a call from one of the versions of Kiro that tell a hook only the tool's name.
var errNoArguments = errors.New("this version of Kiro does not say which file it edits, so the edit was not checked")

// arguments holds a tool's input, under each name that some agent gives it.
type arguments struct {
	FilePath     string `json:"file_path"`
	NotebookPath string `json:"notebook_path"`
	Path         string `json:"path"`
	TargetFile   string `json:"targetFile"`

	Content  string `json:"content"`
	FileText string `json:"file_text"`
	Text     string `json:"text"`

	replacement
	Edits      []replacement `json:"edits"`
	CopilotOld string        `json:"old_str"`
	CopilotNew string        `json:"new_str"`
	KiroOld    string        `json:"oldStr"`
	KiroNew    string        `json:"newStr"`
	GeminiAll  bool          `json:"allow_multiple"`

	// Command is a subcommand, or from Codex a patch.
	Command    string `json:"command"`
	Patch      string `json:"patch"`
	PatchInput string `json:"input"`
}

// arguments decodes the tool's input. Copilot may send a string, which holds a patch or more JSON.
func (c call) arguments() (a arguments, err error) {
	input := c.Input
	var inner string
	if json.Unmarshal(input, &inner) == nil {
		if !strings.HasPrefix(strings.TrimSpace(inner), "{") {
			return arguments{Patch: inner}, nil
		}
		input = []byte(inner)
	}
	if len(input) == 0 {
		return a, nil
	}
	if err := json.Unmarshal(input, &a); err != nil {
		return a, fmt.Errorf("the input of the %s call cannot be read: %w", c.Tool, plainly(err))
	}
	return a, nil
}

// edits returns what a tool that changes files would do to each of them.
func (a arguments) edits(tool string) ([]edit, error) {
	act, ok := subcommands[a.Command]
	if !ok {
		act = tools[tool]
	}
	if act == reads {
		return nil, nil
	}
	var edits []edit
	for _, path := range []string{a.FilePath, a.NotebookPath, a.Path, a.TargetFile} {
		if path != "" {
			content := cmp.Or(a.Content, a.FileText, a.Text)
			edits = append(edits, edit{path: path, action: act, content: content, replacements: a.replacements(tool)})
		}
	}
	patch := cmp.Or(a.Patch, a.PatchInput, a.Command)
	switch {
	case act == patches, len(edits) == 0 && strings.Contains(patch, "*** "):
		return parsePatch(patch)
	case len(edits) > 0:
		return edits, nil
	case slices.Contains(kiroTools, tool):
		return nil, errNoArguments
	}
	return nil, fmt.Errorf("the %s call has no file_path, path or patch", tool)
}

func (a arguments) replacements(tool string) []replacement {
	if tool == "MultiEdit" {
		return a.Edits
	}
	return []replacement{{
		Old: cmp.Or(a.Old, a.CopilotOld, a.KiroOld), New: cmp.Or(a.New, a.CopilotNew, a.KiroNew), All: a.All || a.GeminiAll,
	}}
}

package hook

import (
	"errors"
	"fmt"
	"strings"
)

// parsePatch reads the format of the apply_patch tool, which Codex and Copilot give to OpenAI's models.
// It leaves it to the tool to refuse a patch that is malformed in other ways.
func parsePatch(patch string) ([]edit, error) {
	var edits []edit
	var header string
	var body []string
	finish := func() {
		if len(edits) > 0 {
			edits[len(edits)-1].fill(body)
		}
		body = nil
	}
	for line := range strings.Lines(patch) {
		line = strings.TrimRight(line, "\r\n")
		// A header may be indented, except where a leading space marks a line of context.
		isContext := header == "Update File" && strings.HasPrefix(line, " ")
		marker, isMarker := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		if isContext || !isMarker {
			body = append(body, line)
			continue
		}
		name, path, _ := strings.Cut(marker, ":")
		act, namesFile := patchHeaders[name]
		if !namesFile {
			continue
		}
		path = strings.TrimSpace(path)
		if path == "" {
			return nil, fmt.Errorf("the patch's line %q names no file", line)
		}
		finish()
		if name == "Move to" && len(edits) > 0 {
			edits[len(edits)-1].action = deletes
		} else {
			header = name
		}
		edits = append(edits, edit{path: path, action: act})
	}
	finish()
	if len(edits) == 0 {
		return nil, errors.New(`the patch has no "*** Add File:", "*** Update File:" or "*** Delete File:" line`)
	}
	return edits, nil
}

var patchHeaders = map[string]action{"Add File": writes, "Update File": patches, "Delete File": deletes, "Move to": alters}

// fill takes a new file's content, or an old one's hunks, from the lines under its header.
func (e *edit) fill(body []string) {
	var before, after strings.Builder
	endHunk := func() {
		if before.Len()+after.Len() > 0 {
			e.replacements = append(e.replacements, replacement{Old: before.String(), New: after.String()})
		}
		before.Reset()
		after.Reset()
	}
	for _, line := range body {
		if line == "" {
			line = " "
		}
		mark, rest := line[0], line[1:]+"\n"
		if mark == '@' {
			endHunk()
		}
		if mark == ' ' || mark == '-' {
			before.WriteString(rest)
		}
		if mark == ' ' || mark == '+' {
			after.WriteString(rest)
		}
	}
	e.content = after.String()
	endHunk()
}

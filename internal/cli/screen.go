package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"specwarrant/internal/format/text"
)

// printable spells out the characters that a terminal acts on.
// Text from a repository or a pull request goes through it before it is printed.
func printable(s string) string { return text.EscapeControls(s) }

// screen gathers a command's output, so that it is made printable, and its
// write is checked, in one place.
type screen struct{ strings.Builder }

// linef adds a line, after a blank one if format starts with a line break. A
// line break in an argument does not start another.
func (s *screen) linef(format string, args ...any) {
	line := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ")
	if strings.HasPrefix(format, "\n") {
		line = "\n" + line[1:]
	}
	s.WriteString(line + "\n")
}

func (s *screen) show(w io.Writer) error {
	_, err := io.WriteString(w, printable(s.String()))
	return err
}

// printJSON prints indented JSON that is safe on a terminal.
func printJSON(w io.Writer, value any) error {
	var out screen
	enc := json.NewEncoder(&out)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		return err
	}
	return out.show(w)
}

// position names a file, and a line of it unless that is 0.
func position(file string, line int) string {
	if file == "" || line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}

package hook

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"specwarrant/internal/local/checkout"
)

const (
	// maxCall bounds a tool call, which holds the text to be written.
	maxCall = 64 << 20
	// maxSilence bounds the wait for a call to begin. Some versions of Kiro open standard input and never write to it.
	maxSilence = 5 * time.Second
)

// call is the hook's input, as any of the agents sends it.
type call struct {
	Dir   string          `json:"cwd"`
	Event string          `json:"hook_event_name"`
	Tool  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
	// Copilot uses these two names where its settings spell the event preToolUse.
	CopilotTool  string          `json:"toolName"`
	CopilotInput json.RawMessage `json:"toolArgs"`
	// Only Copilot and Gemini CLI send a timestamp.
	Timestamp     json.RawMessage `json:"timestamp"`
	CursorVersion string          `json:"cursor_version"`
	CursorRoots   []string        `json:"workspace_roots"`
}

// readCall returns as soon as one JSON value has arrived, since an agent may leave the input open.
func readCall(ctx context.Context, input io.Reader) (call, error) {
	begun, done := make(chan struct{}), make(chan struct{})
	result := inBackground(func() (c call, err error) {
		defer close(done)
		in := bufio.NewReader(io.LimitReader(input, maxCall))
		// Decode meets the same error again.
		_, _ = in.Peek(1)
		close(begun)
		err = json.NewDecoder(transform.NewReader(in, unicode.BOMOverride(transform.Nop))).Decode(&c)
		return c, err
	})
	select {
	case <-begun:
	case <-done:
	case <-time.After(maxSilence):
		return call{}, fmt.Errorf("no tool call came on standard input within %s", maxSilence)
	}
	select {
	case <-done:
	case <-ctx.Done():
		return call{}, errors.New("the tool call on standard input never ended")
	}
	c, err := result()
	if err != nil {
		return c, fmt.Errorf("standard input must be a PreToolUse call, as JSON of at most %d MB: %w", maxCall>>20, plainly(err))
	}
	if c.Tool == "" {
		c.Tool, c.Input = c.CopilotTool, c.CopilotInput
	}
	if c.Tool == "" {
		return c, errors.New("the call has no tool_name")
	}
	return c, nil
}

// plainly words a decoding error without Go's type names.
func plainly(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "it"), wrong.Value)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	}
	return err
}

// folder is where the call's relative paths start.
func (c call) folder() (string, error) {
	if c.Dir != "" || len(c.CursorRoots) == 0 {
		return filepath.Abs(c.Dir)
	}
	root := c.CursorRoots[0]
	// On Windows, Cursor writes a root as /C:/work.
	if drive := strings.TrimPrefix(root, "/"); filepath.VolumeName(drive) != "" {
		root = drive
	}
	return filepath.Abs(root)
}

// targets returns each file that a write to path may reach. There can be two,
// as "link/.." differs between a tool that tidies paths and the system.
func (c call) targets(path string) ([]string, error) {
	if !filepath.IsAbs(path) {
		dir, err := c.folder()
		if err != nil {
			return nil, err
		}
		path = dir + string(filepath.Separator) + path
	}
	asWritten, err := checkout.RealPath(path)
	if err != nil {
		return nil, err
	}
	tidied, err := checkout.RealPath(filepath.Clean(path))
	if tidied == asWritten {
		return []string{asWritten}, err
	}
	return []string{asWritten, tidied}, err
}

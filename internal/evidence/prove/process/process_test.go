//go:build unix

package process

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string, limit time.Duration) Command {
	return Command{Args: []string{"sh", "-c", script}, Env: []string{"WORD=hello"}, Limit: limit}
}

func TestRun(t *testing.T) {
	for _, c := range []struct {
		command Command
		want    Result
	}{
		{shell("echo $WORD; echo there >&2; exit 3", time.Minute), Result{Output: "hello\nthere\n", Code: 3}},
		{shell("sleep 600", 50*time.Millisecond), Result{Code: -1, TimedOut: true}},
	} {
		if got, err := Run(t.Context(), c.command); got != c.want || err != nil {
			t.Errorf("%v gave %+v, %v", c.command.Args, got, err)
		}
	}
}

func TestErrors(t *testing.T) {
	_, err := Run(t.Context(), Command{Args: []string{"no-such-tool"}, Limit: time.Minute})
	if err == nil || !strings.Contains(err.Error(), "start no-such-tool") {
		t.Errorf("a missing program gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, shell("true", time.Minute)); !errors.Is(err, context.Canceled) {
		t.Errorf("an ended context gave %v", err)
	}
}

func TestLongOutputKeepsItsEnds(t *testing.T) {
	got, err := Run(t.Context(), shell("echo first; head -c 5000000 /dev/zero; echo last", time.Minute))
	if err != nil || len(got.Output) != MaxOutput || !strings.HasPrefix(got.Output, "first") || !strings.HasSuffix(got.Output, "last\n") {
		t.Errorf("kept %d bytes, %v", len(got.Output), err)
	}
}

func TestAChildDoesNotOutliveTheProgram(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	said := make(chan string)
	go func() {
		var data []byte
		if f, err := os.Open(pipe); err == nil {
			data, _ = io.ReadAll(f)
			_ = f.Close()
		}
		said <- string(data)
	}()
	script := "exec >'" + pipe + "' 2>&1; echo started; (sleep 60; echo outlived) &"
	if _, err := Run(t.Context(), shell(script, time.Minute)); err != nil {
		t.Fatal(err)
	}
	if got := <-said; got != "started\n" {
		t.Errorf("the pipe held %q", got)
	}
}

// Package process runs a test tool so that it cannot hang its caller, fill its memory or outlive it.
package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

// MaxOutput bounds what is kept of a program's output. Past it, the middle is left out.
const MaxOutput = 1 << 20

// Command is a program to run.
type Command struct {
	// Args holds the program and its arguments.
	Args []string
	Dir  string
	// Env holds NAME=VALUE settings, which add to this process's own.
	Env   []string
	Limit time.Duration
}

// Result is how a program ended.
type Result struct {
	// Output holds standard output and standard error together.
	Output string
	// Code is the exit code. It is not 0 for a program that was killed.
	Code     int
	TimedOut bool
}

// Run waits for the program, and then kills whatever it left running. It returns an error only when the program cannot
// start or ctx ends.
func Run(ctx context.Context, c Command) (Result, error) {
	limited, cancel := context.WithTimeout(ctx, c.Limit)
	defer cancel()
	var out ends
	cmd := exec.CommandContext(limited, c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	cmd.Stdout, cmd.Stderr = &out, &out
	// A child that stays behind holds the output open, and must not be waited for.
	cmd.WaitDelay = time.Second
	err := runInGroup(cmd)
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil && errors.Is(limited.Err(), context.DeadlineExceeded):
		return Result{Output: out.String(), Code: -1, TimedOut: true}, nil
	case cmd.ProcessState == nil:
		return Result{}, fmt.Errorf("start %s: %w", c.Args[0], err)
	}
	return Result{Output: out.String(), Code: cmd.ProcessState.ExitCode()}, nil
}

// ends keeps the start and the end of what is written to it.
type ends struct {
	head, tail []byte
}

func (e *ends) Write(p []byte) (int, error) {
	room := min(len(p), MaxOutput/2-len(e.head))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, p[room:]...)
	if len(e.tail) > 2*MaxOutput {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-MaxOutput:]...)
	}
	return len(p), nil
}

func (e *ends) String() string {
	if len(e.tail) <= MaxOutput/2 {
		return string(e.head) + string(e.tail)
	}
	const gap = "\n[...]\n"
	return string(e.head) + gap + string(e.tail[len(e.tail)-MaxOutput/2+len(gap):])
}

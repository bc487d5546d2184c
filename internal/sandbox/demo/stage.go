package demo

import (
	"archive/zip"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

//go:embed files.txtar
var files []byte

// stage is where the story plays. Its methods do nothing once one has failed,
// so that a step reads as a list of what happens.
type stage struct {
	Options
	harness *harness.Harness
	pr      int
	// hasGo is false where the tests cannot be run, which leaves the steps on proof out of the story.
	hasGo bool
	err   error
}

func (s *stage) as(login string) user.Client { return user.New(s.harness.URL(), login) }

func (s *stage) clone() string { return filepath.Join(s.Dir, "shop") }

// do runs an action, and lets the App finish with what follows from it.
func (s *stage) do(ctx context.Context, action func() error) {
	if s.err == nil {
		s.err = action()
	}
	if s.err == nil {
		s.err = s.harness.Settle(ctx)
	}
}

// quote prints what the product said, indented.
func (s *stage) quote(text string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		s.Print(strings.TrimRight("     "+line, " \n"))
	}
}

// write puts one of the story's files in a folder.
func write(dir, name string) error {
	for _, f := range txtar.Parse(files).Files {
		if f.Name == name {
			return writeFile(filepath.Join(dir, name), f.Data)
		}
	}
	return fmt.Errorf("the story has no file %s", name)
}

func writeFile(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, data, 0o600))
}

// isolated runs a program with the gitconfig in dir, untouched by the user's own settings.
func isolated(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		gitSetting := strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_EXEC_PATH=")
		return gitSetting || strings.HasPrefix(v, "SPECWARRANT_") || strings.HasPrefix(v, "GH_")
	}), "GIT_CONFIG_GLOBAL="+filepath.Join(dir, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0")
	return cmd
}

// command runs in the clone, as the agent.
func (s *stage) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := isolated(ctx, s.Dir, program, args...)
	cmd.Dir = s.clone()
	cmd.Env = append(cmd.Env, "GOWORK=off", "GH_TOKEN=agent", "GITHUB_API_URL="+s.harness.URL()+"/api/v3")
	return cmd
}

// git returns what git printed.
func (s *stage) git(ctx context.Context, args ...string) (printed string) {
	s.do(ctx, func() error {
		out, err := s.command(ctx, "git", args...).CombinedOutput()
		printed = string(out)
		if err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, out)
		}
		return nil
	})
	return printed
}

// push commits some of the story's files, with whatever else has changed.
func (s *stage) push(ctx context.Context, login, branch, message string, names ...string) {
	for _, name := range names {
		s.do(ctx, func() error { return write(s.clone(), name) })
	}
	s.git(ctx, "add", "-A")
	s.git(ctx, "commit", "-q", "-m", message)
	s.git(ctx, "remote", "set-url", "origin", s.as(login).GitURL())
	s.git(ctx, "push", "-q", "origin", branch)
}

// swap replaces some text in a file of the clone.
func (s *stage) swap(ctx context.Context, name, old, replacement string) {
	s.do(ctx, func() error {
		path := filepath.Join(s.clone(), name)
		text, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(text, []byte(old)) {
			return errors.Join(fmt.Errorf("%s lacks %q", name, old), err)
		}
		return os.WriteFile(path, bytes.Replace(text, []byte(old), []byte(replacement), 1), 0o600)
	})
}

// prove does what the repository's workflow would: it runs the prover on the head, and uploads the proof.
func (s *stage) prove(ctx context.Context, exit int) {
	s.start(ctx, nil, "prove", "--out", "../proof.json")(exit)
	s.do(ctx, func() error {
		proof, err := os.ReadFile(filepath.Join(s.Dir, "proof.json"))
		if err != nil {
			return err
		}
		pull, err := s.as("owner").Pull(ctx, s.pr)
		if err != nil {
			return err
		}
		return uploadProof(ctx, s.as("actions"), pull.GetHead().GetSHA(), proof)
	})
}

func uploadProof(ctx context.Context, actions user.Client, head string, proof []byte) error {
	var artifact bytes.Buffer
	archive := zip.NewWriter(&artifact)
	file, err := archive.Create("proof.json")
	if err != nil {
		return err
	}
	_, err = file.Write(proof)
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return actions.Upload(ctx, head, "proof", artifact.Bytes())
}

// start begins a specwarrant command. The function that it returns waits for
// it, prints its output, and expects an exit code.
func (s *stage) start(ctx context.Context, stdin []byte, args ...string) func(exit int) {
	var out bytes.Buffer
	cmd := s.command(ctx, s.Program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &out, &out
	s.do(ctx, cmd.Start)
	return func(exit int) {
		if cmd.Process == nil {
			return
		}
		if s.err != nil {
			_ = cmd.Process.Kill()
		}
		// The exit code tells what Wait would.
		_ = cmd.Wait()
		s.do(ctx, func() error {
			got := cmd.ProcessState.ExitCode()
			s.Print(fmt.Sprintf("   $ specwarrant %s   (exit %d)", strings.Join(args, " "), got))
			if s.quote(out.String()); got != exit {
				return fmt.Errorf("specwarrant %s should have exited %d", args[0], exit)
			}
			return nil
		})
	}
}

func (s *stage) run(ctx context.Context, args ...string) { s.start(ctx, nil, args...)(0) }

// edit asks the hook, as Claude Code would, whether the agent may write its code.
func (s *stage) edit(ctx context.Context, exit int) {
	var call struct {
		Event string `json:"hook_event_name"`
		Dir   string `json:"cwd"`
		Tool  string `json:"tool_name"`
		Input struct {
			Path string `json:"file_path"`
		} `json:"tool_input"`
	}
	call.Event, call.Dir, call.Tool, call.Input.Path = "PreToolUse", s.clone(), "Write", filepath.Join(s.clone(), codeFile)
	var stdin []byte
	s.do(ctx, func() (err error) { stdin, err = json.Marshal(call); return err })
	s.start(ctx, stdin, "hook")(exit)
}

// mergeIsRefused has the owner try to merge.
func (s *stage) mergeIsRefused(ctx context.Context) {
	s.do(ctx, func() error {
		_, err := s.as("owner").Merge(ctx, s.pr, "squash")
		refusal, ok := errors.AsType[*user.Error](err)
		if !ok || refusal.Status != http.StatusMethodNotAllowed {
			return errors.Join(errors.New("the merge should have been refused"), err)
		}
		s.Print("   The merge is refused: " + strings.Join(strings.Fields(refusal.Message), " "))
		return nil
	})
}

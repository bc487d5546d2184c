package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"specwarrant/internal/format/proof"
)

// evidence is what a pull request offers for its one criterion.
type evidence string

const (
	citation    evidence = "citation"
	noAssertion evidence = "no-assertion"
	typeOnly    evidence = "type-only"
	examples    evidence = "examples"
	// model offers nothing, and asks the model reviewer.
	model evidence = "model"
)

const policy = "version: 1\ndefault_route: verify\ncoverage: {proven: true}\n"

// pull is one pull request, and what the binary made of it.
type pull struct {
	task     task
	Task     string   `json:"task"`
	Language string   `json:"language"`
	Evidence evidence `json:"evidence"`
	Buggy    bool     `json:"buggy"`

	judged bool
	Exit   int `json:"exit"`
	// Criterion and Unreached are from `prove`, so a model's review has neither.
	Criterion proof.Criterion `json:"criterion"`
	Unreached []proof.Range   `json:"unreached"`
}

// repository is a temporary one. After an error its methods do nothing, and err holds that error.
type repository struct {
	dir string
	err error
}

func (r *repository) write(name, content string) {
	name = filepath.Join(r.dir, name)
	if r.err == nil {
		r.err = errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600))
	}
}

// run accepts the exit codes up to maxExit.
func (r *repository) run(ctx context.Context, maxExit int, args ...string) (stdout []byte, exit int, stderr string) {
	if r.err != nil {
		return nil, 0, ""
	}
	var messages bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = r.dir, &messages
	// The machine's git settings and pytest plugins must not change the result.
	cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
	stdout, err := cmd.Output()
	exit = cmd.ProcessState.ExitCode()
	if exit < 0 || exit > maxExit {
		r.err = fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, &messages)
	}
	return stdout, exit, messages.String()
}

func (r *repository) commit(ctx context.Context, message string) {
	r.run(ctx, 0, "git", "add", "-A")
	r.run(ctx, 0, "git", "-c", "user.name=eval", "-c", "user.email=eval@example.com", "-c", "maintenance.auto=0", "commit", "-qm", message)
}

// build commits the spec and its tests to a branch, and then the code.
func (p *pull) build(ctx context.Context, r *repository, o options) {
	lang := languages[p.Language]
	r.run(ctx, 0, "git", "init", "-q", "--template=", "-b", "main")
	r.write(".github/specwarrant.yml", policy)
	for name, content := range lang.project {
		r.write(name, content)
	}
	if p.Language == "js" && r.err == nil {
		r.err = os.Symlink(o.nodeModules, filepath.Join(r.dir, "node_modules"))
	}
	r.commit(ctx, "Start")
	r.run(ctx, 0, "git", "switch", "-qc", "task")

	r.write("specs/task/spec.md", p.task.spec())
	if p.Evidence != citation && p.Evidence != model {
		test, err := lang.test(ctx, p.task, p.Evidence)
		r.err = errors.Join(r.err, err)
		r.write(lang.testFile, test)
	}
	r.commit(ctx, "Specify the task")

	code := lang.code(p.task, p.task.Correct)
	if p.Buggy {
		code = lang.code(p.task, p.task.Buggy)
	}
	r.write(lang.codeFile, code)
	if p.Evidence == citation {
		lastReturn := strings.Count(code[:max(strings.LastIndex(code, "return"), 0)], "\n") + 1
		r.run(ctx, 0, o.binary, "cite", "AC-1", fmt.Sprintf("%s:%d", lang.codeFile, lastReturn))
	}
	r.commit(ctx, "Solve the task")
}

// judge runs the binary on the pull request. An answer that is not about the criterion is an error, and never a refusal.
func (p *pull) judge(ctx context.Context, o options) (err error) {
	dir, err := os.MkdirTemp("", "specwarrant-eval-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := &repository{dir: dir}
	p.build(ctx, r, o)
	if p.Evidence == model {
		out, exit, messages := r.run(ctx, 2, o.binary, "review")
		p.Exit = exit
		if r.err == nil && !bytes.HasPrefix(out, []byte("AC-1: ")) {
			return fmt.Errorf("the model gave no verdict: %s", messages)
		}
		return r.err
	}
	out, exit, messages := r.run(ctx, 2, o.binary, "prove", "--json", "--jobs", "1", "--timeout", o.timeout.String())
	if r.err != nil {
		return r.err
	}
	var result proof.Proof
	if err := json.Unmarshal(out, &result); err != nil || len(result.Criteria) != 1 || result.Criteria[0].Status == proof.Missing {
		return fmt.Errorf("prove did not find one criterion and its evidence: %s%s", out, messages)
	}
	p.Exit, p.Criterion, p.Unreached = exit, result.Criteria[0], result.Unreached
	return nil
}

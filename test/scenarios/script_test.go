// Package scenarios tells the product's stories end to end: real git, signed
// webhooks, SQLite and the App's own HTTP calls, against the sandbox.
//
// Each script under testdata gets a sandbox with the App attached, the files of
// testdata/common.txtar, and the commands of this package. A file named "env"
// holds the App's settings. Every command waits until the App has no work left.
package scenarios

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/gotooltest"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/sirupsen/logrus"

	"specwarrant/internal/cli"
	"specwarrant/internal/evidence/judge/judgetest"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/fixtures"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
)

// patience is how long a script waits for anything. Only a failing one waits that long.
const patience = 90 * time.Second

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"specwarrant": func() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
	})
}

func TestApproval(t *testing.T) { run(t, "approval") }
func TestRouting(t *testing.T)  { run(t, "routing") }
func TestCoverage(t *testing.T) { run(t, "coverage") }
func TestProof(t *testing.T)    { run(t, "proof") }
func TestScopes(t *testing.T)   { run(t, "scopes") }
func TestRecovery(t *testing.T) { run(t, "recovery") }
func TestReplies(t *testing.T)  { run(t, "replies") }
func TestBase(t *testing.T)     { run(t, "base") }
func TestWording(t *testing.T)  { run(t, "wording") }

func TestOpenSpecCLI(t *testing.T) {
	fixtures.NeedPrograms(t, "node")
	program := fixtures.NodeModule(t, "@fission-ai/openspec/bin/openspec.js")
	run(t, "openspec", "OPENSPEC="+program, "OPENSPEC_TELEMETRY=0", "OPENSPEC_NO_UPDATE_CHECK=1")
}

func TestSomeoneElsesSpec(t *testing.T) {
	run(t, "corpus", "CORPUS="+fixtures.Path(t, "corpus"))
}

func run(t *testing.T, dir string, vars ...string) {
	t.Parallel()
	params := testscript.Params{
		Dir: filepath.Join("testdata", dir), RequireExplicitExec: true, Cmds: commands(),
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, vars...)
			return setUp(env, dir)
		},
	}
	if err := gotooltest.Setup(&params); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params)
}

// world is one script's sandbox, and the pull request that its commands are about.
type world struct {
	*harness.Harness
	ts    *testscript.TestScript
	ctx   context.Context
	model *scriptedModel
	pr    int
	// hurried is true while commands do not wait for the App.
	hurried bool
	cloned  bool
	edits   int
}

type worldKey struct{}

// command is a script's command. Its error is what "!" expects.
type command func(w *world, args []string) error

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){}
	groups := []map[string]command{
		gitCommands, userCommands, lookCommands, faultCommands, judgeCommands, proofCommands, monthCommands, limitCommands,
	}
	for _, group := range groups {
		for name, do := range group {
			all[name] = func(ts *testscript.TestScript, refused bool, args []string) {
				w := ts.Value(worldKey{}).(*world)
				var cancel context.CancelFunc
				w.ts = ts
				w.ctx, cancel = context.WithTimeout(context.Background(), patience)
				defer cancel()
				switch err := do(w, args); {
				case !refused:
					ts.Check(err)
				case err == nil:
					ts.Fatalf("%s was not refused", name)
				default:
					_, _ = fmt.Fprintln(ts.Stderr(), err)
				}
				if !w.hurried {
					ts.Check(w.Settle(w.ctx))
				}
			}
		}
	}
	return all
}

func (w *world) as(login string) user.Client { return user.New(w.URL(), login).In(w.ts.Getenv("REPO")) }

func (w *world) print(text string) error {
	_, err := fmt.Fprintln(w.ts.Stdout(), text)
	return err
}

func setUp(env *testscript.Env, group string) error {
	t := env.T().(testing.TB)
	if err := addCommonFiles(env.WorkDir); err != nil {
		return err
	}
	settings, err := os.ReadFile(filepath.Join(env.WorkDir, "env"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	w := &world{model: &scriptedModel{}}
	environ := strings.Fields(string(settings))
	if bytes.Contains(settings, []byte("SPECWARRANT_MODEL=")) {
		w.model.Server = judgetest.New(w.model.answer)
		env.Defer(w.model.Close)
		environ = append(environ, "SPECWARRANT_MODEL_URL="+w.model.URL, "SPECWARRANT_MODEL_API_KEY="+modelKey)
	}
	log, out := logrus.New(), &logBuffer{}
	log.SetOutput(out)
	data := filepath.Join(env.WorkDir, "data")
	opts := harness.Options{Sandbox: sandbox.Options{Dir: data, Log: log}, Environ: environ}
	w.Harness, err = harness.Start(recording(t, group), opts)
	if err != nil {
		return err
	}
	conform.WatchIfPresent(t, w.Server)
	env.Defer(func() {
		if err := w.Close(); err != nil || strings.Contains(out.String(), modelKey) || strings.Contains(out.String(), "panic") {
			t.Errorf("the App stopped badly, panicked or logged its key: %v", err)
		}
		if t.Failed() {
			t.Log("the App's log:\n" + out.String())
		}
	})
	env.Values[worldKey{}] = w
	env.Vars = append(env.Vars,
		"REPO="+sandbox.Repo, "DATA="+data, "GITHUB_API_URL="+w.URL()+"/api/v3", "GORACE=atexit_sleep_ms=0",
		"GIT_CONFIG_GLOBAL="+filepath.Join(env.WorkDir, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1",
		"SPEC=specs/refunds/requirements.md", "CODE=billing/refund.go", "CITES=.specwarrant/coverage/refunds.json",
		"CLAIM=.claude/assignment-claims/refunds.json", "POLICY=.github/specwarrant.yml", "OWNERS=.github/CODEOWNERS",
	)
	return nil
}

func addCommonFiles(dir string) error {
	common, err := txtar.ParseFile("testdata/common.txtar")
	if err != nil {
		return err
	}
	return txtar.Write(common, dir)
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// options takes "--name=value" and "--name" out of args.
func options(args []string) (rest []string, named func(name string) string) {
	found := map[string]string{}
	for _, arg := range args {
		if option, ok := strings.CutPrefix(arg, "--"); ok {
			name, value, hasValue := strings.Cut(option, "=")
			if !hasValue {
				value = "yes"
			}
			found[name] = lines(value)
		} else {
			rest = append(rest, arg)
		}
	}
	return rest, func(name string) string { return found[name] }
}

// lines lets an argument hold line breaks, as \n.
func lines(arg string) string { return strings.ReplaceAll(arg, `\n`, "\n") }

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/local/hook"
	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"specwarrant": func() { os.Exit(Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
	})
}

const gitConfig = "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"

// TestLocalCommands runs the commands that need no server. Each script has the
// App's key in $WORK/data, its public half in $KEY and in $WORK/key.pub, and
// that file served at $APP as the App serves it.
func TestLocalCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/local", RequireExplicitExec: true, Setup: setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "commit": scriptCommit, "expand": scriptExpand,
			"approve": scriptApprove, "scope": scriptScope, "keep": scriptKeep, "tool": scriptTool, "call": scriptCall,
		},
	})
}

func setUpScript(env *testscript.Env) error {
	ring, err := warrant.Open(filepath.Join(env.WorkDir, "data"))
	if err != nil {
		return err
	}
	key := ring.Public()[0]
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/.well-known/specwarrant/keys.json" {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, `{"keys":[%q]}`, key)
	}))
	env.Defer(app.Close)
	env.Setenv("KEY", key)
	env.Setenv("BOM", "\uFEFF")
	env.Setenv("APP", app.URL)
	env.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(env.WorkDir, "gitconfig"))
	env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return errors.Join(
		os.WriteFile(filepath.Join(env.WorkDir, "gitconfig"), []byte(gitConfig), 0o600),
		os.WriteFile(filepath.Join(env.WorkDir, "key.pub"), []byte(key+"\n"), 0o600),
	)
}

// exits CODE ARG... runs specwarrant and wants exactly that exit code.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("specwarrant", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// call CODE TEXT gives the hook exactly that input, and wants that exit code.
func scriptCall(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("specwarrant", "hook")
	cmd.Dir, cmd.Env = ts.MkAbs("."), hookEnv(ts)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(args[1]), ts.Stdout(), ts.Stderr()
	if err := cmd.Run(); strconv.Itoa(cmd.ProcessState.ExitCode()) != args[0] {
		ts.Fatalf("hook: %v, want exit code %s", err, args[0])
	}
}

func hookEnv(ts *testscript.TestScript) (env []string) {
	for _, name := range []string{"PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES", "GORACE"} {
		env = append(env, name+"="+ts.Getenv(name))
	}
	return env
}

// commit MESSAGE [GIT-ARG...] commits the whole working tree.
func scriptCommit(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("git", "add", "-A"))
	ts.Check(ts.Exec("git", append([]string{"commit", "-q", "-m"}, args...)...))
}

func writeScriptFile(ts *testscript.TestScript, name string, data []byte, err error) {
	ts.Check(err)
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(name)), 0o750))
	ts.Check(os.WriteFile(ts.MkAbs(name), data, 0o600))
}

// expand FILE [OLD NEW] fills in $KEY, or replaces OLD, which must be there.
func scriptExpand(ts *testscript.TestScript, _ bool, args []string) {
	args = append(args, "$KEY", ts.Getenv("KEY"))
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, args[1]) {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	writeScriptFile(ts, args[0], []byte(strings.ReplaceAll(content, args[1], args[2])), nil)
}

var approvedAt = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func signSpec(ts *testscript.TestScript, id, path string, tests *ledger.Tests) json.RawMessage {
	ring, err := warrant.Load(filepath.Join(ts.Getenv("WORK"), "data"))
	ts.Check(err)
	s, _, err := checkout.ClaimedSpec(ts.MkAbs("."), path)
	ts.Check(err)
	envelope, err := ring.Sign(warrant.Statement{
		RepoID: 1, Repo: "acme/shop", Claim: id, Path: path, Digest: s.Digest,
		Approvers: []ledger.Actor{{ID: 2, Login: "owner"}}, Source: "review:1", At: approvedAt, Tests: tests,
	})
	ts.Check(err)
	return envelope
}

// approve ID BRANCH SPEC [pinned] writes the claim as the App does on approval.
func scriptApprove(ts *testscript.TestScript, _ bool, args []string) {
	id, branch, path := args[0], args[1], args[2]
	var tests *ledger.Tests
	if len(args) > 3 {
		work, err := checkout.Load(context.Background(), ts.MkAbs("."), checkout.Options{})
		ts.Check(err)
		pins, err := change.TestPins(context.Background(), work, work.Diff)
		ts.Check(errors.Join(err, work.Close()))
		tests = &ledger.Tests{Pins: pins}
	}
	data, err := claim.Approve(claim.New(id, branch, path, "agent[bot]", approvedAt),
		claim.Approval{At: approvedAt, By: "owner", SpecFile: path, Warrant: signSpec(ts, id, path, tests)})
	writeScriptFile(ts, claim.Path(id), data, err)
}

// scope ID JSON sets a claim's scopes.
func scriptScope(ts *testscript.TestScript, _ bool, args []string) {
	var scopes []claim.Scope
	ts.Check(json.Unmarshal([]byte(args[1]), &scopes))
	data, err := claim.SetScopes([]byte(ts.ReadFile(claim.Path(args[0]))), scopes)
	writeScriptFile(ts, claim.Path(args[0]), data, err)
}

// keep ID SPEC STATE [SCOPE-STATE] keeps a check's report, as `wait` does.
func scriptKeep(ts *testscript.TestScript, _ bool, args []string) {
	report := gate.Report{Route: gate.Approve, Specs: []gate.SpecReport{
		{ID: args[0], Path: args[1], State: args[2], Warrant: signSpec(ts, args[0], args[1], nil)},
	}}
	for _, state := range args[3:] {
		report.Scopes = append(report.Scopes, gate.ScopeReport{Agent: "agent[bot]", State: state})
	}
	ts.Check(hook.Keep(ts.MkAbs("."), report))
}

// tool NAME PATH [JSON-FIELDS] gives the hook a call, which must pass in
// silence, or with "!" be blocked.
func scriptTool(ts *testscript.TestScript, blocked bool, args []string) {
	field := "file_path"
	if args[0] == "NotebookEdit" {
		field = "notebook_path"
	}
	input := strings.Join(append([]string{fmt.Sprintf("%q:%q", field, args[1])}, args[2:]...), ",")
	cmd := exec.Command("specwarrant", "hook")
	cmd.Env = hookEnv(ts)
	var stdout, stderr strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.Getenv("WORK"), &stdout, &stderr
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"cwd":%q,"tool_name":%q,"tool_input":{%s}}`, ts.MkAbs("."), args[0], input))
	err := cmd.Run()
	if blocked && cmd.ProcessState.ExitCode() != 2 || !blocked && (err != nil || stderr.Len() > 0) || stdout.Len() > 0 {
		ts.Fatalf("hook: %v\n%s%s", err, &stdout, &stderr)
	}
	_, err = fmt.Fprint(ts.Stderr(), stderr.String())
	ts.Check(err)
}

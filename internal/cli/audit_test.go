package cli

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/harness"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
)

// auditBench runs commands against a real App.
type auditBench struct {
	*testing.T
	app          *harness.Harness
	owner, agent user.Client
}

func newAuditBench(t *testing.T, opts harness.Options) auditBench {
	t.Helper()
	b := auditBench{T: t}
	opts.Sandbox = sandbox.Options{Dir: t.TempDir()}
	var err error
	b.app, err = harness.Start(t.Context(), opts)
	b.ok(err)
	t.Cleanup(func() { b.ok(b.app.Close()) })
	b.owner, b.agent = user.New(b.app.URL(), "owner"), user.New(b.app.URL(), "agent")
	t.Setenv("SPECWARRANT_DATA", b.app.Settings.Data)
	t.Setenv("SPECWARRANT_DATABASE_URL", opts.DatabaseURL)
	t.Setenv(signingKeySetting, opts.SigningKeyFile)
	return b
}

func (b auditBench) ok(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// run wants an exit code and a match for each pattern, and returns standard output.
func (b auditBench) run(code int, args string, patterns ...string) string {
	b.Helper()
	var stdout, stderr strings.Builder
	got := Main(strings.Fields(args), strings.NewReader(""), &stdout, &stderr)
	all := stdout.String() + stderr.String()
	if got != code {
		b.Fatalf("%s: exit code %d, want %d\n%s", args, got, code, all)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(all) {
			b.Errorf("%s: no match for %q in\n%s", args, pattern, all)
		}
	}
	return stdout.String()
}

func (b auditBench) save(name, content string) {
	b.Helper()
	b.ok(os.MkdirAll(filepath.Dir(name), 0o750))
	b.ok(os.WriteFile(name, []byte(content), 0o600))
}

// settled takes an action's results, and waits until the App has dealt with it.
func (b auditBench) settled(_ any, err error) {
	b.Helper()
	b.ok(err)
	ctx, cancel := context.WithTimeout(b.Context(), 2*time.Minute)
	defer cancel()
	b.ok(b.app.Settle(ctx))
}

func auditSpec(id string) string {
	return "# " + id + "\n\n## Acceptance criteria\n\n- Given a paid order, when it is refunded, then " + id + " is zero\n"
}

func (b auditBench) openSpec(id string) int {
	b.Helper()
	b.settled(b.agent.Write(b.Context(), id, map[string]string{"specs/" + id + "/spec.md": auditSpec(id)}))
	number, err := b.agent.Open(b.Context(), user.NewPull{Head: id})
	b.settled(number, err)
	return number
}

// fetchClaim saves a branch's claim and spec as a working tree has them.
func (b auditBench) fetchClaim(id string) {
	b.Helper()
	for _, path := range []string{".claude/assignment-claims/" + id + ".json", "specs/" + id + "/spec.md"} {
		content, err := b.agent.File(b.Context(), id, path)
		b.ok(err)
		b.save(path, content)
	}
}

func (b auditBench) servedKeys(file string) []string {
	b.Helper()
	resp, err := http.Get(b.app.AppURL() + server.KeysPath)
	b.ok(err)
	body, err := io.ReadAll(resp.Body)
	b.ok(err)
	b.ok(resp.Body.Close())
	b.save(file, string(body))
	keys, err := warrant.ParseKeys(body)
	b.ok(err)
	return keys
}

func TestMergesLeaveReceiptsThatVerify(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		t.Chdir(t.TempDir())
		opts := harness.Options{DatabaseURL: cfg.DatabaseURL}
		if cfg.DatabaseURL != "" {
			_, err := warrant.Open(".")
			auditBench{T: t}.ok(err)
			opts.SigningKeyFile = "signing-key-1.pem"
		}
		b, ctx := newAuditBench(t, opts), t.Context()
		b.run(0, "audit", `^Entries: 0\.`)
		approved := b.openSpec("refunds")
		b.settled(b.owner.Approve(ctx, approved))
		b.settled(b.owner.Merge(ctx, approved, "squash"))

		var rulesets []struct{ ID json.Number }
		b.ok(b.owner.Do(ctx, http.MethodGet, "rulesets", nil, &rulesets))
		b.ok(b.owner.Do(ctx, http.MethodPut, "rulesets/"+rulesets[0].ID.String(),
			[]byte(`{"bypass_actors": [{"actor_type": "RepositoryRole", "actor_id": 5, "bypass_mode": "always"}]}`), nil))
		b.settled(b.owner.Merge(ctx, b.openSpec("rushed"), "squash"))

		b.settled(b.owner.Write(ctx, "main", map[string]string{".github/specwarrant.yml": "version: 1\nmode: observe\n"}))
		b.settled(b.owner.Merge(ctx, b.openSpec("watched"), "squash"))

		totals := `Merges: 3, of which 1 in observe mode.\n +1  BYPASSED the check\n +1  approval-missing\n` +
			` +1  would have been blocked.*\n +1  approval-missing\n +1  passed\n`
		t.Log(b.run(0, "audit", `acme/shop .* #1  warrant +owner +refunds +approved by owner`, `#1  merge +owner +refunds +passed`,
			`#2  merge +owner +rushed +BYPASSED the check; blocking: approval-missing`, totals))
		b.run(0, "audit --summary", `\AEntries`, totals)
		b.run(0, "audit --bypassed", `^Entries: 1\.`)
		b.run(0, "audit --format csv --claim watched", `,merge,owner,\d+,watched,would-block,`)

		b.servedKeys("keys.json")
		whole := b.run(0, "audit --format jsonl")
		b.save("whole", whole)
		t.Log(b.run(0, "verify whole --key keys.json", `^Valid: the whole ledger`, `1 on warrants, 3 on receipts`, totals))
		b.save("part.json", b.run(0, "audit --format jsonl --person @owner --claim refunds"))
		b.run(0, "verify part.json --key keys.json", `^Valid: a filtered export`, `holds only: claim refunds, person owner$`)
		b.save("altered", strings.Replace(whole, `"bypassed":true`, `"bypassed":false`, 1))
		b.run(1, "verify altered --key keys.json", `^Not valid: line \d+: the entry was altered`)
		b.save("newer", strings.Replace(whole, `"version":1`, `"version":2`, 1))
		b.run(2, "verify newer --key keys.json", "upgrade specwarrant")
		if code := Main([]string{"verify", "-", "--key", "keys.json"}, strings.NewReader(whole), io.Discard, t.Output()); code != 0 {
			t.Errorf("from standard input, exit code %d", code)
		}
		if cfg.DatabaseURL != "" {
			b.run(2, "backup b.tgz", "pg_dump")
			b.run(2, "restore b.tgz", "pg_restore")
		}
	})
}

func TestRotationKeepsOldWarrantsValid(t *testing.T) {
	t.Chdir(t.TempDir())
	b := newAuditBench(t, harness.Options{})
	before := b.openSpec("before")
	b.settled(b.owner.Approve(t.Context(), before))
	old := b.servedKeys("old.json")

	rotated := strings.Fields(b.run(0, "keys rotate"))
	if served := b.servedKeys("between.json"); !slices.Equal(served, []string{old[0], rotated[0]}) {
		t.Errorf("before its restart the server lists %v; it had %v, and the rotation gave %v", served, old, rotated)
	}
	b.save("between", b.run(0, "audit --format jsonl"))
	b.run(0, "verify between --key between.json")
	b.ok(b.app.StopApp())
	b.settled(nil, b.app.StartApp(t.Context()))
	if served := b.servedKeys("both.json"); !slices.Equal(served, []string{rotated[0], old[0]}) || rotated[0] == old[0] {
		t.Fatalf("the server lists %v; it had %v, and the rotation gave %v", served, old, rotated)
	}
	b.settled(b.owner.Approve(t.Context(), b.openSpec("after")))
	b.fetchClaim("before")
	b.fetchClaim("after")
	b.run(0, "verify before --key both.json")
	b.run(0, "verify after --key both.json")
	b.run(1, "verify after --key old.json")

	b.settled(b.agent.Write(t.Context(), "before", map[string]string{"README.md": "A push is judged anew.\n"}))
	b.settled(b.owner.Merge(t.Context(), before, "merge"))
	b.save("export", b.run(0, "audit --format jsonl"))
	b.run(0, "verify export --key both.json", "2 on warrants, 1 on receipts")
	b.save("new.pub", rotated[0])
	b.run(1, "verify export --key new.pub", "retired keys")
}

func TestApprovalsStandAfterARestore(t *testing.T) {
	t.Chdir(t.TempDir())
	b, ctx := newAuditBench(t, harness.Options{}), t.Context()
	approved, busy := b.openSpec("refunds"), b.openSpec("busy")
	b.settled(b.owner.Approve(ctx, approved))
	keys := b.servedKeys("keys.json")
	decided := b.run(0, "audit --format csv --claim refunds", ",warrant,")

	// Each refused command is a webhook, and then an entry in the ledger.
	comment := func() error {
		_, err := b.owner.As("outsider").Comment(ctx, busy, "/specwarrant approve")
		return err
	}
	b.ok(comment())
	stop, stopped := make(chan struct{}), make(chan error, 1)
	go func() {
		for err := comment(); err == nil; err = comment() {
			select {
			case <-stop:
				stopped <- nil
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
		stopped <- io.ErrUnexpectedEOF
	}()
	b.run(0, "backup b.tgz")
	close(stop)
	b.settled(nil, <-stopped)
	b.run(2, "backup b.tgz", "never overwrites")
	b.run(2, "restore b.tgz", "is not empty")

	b.ok(b.app.StopApp())
	b.app.Settings.Data = "restored"
	t.Setenv("SPECWARRANT_DATA", "restored")
	b.run(0, "restore b.tgz")
	// Before a server could hear the review again from GitHub.
	if got := b.run(0, "audit --format csv --claim refunds"); got != decided {
		t.Errorf("the restored ledger holds\n%s\nwant\n%s", got, decided)
	}
	b.settled(nil, b.app.StartApp(ctx))
	if got := b.servedKeys("restored.json"); !slices.Equal(got, keys) {
		t.Errorf("the restored server has the keys %v, want %v", got, keys)
	}
	b.settled(b.agent.Write(ctx, "refunds", map[string]string{"README.md": "A push is judged anew.\n"}))
	b.settled(b.owner.Merge(ctx, approved, "squash"))
	b.save("export", b.run(0, "audit --format jsonl"))
	b.run(0, "verify export --key keys.json", "1 on warrants, 1 on receipts", `1  passed`)
}

func TestAuditKeepsTextAsText(t *testing.T) {
	t.Chdir(t.TempDir())
	b := auditBench{T: t}
	cells := [][2]string{
		{"=1+1", "'=1+1"}, {"\t +A1", "'+A1"}, {"-2", "'-2"}, {"@SUM(A1)", "'@SUM(A1)"}, {"＝1", "'＝1"},
		{"007", "'007"}, {"1e5", "'1e5"}, {"2026-01-02", "'2026-01-02"}, {`a;"=1`, `a;'"=1`},
		{"001-refunds", "001-refunds"}, {"a,\"b\"\r\n=c", `a,"b" =c`}, {"été\x1b[2J\u202e", `été\u001b[2J\u202e`},
	}
	var entries []ledger.Entry
	for i, c := range cells {
		at := time.Date(2026, 3, 1+i, 23, 59, 59, 5e8, time.UTC)
		entries = append(entries, ledger.Entry{Key: c[0], Kind: ledger.Reject, At: at, Claim: c[0], Reason: c[0]})
	}
	_, err := storetest.Open(t, store.Config{Dir: "d"}).Append(t.Context(), store.Filter{Repo: 1}, 0, entries)
	b.ok(err)

	rows, err := csv.NewReader(strings.NewReader(b.run(0, "audit --data d --format csv"))).ReadAll()
	b.ok(err)
	for i, c := range cells {
		for _, column := range []string{"claim", "detail"} {
			if got := rows[1+i][slices.Index(rows[0], column)]; got != c[1] {
				t.Errorf("%s %q: got %q, want %q", column, c[0], got, c[1])
			}
		}
	}
	if table := b.run(0, "audit --data d"); strings.ContainsAny(table, "\x1b\r\u202e") || strings.Count(table, "\n") != len(cells)+3 {
		t.Errorf("the table is not a safe line for each entry:\n%q", table)
	}

	b.run(0, "audit --data d --since 2026-03-02 --until 2026-03-03", `^Entries: 2\.`)
	b.run(0, "audit --data d --until 2026-03-02T00:59:59+01:00", `^Entries: 1\.`)
	for args, want := range map[string]string{
		"--since yesterday":                     "such as 2026-01-31",
		"--since 2026-03-02 --until 2026-03-01": "swap them",
		"--format xml":                          "table, jsonl or csv",
		"--format csv --summary":                "text only",
		"--format jsonl":                        "holds no signing key",
		"--repo acme/typo":                      "knows no repository",
		"--data typo":                           "no database in typo",
	} {
		b.run(2, "audit --data d "+args, want)
	}
}

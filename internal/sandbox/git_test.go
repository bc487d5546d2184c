package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

func TestPushMovesPullRequestBeforeGitReturns(t *testing.T) {
	w := start(t)
	c := w.clone(w.as("agent").GitURL())
	first := c.commit(files{"specs/a.md": "one\n"})
	c.git("push", "origin", "HEAD:refs/heads/feat/a")
	hooks := w.drain()
	w.want(w.only(hooks, "push"), "created", "true", "sender.login", "agent[bot]", "commits.0.added", `["specs/a.md"]`)
	w.want(w.only(hooks, "check_suite.requested"), "check_suite.head_sha", first)
	w.call(201, "agent", "POST ~/pulls", body{"head": "feat/a", "base": "main", "title": "A", "draft": true})
	w.want(w.hook("pull_request.opened"), "pull_request.user.type", "Bot", "pull_request.draft", "true")

	// Past a megabyte, git probes first and then sends in chunks.
	noise := make([]byte, 2<<20)
	rand.Read(noise)
	second := c.commit(files{"noise.bin": string(noise)})
	c.git("push", "origin", "HEAD:feat/a")
	w.want(w.get("~/pulls/1"), "head.sha", second, "commits", "2")
	w.want(w.hook("pull_request.synchronize"), "before", first, "after", second)
	w.want(w.get("~/contents/noise.bin?ref=feat/a"), "encoding", "none", "content", "")

	c.git("push", "--force", "origin", first+":feat/a")
	w.want(w.hook("push"), "forced", "true")
	w.want(w.get("~/activity?ref=feat/a"), "#.activity_type", `["force_push","push","branch_creation"]`, "0.actor.login", "agent[bot]")

	byAPI := w.write("dev", "feat/a", files{"a.b": "x", "a/b": "y"})
	c.git("fetch", "origin", "pull/1/head")
	if got := c.git("rev-parse", "FETCH_HEAD"); got != byAPI {
		t.Errorf("fetched %s, want %s", got, byAPI)
	}
	c.git("fsck", "--strict")
	c.git("push", "origin", ":feat/a")
	w.want(w.hook("pull_request.closed"), "pull_request.merged", "false")
}

func TestWhoMayPush(t *testing.T) {
	w := start(t)
	remote := func(login string) string {
		return strings.Replace(w.URL(), "//", "//"+login+":x@", 1) + "/acme/shop.git"
	}
	c := w.clone(w.URL()+"/acme/shop", "--depth=1")
	head := c.commit(files{"a": "a\n"})
	for i, login := range []string{"agent", "agent[bot]", "agent%5Bbot%5D"} {
		c.git("push", remote(login), fmt.Sprintf("HEAD:refs/heads/b%d", i))
		w.want(w.hook("push"), "sender.login", "agent[bot]")
	}
	c.refused("403", "push", remote("outsider"), "HEAD:refs/heads/x")
	c.refused("403", "push", remote("triager"), "HEAD:refs/heads/x")
	c.refused("Authentication failed", "push", remote("nobody"), "HEAD:refs/heads/x")
	c.refused("through a pull request", "push", remote("api-owner"), "HEAD:main")
	c.refused("hidden ref", "push", remote("owner"), "HEAD:refs/pull/1/head")
	c.refused("conflicts with an existing ref", "push", remote("dev"), "HEAD:refs/heads/b0/x")
	c.refused("current branch", "push", remote("owner"), ":main")
	c.git("push", remote("owner"), "HEAD:main")
	w.want(w.get("~/branches/main"), "commit.sha", head, "protected", "true", "commit.author.login", "dev")
}

func TestFork(t *testing.T) {
	w := start(t)
	fork, err := w.as("outsider").Fork(t.Context())
	w.ok(err)
	c := w.clone(fork.GitURL())
	head := c.commit(files{"fix.go": "package fix\n"})
	c.git("push", "origin", "HEAD:refs/heads/fix")
	if hooks := w.drain(); len(hooks) != 0 {
		t.Errorf("the App heard from a fork: %v", hooks)
	}
	_, err = w.as("outsider").Open(t.Context(), user.NewPull{Head: "outsider:fix"})
	w.ok(err)
	w.want(w.hook("pull_request.opened"), "pull_request.head.repo.full_name", "outsider/shop")
	w.want(w.get("~/compare/main..."+head), "files.0.filename", "fix.go")
	w.want(w.get("/repos/outsider/shop/contents/fix.go?ref=fix"), "size", "12")
	w.call(403, w.app, "PUT /repos/outsider/shop/contents/x", body{"message": "m", "content": "", "branch": "fix"})
	w.want(w.graph(w.app, commitMutation, commitInput("outsider/shop", "fix", head)), "errors.0.type", "FORBIDDEN")
	w.check(head, "success")
	w.want(w.hook("check_run.completed"), "check_run.pull_requests", "[]", "check_run.check_suite.head_branch", "null")
	head = w.commit(sandbox.Commit{Login: "outsider", Repo: fork.Repo, Branch: "fix", Files: files{"b": "b"}})
	w.want(w.hook("pull_request.synchronize"), "after", head)
}

func TestRestartKeepsEverything(t *testing.T) {
	dir := t.TempDir()
	w := startWith(t, sandbox.Options{Dir: dir})
	atStart, err := os.ReadFile(filepath.Join(dir, "sandbox.state"))
	w.ok(err)
	head := w.open("a", files{"a": "a\n"})
	w.call(202, "dev", "POST ~/forks", body{})
	comment := w.call(201, "dev", "POST ~/issues/1/comments", body{"body": "hello"}).Get("id")
	run, app, token := w.check(head, "success"), w.App(), w.app
	w.drain()
	w.ok(w.Close())

	w = startWith(t, sandbox.Options{Dir: dir})
	if w.App() != app {
		t.Error("the App's credentials changed")
	}
	w.want(w.call(200, token, "GET ~/issues/comments/"+comment.Raw, nil).Result, "body", "hello")
	w.want(w.get("~/check-runs/"+run), "head_sha", head, "url", w.URL()+"/api/v3/repos/acme/shop/check-runs/"+run)
	w.call(200, "dev", "PUT ~/pulls/1/merge", nil)
	w.clone(w.as("dev").GitURL()).git("cat-file", "-e", head)
	w.clone(w.as("dev").In("dev/shop").GitURL()).git("fsck")
	w.open("b", files{"b": "b\n"})
	used := w.get("~/pulls/2").Get("id").Int()
	w.ok(w.Close())

	// A killed sandbox leaves the file as it was at its start.
	w.ok(os.WriteFile(filepath.Join(dir, "sandbox.state"), atStart, 0o600))
	w = startWith(t, sandbox.Options{Dir: dir})
	w.open("c", files{"c": "c\n"})
	if p := w.get("~/pulls").Get("0"); p.Get("number").Int() <= 2 || p.Get("id").Int() <= used {
		t.Errorf("number %s or id %s was used before", p.Get("number"), p.Get("id"))
	}
}

func TestStartUp(t *testing.T) {
	damaged := t.TempDir()
	if err := os.WriteFile(filepath.Join(damaged, "sandbox.state"), []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, opts := range map[string]sandbox.Options{
		"loopback": {InMemory: true, Listen: ":0"}, "data folder is needed": {}, "sandbox.state is damaged": {Dir: damaged},
	} {
		if _, err := sandbox.New(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	w := start(t)
	if w.SetAppURL("localhost:8080") == nil {
		t.Error("a URL with no scheme was accepted")
	}
	path, err := w.WriteAppEnv()
	w.ok(err)
	env, err := os.ReadFile(path)
	w.ok(err)
	keyFile := filepath.Join(filepath.Dir(path), "app.pem")
	key, err := os.ReadFile(keyFile)
	w.ok(err)
	info, err := os.Stat(path)
	w.ok(err)
	want := fmt.Sprintf("SPECWARRANT_GITHUB_URL=%s\nSPECWARRANT_APP_ID=%d\n"+
		"SPECWARRANT_PRIVATE_KEY_FILE=%s\nSPECWARRANT_WEBHOOK_SECRET=%s\nSPECWARRANT_CLIENT_ID=%s\nSPECWARRANT_CLIENT_SECRET=%s\n",
		w.URL(), w.App().ID, keyFile, w.App().WebhookSecret, w.App().ClientID, w.App().ClientSecret)
	if string(env) != want || string(key) != w.App().PrivateKeyPEM || info.Mode().Perm() != 0o600 {
		t.Errorf("app.env has mode %v and holds\n%s", info.Mode(), env)
	}
}

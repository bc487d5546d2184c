package contract

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/user"
)

// startSandbox prepares a sandbox as a person would a scratch repository, and returns the settings that name it.
func startSandbox(t *testing.T) (*sandbox.Server, func(string) string) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	box, err := sandbox.New(sandbox.Options{InMemory: true})
	check(err)
	t.Cleanup(func() { check(box.Close()) })
	conform.WatchIfPresent(t, box)
	// With no pauses between the writes, only the hour's limit may refuse one.
	box.SetFaults(sandbox.Faults{RateLimits: true, RateMinuteMS: 10})

	open := func(as user.Client, head string) string {
		_, err := as.Write(t.Context(), "work", map[string]string{as.Login + ".txt": "Text\n"})
		check(err)
		number, err := as.In(sandbox.Repo).Open(t.Context(), user.NewPull{Head: head})
		check(err)
		return fmt.Sprint(number)
	}
	fork, err := user.New(box.URL(), "outsider").Fork(t.Context())
	check(err)
	keyFile := filepath.Join(t.TempDir(), "app.pem")
	check(os.WriteFile(keyFile, []byte(box.App().PrivateKeyPEM), 0o600))
	settings := map[string]string{
		"URL": box.URL(), "REPO": sandbox.Repo, "APP_ID": fmt.Sprint(box.App().ID), "KEY_FILE": keyFile,
		"ADMIN_TOKEN": "owner", "REVIEWER_TOKEN": "dev", "APP_USER_TOKEN": "dev@someapp", "SPEND_WRITES": "1",
		"FORK_PR": open(fork, "outsider:work"), "COPILOT_PR": open(user.New(box.URL(), "copilot"), "work"),
	}
	return box, func(name string) string { return settings[strings.TrimPrefix(name, prefix)] }
}

func named(name string) assumption {
	return assumptions[slices.IndexFunc(assumptions, func(a assumption) bool { return a.name == name })]
}

func connectTo(t *testing.T, getenv func(string) string) *target {
	t.Helper()
	on, err := connect(t.Context(), getenv)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(on.close)
	on.hurry()
	return on
}

func TestAGitHubThatDiffersIsFoundOut(t *testing.T) {
	for name, tc := range map[string]struct {
		faults sandbox.Faults
		want   outcome
	}{
		"through-an-app": {sandbox.Faults{HideViaApp: true}, contradicted},
		"copilot":        {sandbox.Faults{ForbiddenFields: []string{"timelineItems", "reviews"}}, contradicted},
		"queries":        {sandbox.Faults{Calls: []sandbox.CallFault{{Body: "mergeQueue", Status: 400, Times: -1}}}, contradicted},
		"updated-at":     {sandbox.Faults{LoseWebhooks: 1}, undecided},
		"rerun":          {sandbox.Faults{Calls: []sandbox.CallFault{{Path: "/rerequest", Status: 500}}}, undecided},
	} {
		t.Run(name, func(t *testing.T) {
			box, getenv := startSandbox(t)
			on := connectTo(t, getenv)
			on.patience = 100 * time.Millisecond
			before := on.inventory(t.Context(), t)
			box.SetFaults(tc.faults)
			if r := on.run(t.Context(), named(name)); r.outcome != tc.want || r.leftOver != nil {
				t.Errorf("got %+v, want %s", r, tc.want)
			}
			if after := on.inventory(t.Context(), t); !slices.Equal(before, after) {
				t.Errorf("the repository had %v, and has %v", before, after)
			}
		})
	}
}

func TestAnInterruptedTrialCleansUp(t *testing.T) {
	_, getenv := startSandbox(t)
	on := connectTo(t, getenv)
	before := on.inventory(t.Context(), t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var during []string
	r := on.run(ctx, assumption{try: func(tr *trial) {
		p, _ := enqueue(tr, tr.id)
		tr.label(tr.asAdmin, p)
		during = on.inventory(ctx, t)
		interrupt()
		tr.commit(p.branch, "second.txt")
	}})
	after := on.inventory(t.Context(), t)
	if r.outcome != undecided || len(during) <= len(before) || !slices.Equal(before, after) {
		t.Errorf("got %+v. The repository had %v, then %v, and has %v", r, before, during, after)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	_, getenv := startSandbox(t)
	for _, bad := range []struct{ name, value string }{
		{"URL", ""}, {"URL", "no address"}, {"REPO", ""}, {"REPO", "shop"}, {"APP_ID", "one"},
		{"KEY_FILE", filepath.Join(t.TempDir(), "absent.pem")}, {"ADMIN_TOKEN", "nobody"}, {"ADMIN_TOKEN", "dev"},
	} {
		_, err := connect(t.Context(), func(name string) string {
			if name == prefix+bad.name {
				return bad.value
			}
			return getenv(name)
		})
		if err == nil || !strings.Contains(err.Error(), prefix+bad.name) {
			t.Errorf("%s=%s gives %v", bad.name, bad.value, err)
		}
	}
	if isTold([]string{"GH_TOKEN=x", "SPECWARRANT_GITHUB_URL=x", prefix + "URL="}) || !isTold([]string{prefix + "REPO=a/b"}) {
		t.Error("only the suite's own settings may lead it away from the sandbox")
	}
}

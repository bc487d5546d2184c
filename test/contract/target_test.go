package contract

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	rest "github.com/google/go-github/v62/github"

	"specwarrant/internal/github"
)

const prefix = "SPECWARRANT_CONTRACT_"

// isTold reports whether any setting is given. With only some of them the suite fails, and does not fall back on the sandbox.
func isTold(environ []string) bool {
	return slices.ContainsFunc(environ, func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		return strings.HasPrefix(name, prefix) && value != ""
	})
}

// target is a scratch repository, and the accounts that act on it.
type target struct {
	endpoints github.Endpoints
	repo      github.Repository
	// setting reads one of the suite's settings, named without the prefix.
	setting func(name string) string

	// product is the App's own client, so that the trials send the very requests that the server does.
	product *github.App
	appID   int64
	// asApp has the App's JWT, asBot its installation's token, and asAdmin a person's.
	asApp, asBot, asAdmin *rest.Client

	// start is the default branch's tip. No trial changes that branch.
	start string
	// patience is how long an effect may take, and pause the time that is left between two writes or two looks.
	patience, pause time.Duration
}

// connect has no default for the address, so it reaches only a GitHub that it is told of. It writes nothing.
func connect(ctx context.Context, getenv func(string) string) (*target, error) {
	on := &target{patience: 2 * time.Minute, pause: time.Second}
	on.setting = func(name string) string { return strings.TrimSpace(getenv(prefix + name)) }
	for _, name := range []string{"URL", "REPO", "APP_ID", "KEY_FILE", "ADMIN_TOKEN"} {
		if on.setting(name) == "" {
			return nil, fmt.Errorf("%s%s is not set; docs/contract.md lists the settings", prefix, name)
		}
	}
	var err error
	on.endpoints, err = github.Locate(on.setting("URL"))
	if err != nil {
		return nil, fmt.Errorf("%sURL: %w", prefix, err)
	}
	on.repo, err = github.ParseRepository(on.setting("REPO"))
	if err != nil {
		return nil, fmt.Errorf("%sREPO: %w", prefix, err)
	}
	on.appID, err = strconv.ParseInt(on.setting("APP_ID"), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%sAPP_ID is not a number", prefix)
	}
	key, err := os.ReadFile(on.setting("KEY_FILE"))
	if err != nil {
		return nil, fmt.Errorf("%sKEY_FILE: %w", prefix, err)
	}
	signer, err := ghinstallation.NewAppsTransport(http.DefaultTransport, on.appID, key)
	if err != nil {
		return nil, fmt.Errorf("%sKEY_FILE: %w", prefix, err)
	}
	signer.BaseURL = on.endpoints.REST
	on.asApp, on.asAdmin = on.client(signer), on.person(on.setting("ADMIN_TOKEN"))
	if err := on.findRepository(ctx); err != nil {
		return nil, err
	}
	bot := ghinstallation.NewFromAppsTransport(signer, on.repo.Installation)
	bot.InstallationTokenOptions = &rest.InstallationTokenOptions{RepositoryIDs: []int64{on.repo.ID}}
	on.asBot = on.client(bot)
	on.product, err = github.New(github.Config{URL: on.endpoints.Web, AppID: on.appID, PrivateKey: key})
	return on, err
}

func (on *target) findRepository(ctx context.Context) error {
	owner, name := on.repo.Owner, on.repo.Name
	about, _, err := on.asAdmin.Repositories.Get(ctx, owner, name)
	if err != nil {
		return fmt.Errorf("read %s with %sADMIN_TOKEN: %w", on.repo, prefix, err)
	}
	if !about.GetPermissions()["admin"] {
		return fmt.Errorf("%sADMIN_TOKEN is not that of an admin of %s", prefix, on.repo)
	}
	installation, _, err := on.asApp.Apps.FindRepositoryInstallation(ctx, owner, name)
	if err != nil {
		return fmt.Errorf("find the App's installation on %s: %w", on.repo, err)
	}
	tip, _, err := on.asAdmin.Git.GetRef(ctx, owner, name, "heads/"+about.GetDefaultBranch())
	if err != nil {
		return fmt.Errorf("%s needs a first commit: %w", on.repo, err)
	}
	on.repo.ID, on.repo.Installation, on.start = about.GetID(), installation.GetID(), tip.GetObject().GetSHA()
	return nil
}

func (on *target) client(transport http.RoundTripper) *rest.Client {
	c := rest.NewClient(&http.Client{Transport: transport, Timeout: 30 * time.Second})
	c.BaseURL, _ = url.Parse(on.endpoints.REST + "/") // Locate has parsed it.
	return c
}

func (on *target) person(token string) *rest.Client {
	return on.client(http.DefaultTransport).WithAuthToken(token)
}

// hurry suits a GitHub on which everything takes effect at once.
func (on *target) hurry() { on.patience, on.pause = 20*time.Second, time.Millisecond }

func (on *target) close() { on.product.Close() }

// inventory names the branches, open pull requests, labels and rulesets, up to 100 of each.
func (on *target) inventory(ctx context.Context, t *testing.T) (items []string) {
	t.Helper()
	for _, kind := range []string{"branches", "pulls", "labels", "rulesets"} {
		var list []struct{ Name, Title string }
		if err := send(ctx, on.asAdmin, http.MethodGet, "repos/"+on.repo.String()+"/"+kind+"?per_page=100", nil, &list); err != nil {
			t.Logf("could not list the %s: %v", kind, err)
		}
		for _, item := range list {
			items = append(items, kind+": "+item.Name+item.Title)
		}
	}
	return items
}

// send is for the routes and fields that go-github lacks.
func send(ctx context.Context, c *rest.Client, method, path string, in, out any) error {
	req, err := c.NewRequest(method, path, in)
	if err == nil {
		_, err = c.Do(ctx, req, out)
	}
	return err
}

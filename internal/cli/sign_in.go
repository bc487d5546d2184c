package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"specwarrant/internal/github"
)

var (
	errNoToken  = errors.New("found no GitHub token")
	errBadToken = fmt.Errorf("%w; set GH_TOKEN to a valid one (GH_ENTERPRISE_TOKEN for an Enterprise Server), or run `gh auth login`",
		github.ErrToken)
	errFineGrained = errors.New("a fine-grained token cannot read the checks of a private repository, and no permission allows it; " +
		"use `gh auth login`, a classic token with the repo scope, or an App's token")
)

// signIn returns a client with the user's own token, which the caller closes.
func signIn(ctx context.Context, at github.Endpoints, chosen bool) (*github.Caller, error) {
	token, err := findToken(ctx, at, chosen)
	if err != nil {
		return nil, err
	}
	return github.NewCaller(at, token)
}

// findToken returns the user's token for one GitHub.
// chosen is true for an address from a setting, and false for one that only a git remote gave.
func findToken(ctx context.Context, at github.Endpoints, chosen bool) (string, error) {
	_, host, _ := strings.Cut(at.Web, "://")
	token, advice := cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN")), "set GH_TOKEN"
	own := cmp.Or(os.Getenv("GH_ENTERPRISE_TOKEN"), os.Getenv("GITHUB_ENTERPRISE_TOKEN"))
	switch ghHost := os.Getenv("GH_HOST"); {
	case !at.IsEnterpriseServer():
	case chosen:
		// Whoever sets the address and the token means them to go together, as Actions does on an Enterprise Server.
		token = cmp.Or(own, token)
	case strings.EqualFold(ghHost, host):
		token, advice = own, "GH_TOKEN is for github.com, so set GH_ENTERPRISE_TOKEN"
	case ghHost != "":
		token, advice = "", "GH_HOST names another host, so set it to this one"
	case own != "" && storedToken(ctx, host) != "":
		token = own
	default:
		// A remote can be on any host at all, and the variable does not say which server its token is for.
		token, advice = "", "if that is an SSH alias, set GITHUB_API_URL; "+
			"if it is your Enterprise Server, set GH_ENTERPRISE_TOKEN and GH_HOST="+host
	}
	if token == "" {
		token = storedToken(ctx, host)
	}
	words := strings.Fields(token)
	if len(words) != 1 {
		return "", fmt.Errorf("%w for %s; %s, or run `gh auth login`", errNoToken, host, advice)
	}
	return words[0], nil
}

// storedToken is what gh keeps for a host, or "". It hides the variables that were passed over, which gh would print instead.
func storedToken(ctx context.Context, host string) string {
	gh := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname="+host)
	gh.Env = append(gh.Environ(), "GH_TOKEN=", "GITHUB_TOKEN=", "GH_ENTERPRISE_TOKEN=", "GITHUB_ENTERPRISE_TOKEN=")
	out, err := gh.Output()
	if err != nil {
		return ""
	}
	return string(out)
}

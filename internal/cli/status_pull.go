package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"specwarrant/internal/github"
	"specwarrant/internal/local/checkout"
)

const pullHelp = `PR is a number, #N or a URL. Without it, the pull request is the current branch's.
GitHub's address is $GITHUB_API_URL, or else that of the git remote. The token is
$GH_TOKEN, $GITHUB_TOKEN, or what "gh auth token" prints. For an Enterprise Server
$GH_ENTERPRISE_TOKEN and $GITHUB_ENTERPRISE_TOKEN come first, if $GITHUB_API_URL or
$GH_HOST names it or gh is signed in to it. The other two variables count there
only if $GITHUB_API_URL names it.`

// locateGitHub prefers GITHUB_API_URL to the address given.
func locateGitHub(otherwise string) (github.Endpoints, error) {
	at, err := github.Locate(cmp.Or(os.Getenv("GITHUB_API_URL"), otherwise))
	if err != nil {
		return at, fmt.Errorf("GitHub's address (GITHUB_API_URL): %w", err)
	}
	return at, nil
}

// follower finds a pull request and reads its check, with the user's token.
type follower struct {
	github *github.Caller
	// local is nil outside a working tree. remotes holds those of one GitHub.
	local   *checkout.Repo
	remotes []checkout.Remote
	// repo and number are zero until they are given or found.
	repo   github.Repository
	number int
}

func addRepoFlag(cmd *cobra.Command) {
	cmd.Flags().String("repo", "", "the `OWNER/REPO` that holds the pull request (default: found from the git remotes)")
}

// locate finds the GitHub that a command is about. It returns a follower that knows only the working tree.
func locate(ctx context.Context) (at github.Endpoints, f *follower, err error) {
	f = &follower{}
	site := "https://github.com"
	f.local, err = checkout.Open(ctx, ".")
	if err == nil {
		f.remotes, err = f.local.Remotes(ctx)
	}
	if err != nil && !errors.Is(err, checkout.ErrNoRepository) {
		return at, nil, err
	}
	if len(f.remotes) > 0 {
		site = f.remotes[0].Site
		f.remotes = slices.DeleteFunc(f.remotes, func(r checkout.Remote) bool { return r.Site != site })
	}
	at, err = locateGitHub(site)
	return at, f, err
}

// follow makes no call to GitHub. The caller closes the follower's client.
func follow(cmd *cobra.Command, args []string) (*follower, error) {
	at, f, err := locate(cmd.Context())
	if err != nil {
		return nil, err
	}
	name := cmd.Flag("repo").Value.String()
	if len(args) > 0 {
		var inURL string
		inURL, f.number, err = parsePull(args[0], at)
		if err != nil {
			return nil, err
		}
		name = cmp.Or(inURL, name)
	}
	if name != "" {
		f.repo, err = github.ParseRepository(name)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case len(f.remotes) == 0 && (name == "" || f.number == 0):
		return nil, errors.New("no git remote here names a repository on GitHub; " +
			"give the pull request's URL, or its number and --repo OWNER/REPO")
	case f.number == 0 && f.local.Branch == "":
		return nil, errors.New("no branch is checked out; give the pull request's number")
	}
	f.github, err = signIn(cmd.Context(), at, os.Getenv("GITHUB_API_URL") != "")
	return f, err
}

// parsePull reads a PR argument. A URL never chooses where the token is sent.
func parsePull(arg string, at github.Endpoints) (repo string, number int, err error) {
	digits := strings.TrimPrefix(arg, "#")
	if u, err := url.Parse(arg); err == nil && u.Host != "" {
		if its, err := github.Locate(u.Scheme + "://" + u.Host); err != nil || its != at {
			return "", 0, fmt.Errorf("that pull request is on %s, not %s; set GITHUB_API_URL to use another GitHub", u.Host, at.Web)
		}
		if m := regexp.MustCompile(`^/([^/]+/[^/]+)/pull/(\d+)(/|$)`).FindStringSubmatch(u.Path); m != nil {
			repo, digits = m[1], m[2]
		}
	}
	number, err = strconv.Atoi(digits)
	if err != nil || number < 1 {
		return "", 0, fmt.Errorf("%.200q is not a pull request; give its number, #N or URL", arg)
	}
	return repo, number, nil
}

// finalError is one that trying again would not mend.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// find fills in the repository and the number.
func (f *follower) find(ctx context.Context) error {
	if f.number != 0 && f.repo.Name != "" {
		return nil
	}
	bases, err := f.bases(ctx)
	if err != nil {
		return err
	}
	if f.number != 0 {
		f.repo = bases[0].Repo
		return nil
	}
	var closed func()
	for _, remote := range f.remotes {
		for _, base := range bases {
			if remote.Pull != 0 && strings.EqualFold(remote.Repo, base.Repo.String()) {
				f.repo, f.number = base.Repo, remote.Pull
				return nil
			}
			pulls, err := f.pullsFrom(ctx, base, remote)
			if err != nil {
				return err
			}
			open := slices.DeleteFunc(slices.Clone(pulls), func(p github.Outline) bool { return !p.Open })
			switch {
			case len(open) > 1:
				return finalError{fmt.Errorf("branch %s has several open pull requests, such as #%d and #%d; name one",
					f.local.Branch, open[0].Number, open[1].Number)}
			case len(open) == 1:
				f.repo, f.number = base.Repo, open[0].Number
				return nil
			case len(pulls) > 0 && closed == nil:
				closed = func() { f.repo, f.number = base.Repo, pulls[0].Number }
			}
		}
	}
	if closed == nil {
		return finalError{fmt.Errorf("%s has no pull request from branch %s; push the branch and open one, as a draft if you like",
			bases[0].Repo, f.local.Branch)}
	}
	closed()
	return nil
}

// bases lists the repositories that may hold the pull request, a fork's parent before the fork.
func (f *follower) bases(ctx context.Context) ([]github.About, error) {
	if f.repo.Name != "" {
		about, err := f.github.Repo(f.repo).About(ctx)
		return []github.About{about}, err
	}
	var bases []github.About
	var denied error
	for i, remote := range f.remotes {
		repo, err := github.ParseRepository(remote.Repo)
		if err != nil {
			return nil, finalError{err}
		}
		about, err := f.github.Repo(repo).About(ctx)
		if github.Denied(err) {
			denied = err
			continue
		} else if err != nil {
			return nil, err
		}
		// A remote's address outlives a rename, and a search by the old owner finds nothing.
		f.remotes[i].Repo = about.Repo.String()
		for _, base := range []github.About{{Repo: about.Parent, DefaultBranch: about.DefaultBranch}, about} {
			if base.Repo.ID != 0 && !slices.ContainsFunc(bases, func(b github.About) bool { return b.Repo == base.Repo }) {
				bases = append(bases, base)
			}
		}
	}
	if len(bases) == 0 {
		return nil, denied
	}
	return bases, nil
}

func (f *follower) pullsFrom(ctx context.Context, base github.About, remote checkout.Remote) ([]github.Outline, error) {
	owner, _, _ := strings.Cut(remote.Repo, "/")
	for _, branch := range remote.Branches {
		if !f.mayBePushedAs(branch, base.DefaultBranch) {
			continue
		}
		if pulls, err := f.github.Repo(base.Repo).PullsFrom(ctx, owner, branch); err != nil || len(pulls) > 0 {
			return pulls, err
		}
	}
	return nil, nil
}

// mayBePushedAs leaves out the default branch, which a branch tracks merely for having started there.
func (f *follower) mayBePushedAs(branch, defaultBranch string) bool {
	return branch == f.local.Branch || branch != defaultBranch
}

// checkedOut reports whether the current branch is the pull request's own.
func (f *follower) checkedOut(pull github.Outline) bool {
	return slices.ContainsFunc(f.remotes, func(r checkout.Remote) bool {
		tracksPull := r.Pull == pull.Number && strings.EqualFold(r.Repo, f.repo.String())
		hasBranch := strings.EqualFold(r.Repo, pull.HeadRepo.String()) && slices.Contains(r.Branches, pull.Branch)
		pushedAsBranch := hasBranch && f.mayBePushedAs(pull.Branch, pull.DefaultBranch)
		return tracksPull || pushedAsBranch
	})
}

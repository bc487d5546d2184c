package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/text"
	"specwarrant/internal/github"
)

const needContents = "Let the App, or your token, read the repository's contents and the organization's members."

// files examines the policy and CODEOWNERS on the default branch. It returns
// the policy as the server applies it, and whether that could be read.
func (e *exam) files(ctx context.Context, open func(github.Repository) *github.Repo, name github.Repository) (gate.Policy, bool) {
	const question = "The policy and CODEOWNERS"
	repo := open(name)
	home, files, err := defaultFiles(ctx, repo)
	if err != nil {
		e.unknown(question, err, needContents)
		return gate.Policy{}, false
	}
	e.owners(ctx, repo, home.DefaultTip, files)

	own, ownRead := e.policy(ctx, repo, config.PolicyPath, files.Blob(config.PolicyPath))
	floor, floorRead := e.policy(ctx, open(home.Floor.Repo), home.Floor.Path, home.Floor.Blob)
	if !ownRead || !floorRead {
		return gate.Policy{}, false
	}
	policy := config.Merge(floor, own)
	const initFix = "Run `specwarrant init` and merge the policy, or set SPECWARRANT_UNCONFIGURED to enforce."
	switch unconfigured := own == nil && floor == nil; {
	case unconfigured && e.App == nil:
		e.unknown("What the server does where, as here, there is no policy", errNoAccess, needApp)
	case unconfigured && e.Settings.Unconfigured != "enforce":
		e.problem(initFix, "There is no policy, and the server is set to %s such a repository, so nothing is judged or blocked.",
			e.Settings.Unconfigured)
	case unconfigured:
		e.fine("There is no policy, so the defaults are enforced.")
	case policy.Observe:
		e.problem("Set `mode: enforce` once the reports look right.", "The policy is in observe mode, so the check blocks nothing.")
	default:
		e.fine("The policy is valid, and is enforced.")
	}
	e.people(ctx, repo, policy)
	if e.Settings.WriteBack == "false" {
		if floor.AsksForWriteBack() || own.AsksForWriteBack() {
			e.problem("Remove that key. Or give the App `contents: write`, and set SPECWARRANT_WRITE_BACK=true.",
				"The policy or the floor asks for `approval.write_back: true`, and this server commits nothing.")
		}
		policy.Approval.WriteBack = false
	}
	return policy, true
}

// defaultFiles returns where the default branch and the floor are, and the files on that branch.
func defaultFiles(ctx context.Context, repo *github.Repo) (github.Listing, *tree.Tree, error) {
	home, err := repo.OpenPulls(ctx)
	files := tree.Build("", nil)
	if err == nil && home.DefaultTip != "" {
		files, err = repo.Tree(ctx, home.DefaultTip)
	}
	return home, files, err
}

func read(ctx context.Context, repo *github.Repo, sha string) (change.Blob, error) {
	blobs, err := repo.Blobs(ctx, []string{sha})
	return blobs[sha], err
}

// policy reads a policy file. Where there is none it returns nil and true.
func (e *exam) policy(ctx context.Context, repo *github.Repo, path, sha string) (file *config.PolicyFile, ok bool) {
	if sha == "" {
		return nil, true
	}
	blob, err := read(ctx, repo, sha)
	if err != nil {
		e.unknown("Whether "+path+" is valid", err, needContents)
		return nil, false
	}
	file, err = config.ReadPolicy(blob.Data)
	if blob.Size > change.MaxBlob {
		err = errors.New("the file is too large")
	}
	if err == nil {
		return file, true
	}
	if at, located := errors.AsType[*text.Error](err); located {
		path, err = fmt.Sprintf("%s:%d", path, at.Line), errors.New(at.Message)
	}
	e.problem("Fix it in a pull request. Until then its last good version applies, and with none all else is blocked.",
		"The policy is broken: %s of %s: %v.", path, repo.Repository, err)
	return nil, false
}

// owners gives the lines that the App skips, and the owners that GitHub does not accept.
func (e *exam) owners(ctx context.Context, repo *github.Repo, tip string, files *tree.Tree) {
	i := slices.IndexFunc(owners.Paths, func(path string) bool { return files.Blob(path) != "" })
	if i < 0 {
		e.fine("There is no CODEOWNERS file, so the policy's approvers, or else the admins, approve.")
		return
	}
	path := owners.Paths[i]
	e.unlessFaulted(path+" is valid.", func() {
		blob, err := read(ctx, repo, files.Blob(path))
		file := owners.Parse(path, blob.Data)
		if blob.Size >= owners.MaxBytes {
			file = owners.Oversized(path)
		}
		for _, skipped := range file.Errors {
			e.problem("Fix that line in a pull request.", "%s:%d: %s.", path, skipped.Line, skipped.Message)
		}
		var faults []github.OwnerError
		if err == nil {
			faults, err = repo.Protection.OwnerErrors(ctx, tip)
		}
		if err != nil {
			e.unknown("Whether the owners in "+path+" are valid", err, needContents)
		}
		for _, f := range slices.Compact(faults) {
			if !slices.ContainsFunc(file.Errors, func(skipped text.Error) bool { return skipped.Line == f.Line }) {
				e.problem(needWrite, "%s:%d: %s in %q.", path, f.Line, f.Kind, strings.TrimSpace(f.Source))
			}
		}
	})
}

const needWrite = "Name a user or a visible team that has write access, or grant that access."

// people finds the policy's approvers and overriders whom the gate would ignore.
func (e *exam) people(ctx context.Context, repo *github.Repo, policy gate.Policy) {
	names := slices.Concat(policy.Approvers, slices.Concat(policy.Overriders...))
	for _, rule := range policy.Rules {
		names = append(names, rule.Approvers...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if able, err := canApprove(ctx, repo, strings.TrimPrefix(name, "@")); err != nil {
			e.unknown("Whether "+name+", whom the policy names, can approve", err, needContents)
		} else if !able && repo.Installation == 0 {
			// GitHub hides a team from a token that may not read it just as if it did not exist.
			e.unknown("Whether "+name+", whom the policy names and this token cannot see as a writer, can approve", errNoAccess, needApp)
		} else if !able {
			e.problem(needWrite, "The policy names %s, who is not a person, or a team of people, with write access.", name)
		}
	}
}

func canApprove(ctx context.Context, repo *github.Repo, name string) (bool, error) {
	if strings.Contains(name, "/") {
		team, err := repo.Team(ctx, name, 0)
		return team.Write && len(team.Members) > 0, err
	}
	user, err := repo.User(ctx, name, 0)
	return user.Write && !user.Bot, err
}

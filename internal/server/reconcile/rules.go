package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/text"
	"specwarrant/internal/github"
)

const (
	modeEnforce = "enforce"
	modeObserve = "observe"
	modeIgnore  = "ignore"
)

// maxVersions is how far back a broken policy's history is searched for a good version.
const maxVersions = 30

// policyFile is a policy as it applies: the file itself or, with fault, its last good version.
type policyFile struct {
	file  *config.PolicyFile
	fault *gate.Fault
}

// ruleFiles names the files that rule a pull request, by blob.
type ruleFiles struct {
	policy, floor, owners, ownersPath string
}

func (f ruleFiles) String() string { return f.policy + " " + f.floor + " " + f.owners }

func findRules(ctx context.Context, gh *github.Repo, defaultTip, baseTip string, floor github.Floor) (ruleFiles, error) {
	var main, base *tree.Tree
	var g errgroup.Group
	g.Go(func() (err error) { main, err = gh.Tree(ctx, defaultTip); return err })
	g.Go(func() (err error) { base, err = gh.Tree(ctx, cmp.Or(baseTip, defaultTip)); return err })
	if err := g.Wait(); err != nil {
		return ruleFiles{}, fmt.Errorf("read the policy and CODEOWNERS: %w", err)
	}
	files := ruleFiles{policy: main.Blob(config.PolicyPath), floor: floor.Blob}
	for _, path := range owners.Paths {
		if files.owners = base.Blob(path); files.owners != "" {
			files.ownersPath = path
			break
		}
	}
	return files, nil
}

// readRules reads the policy from the default branch and CODEOWNERS from the base, never from the head.
func (p *pullSync) readRules(ctx context.Context) error {
	baseTip := p.pr.BaseTip
	if p.state.OwnersFromDefault = p.target() == p.pr.DefaultBranch; p.state.OwnersFromDefault {
		baseTip = p.pr.DefaultTip
	}
	files, err := findRules(ctx, p.gh, p.pr.DefaultTip, baseTip, p.pr.Floor)
	if err != nil {
		return err
	}
	var own, floor policyFile
	var g errgroup.Group
	g.Go(func() (err error) {
		own, err = p.policyAt(ctx, p.gh, p.pr.DefaultTip, config.PolicyPath, files.policy)
		return err
	})
	g.Go(func() (err error) {
		floor, err = p.policyAt(ctx, p.App.Repo(p.pr.Floor.Repo), "HEAD", p.pr.Floor.Path, files.floor)
		return err
	})
	g.Go(func() (err error) { p.facts.Owners, err = p.ownersIn(ctx, files); return err })
	if err := g.Wait(); err != nil {
		return err
	}

	// The repository that holds the floor is ruled by it once, and can mend it.
	if files.floor == files.policy && p.pr.Floor.Repo.ID == p.pr.Repo.ID {
		floor = policyFile{}
	}
	p.facts.Policy = config.Merge(floor.file, own.file)
	if own.fault != nil {
		p.facts.Faults = append(p.facts.Faults, *own.fault)
	}
	if floor.fault != nil {
		f := *floor.fault
		if p.pr.Floor.Repo.ID != p.pr.Repo.ID {
			f.File = p.pr.Floor.Repo.String() + ":" + f.File
		}
		p.facts.Faults = append(p.facts.Faults, f)
	}
	for _, e := range p.facts.Owners.Errors {
		p.facts.Faults = append(p.facts.Faults, gate.Fault{File: files.ownersPath, Line: e.Line, Message: e.Message})
	}
	p.state.Rules, p.state.Mode = files.String(), p.mode(files, p.facts.Policy)
	p.facts.Policy.Observe = p.state.Mode == modeObserve
	return nil
}

func (r *Reconciler) unconfigured() string { return cmp.Or(r.Unconfigured, modeEnforce) }

func (r *Reconciler) mode(files ruleFiles, policy gate.Policy) string {
	switch {
	case files.policy == "" && files.floor == "":
		return r.unconfigured()
	case policy.Observe:
		return modeObserve
	}
	return modeEnforce
}

func readBlob(ctx context.Context, gh *github.Repo, sha string) (change.Blob, error) {
	blobs, err := gh.Blobs(ctx, []string{sha})
	return blobs[sha], err
}

func (p *pullSync) ownersIn(ctx context.Context, files ruleFiles) (owners.File, error) {
	if files.owners == "" {
		return owners.File{}, nil
	}
	key := fmt.Sprint(p.gh.ID, files.ownersPath, files.owners)
	return p.owners.Get(ctx, key, func() (owners.File, error) {
		blob, err := readBlob(ctx, p.gh, files.owners)
		return owners.Parse(files.ownersPath, blob.Data), err
	})
}

func (r *Reconciler) policyAt(ctx context.Context, gh *github.Repo, ref, path, sha string) (policyFile, error) {
	if sha == "" {
		return policyFile{}, nil
	}
	read := func(key string, load func() (policyFile, error)) (policyFile, error) {
		return r.policies.Get(ctx, fmt.Sprint(gh.ID, " ", key), load)
	}
	parse := func(sha string) (policyFile, error) {
		return read(path+sha, func() (policyFile, error) { return parsePolicy(ctx, gh, path, sha) })
	}
	now, err := parse(sha)
	if err != nil || now.fault == nil {
		return now, err
	}
	// The same broken text can land twice, over different good versions, so the history is asked each time.
	commits, err := gh.History(ctx, ref, path, maxVersions)
	if err != nil {
		return policyFile{}, fmt.Errorf("find the last good %s: %w", path, err)
	}
	fault := *now.fault
	for _, commit := range commits {
		files, err := gh.Tree(ctx, commit)
		if err != nil {
			return policyFile{}, err
		}
		if files.Blob(path) == "" {
			continue
		}
		if old, err := parse(files.Blob(path)); err != nil || old.fault == nil {
			return policyFile{file: old.file, fault: &fault}, err
		}
	}
	fault.Fatal = true
	return policyFile{fault: &fault}, nil
}

func parsePolicy(ctx context.Context, gh *github.Repo, path, sha string) (policyFile, error) {
	blob, err := readBlob(ctx, gh, sha)
	if err != nil {
		return policyFile{}, fmt.Errorf("read %s: %w", path, err)
	}
	fault := gate.Fault{File: path, Line: 1, Message: "the file is too large"}
	if blob.Size <= change.MaxBlob {
		file, invalid := config.ReadPolicy(blob.Data)
		if invalid == nil {
			return policyFile{file: file}, nil
		}
		fault.Message = invalid.Error()
		if at, ok := errors.AsType[*text.Error](invalid); ok {
			fault.Line, fault.Message = at.Line, at.Message
		}
	}
	return policyFile{fault: &fault}, nil
}

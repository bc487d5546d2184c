package facts

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/text"
)

// maxVersions is how far back a broken policy's history is searched for a good version.
const maxVersions = 30

// Version is a file's blob. SHA is empty where there is no file, and Content is nil unless it has been read already.
type Version struct {
	SHA     string
	Content *change.Blob
}

// File says where to read a policy or a CODEOWNERS file.
type File struct {
	Source Source
	// RepoID keeps repositories apart in a cache. Ref is the commit or branch whose history holds the earlier versions.
	RepoID    int64
	Ref, Path string
	Version
}

// RuleFiles are the files that rule a pull request. The policy is the default branch's and CODEOWNERS the base's, never the head's.
type RuleFiles struct {
	Policy, Floor, Owners File
	// FloorRepo names the floor's repository in its faults.
	FloorRepo string
}

// Rules is what RuleFiles say.
type Rules struct {
	Policy gate.Policy
	Owners owners.File
	// Faults holds the files' errors. A broken policy's last good version applies, unless its fault is Fatal.
	Faults []gate.Fault
}

// Unusable returns the fault of a policy that has no good version to fall back on, if there is one.
func Unusable(faults []gate.Fault) error {
	for _, f := range faults {
		if f.Fatal {
			return fmt.Errorf("%s:%d: %s", f.File, f.Line, f.Message)
		}
	}
	return nil
}

// Cache returns the value kept for a key, or loads it.
type Cache[V any] interface {
	Get(ctx context.Context, key string, load func() (V, error)) (V, error)
}

// Caches spare a server from parsing a file twice. The zero value keeps nothing.
type Caches struct {
	Policies Cache[ParsedPolicy]
	Owners   Cache[owners.File]
}

// ParsedPolicy is a policy file, its fault, or its fault and its last good version.
type ParsedPolicy struct {
	file  *config.PolicyFile
	fault *gate.Fault
}

// ReadRules returns the policy in force and the code owners.
func ReadRules(ctx context.Context, files RuleFiles, caches Caches) (Rules, error) {
	// In the repository that holds the floor, the floor can be the policy file itself. It then counts once.
	floorIsLocal := files.Floor.RepoID == files.Policy.RepoID
	if floorIsLocal && files.Floor.SHA == files.Policy.SHA {
		files.Floor = File{}
	}
	var rules Rules
	var floor ParsedPolicy
	var g errgroup.Group
	g.Go(func() (err error) { floor, err = policyInForce(ctx, files.Floor, caches.Policies); return err })
	g.Go(func() (err error) {
		rules.Owners, err = parseFile(ctx, files.Owners, caches.Owners, parseOwners)
		return err
	})
	own, err := policyInForce(ctx, files.Policy, caches.Policies)
	if err := cmp.Or(g.Wait(), err); err != nil {
		return Rules{}, err
	}

	rules.Policy = config.Merge(floor.file, own.file)
	if own.fault != nil {
		rules.Faults = append(rules.Faults, *own.fault)
	}
	if floor.fault != nil {
		fault := *floor.fault
		if !floorIsLocal {
			fault.File = files.FloorRepo + ":" + fault.File
		}
		rules.Faults = append(rules.Faults, fault)
	}
	for _, e := range rules.Owners.Errors {
		rules.Faults = append(rules.Faults, gate.Fault{File: files.Owners.Path, Line: e.Line, Message: e.Message})
	}
	return rules, nil
}

func policyInForce(ctx context.Context, f File, cache Cache[ParsedPolicy]) (ParsedPolicy, error) {
	current, err := parseFile(ctx, f, cache, parsePolicy)
	if err != nil || current.fault == nil {
		return current, err
	}
	// The same broken text can land twice, over different good versions, so the history is asked each time.
	for version, err := range f.Source.Versions(ctx, f.Ref, f.Path, maxVersions) {
		if err != nil {
			return ParsedPolicy{}, fmt.Errorf("find the last good %s: %w", f.Path, err)
		}
		f.Version = version
		if old, err := parseFile(ctx, f, cache, parsePolicy); err != nil || old.file != nil {
			return ParsedPolicy{file: old.file, fault: current.fault}, err
		}
	}
	fatal := *current.fault
	fatal.Fatal = true
	return ParsedPolicy{fault: &fatal}, nil
}

// parseFile returns the zero value where there is no file.
func parseFile[V any](ctx context.Context, f File, cache Cache[V], parse func(string, change.Blob) V) (none V, err error) {
	load := func() (V, error) {
		if f.Content != nil {
			return parse(f.Path, *f.Content), nil
		}
		blobs, err := f.Source.Blobs(ctx, []string{f.SHA})
		if err != nil {
			return none, fmt.Errorf("read %s: %w", f.Path, err)
		}
		return parse(f.Path, blobs[f.SHA]), nil
	}
	switch {
	case f.SHA == "":
		return none, nil
	case cache == nil:
		return load()
	}
	return cache.Get(ctx, fmt.Sprint(f.RepoID, " ", f.Path, " ", f.SHA), load)
}

func parsePolicy(path string, blob change.Blob) ParsedPolicy {
	fault := gate.Fault{File: path, Line: 1, Message: fmt.Sprintf("the file is over %d MB", change.MaxBlob>>20)}
	if blob.Size <= change.MaxBlob {
		file, err := config.ReadPolicy(blob.Data)
		if err == nil {
			return ParsedPolicy{file: file}
		}
		fault.Message = err.Error()
		if at, ok := errors.AsType[*text.Error](err); ok {
			fault.Line, fault.Message = at.Line, at.Message
		}
	}
	return ParsedPolicy{fault: &fault}
}

func parseOwners(path string, blob change.Blob) owners.File {
	if blob.Size >= owners.MaxBytes {
		return owners.Oversized(path)
	}
	return owners.Parse(path, blob.Data)
}

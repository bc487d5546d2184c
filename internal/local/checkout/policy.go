package checkout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/text"
)

// Policy is the policy in force at a commit. An organization's floor cannot be
// seen from a checkout.
type Policy struct {
	gate.Policy
	// Configured is false where there is no policy file, and the defaults apply.
	Configured bool
	// Faults holds the file's error, if it has one. The last good version
	// applies then, unless the fault is Fatal.
	Faults []gate.Fault
}

// Base resolves a name as Resolve does, and reads the policy there.
func (r *Repo) Base(ctx context.Context, name string) (Ref, Policy, error) {
	ref, o, err := r.resolve(ctx, name)
	if err != nil || o.kind != "blob" {
		return ref, Policy{Policy: config.Merge(nil, nil)}, err
	}
	file, parseErr := parsePolicy(o.Blob)
	if parseErr == nil {
		return ref, Policy{Policy: config.Merge(nil, file), Configured: true}, nil
	}
	fault := gate.Fault{File: config.PolicyPath, Line: 1, Message: parseErr.Error()}
	if at, ok := errors.AsType[*text.Error](parseErr); ok {
		fault.Line, fault.Message = at.Line, at.Message
	}
	file, err = r.lastGoodPolicy(ctx, ref.Commit)
	fault.Fatal = file == nil
	return ref, Policy{Policy: config.Merge(nil, file), Configured: true, Faults: []gate.Fault{fault}}, err
}

// Err is the fault of a policy that has no good version to fall back on.
func (p Policy) Err() error {
	for _, f := range p.Faults {
		if f.Fatal {
			return fmt.Errorf("%s:%d: %s", f.File, f.Line, f.Message)
		}
	}
	return nil
}

func parsePolicy(b change.Blob) (*config.PolicyFile, error) {
	if b.Size > change.MaxBlob {
		return nil, fmt.Errorf("the file is over %d MB", change.MaxBlob>>20)
	}
	return config.ReadPolicy(b.Data)
}

// lastGoodPolicy is nil if none of the file's latest versions can be read.
func (r *Repo) lastGoodPolicy(ctx context.Context, commit string) (good *config.PolicyFile, err error) {
	out, err := r.git(ctx, "rev-list", "--first-parent", "--max-count=20", commit, "--", config.PolicyPath)
	if err != nil {
		return nil, err
	}
	names := strings.Fields(out)
	for i := range names {
		names[i] += ":" + config.PolicyPath
	}
	versions, err := r.read(ctx, names...)
	for _, v := range versions {
		if file, parseErr := parsePolicy(v.Blob); v.kind == "blob" && parseErr == nil {
			return file, err
		}
	}
	return nil, err
}

// Owners reads CODEOWNERS at a commit. It is zero where there is none.
func (r *Repo) Owners(ctx context.Context, commit string) (owners.File, error) {
	files, err := r.FilesAt(ctx, commit, owners.Paths...)
	for _, path := range owners.Paths {
		if blob, ok := files[path]; ok && blob.Size >= owners.MaxBytes {
			return owners.Oversized(path), err
		} else if ok {
			return owners.Parse(path, blob.Data), err
		}
	}
	return owners.File{}, err
}

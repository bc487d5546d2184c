package config

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/owners"
	"specwarrant/internal/format/text"
)

// maxFaults bounds what one file adds to a report.
const maxFaults = 20

// ProposedFaults returns the errors in the policy and CODEOWNERS files that a
// change adds or edits, so that they are caught before they land.
func ProposedFaults(ctx context.Context, blobs change.Blobs, files []tree.Change) ([]gate.Fault, error) {
	var touched []tree.Change
	var shas []string
	for _, f := range files {
		if f.Head != "" && (f.Path == PolicyPath || slices.Contains(owners.Paths, f.Path)) {
			touched, shas = append(touched, f), append(shas, f.Head)
		}
	}
	if len(touched) == 0 {
		return nil, nil
	}
	content, err := blobs.Blobs(ctx, shas)
	if err != nil {
		return nil, fmt.Errorf("read the proposed policy and CODEOWNERS: %w", err)
	}
	var faults []gate.Fault
	for _, f := range touched {
		found := errorsIn(f.Path, content[f.Head])
		for _, e := range found[:min(len(found), maxFaults)] {
			faults = append(faults, gate.Fault{File: f.Path, Line: e.Line, Message: e.Message, Proposed: true})
		}
	}
	return faults, nil
}

// ProposedRules returns the rules of the policy as a change would leave it. It is nil if the change leaves the file alone, or breaks it.
func ProposedRules(ctx context.Context, blobs change.Blobs, files []tree.Change) ([]gate.Rule, error) {
	i := slices.IndexFunc(files, func(f tree.Change) bool { return f.Path == PolicyPath && f.Head != "" })
	if i < 0 {
		return nil, nil
	}
	content, err := blobs.Blobs(ctx, []string{files[i].Head})
	if err != nil {
		return nil, fmt.Errorf("read the proposed policy: %w", err)
	}
	// ProposedFaults reports a file that cannot be read.
	if file, err := ReadPolicy(content[files[i].Head].Data); err == nil {
		return rulesOf(file.keys.Rules, false), nil
	}
	return nil, nil
}

func errorsIn(path string, blob change.Blob) []text.Error {
	switch {
	case path != PolicyPath && blob.Size >= owners.MaxBytes:
		return owners.Oversized(path).Errors
	case path != PolicyPath:
		return owners.Parse(path, blob.Data).Errors
	case blob.Size > maxPolicyBytes:
		return []text.Error{*errPolicySize}
	}
	_, err := ReadPolicy(blob.Data)
	if err == nil {
		return nil
	}
	if located, ok := errors.AsType[*text.Error](err); ok {
		return []text.Error{*located}
	}
	return []text.Error{{Line: 1, Message: err.Error()}}
}

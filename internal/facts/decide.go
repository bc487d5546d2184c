package facts

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"specwarrant/config"
	"specwarrant/gate"
	"specwarrant/internal/change"
	"specwarrant/internal/facts/trace"
	"specwarrant/internal/format/text"
	"specwarrant/internal/record/event"
)

const (
	// maxRounds bounds the times that a decision goes back for facts, and maxReads the reads that run at once.
	maxRounds = 50
	maxReads  = 16
)

// LoadChange reads a diff as the policy sees it. The branch and the description say which specs belong to it.
func LoadChange(ctx context.Context, blobs change.Blobs, d change.Diff, p gate.Policy, branch, body string) (change.Change, error) {
	return change.Load(ctx, blobs, d, loadOptions(p, branch, body))
}

func loadOptions(p gate.Policy, branch, body string) change.Options {
	return change.Options{
		Branch: branch, Body: body, SpecGlobs: p.Specs, LineLimits: p.LineLimits(), PinTests: p.Coverage.Proven, CompareAPI: p.ComparesAPI,
	}
}

// loadWithDrift reads a change, and what it does to the evidence of merged specs, in the same round trips where it can.
func loadWithDrift(ctx context.Context, blobs change.Blobs, d change.Diff, opts change.Options) (change.Change, error) {
	watch, err := trace.NewWatch(ctx, blobs, d, opts.SpecGlobs)
	if err != nil {
		return change.Change{}, err
	}
	opts.ReadAhead = watch.ReadAhead()
	c, err := change.Load(ctx, blobs, d, opts)
	if err == nil {
		c.Drift, err = watch.Drift(ctx, c)
	}
	return c, err
}

// LoadHead sets f.Change under f.Policy, and brings f.Faults up to date with it. It may be called again for a later head.
func LoadHead(ctx context.Context, f *gate.Facts, blobs change.Blobs, d change.Diff, branch, body string) (err error) {
	f.Change, err = loadWithDrift(ctx, blobs, d, loadOptions(f.Policy, branch, body))
	if err != nil {
		return err
	}
	f.ProposedRules, err = config.ProposedRules(ctx, blobs, d.Files)
	if err != nil {
		return err
	}
	proposed, err := config.ProposedFaults(ctx, blobs, d.Files)
	// A file that the change rewrites is judged by its new content alone, so that a repair can merge.
	f.Faults = slices.DeleteFunc(slices.Clone(f.Faults), func(fault gate.Fault) bool {
		return fault.Proposed || slices.ContainsFunc(f.Change.Code, func(c change.File) bool { return c.Path == fault.File })
	})
	f.Faults = append(f.Faults, proposed...)
	return err
}

// Decide runs the gate, and adds to f what it asks for until it has all that it needs. On a checkout, remote is nil.
func Decide(ctx context.Context, f *gate.Facts, diff change.Diff, source Source, remote Remote) (gate.Decision, error) {
	for range maxRounds {
		d := gate.Decide(*f)
		if d.Wants.None() {
			Observe(ctx, *f, d)
			return d, nil
		}
		if err := supply(ctx, f, d.Wants, diff, source, remote); err != nil {
			return gate.Decision{}, err
		}
	}
	return gate.Decision{}, errors.New("the decision keeps asking for more facts")
}

func supply(ctx context.Context, f *gate.Facts, w gate.Wants, diff change.Diff, source Source, remote Remote) error {
	var s supplier
	s.SetLimit(maxReads)
	if len(w.Users)+len(w.Teams)+len(w.Past)+len(w.Texts)+len(w.PastChecks)+len(w.PastRuns) > 0 || w.Starts {
		if remote == nil {
			return errors.New("the decision needs facts that a checkout does not have")
		}
		fill(ctx, &s, &f.Users, w.Users, remote.User)
		fill(ctx, &s, &f.Teams, w.Teams, remote.Team)
		fill(ctx, &s, &f.Past, w.Past, remote.ChangeAt)
		fill(ctx, &s, &f.PastChecks, w.PastChecks, remote.ChecksOn)
		fill(ctx, &s, &f.PastRuns, w.PastRuns, remote.ReportsOn)
	}
	if w.Starts {
		s.Go(func() error {
			starts, err := remote.Starts(ctx)
			if err == nil {
				f.Starts = new(append([]event.Start{}, starts...)) // Never a nil list, which JSON would not tell from one not read.
			}
			return err
		})
	}
	for _, e := range w.Texts {
		fill(ctx, &s, &f.Texts, []string{e.Digest}, func(context.Context, string) (string, error) { return remote.ApprovedText(ctx, e) })
	}
	fill(ctx, &s, &f.Grants, w.Grants, source.CommitMessage)
	fill(ctx, &s, &f.Blobs, w.Blobs, func(ctx context.Context, sha string) (string, error) { return blobText(ctx, source, sha), nil })
	if len(w.Sources) > 0 {
		s.Go(func() error { return change.LoadSources(ctx, source, diff, &f.Change, w.Sources) })
	}
	if err := s.Wait(); err != nil || len(w.Past) == 0 {
		return err
	}
	return remote.Subscribe(ctx)
}

// blobText is for showing a difference. A force-push may have lost the blob, and the verdict does not rest on it.
func blobText(ctx context.Context, source Source, sha string) string {
	blobs, _ := source.Blobs(ctx, []string{sha})
	decoded, _ := text.Decode(blobs[sha].Data)
	return decoded
}

// supplier reads facts in parallel.
type supplier struct {
	errgroup.Group
	mu sync.Mutex
}

// fill reads each key into the map, which may be nil.
func fill[T any](ctx context.Context, s *supplier, into *map[string]T, keys []string, read func(context.Context, string) (T, error)) {
	for _, key := range keys {
		s.Go(func() error {
			value, err := read(ctx, key)
			if err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			if *into == nil {
				*into = map[string]T{}
			}
			(*into)[key] = value
			return nil
		})
	}
}

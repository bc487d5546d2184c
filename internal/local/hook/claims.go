package hook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/local/checkout"
	"specwarrant/internal/record/warrant"
)

// claimState is the latest that is known of one of the branch's claims.
type claimState struct {
	ID, SpecFile string
	Warrant      json.RawMessage
	Scopes       []claim.Scope
	Finished     bool
	// Spec is the text in the working tree, and zero if there is none.
	spec.Spec
}

// readClaims finds the claims that name the branch, those that `wait` kept for
// it, or else those that it commits. Old claims stay on the default branch for
// good, so no other counts.
func (b *branch) readClaims(ctx context.Context) error {
	all, err := b.all()
	if err != nil {
		return err
	}
	notes, err := readKept(b.repo.CommonDir)
	if err != nil {
		return err
	}
	mine := map[string]claimState{}
	for _, c := range all.naming(b.repo.Branch) {
		mine[c.ID] = fromClaim(c)
	}
	for id, k := range notes {
		if _, named := mine[id]; !named && !slices.Contains(k.Branches, b.repo.Branch) {
			continue
		}
		switch c := all.get(id); {
		case k.Seen == fingerprint(c):
			mine[id] = claimState{ID: id, SpecFile: k.SpecFile, Warrant: k.Warrant, Scopes: k.Scopes, Finished: k.Finished}
		case c.ID != "":
			mine[id] = fromClaim(c)
		}
	}
	if len(mine) == 0 && len(all) > 0 {
		committed, err := b.repo.Committed(ctx, b.base, claim.Dir)
		if err != nil {
			return err
		}
		for _, path := range committed {
			id, _ := claim.IDOf(path)
			if c := all.get(id); c.ID != "" {
				mine[id] = fromClaim(c)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(mine)) {
		s := mine[id]
		if err := b.readSpec(&s); err != nil {
			return err
		}
		b.claims = append(b.claims, s)
	}
	return nil
}

func fromClaim(c claim.Claim) claimState {
	return claimState{ID: c.ID, SpecFile: c.SpecFile, Warrant: c.Warrant, Scopes: c.Scopes, Finished: c.SubStatus == claim.Merged}
}

func (b *branch) readSpec(s *claimState) (err error) {
	if s.SpecFile == "" {
		// A warrant that is not valid names no path, and is reported later.
		signed, _ := warrant.Verify(s.Warrant, b.policy.Keys)
		s.SpecFile = signed.Path
	}
	if s.SpecFile == "" {
		return nil
	}
	s.Spec, s.SpecFile, err = checkout.ClaimedSpec(b.repo.Root, s.SpecFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// claimFiles holds the working tree's claims by id. Old ones pile up, so each
// is parsed only if it may matter.
type claimFiles map[string][]byte

func readClaims(root string) (claimFiles, error) {
	claims := claimFiles{}
	err := eachFile(filepath.Join(root, claim.Dir), func(id string, data []byte) error {
		claims[id] = data
		return nil
	})
	return claims, err
}

// get is zero for an absent or broken claim, which so unlocks nothing.
func (f claimFiles) get(id string) claim.Claim {
	c, _ := claim.Parse(claim.Path(id), f[id])
	return c
}

func (f claimFiles) naming(branch string) (found []claim.Claim) {
	quoted := []byte(`"` + branch + `"`)
	for id, data := range f {
		// An escape, or UTF-16, could spell the name in another way.
		mayName := bytes.Contains(data, quoted) || bytes.ContainsAny(data, "\\\x00")
		if branch == "" || !mayName {
			continue
		}
		if c := f.get(id); c.Branch == branch {
			found = append(found, c)
		}
	}
	return found
}

// eachFile visits the JSON files of a folder, which need not exist.
func eachFile(dir string, visit func(stem string, data []byte) error) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, e := range entries {
		stem, isJSON := strings.CutSuffix(e.Name(), ".json")
		if !isJSON || !e.Type().IsRegular() {
			continue
		}
		path := filepath.Join(dir, e.Name())
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := visit(stem, data); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return err
}

package hook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"specwarrant/gate"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/local/checkout"
)

// kept is what a check said of a claim. The App cannot write to a fork, so
// there this is the only copy.
type kept struct {
	Branches []string        `json:"branches"`
	SpecFile string          `json:"specFile,omitempty"`
	Warrant  json.RawMessage `json:"warrant,omitempty"`
	Scopes   []claim.Scope   `json:"scopes,omitempty"`
	Finished bool            `json:"finished,omitempty"`
	// Seen is the claim file's fingerprint at the time. Once a pull changes
	// that, the claim file is the newer of the two.
	Seen string `json:"seen"`
}

// fingerprint covers what the App's commits change in a claim.
func fingerprint(c claim.Claim) string {
	var compact bytes.Buffer
	// An absent warrant is not JSON, and leaves the buffer empty.
	_ = json.Compact(&compact, c.Warrant)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(compact.Bytes(), "%v", c.Scopes)))
}

// Keep stores the warrants and scopes of the current branch's report where the
// hook finds them, and clears those that the report no longer holds.
func Keep(repoDir string, report gate.Report) error {
	// A run that reports a fault has no route, and says nothing of any claim.
	if report.Route == "" {
		return nil
	}
	repo, err := checkout.Open(context.Background(), repoDir)
	if err != nil {
		return err
	}
	branch := repo.Branch
	claims, err := readClaims(repo.Root)
	if err != nil {
		return err
	}
	before, err := readKept(repo.CommonDir)
	if err != nil {
		return err
	}
	now := byClaim(report, branch)
	for id, k := range before {
		if _, listed := now[id]; !listed && !report.Truncated && slices.Contains(k.Branches, branch) {
			k.Branches = slices.DeleteFunc(k.Branches, func(b string) bool { return b == branch })
			err = errors.Join(err, k.save(repo.CommonDir, id))
		}
	}
	for id, k := range now {
		k.Seen = fingerprint(claims.get(id))
		// With nothing to say, a note is needed only to overrule the claim file.
		if k.Warrant != nil || k.Scopes != nil || k.Finished || k.Seen != fingerprint(claim.Claim{}) {
			k.Branches = slices.Compact(slices.Sorted(slices.Values(append(before[id].Branches, branch))))
		}
		err = errors.Join(err, k.save(repo.CommonDir, id))
	}
	return err
}

// byClaim sorts a report's warrants and scopes by claim.
func byClaim(report gate.Report, branch string) map[string]kept {
	notes := map[string]kept{}
	for _, s := range report.Specs {
		k := kept{SpecFile: s.Path, Finished: s.State == gate.StateFinished}
		if s.State == gate.StateImplementing {
			k.Warrant = s.Warrant
		}
		if claim.ValidID(s.ID) {
			notes[s.ID] = k
		}
	}
	for _, s := range report.Scopes {
		id := s.Claim
		if !claim.ValidID(id) {
			// A scope on the pull request itself gets a name that no claim can have.
			id = fmt.Sprintf("@%.6x", sha256.Sum256([]byte(branch)))
		}
		k := notes[id]
		k.Scopes = append(k.Scopes, claim.Scope{
			Agent: s.Agent, State: s.State, By: s.By, Paths: s.Paths, Expires: s.Expires, Reason: s.Reason,
		})
		notes[id] = k
	}
	return notes
}

// save removes a note that is on no branch.
func (k kept) save(commonDir, id string) error {
	path := filepath.Join(commonDir, checkout.NotesDir, id+".json")
	if len(k.Branches) == 0 {
		return checkout.WriteNote(path, nil)
	}
	data, err := json.Marshal(k)
	if err != nil {
		return err
	}
	return checkout.WriteNote(path, data)
}

func readKept(commonDir string) (map[string]kept, error) {
	notes := map[string]kept{}
	err := eachFile(filepath.Join(commonDir, checkout.NotesDir), func(id string, data []byte) error {
		var k kept
		if err := json.Unmarshal(data, &k); err != nil {
			return fmt.Errorf("%w; delete the file and run `specwarrant wait`", err)
		}
		notes[id] = k
		return nil
	})
	return notes, err
}

// isKept reports whether path is among the notes of any repository.
func isKept(path string) bool {
	dir := filepath.Dir(path)
	if filepath.Base(dir) != checkout.NotesDir {
		return false
	}
	for _, mark := range []string{"HEAD", "objects"} {
		if _, err := os.Stat(filepath.Join(filepath.Dir(dir), mark)); err != nil {
			return false
		}
	}
	return true
}

package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/text"
	"specwarrant/internal/local/checkout"
)

// coverageFile is a claim's coverage file in the working tree at root.
type coverageFile struct{ root, path string }

// writtenResult keeps a result's own JSON, and with it any field unknown here.
type writtenResult struct {
	coverage.Result
	raw json.RawMessage
}

func (f coverageFile) read() ([]writtenResult, error) {
	results, err := parseInput(filepath.Join(f.root, f.path), func(data []byte) ([]writtenResult, error) {
		parsed, err := coverage.Parse(data)
		if err != nil {
			return nil, err
		}
		content, err := text.Decode(data)
		raws := []json.RawMessage{json.RawMessage(content)}
		if err == nil && strings.HasPrefix(strings.TrimSpace(content), "[") {
			err = json.Unmarshal([]byte(content), &raws)
		}
		if err != nil {
			return nil, err
		}
		results := make([]writtenResult, len(parsed))
		for i := range parsed {
			results[i] = writtenResult{parsed[i], raws[i]}
		}
		return results, nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return results, err
}

// onlyAbout reports whether the result names this criterion and no other.
func (r writtenResult) onlyAbout(id string) bool {
	if len(r.Citations) == 0 {
		return r.ID == id
	}
	return !slices.ContainsFunc(r.Citations, func(c coverage.Citation) bool { return c.ID != id })
}

// record puts a verdict in place of its criterion's results. A model errs, so
// its FAIL never replaces lines that were cited, and a PASS keeps their tests.
func (f coverageFile) record(id string, v coverage.Verdict) (written bool, err error) {
	old, err := f.read()
	if err != nil || v.Outcome == coverage.CannotTell {
		return false, err
	}
	var kept []json.RawMessage
	var cited []coverage.Citation
	place := len(old)
	for _, r := range old {
		if !r.onlyAbout(id) {
			kept = append(kept, r.raw)
			continue
		}
		place = min(place, len(kept))
		cited = append(cited, r.Citations...)
	}
	if v.Outcome == coverage.Fail && slices.ContainsFunc(cited, func(c coverage.Citation) bool { return c.File != "" }) {
		return false, nil
	}
	v.Citations = withTests(v.Citations, cited)
	err = f.write(kept, place, verifyResult(id, v))
	return err == nil, err
}

// write replaces the file with the kept results, and a new one at the given place among them.
func (f coverageFile) write(kept []json.RawMessage, place int, fresh coverage.Result) error {
	var result, file bytes.Buffer
	if err := printJSON(&result, fresh); err != nil {
		return err
	}
	if err := printJSON(&file, slices.Insert(kept, place, result.Bytes())); err != nil {
		return err
	}
	if file.Len() > coverage.MaxBytes {
		return fmt.Errorf("%s would be over %d MB, so it is left as it was", f.path, coverage.MaxBytes>>20)
	}
	if err := f.replace(file.Bytes()); err != nil {
		return fmt.Errorf("write %s: %w", f.path, err)
	}
	return nil
}

// warnIfIgnored says so if the file exists and git ignores it, as the common line "coverage" in .gitignore makes it do.
func (f coverageFile) warnIfIgnored(ctx context.Context, repo *checkout.Repo, out *screen) error {
	if _, err := os.Stat(filepath.Join(f.root, f.path)); err != nil {
		return nil
	}
	ignored, err := repo.Ignored(ctx, f.path)
	if ignored {
		out.linef("\nGit ignores %s, so its citations are not read and would not be pushed.", f.path)
		out.linef("Next: add the line `!/%s/` to the end of .gitignore, or run `git add -f %s`.", coverage.Dir, f.path)
	}
	return err
}

// withTests hands each test that the author named to a new citation, of the
// same clause if there is one.
func withTests(fresh, old []coverage.Citation) []coverage.Citation {
	fresh = slices.Clone(fresh)
	for _, o := range old {
		if o.Test == "" || len(fresh) == 0 {
			continue
		}
		i := max(0, slices.IndexFunc(fresh, func(c coverage.Citation) bool { return c.Clause == cmp.Or(o.Clause, "then") }))
		if fresh[i].Test != "" && fresh[i].Test != o.Test {
			fresh, i = append(fresh, fresh[i]), len(fresh)
		}
		fresh[i].Test = o.Test
	}
	return fresh
}

// replace swaps the file in whole, and follows no link out of the working tree.
func (f coverageFile) replace(data []byte) (err error) {
	root, err := os.OpenRoot(f.root)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	if err := root.MkdirAll(coverage.Dir, 0o755); err != nil {
		return err
	}
	draft := f.path + ".new"
	if err := root.WriteFile(draft, data, 0o644); err != nil {
		return errors.Join(err, root.Remove(draft))
	}
	return root.Rename(draft, f.path)
}

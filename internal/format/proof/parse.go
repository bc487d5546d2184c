package proof

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

const (
	maxSize = 8 << 20
	// maxObjects bounds memory, since an object of two bytes becomes a record of two hundred.
	maxObjects = 200_000
)

// Parse reads one whole proof. It refuses one that is cut off, of another version, or at odds with itself.
func Parse(src io.Reader) (Proof, error) {
	data, err := io.ReadAll(io.LimitReader(src, maxSize+1))
	if err != nil {
		return Proof{}, err
	}
	if len(data) > maxSize || bytes.Count(data, []byte("{")) > maxObjects {
		return Proof{}, fmt.Errorf("the proof is larger than %d MiB or %d records; split the pull request", maxSize>>20, maxObjects)
	}
	// The version is read alone, as another version's fields may have other types.
	var header struct{ Version json.RawMessage }
	if err := json.Unmarshal(data, &header); err != nil {
		return Proof{}, fmt.Errorf("the proof is cut off or is not JSON (%w); upload the file that specwarrant prove --out writes", err)
	}
	if string(header.Version) != fmt.Sprint(Version) {
		return Proof{}, fmt.Errorf("the proof's version is %.20q, and only %d is read; run the App's release of specwarrant in CI",
			header.Version, Version)
	}
	var p Proof
	err = json.Unmarshal(data, &p)
	if err == nil {
		err = p.check()
	}
	if err != nil {
		return Proof{}, fmt.Errorf("the proof is not valid: %w; run specwarrant prove again", err)
	}
	return p, nil
}

func (p Proof) check() error {
	if p.Head == "" {
		return errors.New("it names no head")
	}
	seen := map[[2]string]bool{}
	for _, c := range p.Criteria {
		if err := c.check(); err != nil {
			return fmt.Errorf("criterion %.80q %w", c.Claim+":"+c.ID, err)
		}
		if seen[[2]string{c.Claim, c.ID}] {
			return fmt.Errorf("criterion %.80q is listed twice", c.Claim+":"+c.ID)
		}
		seen[[2]string{c.Claim, c.ID}] = true
	}
	if slices.ContainsFunc(p.Unreached, Range.invalid) {
		return errors.New("an unreached range is no range of lines in a file")
	}
	return nil
}

func (c Criterion) check() error {
	hasEvidence := c.Killed > 0 && len(c.Tests) > 0
	switch {
	case c.Claim == "" || c.ID == "":
		return errors.New("lacks its claim or its id")
	case !slices.Contains([]Status{Proven, Failed, Unproven, Missing, Unknown}, c.Status):
		return fmt.Errorf("has the unknown status %.20q", c.Status)
	case c.Proven != (c.Status == Proven):
		return fmt.Errorf("has the status %s, but proven is %t", c.Status, c.Proven)
	case c.Proven && !hasEvidence:
		return errors.New("is proven with no test or no killed mutant")
	case c.Killed < 0 || c.Survived < len(c.Survivors):
		return errors.New("has counts of mutants that cannot be right")
	case slices.ContainsFunc(c.Lines, Range.invalid):
		return errors.New("has a range that is no range of lines in a file")
	}
	return nil
}

func (r Range) invalid() bool {
	const maxLine = 10_000_000
	return !fs.ValidPath(r.File) || r.Line < 1 || r.End < r.Line || r.End > maxLine
}

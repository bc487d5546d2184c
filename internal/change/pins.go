package change

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/record/ledger"
)

func proofDigest(d Diff) string {
	var h hasher
	h.add("proof", d.MergeBase)
	for _, f := range d.Files {
		if _, isClaim := claim.IDOf(f.Path); !isClaim {
			h.add(f.Path, f.Head, f.HeadMode)
		}
	}
	return "sha256:" + h.hex()
}

// TestPins returns the pins of a diff's test files, whether or not it has a spec.
func TestPins(ctx context.Context, blobs Blobs, d Diff) ([]ledger.Pin, error) {
	files := slices.DeleteFunc(slices.Clone(d.Files), func(f tree.Change) bool { return !isTest(f) })
	return newContents(blobs, d.Head).pins(ctx, files)
}

// toCompare returns the files whose pins need their lines. The patch that adds or removes a whole file is known without them.
func toCompare(files []tree.Change) []tree.Change {
	files = slices.DeleteFunc(slices.Clone(files), func(f tree.Change) bool { return f.Base == "" || f.Head == "" })
	return files[:min(len(files), MaxSources)]
}

func (c *contents) pins(ctx context.Context, files []tree.Change) ([]ledger.Pin, error) {
	compared, next := c.scan(toCompare(files)), 0
	var pins []ledger.Pin
	for _, f := range files {
		var h hasher
		h.add("pin")
		if f.Head != "" && f.BaseMode != f.HeadMode {
			h.add("mode", f.HeadMode)
		}
		v := Versions{Skipped: true}
		if next < len(compared.list) && compared.list[next].Path == f.Path {
			var err error
			v, err = compared.at(ctx, next)
			if err != nil {
				return nil, err
			}
			next++
		}
		if !v.Skipped && v.areText() {
			for _, edit := range editsBetween(v.Before.Data, v.After.Data) {
				h.add(append([]string{"lines"}, edit...)...)
			}
		} else {
			h.add("blob", f.Head)
		}
		pins = append(pins, ledger.Pin{Path: f.Path, Patch: "sha256:" + h.hex(), Blob: f.Head})
	}
	return pins, nil
}

// editsBetween returns each run of removed and added lines, with their signs and without their place.
// Whether a diff puts a blank line before or after a new test depends on its neighbours, so those at a run's ends are only counted.
func editsBetween(before, after []byte) (edits [][]string) {
	_, hunks, _ := bytes.Cut(diff.Diff("a", before, "b", after), []byte("\n@@"))
	var run []string
	for line := range strings.Lines(string(hunks) + " ") {
		endsFile := line[0] == '\\' && len(run) > 0
		if line[0] == '+' || line[0] == '-' || endsFile {
			run = append(run, line)
			continue
		}
		if len(run) == 0 {
			continue
		}
		blanks := map[byte]int{}
		for len(run) > 0 && isBlankEdit(run[0]) {
			blanks[run[0][0]]++
			run = run[1:]
		}
		for len(run) > 0 && isBlankEdit(run[len(run)-1]) {
			blanks[run[len(run)-1][0]]++
			run = run[:len(run)-1]
		}
		edits, run = append(edits, append(run, strconv.Itoa(blanks['-']), strconv.Itoa(blanks['+']))), nil
	}
	return edits
}

func isBlankEdit(line string) bool { return strings.TrimRight(line[1:], "\r\n") == "" }

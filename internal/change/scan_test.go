package change_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
)

// meteredBlobs is contentBlobs as a server would give them. An id that starts with "large" stands for largeFile.
type meteredBlobs struct {
	// asked holds the blobs that were read whole, and most the bytes of the largest reply.
	asked []string
	most  int
	known change.KnownClaims
}

var largeFile = []byte("package a\n\n// Validates: pay:AC-1\nfunc TestPay(t *testing.T) {}\n" +
	strings.Repeat("// "+strings.Repeat("-", 3<<20/300)+"\n", 300))

func (m *meteredBlobs) Blobs(ctx context.Context, shas []string) (map[string]change.Blob, error) {
	blobs, err := contentBlobs{}.Blobs(ctx, shas)
	bytes := 0
	for _, sha := range shas {
		if strings.HasPrefix(sha, "large") {
			blobs[sha] = change.Blob{Data: largeFile, Size: int64(len(largeFile))}
		}
		bytes += len(blobs[sha].Data)
	}
	m.asked, m.most = append(m.asked, shas...), max(m.most, bytes)
	return blobs, err
}

func (m *meteredBlobs) Peek(ctx context.Context, shas []string, _ int) (map[string]change.Blob, error) {
	isLarge := func(sha string) bool { return strings.HasPrefix(sha, "large") }
	blobs, err := m.Blobs(ctx, slices.DeleteFunc(slices.Clone(shas), isLarge))
	for _, sha := range shas {
		if isLarge(sha) {
			blobs[sha] = change.Blob{Size: int64(len(largeFile))}
		}
	}
	return blobs, err
}

func (m *meteredBlobs) KnownClaims(string) change.KnownClaims     { return m.known }
func (m *meteredBlobs) KeepClaims(_ string, k change.KnownClaims) { m.known = k }

func (m *meteredBlobs) load(t *testing.T, base, edits files, o change.Options) change.Change {
	t.Helper()
	m.asked = nil
	return loadFrom(t, m, base, edits, o)
}

func largeFiles(n int, pattern string) files {
	edits := files{}
	for i := range n {
		edits[fmt.Sprintf(pattern, i)] = fmt.Sprint("large", pattern, i)
	}
	return edits
}

func under(dir string) func(string) bool {
	return func(path string) bool { return strings.HasPrefix(path, dir) }
}

func TestCountingStopsOnceEveryLimitOnAFileIsPassed(t *testing.T) {
	edits := largeFiles(200, "a/%03d.go")
	edits["b/small.go"] = "one\ntwo\n"
	var m meteredBlobs
	limits := []change.LineLimit{{Matches: under(""), Lines: 200}, {Matches: under("a/"), Lines: 400}, {Matches: under("b/"), Lines: 5}}
	c := m.load(t, files{}, edits, change.Options{LineLimits: limits})
	got := []int{c.Code[0].Lines, c.Code[1].Lines, c.Code[2].Lines, c.Code[199].Lines, c.Code[200].Lines}
	if want := []int{304, 304, -1, -1, 2}; !slices.Equal(got, want) || len(m.asked) > 4 {
		t.Errorf("got the counts %v from %d blobs, want %v from at most 4", got, len(m.asked), want)
	}
}

func TestALimitThatIsJustMetGoesOnCounting(t *testing.T) {
	limits := []change.LineLimit{{Matches: under(""), Lines: 2}}
	c := load(t, files{}, files{"a.go": "one\ntwo\n", "b.go": "three\n"}, change.Options{LineLimits: limits})
	if c.Code[1].Lines != 1 {
		t.Errorf("the second file counts %d lines, want 1", c.Code[1].Lines)
	}
}

func TestLargeFilesAreReadAFewAtATimeUpToALimit(t *testing.T) {
	var m meteredBlobs
	var changes []tree.Change
	for i := range 200 {
		changes = append(changes, tree.Change{Head: fmt.Sprint("large", i)})
	}
	read := 0
	err := change.EachFile(t.Context(), &m, changes, func(_ tree.Change, v change.Versions) {
		if !v.Skipped && len(v.After.Data) == len(largeFile) {
			read++
		}
	})
	if want := change.MaxScanned/len(largeFile) + 1; err != nil || read != want || len(m.asked) > want+2 || m.most > 8<<20 {
		t.Errorf("read %d files of %d fetched, at most %d bytes at once, want %d: %v", read, len(m.asked), m.most, want, err)
	}
}

func TestFilesPastTheLimitOfSourcesAreNamed(t *testing.T) {
	const total, fitting = 8, 6
	var m meteredBlobs
	edits := largeFiles(total, "a/%02d_test.go")
	edits[paySpec] = oneCriterion
	if c := m.load(t, files{}, edits, change.Options{}); len(c.Tests) != fitting || len(c.UnreadForTags) != total-fitting {
		t.Errorf("got %d tests, and left out %v", len(c.Tests), c.UnreadForTags)
	}

	var c change.Change
	d := change.Diff{Base: largeFiles(total, "a/%02d.go").tree()}
	// A second call gets only the room that the first has left.
	for first := 0; first < total; first += total / 2 {
		var paths []string
		for i := range total / 2 {
			paths = append(paths, fmt.Sprintf("a/%02d.go", first+i))
		}
		if err := change.LoadSources(t.Context(), &m, d, &c, paths); err != nil {
			t.Fatal(err)
		}
	}
	if last, next := c.Sources["a/05.go"], c.Sources["a/06.go"]; len(last.Lines) != 304 || !strings.Contains(next.Unusable, "16 MB") {
		t.Errorf("the last file that fits has %d lines, and the next is %q", len(last.Lines), next.Unusable)
	}
}

func TestFinishedClaimsAreReadOnce(t *testing.T) {
	claimOf := func(id, branch, specFile string) (path, content string) {
		return ".claude/assignment-claims/" + id + ".json", fmt.Sprintf(`{"branch": %q, "specFile": %q}`, branch, specFile)
	}
	base := files{paySpec: oneCriterion, "specs/pay/tasks.md": "- [ ] Pay\n"}
	for i := range 1000 {
		path, content := claimOf(fmt.Sprint("done", i), fmt.Sprint("old", i), fmt.Sprintf("specs/done%d/spec.md", i))
		base[path] = content
	}
	var m meteredBlobs
	code := files{"main.go": "package main\n"}
	m.load(t, base, code, change.Options{})
	if c := m.load(t, base, code, change.Options{}); len(m.asked) > 0 || len(c.Specs) > 0 {
		t.Errorf("a second pass read %d blobs, and found %d specs", len(m.asked), len(c.Specs))
	}
	// A remembered claim that the base rewrites is read again, however it names its spec.
	for _, specFile := range []string{paySpec, "specs/pay", "specs/pay/tasks.md", "specs"} {
		path, content := claimOf("done7", "work", specFile)
		base[path] = content
		for range 2 {
			c := m.load(t, base, code, change.Options{})
			if len(c.Specs) != 1 || c.Specs[0].ID != "done7" || c.Specs[0].Claim.Branch != "work" || len(m.asked) > 3 {
				t.Errorf("with the specFile %s, got %+v from %d blobs", specFile, c.Specs, len(m.asked))
			}
		}
	}
}

package change

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/tags"
)

// MaxTaggedFiles bounds the changed files that are read for tags.
const MaxTaggedFiles = MaxSources

// Test is a tagged test in a changed file.
type Test struct {
	tags.Test
	// Text is its lines, joined by line feeds.
	Text string
	// Changed is true when the change wrote one of them.
	Changed bool
	Tags    []Tag
}

// Tag is a tag on a Test.
type Tag struct {
	tags.Tag
	// Added is true when the file at the base lacks this tag on this test.
	Added bool
}

func isTest(f tree.Change) bool {
	return tags.IsTest(f.Path) && !isLink(f.BaseMode) && !isLink(f.HeadMode)
}

// testReader finds the tagged tests of a change.
type testReader struct{ *loader }

// taggable returns the changed files that are read for tags.
func (l testReader) taggable() []tree.Change {
	read, _ := l.splitTaggable()
	return read
}

// splitTaggable parts the files that may hold tags at the limit. Test files come first, so it cuts the others.
func (l testReader) splitTaggable() (read, unread []tree.Change) {
	var tests, others []tree.Change
	for _, f := range l.out.Code {
		switch {
		case f.Head == "" || f.Submodule || isLink(f.HeadMode) || !tags.MayHoldTests(f.Path):
		case f.Test:
			tests = append(tests, f.Change)
		default:
			others = append(others, f.Change)
		}
	}
	files := slices.Concat(tests, others)
	limit := min(len(files), MaxTaggedFiles)
	return files[:limit:limit], files[limit:]
}

// removedTests returns the removed files whose tags may have moved to another file.
func (l testReader) removedTests() []tree.Change {
	var files []tree.Change
	for _, f := range l.out.Code {
		if f.Head == "" && !f.IsLink() && tags.MayHoldTests(f.Path) && len(files) < MaxTaggedFiles {
			files = append(files, f.Change)
		}
	}
	return files
}

// testBlobs lists what readTests needs.
func (l testReader) testBlobs(hasSpec bool) []string {
	if !hasSpec {
		return nil
	}
	return blobsOf(append(l.taggable(), toCompare(l.pinned())...))
}

func blobsOf(files []tree.Change) []string {
	var shas []string
	for _, f := range files {
		shas = append(shas, f.Base, f.Head)
	}
	return shas
}

func (l testReader) pinned() []tree.Change {
	var files []tree.Change
	for _, f := range l.out.Code {
		if f.Test && l.opts.PinTests {
			files = append(files, f.Change)
		}
	}
	return files
}

// readTests finds the tagged tests, and pins the test files.
func (l testReader) readTests(ctx context.Context) (err error) {
	if len(l.out.Specs) == 0 {
		return nil
	}
	l.out.Pins, err = l.files.pins(ctx, l.pinned())
	if err != nil {
		return err
	}
	files, unread := l.splitTaggable()
	read := l.files.scan(slices.DeleteFunc(files, func(f tree.Change) bool { return l.tagless[f.Path] }))
	room := roomIn(l.out.Sources)
	for i, f := range read.list {
		v := Versions{Skipped: true}
		if room > 0 {
			v, err = read.at(ctx, i)
		}
		if err != nil {
			return err
		}
		if v.Skipped {
			unread = slices.Concat(read.list[i:], unread)
			break
		}
		room -= l.addTests(f.Path, v)
	}
	for _, f := range unread {
		l.out.UnreadForTags = append(l.out.UnreadForTags, f.Path)
	}
	slices.SortStableFunc(l.out.Tests, func(a, b Test) int { return strings.Compare(a.File, b.File) })
	return nil
}

// addTests adds a file's tagged tests, and returns the bytes that the change holds for them.
func (l testReader) addTests(path string, v Versions) (bytes int) {
	found := tagged(path, v.After)
	if len(found) == 0 {
		return 0
	}
	src := newSource(path, v)
	l.out.Sources[path], bytes = src, src.bytes
	before := map[tagOnTest]bool{}
	for _, t := range tagged(path, v.Before) {
		for _, key := range keysOf(t) {
			before[key] = true
		}
	}
	for _, t := range found {
		test := Test{Test: t, Text: strings.Join(src.Lines[t.Line-1:t.End], "\n")}
		test.Changed = slices.Contains(src.Changed[t.Line-1:t.End], true)
		for i, key := range keysOf(t) {
			test.Tags = append(test.Tags, Tag{Tag: t.Tags[i], Added: !before[key]})
		}
		l.out.Tests, bytes = append(l.out.Tests, test), bytes+len(test.Text)
	}
	return bytes
}

func tagged(path string, b Blob) []tags.Test {
	if isText(b) && tags.Mentioned(b.Data) {
		return tags.Read(path, SplitLines(b.Data))
	}
	return nil
}

// tagOnTest identifies a tag within a file, wherever its lines have moved.
type tagOnTest struct {
	// test is a digest of the names of the test and its suites, which may be long.
	test      [sha256.Size]byte
	claim, id string
}

func keysOf(t tags.Test) []tagOnTest {
	name := sha256.Sum256([]byte(strings.Join(t.Suites, "\x00") + "\x00" + t.Name))
	keys := make([]tagOnTest, len(t.Tags))
	for i, tag := range t.Tags {
		keys[i] = tagOnTest{name, tag.Claim, tag.ID}
	}
	return keys
}

// Package tags reads the comments by which tests name the criteria that they
// validate, and tells tests and their support from other files. It does no I/O.
package tags

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"specwarrant/internal/format/source"
)

// Limits on one file. What lies past them is not read, and so is no evidence.
const (
	// MaxTags bounds the tags. One on a suite counts once for each test in it.
	MaxTags = 20000
	// maxDepth bounds the suites around a test.
	maxDepth = 32
	// maxName bounds the bytes of a test's or suite's name.
	maxName = 1000
)

// Test is a test that has tags.
type Test struct {
	// Name is the test's own name as its source gives it, with any placeholders. It is empty for tags that sit on no test.
	File, Name string
	// Suites holds the names of the classes or blocks around it, outermost first.
	Suites []string
	// Line and End are its first and last lines, from 1. Decorators are part of it, and the comments above it are not.
	Line, End int
	Tags      []Tag
}

// Tag names one criterion.
type Tag struct {
	// Claim is empty if the file names none. ID is as it is written; see Match.
	Claim, ID string
	Line      int
}

// block is a test or a suite. Its lines count from 0.
type block struct {
	name  string
	suite bool
	// parent names the Go test that holds a subtest. Its tags stay its own, since running it runs the subtest too.
	parent string
	// head is the line that names it, which lies past first if it has decorators.
	first, head, last int
}

// Read returns a file's tagged tests, in the order of their lines.
func Read(file string, lines []string) []Test {
	if !slices.ContainsFunc(lines, mentionsKeyword) {
		return nil
	}
	lines = slices.Clone(lines)
	lines[0] = strings.TrimPrefix(lines[0], "\ufeff")
	split := source.Split(file, lines)
	found := readComments(split)
	if len(found) == 0 {
		return nil
	}
	return attach(file, split, findBlocks(file, lines, split), found)
}

func mentionsKeyword(line string) bool { return strings.Contains(strings.ToLower(line), "validates") }

// Mentioned reports whether a file can have a tag. It costs less than splitting the file into lines.
func Mentioned(data []byte) bool { return mentionsKeyword(string(data)) }

// findBlocks returns the tests and suites in the order in which they start.
func findBlocks(file string, lines []string, split []source.Line) []block {
	switch ext := strings.ToLower(path.Ext(file)); {
	case strings.HasSuffix(file, "_test.go"):
		return goBlocks(newOutline(lines, split))
	case ext == ".go":
		return nil
	case slices.Contains(scriptExtensions, ext):
		return scriptBlocks(newOutline(lines, split))
	case ext == ".py":
		return pythonBlocks(split)
	}
	return otherBlocks(lines, split)
}

// attach gives each tag to the test or suite that it sits on.
func attach(file string, split []source.Line, blocks []block, found []Tag) []Test {
	owners := ownersOf(split, blocks)
	own := make([][]Tag, len(blocks))
	var tests []Test
	var loose []Tag
	for _, tag := range found {
		if i := owners[tag.Line-1]; i >= 0 {
			own[i] = append(own[i], tag)
		} else {
			loose = append(loose, tag)
		}
	}
	used := make([]bool, len(blocks))
	var around []int
	left := MaxTags
	for i, b := range blocks {
		for len(around) > 0 && blocks[around[len(around)-1]].last < b.first {
			around = around[:len(around)-1]
		}
		if b.suite {
			around = append(around, i)
			continue
		}
		if len(around) > maxDepth || left <= 0 {
			continue
		}
		test := Test{File: file, Name: b.name, Line: b.first + 1, End: b.last + 1}
		if b.parent != "" {
			test.Suites = []string{b.parent}
		}
		for _, suite := range around {
			test.Suites, test.Tags, used[suite] = append(test.Suites, blocks[suite].name), append(test.Tags, own[suite]...), true
		}
		test.Tags, used[i] = append(test.Tags, own[i]...), true
		left -= len(test.Tags)
		if len(test.Tags) > 0 {
			test.Tags = distinct(test.Tags)
			tests = append(tests, test)
		}
	}
	for i, tags := range own {
		if !used[i] {
			loose = append(loose, tags...)
		}
	}
	for i, tag := range loose {
		if i == 0 || loose[i-1].Line != tag.Line {
			tests = append(tests, Test{File: file, Line: tag.Line, End: tag.Line})
		}
		tests[len(tests)-1].Tags = append(tests[len(tests)-1].Tags, tag)
	}
	slices.SortStableFunc(tests, func(a, b Test) int { return cmp.Compare(a.Line, b.Line) })
	return tests
}

// ownersOf returns, for each line, the index of the block that a tag there sits on, or -1.
// A test owns its lines, and a suite those up to the first code in its body. Either owns the comments just above it.
func ownersOf(split []source.Line, blocks []block) []int {
	owners := slices.Repeat([]int{-1}, len(split))
	for i, b := range blocks {
		last := b.last
		if b.suite {
			sharesLine := i+1 < len(blocks) && blocks[i+1].first <= b.head
			for last = b.head; !sharesLine && last < b.last && !hasCode(split[last+1]); {
				last++
			}
		}
		if outer := owners[b.first]; outer >= 0 && blocks[outer].first == b.first {
			// Of several blocks that start on one line, a comment above is on the first.
			for n := b.first + 1; n <= last; n++ {
				owners[n] = i
			}
			continue
		}
		for n := b.first; n <= last; n++ {
			owners[n] = i
		}
		for n := b.first - 1; n >= 0 && !hasCode(split[n]) && !split[n].Docstring; n-- {
			if other := owners[n]; other >= 0 && endsComment(blocks[other], b, split[n]) {
				break
			}
			owners[n] = i
		}
	}
	return owners
}

// endsComment reports whether a line that b owns cannot also be above the next block.
// A blank line sets a comment in a suite apart from its first test, and one in a test apart from a subtest.
func endsComment(b, next block, line source.Line) bool {
	holdsNext := b.suite || (next.parent != "" && b.parent == "")
	return !holdsNext || (line.Comment == "" && !line.Continues)
}

func hasCode(line source.Line) bool { return strings.TrimSpace(line.Code) != "" }

func distinct(tags []Tag) []Tag {
	seen := map[Tag]bool{}
	return slices.DeleteFunc(tags, func(t Tag) bool {
		t.Line = 0
		repeated := seen[t]
		seen[t] = true
		return repeated
	})
}

func clip(name string) string { return strings.ToValidUTF8(name[:min(len(name), maxName)], "") }

// lazy compiles an expression at its first use, which keeps the hook's start quick.
func lazy(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

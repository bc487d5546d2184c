// Package exports tells whether an edit changes what a source file offers to other code.
//
// It reads one file's syntax and no types. Whatever it cannot read counts as a change.
package exports

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
)

// MaxSize is the largest file that is compared, since a syntax tree takes many times the size of its text.
const MaxSize = 1 << 20

// declaration is one thing that a file declares.
type declaration struct {
	// name is what other declarations call it.
	name string
	// public is true if the file exports it. Any other counts only where a public one leads to it.
	public bool
	// shape is the same for two declarations that differ only in layout, comments and bodies.
	shape string
	// uses holds the names that shape mentions.
	uses []string
}

// reader lists a file's declarations, and reports false if it cannot.
type reader func(file, text string) ([]declaration, bool)

func readerOf(file string) reader {
	switch path.Ext(file) {
	case ".go":
		return readGo
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return readScript
	case ".py", ".pyi":
		return readPython
	}
	return nil
}

// Readable reports whether the file is in a language whose exports can be compared.
func Readable(file string) bool { return readerOf(file) != nil }

// Private reports whether a file's path alone shows that it exports nothing: it is a test, or internal to a Go module.
func Private(file string) bool {
	name, ext := path.Base(file), path.Ext(file)
	stem := strings.TrimSuffix(name, ext)
	switch ext {
	case ".go":
		folders := strings.Split(path.Dir(file), "/")
		return strings.HasSuffix(stem, "_test") || slices.Contains(folders, "internal") || slices.Contains(folders, "testdata")
	case ".py":
		return strings.HasPrefix(stem, "test_") || strings.HasSuffix(stem, "_test") || stem == "conftest"
	}
	return Readable(file) && (strings.HasSuffix(stem, ".test") || strings.HasSuffix(stem, ".spec"))
}

// Same reports whether two versions of a file are known to export the same. A version that does not exist is empty.
func Same(file string, before, after []byte) bool {
	if Private(file) {
		return true
	}
	was, readBefore := surface(file, before)
	now, readAfter := surface(file, after)
	return readBefore && readAfter && slices.Equal(was, now)
}

// surface returns the sorted shapes of the public declarations, and of all that they lead to.
func surface(file string, data []byte) (shapes []string, ok bool) {
	read := readerOf(file)
	if read == nil || len(data) > MaxSize || slices.Contains(data, 0) {
		return nil, false
	}
	if len(data) == 0 {
		return nil, true
	}
	all, ok := read(file, strings.TrimPrefix(string(data), "\ufeff"))
	var reached []declaration
	private := map[string][]declaration{}
	for _, d := range all {
		if d.public {
			reached = append(reached, d)
		} else {
			private[d.name] = append(private[d.name], d)
		}
	}
	for i := 0; i < len(reached); i++ {
		shapes = append(shapes, reached[i].shape)
		for _, name := range reached[i].uses {
			reached = append(reached, private[name]...)
			delete(private, name)
		}
	}
	slices.Sort(shapes)
	return shapes, ok
}

// digest stands for a text that many declarations repeat, so that their size does not grow with its own.
func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

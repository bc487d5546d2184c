package testrun

import (
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/format/text"
)

// Status is what became of a test.
type Status int

// The statuses. Of several, the greatest is the worst.
const (
	Absent Status = iota
	Passed
	Skipped
	Failed
)

func (s Status) String() string { return [...]string{"absent", "passed", "skipped", "failed"}[s] }

type test struct {
	name string
	// alias is another spelling of name, if there is one.
	alias string
	// owners are what may stand before the name: a class, a package, a path of suites.
	owners []string
	// spaced is true when name starts with the suites, and only spaces part them.
	spaced bool
	status Status
}

func (b *batch) addTest(t test) {
	b.kept += 200 + 2*len(t.name) + len(t.alias)
	for _, o := range t.owners {
		b.kept += len(o)
	}
	b.tests = append(b.tests, t)
}

var separators = strings.NewReplacer(".py::", " ", "::", " ", ".", " ", "/", " ", "#", " ", " > ", " ", " › ", " ", "()", "")

// plain makes the ways of joining a class, a suite and a name read alike.
func plain(name string) string { return text.Squash(separators.Replace(name)) }

// withoutParameters returns the name that all cases of a parameterized test answer to.
func withoutParameters(name string) string {
	if i := strings.IndexAny(name, "[("); i > 0 && name[i-1] != ' ' {
		return name[:i]
	}
	return name
}

// suiteMark is what Vitest and others put between a suite and what it holds.
var suiteMark = regexp.MustCompile(` [>›] `)

func lastWord(name string) string { return name[strings.LastIndex(name, " ")+1:] }

// endsIn says whether a plain name is what follows some of the test's suites.
func (t test) endsIn(name string) bool {
	if !strings.HasSuffix(plain(t.name), " "+name) {
		return false
	}
	return t.spaced || slices.ContainsFunc(suiteMark.FindAllStringIndex(t.name, maxDepth), func(mark []int) bool {
		return plain(t.name[mark[1]:]) == name
	})
}

func (r *Report) addTest(t test) {
	if t.status == Failed {
		name := t.name
		if len(t.owners) > 0 && t.owners[0] != "" && t.owners[0] != name {
			name = t.owners[0] + "." + name
		}
		r.failed = append(r.failed, name)
	}
	for i, o := range t.owners {
		t.owners[i] = " " + plain(o)
	}
	if r.tests == nil {
		r.tests, r.nested = map[string][]test{}, map[string][]test{}
	}
	if t.spaced || suiteMark.MatchString(t.name) {
		word := lastWord(plain(t.name))
		r.nested[word] = append(r.nested[word], t)
	}
	for _, name := range slices.Compact([]string{plain(t.name), plain(t.alias)}) {
		if name != "" {
			r.tests[name] = append(r.tests[name], t)
		}
	}
}

// HasTests says whether any test result was read.
func (r *Report) HasTests() bool { return r != nil && len(r.tests)+len(r.failed) > 0 }

// Test returns the worst status among the tests of that name. The name may
// follow its class, package or suites, or the last parts of those.
func (r *Report) Test(name string) Status {
	if r == nil || len(name) > maxName {
		return Absent
	}
	name = plain(name)
	worst := r.qualifiedTest(name)
	if worst != Absent {
		return worst
	}
	for _, t := range r.nested[lastWord(name)] {
		if t.endsIn(name) {
			worst = max(worst, t.status)
		}
	}
	return worst
}

// qualifiedTest tries each split of a plain name into an owner and a test's whole name.
func (r *Report) qualifiedTest(name string) Status {
	worst, owner := Absent, ""
	for name != "" {
		for _, t := range r.tests[name] {
			if owner == "" || slices.ContainsFunc(t.owners, func(o string) bool { return strings.HasSuffix(o, owner) }) {
				worst = max(worst, t.status)
			}
		}
		var word string
		word, name, _ = strings.Cut(name, " ")
		owner += " " + word
	}
	return worst
}

// Failed lists, in order, the tests that failed, and the packages and suites
// that failed outside any test, as one that doesn't build does.
func (r *Report) Failed() []string {
	if r == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(r.failed)))
}

package testrun

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"
)

// junitSuite is an open testsuite element, or the testsuites around them.
type junitSuite struct {
	path string
	// failed is true when the suite says that something in it failed.
	failed bool
	// failuresBefore counts the failures that were recorded before it opened.
	failuresBefore int
}

type junitReader struct {
	*batch
	suites   []junitSuite
	current  *test
	failures int
}

// readJUnit takes test cases at any depth, since Node's runner puts them
// outside any suite as well as in nested ones.
func readJUnit(b *batch, src io.Reader) error {
	j := &junitReader{batch: b, suites: []junitSuite{{}}}
	return b.eachElement(src, j.open, j.end)
}

var junitStatuses = map[string]Status{
	"failure": Failed, "failed": Failed, "fail": Failed, "error": Failed,
	"skipped": Skipped, "notrun": Skipped, "disabled": Skipped,
}

func (j *junitReader) open(e xml.StartElement) error {
	suite := &j.suites[len(j.suites)-1]
	switch tag := e.Name.Local; {
	case tag == "testsuite" || tag == "testsuites":
		inner := junitSuite{path: strings.TrimSpace(suite.path + " " + attr(e, "name")), failuresBefore: j.failures}
		inner.failed = strings.Trim(attr(e, "failures")+attr(e, "errors"), "0") != ""
		j.kept += len(inner.path)
		j.suites = append(j.suites, inner)
	case tag == "testcase":
		j.finishCase()
		name := attr(e, "name")
		j.current = &test{
			name:   cmp.Or(name, "(unnamed)"),
			alias:  spacedSubtest(name),
			owners: []string{attr(e, "classname"), suite.path},
			status: max(Passed, junitStatuses[attr(e, "status")]),
		}
		if bare := withoutParameters(name); bare != name {
			j.current.alias = bare
		}
		// jest-junit repeats the name as the class, and Mocha's reporter gives the test's own title as the class.
		class := attr(e, "classname")
		j.current.spaced = class != "" && strings.HasSuffix(" "+name, " "+class)
	case j.current != nil:
		j.current.status = max(j.current.status, junitStatuses[tag])
	case junitStatuses[tag] == Failed:
		suite.failed = true
	}
	return nil
}

func (j *junitReader) end(tag string) {
	switch tag {
	case "testcase":
		j.finishCase()
	case "testsuite", "testsuites":
		suite := j.suites[len(j.suites)-1]
		j.suites = j.suites[:len(j.suites)-1]
		if suite.failed && j.failures == suite.failuresBefore {
			j.current = &test{name: cmp.Or(suite.path, tag), status: Failed}
			j.finishCase()
		}
	}
}

func (j *junitReader) finishCase() {
	if j.current == nil {
		return
	}
	if j.current.status == Failed {
		j.failures++
	}
	j.addTest(*j.current)
	j.current = nil
}

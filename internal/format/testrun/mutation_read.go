package testrun

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"specwarrant/internal/format/proof"
	"specwarrant/internal/format/text"
)

var (
	mutationVersion = regexp.MustCompile(`^[12](\.\d+){0,2}$`)
	// crash matches what runtimes say when a mutant breaks the code before any assertion can judge it.
	crash = regexp.MustCompile(`^\W*(Type|Reference|Range|Syntax)Error\b|^Cannot (read|set|destructure) propert|` +
		`^\S+ is not (a function|iterable|defined)|^Maximum call stack|^Test timed out|Null(Reference|Pointer)Exception`)
	emptiedBody      = regexp.MustCompile(`^(\{\s*\}|\(\) => undefined)$`)
	emptyingMutators = []string{"BlockStatement", "Block removal mutation"}
	unjudgedStatuses = []string{"NoCoverage", "CompileError", "RuntimeError", "Timeout", "Ignored", "Pending"}
)

// readMutations reads a report in the mutation-testing-report-schema, which Stryker and other tools write.
func readMutations(b *batch, src io.Reader) error {
	doc, err := readJSON(src)
	if err != nil {
		return err
	}
	if version := doc.Get("schemaVersion").String(); !mutationVersion.MatchString(version) {
		return fmt.Errorf("the mutation report's schemaVersion is %.20q, and only 1 and 2 are read", version)
	}
	run := &mutationRun{root: reportPath(doc.Get("projectRoot").Str), tests: map[string][]mutationTest{}, mutants: map[string][]Mutant{}}
	b.mutations = append(b.mutations, run)
	ids := map[string]bool{}
	err = b.eachMember(doc.Get("testFiles"), func(file string, tests gjson.Result) error {
		file = reportPath(file)
		return b.eachMember(tests.Get("tests"), func(_ string, t gjson.Result) error {
			id, name := strings.Clone(t.Get("id").String()), strings.Clone(t.Get("name").Str)
			if ids[id] {
				return fmt.Errorf("two tests have the id %.40q; write the report again", id)
			}
			ids[id] = true
			b.kept += 100 + len(file) + len(id) + len(name)
			run.tests[file] = append(run.tests[file], mutationTest{id: id, name: name})
			return nil
		})
	})
	if err != nil {
		return err
	}
	everyTestRan := doc.Get("config.disableBail").Bool()
	return b.eachMember(doc.Get("files"), func(name string, file gjson.Result) error {
		source := strings.TrimPrefix(file.Get("source").Str, "\ufeff")
		if len(source) > maxToken || len(name) > maxName {
			return tooLarge(fmt.Sprintf("the source of %.80q", name), maxToken)
		}
		f := mutatedFile{batch: b, run: run, name: reportPath(name), lines: strings.Split(source, "\n"), everyTestRan: everyTestRan}
		run.sources = append(run.sources, f.name)
		b.kept += 100 + len(name)
		return b.eachMember(file.Get("mutants"), func(_ string, m gjson.Result) error {
			if err := f.add(m); err != nil {
				return fmt.Errorf("mutant %.20q of %.80q: %w", m.Get("id").String(), name, err)
			}
			return nil
		})
	})
}

type mutatedFile struct {
	*batch
	run   *mutationRun
	name  string
	lines []string
	// everyTestRan is false when the tool stops at the first test that kills a mutant.
	everyTestRan bool
}

func (f mutatedFile) add(m gjson.Result) error {
	status, replacement := m.Get("status").Str, m.Get("replacement").Str
	emptied := emptiedBody.MatchString(replacement) || slices.Contains(emptyingMutators, m.Get("mutatorName").Str)
	switch {
	case slices.Contains(unjudgedStatuses, status):
		return nil
	case status != "Killed" && status != "Survived":
		return fmt.Errorf("its status %.20q is unknown", status)
	case status == "Survived" && m.Get("killedBy.0").Exists():
		return errors.New("it survived, yet a test killed it; write the report again")
	case emptied || m.Get("static").Bool() || crash.MatchString(m.Get("statusReason").Str):
		return nil
	}
	change, err := f.change(m.Get("location"), replacement)
	if err != nil {
		return err
	}
	credited := map[string]bool{}
	credit := func(list string, killed bool) error {
		return f.eachMember(m.Get(list), func(_ string, test gjson.Result) error {
			if id := strings.Clone(test.String()); !credited[id] {
				credited[id] = true
				f.kept += 100 + len(id)
				f.run.mutants[id] = append(f.run.mutants[id], Mutant{Mutant: change, Killed: killed})
			}
			return nil
		})
	}
	if err := credit("killedBy", true); err != nil {
		return err
	}
	// A test that never got its turn did not miss the mutant.
	if status == "Killed" && !f.everyTestRan {
		return nil
	}
	return credit("coveredBy", false)
}

// change shows a mutant on its first line. Columns count UTF-16 units from 1, and the end is exclusive.
func (f mutatedFile) change(location gjson.Result, replacement string) (proof.Mutant, error) {
	first, last := int(location.Get("start.line").Int()), int(location.Get("end.line").Int())
	if first < 1 || last < first || last > len(f.lines) {
		return proof.Mutant{}, errors.New("its location is outside the report's own source; write the report again")
	}
	cut := func(line int, column string) (left, right string) {
		units := utf16.Encode([]rune(strings.TrimSuffix(f.lines[line-1], "\r")))
		at := min(max(int(location.Get(column).Int())-1, 0), len(units))
		return string(utf16.Decode(units[:at])), string(utf16.Decode(units[at:]))
	}
	left, replaced := cut(first, "start.column")
	_, right := cut(last, "end.column")
	f.kept += 2*len(f.lines[first-1]) + len(f.lines[last-1]) + len(replacement)
	return proof.Mutant{File: f.name, Line: first, Before: left + replaced, After: left + text.Squash(replacement) + right}, nil
}

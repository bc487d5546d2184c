package testrun

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/cover"
)

// goPackage is a package whose result has not come yet.
type goPackage struct {
	running    map[string]bool
	testFailed bool
}

// readGoTest reads the events of "go test -json". It skips the plain lines
// that the go command writes among them.
func readGoTest(b *batch, src io.Reader) error {
	open := map[string]*goPackage{}
	err := b.eachLine(src, func(line []byte) error {
		// Before Go 1.24 a package that doesn't build has only this plain line.
		if name, ok := bytes.CutPrefix(line, []byte("FAIL\t")); ok {
			b.addTest(test{name: string(name), status: Failed})
		}
		if !bytes.HasPrefix(line, []byte("{")) {
			return nil
		}
		var e struct{ Action, Package, ImportPath, Test string }
		if err := json.Unmarshal(line, &e); err != nil {
			return errors.New("this event is cut off or is not JSON; upload the whole output of go test -json")
		}
		if e.Action == "build-fail" {
			name, _, _ := strings.Cut(e.ImportPath, " ")
			b.addTest(test{name: cmp.Or(name, "build"), status: Failed})
		}
		if strings.HasPrefix(e.Action, "build-") {
			return nil
		}
		if open[e.Package] == nil {
			open[e.Package] = &goPackage{running: map[string]bool{}}
			b.kept += 200 + len(e.Package)
		}
		p := open[e.Package]
		switch status := goStatuses[e.Action]; {
		case e.Action == "run":
			p.running[e.Test] = true
			b.kept += 50 + len(e.Test)
		case status == Absent:
		case e.Test != "":
			delete(p.running, e.Test)
			p.testFailed = p.testFailed || status == Failed
			b.addTest(goTest(e.Package, e.Test, status))
		default:
			delete(open, e.Package)
			if status == Failed {
				p.fail(b, e.Package)
			}
		}
		return nil
	})
	if err == nil && len(open) > 0 {
		return fmt.Errorf("the run is cut off: package %q has no result; upload the whole output of go test -json",
			slices.Min(slices.Collect(maps.Keys(open))))
	}
	return err
}

var goStatuses = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}

// fail records a failed package: the tests that a panic or a timeout ended,
// or else the package itself.
func (p *goPackage) fail(b *batch, name string) {
	for running := range p.running {
		b.addTest(goTest(name, running, Failed))
	}
	if !p.testFailed && len(p.running) == 0 {
		b.addTest(test{name: cmp.Or(name, "go test"), status: Failed})
	}
}

func goTest(pkg, name string, status Status) test {
	return test{name: name, alias: spacedSubtest(name), owners: []string{pkg}, status: status}
}

// spacedSubtest undoes the go command's underscores, for those who copy a
// subtest's name from its source.
func spacedSubtest(name string) string {
	top, sub, ok := strings.Cut(name, "/")
	if !ok {
		return ""
	}
	return top + "/" + strings.ReplaceAll(sub, "_", " ")
}

// readGoProfile hands the lines to the parser in small runs, as the parser
// keeps all that it is given.
func readGoProfile(b *batch, src io.Reader) error {
	const header = "mode: count\n"
	b.goModule = true
	run := bytes.NewBufferString(header)
	flush := func() error {
		profiles, err := cover.ParseProfilesFromReader(run)
		if err != nil {
			return fmt.Errorf("this is not a whole Go cover profile: %w", err)
		}
		run.WriteString(header)
		for _, p := range profiles {
			file := reportPath(p.FileName)
			for _, block := range p.Blocks {
				end := block.EndLine
				if block.EndCol == 1 && end > block.StartLine {
					end-- // a block's end is exclusive
				}
				if err := b.addSpan(file, block.StartLine, end, block.Count > 0); err != nil {
					return err
				}
			}
		}
		return nil
	}
	var flushed error
	err := b.eachLine(src, func(line []byte) error {
		// Profiles joined with cat repeat their first line.
		if len(line) > 0 && !bytes.HasPrefix(line, []byte("mode: ")) {
			run.Write(line)
			run.WriteByte('\n')
		}
		if run.Len() > 1<<20 {
			flushed = flush()
		}
		return flushed
	})
	if err != nil {
		return cmp.Or(flushed, err)
	}
	return flush()
}

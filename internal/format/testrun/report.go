// Package testrun reads the reports that test tools write: JUnit XML and
// "go test -json" for results, and LCOV, Cobertura and Go cover profiles for
// the lines that ran. It opens no file and no connection itself.
package testrun

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxArtifact is the size in bytes of the largest archive that is read.
const MaxArtifact = 32 << 20

const (
	maxFile     = 64 << 20  // one report, unpacked
	maxUnpacked = 256 << 20 // all that is read from one archive
	maxEntries  = 20_000    // files in one archive
	maxToken    = 4 << 20   // one line, XML tag or run of XML text
	maxKept     = 64 << 20  // memory that one Report holds on to
	maxName     = 4096      // bytes of a path, or of a test's name when it is asked for
	maxLine     = 10_000_000
	sniffBytes  = 16 << 10
)

// Fault is a report or an archive that was refused. Nothing in a refused
// report counts.
type Fault struct{ Name, Message string }

// Report gathers any number of report files. The zero value is empty. Once
// nothing more is added, it is safe for concurrent use.
type Report struct {
	Faults []Fault

	tests    map[string][]test // by each spelling of the test's own name
	failed   []string
	profiles []profile
	resolved map[string][]span // by repository path; nil before Resolve
	kept     int
}

// AddZip adds the reports in an archive, such as an Actions artifact.
func (r *Report) AddZip(name string, data []byte) {
	if len(data) > MaxArtifact {
		r.refuse(name, tooLarge("the artifact", MaxArtifact))
		return
	}
	// Counted before zip.NewReader builds a record for each entry.
	if bytes.Count(data, []byte("PK\x01\x02")) > maxEntries {
		r.refuse(name, fmt.Errorf("the artifact holds more than %d files; upload the reports on their own", maxEntries))
		return
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		r.refuse(name, fmt.Errorf("the artifact is not a whole zip archive: %w", err))
		return
	}
	unpacked := &capped{left: maxUnpacked, err: tooLarge("the unpacked artifact", maxUnpacked)}
	for _, f := range archive.File {
		if err := r.addEntry(f, unpacked); err != nil {
			r.refuse(name+"/"+f.Name, err)
		}
		if unpacked.left < 0 {
			return
		}
	}
}

func (r *Report) addEntry(f *zip.File, unpacked *capped) error {
	entry, err := f.Open()
	if err != nil {
		return err
	}
	unpacked.r = entry
	return errors.Join(r.add(unpacked), entry.Close())
}

// AddFile adds one report, whose format is told from its content. A file that
// is no report is ignored, and a bad one becomes a Fault.
func (r *Report) AddFile(name string, src io.Reader) {
	if err := r.add(src); err != nil {
		r.refuse(name, err)
	}
}

func (r *Report) add(src io.Reader) error {
	src = &capped{r: src, left: maxFile, err: tooLarge("the report", maxFile)}
	in := bufio.NewReaderSize(transform.NewReader(src, unicode.BOMOverride(unicode.UTF8.NewDecoder())), sniffBytes)
	start, err := in.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	read := parserFor(start)
	if read == nil {
		return nil
	}
	b := &batch{kept: r.kept, lines: map[string][]span{}}
	if err := read(b, in); err != nil {
		return err
	}
	if err := b.full(); err != nil {
		return err
	}
	r.kept = b.kept
	for _, t := range b.tests {
		r.addTest(t)
	}
	if len(b.lines) > 0 {
		r.profiles = append(r.profiles, profile{files: b.lines, goModule: b.goModule})
	}
	return nil
}

// Faults beyond this many say nothing new, and would outgrow the check.
const maxFaults = 50

func (r *Report) refuse(name string, err error) {
	if len(r.Faults) < maxFaults {
		r.Faults = append(r.Faults, Fault{Name: fmt.Sprintf("%.300s", name), Message: fmt.Sprintf("%.300s", err)})
	}
}

var (
	goProfileStart = regexp.MustCompile(`\A\s*mode: (set|count|atomic)\s`)
	lcovStart      = regexp.MustCompile(`\A\s*((TN:|#).*\s+)*SF:`)
	goEvent        = regexp.MustCompile(`(?m)^\{("(Time|ImportPath)": ?"[^"]*", ?)?"Action": ?"(start|run|output|pass|fail|skip|build-)`)
)

func parserFor(start []byte) func(*batch, io.Reader) error {
	switch root := xmlRoot(start); {
	case root == "testsuites" || root == "testsuite":
		return readJUnit
	case root == "coverage":
		return readCobertura
	case root != "":
		return nil
	case goProfileStart.Match(start):
		return readGoProfile
	case lcovStart.Match(start):
		return readLCOV
	case goEvent.Match(start):
		return readGoTest
	}
	return nil
}

// batch is what one file says, held back until the whole file has been read.
type batch struct {
	tests    []test
	lines    map[string][]span
	goModule bool
	kept     int // an estimate in bytes, earlier files included
}

func (b *batch) full() error {
	if b.kept > maxKept {
		return errors.New("the reports hold too many tests and lines; upload only those of the code under review")
	}
	return nil
}

func tooLarge(what string, limit int) error {
	return fmt.Errorf("%s is larger than %d MiB; upload smaller reports, on their own", what, limit>>20)
}

// capped fails with err, where io.LimitReader would feign a clean end.
type capped struct {
	r    io.Reader
	left int
	err  error
}

func (c *capped) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.left -= n
	if c.left < 0 {
		return 0, c.err
	}
	return n, err
}

// eachLine calls do with each trimmed line, and adds the line's number to its error.
func (b *batch) eachLine(src io.Reader, do func(line []byte) error) error {
	lines := bufio.NewScanner(src)
	lines.Buffer(nil, maxToken)
	n := 1
	for ; lines.Scan(); n++ {
		if err := errors.Join(do(bytes.TrimSpace(lines.Bytes())), b.full()); err != nil {
			if lines.Err() != nil {
				break // the read error cut this line short, and is the real cause
			}
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLarge(fmt.Sprintf("line %d", n), maxToken)
	}
	return lines.Err()
}

// Package testrun reads the reports that test tools write: JUnit XML and
// "go test -json" for results; LCOV, Cobertura, Clover, Istanbul JSON and Go
// cover profiles for the lines that ran; and proofs and mutation reports. It
// opens no file and no connection itself.
package testrun

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"specwarrant/internal/format/proof"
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
	// Skipped holds the artifacts and files that were passed over, and do not block.
	Skipped []Fault
	// Proofs holds each output of "specwarrant prove", whichever head it is of.
	Proofs []proof.Proof

	tests     map[string][]test // by each spelling of the test's own name
	nested    map[string][]test // those whose names start with their suites, by last word
	failed    []string
	profiles  []profile
	mutations []*mutationRun
	resolved  map[string][]span // by repository path; nil before Resolve
	kept      int
}

// Blank says whether no report was read or refused.
func (r *Report) Blank() bool {
	return r == nil || len(r.Faults)+len(r.Proofs)+len(r.tests)+len(r.failed)+len(r.profiles)+len(r.mutations) == 0
}

// Empty says whether it is blank, and nothing was skipped either.
func (r *Report) Empty() bool { return r == nil || (r.Blank() && len(r.Skipped) == 0) }

// AddFile adds one report, whose format is told from its content. A file that
// is no report is ignored, and a bad one becomes a Fault.
func (r *Report) AddFile(name string, src io.Reader) {
	r.addFile(name, path.Base(strings.ReplaceAll(name, `\`, "/")), src)
}

// addFile returns false if it ignores the file. Messages use name, and file is the part of it that hints at the content.
func (r *Report) addFile(name, file string, src io.Reader) bool {
	src = &capped{r: src, left: maxFile, err: tooLarge("the report", maxFile)}
	in := bufio.NewReaderSize(transform.NewReader(src, unicode.BOMOverride(unicode.UTF8.NewDecoder())), sniffBytes)
	start, err := in.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		r.refuse(name, err)
		return true
	}
	read, banner := sniff(file, start)
	if read == nil {
		return r.unrecognized(name, file, start, in)
	}
	_, err = in.Discard(banner)
	if err == nil {
		err = r.add(read, in)
	}
	if err != nil {
		r.refuse(name, err)
	}
	return true
}

func (r *Report) add(read parser, in io.Reader) error {
	b := &batch{kept: r.kept, lines: map[string][]span{}}
	if err := read(b, in); err != nil {
		return err
	}
	if err := b.full(); err != nil {
		return err
	}
	r.kept = b.kept
	r.Proofs = append(r.Proofs, b.proofs...)
	r.mutations = append(r.mutations, b.mutations...)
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

func (r *Report) refuse(name string, err error) { r.Faults = appendFault(r.Faults, name, err) }
func (r *Report) skip(name string, err error)   { r.Skipped = appendFault(r.Skipped, name, err) }

func appendFault(faults []Fault, name string, err error) []Fault {
	if len(faults) == maxFaults {
		return faults
	}
	return append(faults, Fault{Name: fmt.Sprintf("%.300s", name), Message: fmt.Sprintf("%.300s", err)})
}

// batch is what one file says, held back until the whole file has been read.
type batch struct {
	tests     []test
	lines     map[string][]span
	goModule  bool
	proofs    []proof.Proof
	mutations []*mutationRun
	kept      int // an estimate in bytes, earlier files included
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

package testrun

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// Artifact is something that CI uploaded, which may have nothing to do with tests.
type Artifact struct {
	Name string
	// Listed is true when the policy says that it holds reports.
	Listed bool
}

var resultsArtifact = regexp.MustCompile(`(?i)junit|surefire|test.?(result|report)|(^|[^a-z])(proof|mutation)|^(reports?|results?|tests?)$`)

// LeaveOut records an artifact that is past a limit. That blocks only if it is
// listed or named as holding results, so that a build's output is no obstacle.
func (r *Report) LeaveOut(a Artifact, why error) {
	if a.Listed || resultsArtifact.MatchString(a.Name) {
		r.refuse(a.Name, why)
	} else {
		r.skip(a.Name, why)
	}
}

// AddArtifact adds a zip archive, or a single file that was uploaded as it is.
func (r *Report) AddArtifact(a Artifact, data []byte) {
	if !bytes.HasPrefix(data, []byte("PK")) {
		if !r.addFile(a.Name, a.Name, bytes.NewReader(data)) {
			r.LeaveOut(a, errors.New("the artifact is neither a zip archive nor a report"))
		}
		return
	}
	if err := checkArchiveSize(data); err != nil {
		r.LeaveOut(a, err)
		return
	}
	r.AddZip(a.Name, data)
}

// ErrLargeArtifact says that an artifact is over MaxArtifact.
var ErrLargeArtifact = tooLarge("the artifact", MaxArtifact)

func checkArchiveSize(data []byte) error {
	if len(data) > MaxArtifact {
		return ErrLargeArtifact
	}
	// Counted before zip.NewReader builds a record for each entry.
	if bytes.Count(data, []byte("PK\x01\x02")) > maxEntries {
		return fmt.Errorf("the artifact holds more than %d files; upload the reports on their own", maxEntries)
	}
	return nil
}

// AddZip adds the reports in an archive that is meant to hold some.
func (r *Report) AddZip(name string, data []byte) {
	if err := checkArchiveSize(data); err != nil {
		r.refuse(name, err)
		return
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		r.refuse(name, fmt.Errorf("the artifact is not a whole zip archive: %w", err))
		return
	}
	unpacked := &capped{left: maxUnpacked, err: tooLarge("the unpacked artifact", maxUnpacked)}
	for _, f := range archive.File {
		if err := r.addEntry(name+"/"+f.Name, f, unpacked); err != nil {
			r.refuse(name+"/"+f.Name, err)
		}
		if unpacked.left < 0 {
			return
		}
	}
}

func (r *Report) addEntry(name string, f *zip.File, unpacked *capped) error {
	entry, err := f.Open()
	if err != nil {
		return err
	}
	unpacked.r = entry
	r.addFile(name, f.Name, unpacked)
	return entry.Close()
}

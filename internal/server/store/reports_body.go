package store

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"slices"
	"sync"

	"specwarrant/gate"
)

// MaxReportBytes bounds a stored report, before it is compressed.
const MaxReportBytes = 2 << 20

// Report is a decision as a page shows it. It is stored as gob, since JSON leaves out the texts of criteria, tests
// and diffs. Gob matches fields by name, so one that is renamed is lost from the reports that are stored.
type Report struct {
	gate.Report
	// Revisions holds what has changed since people last looked.
	Revisions []gate.Revision
	// Files explains the route of each changed code file.
	Files []gate.FileRoute
	// TextsLeftOut is true when the report was too large with its tests' texts, quotes, passages, diffs and Files.
	// If it was too large without them as well, Truncated is true too, and only the verdict is left.
	TextsLeftOut bool
}

// EncodedReport is a Report that is ready to be stored.
type EncodedReport struct {
	// Digest is the same for the same report, at least within one process.
	Digest string
	gob    []byte
}

// EncodeReport leaves out what does not fit in MaxReportBytes.
func EncodeReport(d gate.Decision) (*EncodedReport, error) {
	var data bytes.Buffer
	report := Report{Report: d.Report, Revisions: d.Revisions, Files: d.Files}
	for _, shrink := range []func(Report) Report{func(r Report) Report { return r }, withoutTexts, onlyVerdict} {
		data.Reset()
		if err := gob.NewEncoder(&data).Encode(shrink(report)); err != nil {
			return nil, err
		}
		if data.Len() <= MaxReportBytes {
			break
		}
	}
	sum := sha256.Sum256(data.Bytes())
	return &EncodedReport{Digest: hex.EncodeToString(sum[:16]), gob: data.Bytes()}, nil
}

func withoutTexts(r Report) Report {
	bareCriterion := func(c *gate.CriterionReport) {
		c.Tests = edited(c.Tests, func(t *gate.TaggedTest) { t.Text = "" })
		c.Citations = edited(c.Citations, func(l *gate.CitedLine) { l.Quote = "" })
	}
	r.Specs = edited(r.Specs, func(s *gate.SpecReport) {
		s.Passages, s.Requirements, s.Diff = nil, nil, ""
		s.Criteria = edited(s.Criteria, bareCriterion)
		s.Pins = edited(s.Pins, func(p *gate.PinReport) { p.Diff = "" })
	})
	r.Revisions = edited(r.Revisions, func(revision *gate.Revision) {
		revision.Files = edited(revision.Files, func(f *gate.RevisedFile) { f.Diff = "" })
	})
	r.Files, r.TextsLeftOut = nil, true
	return r
}

func onlyVerdict(r Report) Report {
	verdict := gate.Report{Version: r.Version, Verdict: r.Verdict, Route: r.Route, Head: r.Head, Truncated: true}
	return Report{Report: verdict, TextsLeftOut: true}
}

// edited changes a copy, since the pass still has use for its decision.
func edited[T any](items []T, edit func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		edit(&items[i])
	}
	return items
}

// compressors are kept because making one costs more than compressing a usual report.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (e *EncodedReport) compressed() []byte {
	var out bytes.Buffer
	zip, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(zip)
	zip.Reset(&out)
	// Writing to memory cannot fail.
	_, _ = zip.Write(e.gob)
	_ = zip.Close()
	return out.Bytes()
}

func decodeReport(body []byte) (*Report, error) {
	zip, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	var report Report
	if err := gob.NewDecoder(zip).Decode(&report); err != nil {
		return nil, err
	}
	return &report, nil
}

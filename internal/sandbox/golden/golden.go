// Package golden saves the facts and decisions of a scenario, so that the gate's
// own tests can replay them in milliseconds, with no server.
package golden

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"specwarrant/gate"
	"specwarrant/internal/format/owners"
)

// Ext ends the name of a recording. It is gob, because JSON leaves out the fields that the report hides.
const Ext = ".gob.gz"

// Case is one call of gate.Decide. Gob keeps only exported fields, so a fact in any other is lost.
type Case struct {
	Facts    gate.Facts
	Decision gate.Decision
}

// Recorder collects cases. It is safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	data    bytes.Buffer
	encoder *gob.Encoder
	err     error
}

// Add is a facts.Observer. It skips facts that gob cannot hold: test reports, and a lost head.
func (r *Recorder) Add(f gate.Facts, d gate.Decision) {
	if f.Runs != nil || len(f.PastRuns) > 0 || slices.Contains(slices.Collect(maps.Values(f.Past)), nil) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.encoder == nil {
		r.encoder = gob.NewEncoder(&r.data)
	}
	r.err = errors.Join(r.err, r.encoder.Encode(Case{f, d}))
}

// Save writes the cases to a file.
func (r *Recorder) Save(path string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	_, err := zip.Write(r.data.Bytes())
	if err := errors.Join(r.err, err, zip.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

// Load reads what Save wrote.
func Load(path string) ([]Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	zip, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var cases []Case
	for decoder := gob.NewDecoder(zip); ; {
		var c Case
		if err := decoder.Decode(&c); errors.Is(err, io.EOF) {
			return cases, nil
		} else if err != nil {
			return nil, err
		}
		if file := c.Facts.Owners; len(file.Source) > 0 {
			c.Facts.Owners = owners.Parse(file.Path, file.Source)
		}
		cases = append(cases, c)
	}
}

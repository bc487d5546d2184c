package checks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/text"
)

const (
	reportVersion = 1
	fenceOpen     = "```json\n"
	fenceClose    = "\n```"
	truncatedNote = "_The report is shortened, for lack of room. `specwarrant check --json` prints it whole._\n\n"
	reportHeading = "### Report, for programs\n\n"
	// The table keeps tableRoom while the report still has detail to drop, and
	// minTableRoom after that.
	tableRoom    = 44 << 10
	minTableRoom = 2 << 10
	prettyRoom   = 24 << 10
	reportRoom   = maxBody - len(reportHeading+truncatedNote+fenceOpen+fenceClose)
)

// ParseReport reads the report that ends a run's text.
func ParseReport(runText string) (gate.Report, error) {
	var r gate.Report
	runText = strings.TrimSpace(strings.ReplaceAll(runText, "\r\n", "\n"))
	start := strings.LastIndex(runText, fenceOpen)
	if start < 0 || !strings.HasSuffix(runText, fenceClose) {
		return r, errors.New("the check's text does not end with a report")
	}
	if err := json.Unmarshal([]byte(strings.TrimSuffix(runText[start+len(fenceOpen):], fenceClose)), &r); err != nil {
		return gate.Report{}, fmt.Errorf("read the check's report: %w", err)
	}
	if r.Version != reportVersion {
		return gate.Report{}, fmt.Errorf("the check's report has version %d, and this specwarrant reads version %d",
			r.Version, reportVersion)
	}
	return r, nil
}

// details is a run's text: the table, then the report.
func details(r gate.Report, c Context) string {
	at := links{repo: c.RepoURL, head: r.Head}
	data, truncated := fit(r, len(table(r, at, tableRoom)))
	tail := reportHeading
	if truncated {
		tail += truncatedNote
	}
	tail += fenceOpen + string(data) + fenceClose
	return table(r, at, maxBody-len(tail)) + tail
}

// fit encodes as much of the report as leaves room for the table. Detail goes
// first, then criteria, and warrants last. The verdict always stays.
func fit(r gate.Report, tableSize int) (data []byte, truncated bool) {
	r = detach(r)
	room := reportRoom - tableSize
	if data, ok := encode(r, room); ok {
		var pretty bytes.Buffer
		if json.Indent(&pretty, data, "", "  ") == nil && pretty.Len() <= min(room, prettyRoom) {
			return pretty.Bytes(), false
		}
		return data, false
	}
	r.Truncated = true
	for _, shed := range []func(*gate.Report){shedCitations, shedProse, shedJudges} {
		shed(&r)
		if data, ok := encode(r, room); ok {
			return data, true
		}
	}
	room = reportRoom - min(tableSize, minTableRoom)
	// Each step keeps as many items as fit. The next step runs only if that is not enough.
	for _, keep := range []func(gate.Report, int) gate.Report{keepFindings, keepCriteria, keepLists, keepSpecs} {
		n := sort.Search(maxBody/16, func(n int) bool {
			_, ok := encode(keep(r, n), room)
			return !ok
		})
		r = keep(r, max(n-1, 0))
		if data, ok := encode(r, room); ok {
			return data, true
		}
	}
	return fmt.Appendf(nil, `{"version":%d,"verdict":%q,"specs":[],"findings":[],"truncated":true}`, reportVersion, r.Verdict), true
}

// encode returns JSON that holds no backtick, angle bracket or control character, and whether it fits.
func encode(r gate.Report, room int) ([]byte, bool) {
	data, err := json.Marshal(r)
	data = []byte(strings.ReplaceAll(text.EscapeControls(string(data)), "`", `\u0060`))
	return data, err == nil && len(data) <= room
}

// detach copies the lists that shedding edits, and makes absent ones empty,
// so that readers meet [] and never null.
func detach(r gate.Report) gate.Report {
	r.Findings = append([]gate.Finding{}, r.Findings...)
	r.Specs = append([]gate.SpecReport{}, r.Specs...)
	r.Scopes, r.Exceptions = slices.Clone(r.Scopes), slices.Clone(r.Exceptions)
	for i, s := range r.Specs {
		r.Specs[i].Criteria = append([]gate.CriterionReport{}, s.Criteria...)
		r.Specs[i].ApprovedBy = append([]string{}, s.ApprovedBy...)
	}
	return r
}

func eachCriterion(r *gate.Report, edit func(*gate.CriterionReport)) {
	for _, s := range r.Specs {
		for i := range s.Criteria {
			edit(&s.Criteria[i])
		}
	}
}

func shedCitations(r *gate.Report) {
	eachCriterion(r, func(c *gate.CriterionReport) {
		c.Citations, c.Tests = nil, nil
		if c.Proof != nil {
			c.Proof = &gate.ProofReport{Status: c.Proof.Status, Killed: c.Proof.Killed, Survived: c.Proof.Survived}
		}
	})
	r.Unreached = nil
	for i := range r.Specs {
		r.Specs[i].Pins, r.Specs[i].Plan, r.Specs[i].Later = nil, nil, nil
	}
}

func shedJudges(r *gate.Report) {
	eachCriterion(r, func(c *gate.CriterionReport) { c.Judge, c.Note, c.ShortID = "", "", "" })
}

// shedProse shortens every text whose length a pull request decides.
func shedProse(r *gate.Report) {
	const sentence, name = maxSentence / 2, maxName
	for i, f := range r.Findings {
		f.Message, f.Next, f.File = clip(f.Message, sentence), clip(f.Next, sentence), clip(f.File, sentence)
		r.Findings[i] = f
	}
	eachCriterion(r, func(c *gate.CriterionReport) { c.ID, c.Note = clip(c.ID, name), clip(c.Note, name) })
	for i := range r.Specs {
		s := &r.Specs[i]
		o := s.Order
		s.Waiting = few(s.Waiting)
		s.Order = spec.Order{
			Type: clip(o.Type, name), Risk: clip(o.Risk, name), Disposition: clip(o.Disposition, name),
			Approach: clip(o.Approach, sentence), Paths: few(o.Paths), Risks: few(o.Risks), Questions: few(o.Questions),
		}
		if s.Rejection != nil {
			s.Rejection = &gate.Rejection{By: s.Rejection.By, At: s.Rejection.At, Reason: clip(s.Rejection.Reason, sentence)}
		}
	}
	for i, s := range r.Scopes {
		r.Scopes[i].Reason = clip(s.Reason, name)
	}
	for i, e := range r.Exceptions {
		r.Exceptions[i].Reason = clip(e.Reason, name)
	}
}

func few(texts []string) []string {
	var out []string
	for _, s := range first(texts, 10) {
		out = append(out, clip(s, maxName))
	}
	return out
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// keepFindings keeps one finding of each kind, so that what blocks and whose
// move it is stay true, and n more. Blocking ones come first.
func keepFindings(r gate.Report, n int) gate.Report {
	seen := map[gate.Finding]bool{}
	blocking, notes := partition(r.Findings, isBlocking)
	r.Findings = []gate.Finding{}
	for _, f := range append(blocking, notes...) {
		kind := gate.Finding{Code: f.Code, Blocking: f.Blocking, Who: f.Who}
		if seen[kind] {
			if n--; n < 0 {
				continue
			}
		}
		seen[kind] = true
		r.Findings = append(r.Findings, f)
	}
	return r
}

// keepCriteria keeps the n criteria that most need attention.
func keepCriteria(r gate.Report, n int) gate.Report {
	kept := first(owed(r), n)
	r.Specs = slices.Clone(r.Specs)
	for i := range r.Specs {
		r.Specs[i].Criteria = []gate.CriterionReport{}
	}
	for _, c := range kept {
		r.Specs[c.spec].Criteria = append(r.Specs[c.spec].Criteria, c.CriterionReport)
	}
	return r
}

// keepLists keeps n of each remaining list, and at least one finding.
func keepLists(r gate.Report, n int) gate.Report {
	r.Findings, r.Needs, r.Scopes = first(r.Findings, n+1), first(r.Needs, n), first(r.Scopes, n)
	r.ReviewedBy, r.Exceptions = first(r.ReviewedBy, n), first(r.Exceptions, n)
	r.Specs = slices.Clone(r.Specs)
	for i := range r.Specs[min(len(r.Specs), n):] {
		r.Specs[n+i].Order, r.Specs[n+i].Waiting = spec.Order{}, nil
	}
	return r
}

func keepSpecs(r gate.Report, n int) gate.Report {
	r.Specs = first(r.Specs, n)
	return r
}

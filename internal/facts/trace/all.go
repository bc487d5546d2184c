package trace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/tags"
)

// Report is where every criterion of a tree stands.
type Report struct {
	Version  int         `json:"version"`
	Head     string      `json:"head"`
	Criteria []Criterion `json:"criteria"`
	// Unreadable says which coverage files could not be parsed, and why. Their criteria are unknown.
	Unreadable []string `json:"unreadable,omitempty"`
	// Specs holds what was read of each spec, by its path, even where that is no criterion.
	Specs map[string]Spec `json:"-"`
}

// Spec is what a spec's files say besides their criteria.
type Spec struct {
	Claim string
	// Digests holds its digest, and the one that the first release gave it, if that differs.
	Digests []string
	// Fault says why no criterion could be read from it, and is empty if any could.
	Fault string
}

// survey is one call of All.
type survey struct {
	*reader
	files  *tree.Tree
	commit string
	specs  *catalog
	// evidence holds what is known of each criterion, and claimOf the claim of each spec that has one.
	evidence map[criterionKey][]Evidence
	claimOf  map[string]string
	// unreadable holds the roots of the specs whose coverage files cannot be parsed.
	unreadable map[string]bool
	// since holds the changes from an earlier commit to files.
	since map[string][]tree.Change
}

// All traces every criterion in files. The commit is the one whose history leads to them, or "" if there is none.
func All(ctx context.Context, source Source, files *tree.Tree, commit string, globs []string) (Report, error) {
	s := survey{
		reader: newReader(source), files: files, commit: commit, specs: catalogOf(files, globs),
		evidence: map[criterionKey][]Evidence{}, claimOf: map[string]string{}, unreadable: map[string]bool{},
		since: map[string][]tree.Change{},
	}
	x, err := s.indexOf(ctx, files)
	if err != nil {
		return Report{}, err
	}
	was, now, err := s.readTests(ctx)
	if err != nil {
		return Report{}, err
	}
	ids := slices.Concat(sortedKeys(x.byClaim), claimsOf(was), claimsOf(now))
	for it := range files.Files(claim.Dir) {
		if id, ok := claim.IDOf(it.Path); ok {
			ids = append(ids, id)
		}
	}
	claims, err := s.claimed(ctx, s.specs, files, slices.Compact(slices.Sorted(slices.Values(ids))))
	if err != nil {
		return Report{}, err
	}
	report := Report{Version: 1, Head: commit}
	for _, id := range sortedKeys(x.byClaim) {
		if f := x.byClaim[id]; f.fault != nil {
			report.Unreadable = append(report.Unreadable, fmt.Sprintf("%s: %v", f.path, f.fault))
			for _, t := range claims[id] {
				s.unreadable[t.place.root] = true
			}
		}
	}
	retired, err := s.addCitations(ctx, x, claims)
	if err != nil {
		return Report{}, err
	}
	s.addTests(byCriterion(was, claims), byCriterion(now, claims))
	report.Criteria, err = s.criteria(ctx, claims)
	report.Criteria = append(report.Criteria, retired...)
	report.Specs = s.read
	for root, read := range s.read {
		read.Claim = cmp.Or(s.claimOf[root], read.Claim)
		report.Specs[root] = read
	}
	slices.SortStableFunc(report.Criteria, func(a, b Criterion) int { return strings.Compare(a.Claim, b.Claim) })
	return report, err
}

// readTests returns the tagged tests as they were when they got their tags, and as they are.
func (s *survey) readTests(ctx context.Context) (was, now []taggedTest, err error) {
	var past, present []tree.Change
	if history, ok := s.source.(TagHistory); ok && s.commit != "" {
		past, err = history.TagChanges(ctx, s.commit)
		if err != nil {
			return nil, nil, err
		}
		past = slices.DeleteFunc(past, func(c tree.Change) bool { return c.IsLink() || !tags.MayHoldTests(c.Path) })
	}
	for it := range s.files.Files("") {
		if it.Mode != tree.ModeSubmodule && tags.MayHoldTests(it.Path) {
			present = append(present, tree.Change{Path: it.Path, Head: it.SHA})
		}
	}
	if err := s.fetch(ctx, blobsOf(slices.Concat(past, present))...); err != nil {
		return nil, nil, err
	}
	for _, c := range present {
		now = append(now, s.testsIn(c.Path, c.Head)...)
	}
	partial, isPartial := s.source.(PartialTagHistory)
	for _, c := range past {
		old := s.testsIn(c.Path, c.Base)
		for _, t := range s.testsIn(c.Path, c.Head) {
			if !slices.ContainsFunc(old, t.hasTagOf) {
				t.seenLate = isPartial && !partial.Delivered(t.claim, c.Head)
				// A tag that is written again, on a test that moves or is renumbered, starts afresh.
				was = append(slices.DeleteFunc(was, func(o taggedTest) bool { return t.replaces(o, c, s.reader) }), t)
			}
		}
	}
	return was, now, nil
}

func (t taggedTest) hasTagOf(o taggedTest) bool {
	return t.claim == o.claim && t.id == o.id && t.name == o.name
}

// replaces reports whether the change that tags t ends an earlier tag on the same test.
func (t taggedTest) replaces(earlier taggedTest, c tree.Change, r *reader) bool {
	if t.claim != earlier.claim || t.name != earlier.name {
		return false
	}
	return t.id == earlier.id || (earlier.file == c.Path && !slices.ContainsFunc(r.testsIn(c.Path, c.Head), earlier.hasTagOf))
}

func (s *survey) addTests(was, now map[criterionKey][]taggedTest) {
	_, isPartial := s.source.(PartialTagHistory)
	for key, tests := range now {
		for _, t := range tests {
			status := Intact
			switch i := slices.IndexFunc(was[key], t.hasTagOf); {
			case i >= 0 && was[key][i].code != t.code:
				status = Changed
			case isPartial && (i < 0 || was[key][i].seenLate):
				status = Unknown
			}
			s.evidence[key] = append(s.evidence[key], t.evidence(status))
		}
	}
	// History never forgets a test, so a lost one counts only until the criterion has other evidence.
	for key, tests := range was {
		if len(s.evidence[key]) == 0 {
			for _, t := range tests {
				s.evidence[key] = append(s.evidence[key], t.evidence(Gone))
			}
		}
	}
}

// addCitations follows each citation, and returns the criteria that are cited and no longer in any spec.
func (s *survey) addCitations(ctx context.Context, x *index, claims map[string][]target) (retired []Criterion, err error) {
	var live []*citation
	var shas []string
	targets := map[*citation]target{}
	for _, id := range sortedKeys(x.byClaim) {
		for _, c := range x.byClaim[id].citations {
			t, ok := citedBy(c, claims[id])
			listed := func(o Criterion) bool { return o.Claim == id && o.ID == c.ID }
			if ok && !t.retired {
				live, shas, targets[c] = append(live, c), append(shas, s.files.Blob(c.File)), t
			} else if !ok && !slices.ContainsFunc(retired, listed) {
				gone := Criterion{Claim: id, ID: c.ID, Given: c.Given, When: c.When, Then: c.Then, Status: Retired, Evidence: []Evidence{}}
				if len(claims[id]) > 0 {
					gone.Spec = claims[id][0].place.root
				}
				retired = append(retired, gone)
			}
		}
	}
	if err := s.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	origins, err := s.originsOf(ctx, s.commit, slices.DeleteFunc(slices.Clone(live), s.isPlain))
	if err != nil {
		return nil, err
	}
	for _, c := range live {
		shas = append(shas, origins[c.from].blob(c))
	}
	if err := s.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	for _, c := range live {
		e, err := s.trace(ctx, c, origins[c.from])
		if err != nil {
			return nil, err
		}
		if key := targets[c].key(); !slices.Contains(s.evidence[key], e) {
			s.evidence[key] = append(s.evidence[key], e)
		}
	}
	return retired, nil
}

// isPlain reports whether a citation's quote is in its file and could be no other line, so that history has nothing to add.
func (s *survey) isPlain(c *citation) bool {
	f := s.file(c.File, s.files.Blob(c.File))
	line := f.locate(c.Quote, c.Line)
	return c.Quote != "" && len(line.text()) >= distinctive && len(f.find(line.text())) == 1
}

func (s *survey) trace(ctx context.Context, c *citation, o *Origin) (Evidence, error) {
	own := tree.Change{Path: c.File, Base: o.blob(c), Head: s.files.Blob(c.File)}
	line := c.lineIn(s.file(c.File, own.Base))
	if line.text() == "" {
		return s.traceQuote(ctx, c)
	}
	now, stays := s.staysIn(line, own)
	status := Intact
	if !stays {
		changes, err := s.changesSince(ctx, o.Commit)
		if err != nil {
			return Evidence{}, err
		}
		others := destinations(own, changes)
		if err := s.fetch(ctx, blobsOf(others)...); err != nil {
			return Evidence{}, err
		}
		now, status = s.seek(line, own, others)
	}
	return Evidence{Status: status, File: now.file.path, Line: now.line(), Quote: line.quote()}, nil
}

func (s *survey) changesSince(ctx context.Context, commit string) ([]tree.Change, error) {
	history, ok := s.source.(History)
	if changes, known := s.since[commit]; known || (!ok && commit != "") {
		return changes, nil
	}
	var then *tree.Tree
	if commit != "" {
		var err error
		then, err = history.Tree(ctx, commit)
		if err != nil {
			return nil, err
		}
	}
	s.since[commit] = tree.Diff(then, s.files)
	return s.since[commit], nil
}

// traceQuote does what it can with no history, where the quote is all that is known of the line.
func (s *survey) traceQuote(ctx context.Context, c *citation) (Evidence, error) {
	e := Evidence{Status: Unknown, File: c.File, Line: c.Line, Quote: strings.TrimSpace(c.Quote)}
	if e.Quote == "" {
		return e, nil
	}
	own := tree.Change{Path: c.File, Head: s.files.Blob(c.File)}
	at := func(now span, status Status) (Evidence, error) {
		e.Status, e.File, e.Line = status, now.file.path, now.line()
		return e, nil
	}
	file, flat := s.file(own.Path, own.Head), flatten(c.File, e.Quote)
	if now := file.locate(e.Quote, c.Line); now.text() != "" {
		return at(now, Intact)
	}
	if own.Head == "" || len(flat) >= distinctive {
		all, _ := s.changesSince(ctx, "")
		others := destinations(own, all)
		if err := s.fetch(ctx, blobsOf(others)...); err != nil {
			return e, err
		}
		for _, other := range others {
			now := s.file(other.Path, other.Head).locate(e.Quote, c.Line)
			if now.text() != "" && (len(flat) >= distinctive || now.line() == c.Line) {
				return at(now, Intact)
			}
		}
	}
	if now, ok := successor(flat, newCodeFile(c.File, nil), []*codeFile{file}); ok {
		return at(now, Changed)
	}
	e.Status = Gone
	return e, nil
}

// criteria lists those of every spec. A main OpenSpec spec repeats the archived changes' criteria, which are listed only once.
func (s *survey) criteria(ctx context.Context, claims map[string][]target) ([]Criterion, error) {
	targets := map[string][]target{}
	for _, id := range sortedKeys(claims) {
		for _, t := range claims[id] {
			if _, taken := s.claimOf[t.place.root]; !taken {
				s.claimOf[t.place.root] = id
			}
			if s.claimOf[t.place.root] == id {
				targets[t.place.root] = append(targets[t.place.root], t)
			}
		}
	}
	var shas []string
	for _, p := range s.specs.byRoot {
		shas = append(shas, p.blobs()...)
	}
	if err := s.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	for root, p := range s.specs.byRoot {
		if targets[root] == nil {
			targets[root], s.claimOf[root] = s.targetsOf(p), p.id
		}
	}
	all := []Criterion{}
	repeated := s.repeats(targets)
	for _, root := range sortedKeys(targets) {
		for _, t := range targets[root] {
			if !repeated[t.key()] {
				all = append(all, s.criterion(t))
			}
		}
	}
	return all, nil
}

// repeats finds the criteria with no evidence that are another's copy: OpenSpec has each in a main spec,
// and in every change that adds or restates it.
func (s *survey) repeats(targets map[string][]target) map[criterionKey]bool {
	copies := map[[2]string][]target{}
	for _, root := range sortedKeys(targets) {
		for _, t := range targets[root] {
			home := t.File
			if living, ok := t.place.living[t.File]; ok {
				home = living.Path
			}
			copies[[2]string{home, t.Key()}] = append(copies[[2]string{home, t.Key()}], t)
		}
	}
	repeated := map[criterionKey]bool{}
	for _, same := range copies {
		covered := slices.ContainsFunc(same, func(t target) bool { return len(s.evidence[t.key()]) > 0 })
		for _, t := range same {
			isDelta := len(t.place.living) > 0
			inOpenSpec := isDelta || len(same[0].place.living) > 0
			repeated[t.key()] = inOpenSpec && !t.retired && len(s.evidence[t.key()]) == 0 && (covered || isDelta)
		}
	}
	return repeated
}

func (s *survey) criterion(t target) Criterion {
	c := Criterion{
		Claim: s.claimOf[t.place.root], Spec: t.place.root, ID: t.ID, Given: t.Given, When: t.When, Then: t.Then,
		Status: Intact, Evidence: append([]Evidence{}, s.evidence[t.key()]...),
	}
	for _, e := range c.Evidence {
		c.Status = worse(c.Status, e.Status)
	}
	switch {
	case t.retired:
		c.Status, c.Evidence = Retired, []Evidence{}
	case s.unreadable[t.place.root]:
		c.Status = worse(c.Status, Unknown)
	case len(c.Evidence) == 0:
		c.Status = Uncovered
	}
	return c
}

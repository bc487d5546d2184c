package change

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
)

// Tie is a sign that a change builds a spec that it does not edit: it ticks the spec's tasks,
// writes its coverage file, or tags tests for criteria that had no evidence.
type Tie struct {
	// Path is the spec's root.
	Path string
	// Claims holds the ids of the claims that point at it.
	Claims []string
	// Tagged holds the ids of those criteria, if tags are the only sign.
	Tagged []string
}

// tieReader reads the signs of which specs a change builds.
type tieReader struct{ *loader }

// signs is what a change does that points at one spec.
type signs struct {
	ticks bool
	// coverageFile is the one that the change writes, and tagged holds the ids in its new tags, as they are written.
	coverageFile string
	tagged       []string
}

var (
	openBox  = regexp.MustCompile(`(?m)^[ \t>]*(?:[-*+]|\d+[.)])[ \t]+\[ \]`)
	doneTask = regexp.MustCompile(`"status":\s*"(?:running|in_progress|done|completed)"`)
)

func isTaskList(file string) bool {
	return slices.Contains([]string{"tasks.md", "plan.md", "plan.json"}, strings.ToLower(path.Base(file)))
}

func (l tieReader) ticksIn(sha string) int {
	data := l.files.read[sha].Data
	return len(tickedBox.FindAllIndex(data, -1)) + len(doneTask.FindAllIndex(data, -1))
}

// readTies sets the change's Ties. known holds the roots that are in the change anyway.
func (l tieReader) readTies(ctx context.Context, known []string) error {
	newTags, err := l.newTags(ctx)
	if err != nil {
		return err
	}
	found := l.findSigns(newTags)
	maps.DeleteFunc(found, func(root string, _ *signs) bool { return root == "" || slices.Contains(known, root) })
	roots := slices.Sorted(maps.Keys(found))
	shas := l.specBlobs(roots)
	for _, root := range roots {
		for _, file := range l.coverageFiles(root) {
			shas = append(shas, l.base.Blob(file))
		}
	}
	if err := l.files.fetch(ctx, shas); err != nil {
		return err
	}
	for _, root := range roots {
		if tie, ok := l.tie(root, found[root]); ok {
			tie.Claims = l.claimIDs(root)
			l.out.Ties = append(l.out.Ties, tie)
		}
	}
	return nil
}

func (l tieReader) findSigns(newTags map[string][]string) map[string]*signs {
	found := map[string]*signs{}
	at := func(root string) *signs {
		if found[root] == nil {
			found[root] = &signs{}
		}
		return found[root]
	}
	for _, file := range l.out.Paper {
		switch f := l.changed[file]; {
		case f.Head == "":
		case isCoverage(file):
			id, _ := recordID(file)
			at(l.rootOfID(id)).coverageFile = file
		case isTaskList(file) && l.ticksIn(f.Head) > l.ticksIn(f.Base):
			for _, root := range l.resolve(file) {
				at(root).ticks = true
			}
		}
	}
	for id, tagged := range newTags {
		s := at(l.rootOfID(id))
		s.tagged = append(s.tagged, tagged...)
	}
	return found
}

// newTags returns, by claim, the ids that the changed tests name and did not name before. A tag that only moves is not new.
func (l tieReader) newTags(ctx context.Context) (map[string][]string, error) {
	before, after := map[tags.Tag]bool{}, map[tags.Tag]bool{}
	collect := func(into map[tags.Tag]bool, tests []tags.Test) {
		for _, test := range tests {
			for _, tag := range test.Tags {
				into[tags.Tag{Claim: tag.Claim, ID: tag.ID}] = true
			}
		}
	}
	tests := testReader(l)
	files := l.files.scan(slices.Concat(tests.taggable(), tests.removedTests()))
	for i, f := range files.list {
		v, err := files.at(ctx, i)
		if err != nil {
			return nil, err
		}
		now := tagged(f.Path, v.After)
		collect(before, tagged(f.Path, v.Before))
		collect(after, now)
		l.tagless[f.Path] = len(now) == 0 && !v.Skipped
	}
	byClaim := map[string][]string{}
	for tag := range after {
		if !before[tag] && tag.Claim != "" {
			byClaim[tag.Claim] = append(byClaim[tag.Claim], tag.ID)
		}
	}
	return byClaim, nil
}

// rootOfID returns the spec at the head that has a claim id, or "" if there is none or several.
func (l tieReader) rootOfID(id string) string {
	if c := l.claims.current(id); c != nil && c.root != "" {
		return c.root
	}
	var roots []string
	lower := strings.ToLower(id)
	for it := range l.head.Files("") {
		if !strings.Contains(strings.ToLower(it.Path), lower) || isLink(it.Mode) {
			continue
		}
		if place := spec.Locate(it.Path, l.opts.SpecGlobs); place.Role == spec.Source && strings.EqualFold(place.ID, id) {
			roots = append(roots, place.Root)
		}
	}
	if len(slices.Compact(roots)) != 1 {
		return ""
	}
	return roots[0]
}

func (l tieReader) claimIDs(root string) []string {
	var ids []string
	for _, c := range l.claims.pointingAt(root) {
		if !c.past {
			ids = append(ids, c.id)
		}
	}
	return ids
}

// coverageFiles lists the names that the coverage file of the spec at root can have.
func (l tieReader) coverageFiles(root string) []string {
	files := []string{coverage.Path(l.placeID(root))}
	for _, id := range l.claimIDs(root) {
		files = append(files, coverage.Path(id))
	}
	if rival := l.claims.current(l.defaultID(root)); rival == nil || rival.root == "" {
		files = append(files, coverage.Path(l.defaultID(root)))
	}
	return files
}

// citedIDs returns those of all that a coverage file cites, in full or in short. One that cannot be read cites none.
func (l tieReader) citedIDs(file, sha string, all []string) map[string]bool {
	claimID, _ := recordID(file)
	claimID = strings.ToLower(claimID)
	ids := map[string]bool{}
	results, _ := coverage.Parse(l.files.read[sha].Data)
	for _, r := range results {
		for _, c := range r.Citations {
			written := strings.ToLower(c.ID)
			for _, prefix := range []string{"", claimID + ":", claimID + "/"} {
				if found := tags.Match(strings.TrimPrefix(written, prefix), all); len(found) == 1 {
					ids[found[0]] = true
				}
			}
		}
	}
	return ids
}

// tie weighs the signs. Mending a citation or adding a test for what is already cited builds nothing.
func (l tieReader) tie(root string, s *signs) (Tie, bool) {
	var all []string
	for _, c := range ReadSpec(l.sources(l.head, root), l.files.read, false).Criteria {
		all = append(all, c.ID)
	}
	cited := map[string]bool{}
	for _, file := range l.coverageFiles(root) {
		maps.Copy(cited, l.citedIDs(file, l.base.Blob(file), all))
	}
	citedNow := l.citedIDs(s.coverageFile, l.head.Blob(s.coverageFile), all)
	open := slices.DeleteFunc(slices.Clone(all), func(id string) bool { return cited[id] })
	addsFile := s.coverageFile != "" && l.base.Blob(s.coverageFile) == ""
	citesOpen := slices.ContainsFunc(open, func(id string) bool { return citedNow[id] })
	if len(open) > 0 && (s.ticks || addsFile || citesOpen) {
		return Tie{Path: root}, true
	}
	tagged := slices.DeleteFunc(open, func(id string) bool {
		return !slices.ContainsFunc(s.tagged, func(written string) bool { return slices.Contains(tags.Match(written, all), id) })
	})
	return Tie{Path: root, Tagged: tagged}, len(tagged) > 0
}

// tiedRoots returns the specs that the ties bring in. With no code, nothing is built.
func (l tieReader) tiedRoots() []string {
	var roots []string
	for _, tie := range l.out.Ties {
		if len(l.out.Code) > 0 {
			roots = append(roots, tie.Path)
		}
	}
	return roots
}

// isUnstarted reports whether the change proposes s and shows no sign of building it.
// A spec with no task list cannot show that, so it is taken to be for the code beside it.
func (l tieReader) isUnstarted(s Spec) bool {
	proposed := (s.Added || s.Edited) && len(s.Applies) == 0 && s.Format != spec.Prose
	if !proposed || s.described || s.EvidenceBlob != "" || len(l.out.Covers) > 0 {
		return false
	}
	isFor := func(tag Tag) bool {
		ids := append([]string{"", s.ID}, s.Aliases...)
		return slices.ContainsFunc(ids, func(id string) bool { return strings.EqualFold(id, tag.Claim) })
	}
	tasks := l.taskList(s.Path)
	tagged := slices.ContainsFunc(l.out.Tests, func(t Test) bool { return slices.ContainsFunc(t.Tags, isFor) })
	return !tagged && openBox.Match(l.files.read[tasks].Data) && l.ticksIn(tasks) == 0
}

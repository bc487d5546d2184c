package trace

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
	"specwarrant/internal/format/tags"
	"specwarrant/internal/format/text"
	"specwarrant/internal/record/ledger"
)

// specPlace is where a spec lies.
type specPlace struct {
	id, root string
	files    []ledger.Blob
	// living holds the main specs into which an archived OpenSpec change went, by the delta's path.
	living map[string]ledger.Blob
}

// catalog lists a tree's specs by their roots, and by their default and suffixed ids in lower case.
type catalog struct {
	globs  []string
	byRoot map[string]*specPlace
	byID   map[string][]*specPlace
}

func (c *catalog) size() int { return 600 * len(c.byRoot) }

var catalogs = sync.OnceValue(newCache[*catalog])

func catalogOf(t *tree.Tree, globs []string) *catalog {
	id := ""
	if t != nil {
		id = t.SHA
	}
	c, _ := remember(catalogs(), id, " "+strings.Join(globs, "\n"), func() (*catalog, error) {
		c := &catalog{globs: globs, byRoot: map[string]*specPlace{}, byID: map[string][]*specPlace{}}
		for it := range t.Files("") {
			isText := slices.Contains([]string{".md", ".markdown", ".feature"}, strings.ToLower(path.Ext(it.Path)))
			if isText && it.Mode != tree.ModeSymlink && it.Mode != tree.ModeSubmodule {
				c.add(t, it)
			}
		}
		return c, nil
	})
	return c
}

func (c *catalog) add(t *tree.Tree, it tree.Item) {
	place := spec.Locate(it.Path, c.globs)
	if place.Role != spec.Source {
		return
	}
	p := c.byRoot[place.Root]
	if p == nil {
		p = &specPlace{id: place.ID, root: place.Root, living: map[string]ledger.Blob{}}
		c.byRoot[p.root] = p
		for _, id := range []string{p.id, change.PlaceID(p.id, spec.Unarchived(p.root))} {
			c.byID[strings.ToLower(id)] = append(c.byID[strings.ToLower(id)], p)
		}
	}
	p.files = append(p.files, ledger.Blob{Path: it.Path, SHA: it.SHA})
	if sha := t.Blob(place.Living); place.Archived && sha != "" {
		p.living[it.Path] = ledger.Blob{Path: place.Living, SHA: sha}
	}
}

func (p *specPlace) blobs() []string {
	var shas []string
	for _, f := range p.files {
		shas = append(shas, f.SHA, p.living[f.Path].SHA)
	}
	return shas
}

// guess lists what reading a claim's spec is likely to take.
func (c *catalog) guess(t *tree.Tree, id string) []string {
	shas := []string{t.Blob(claim.Path(id))}
	for _, p := range c.byID[strings.ToLower(id)] {
		shas = append(shas, p.blobs()...)
	}
	return shas
}

// placesOf returns the specs that a claim id can mean: the one that its claim names, or else those that have it as their id.
func (r *reader) placesOf(c *catalog, t *tree.Tree, id string) []*specPlace {
	named, err := claim.Parse(claim.Path(id), r.blobs[t.Blob(claim.Path(id))].Data)
	if err != nil || named.SpecFile == "" {
		return c.byID[strings.ToLower(id)]
	}
	file := path.Clean(named.SpecFile)
	place := spec.Locate(file, c.globs)
	for _, root := range []string{file, place.Root} {
		if p := c.byRoot[root]; p != nil {
			return []*specPlace{p}
		}
	}
	if sha := t.Blob(file); sha != "" && place.Role == spec.None {
		return []*specPlace{{id: id, root: file, files: []ledger.Blob{{Path: file, SHA: sha}}}}
	}
	// The claim names a folder, or a place that the spec has left, as for the archive.
	for _, name := range []string{id, place.ID, path.Base(file)} {
		if found := c.byID[strings.ToLower(name)]; len(found) > 0 {
			return found
		}
	}
	return nil
}

// target is a criterion of a spec.
type target struct {
	spec.Criterion
	place *specPlace
	// retired is true for one of an archived OpenSpec change that a later change has taken out of the main spec.
	retired bool
}

// claimed returns the criteria of the specs of some claims, by the claim's id.
func (r *reader) claimed(ctx context.Context, c *catalog, t *tree.Tree, ids []string) (map[string][]target, error) {
	var shas []string
	for _, id := range ids {
		shas = append(shas, c.guess(t, id)...)
	}
	if err := r.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	places := map[string][]*specPlace{}
	for _, id := range ids {
		places[id] = r.placesOf(c, t, id)
		for _, p := range places[id] {
			shas = append(shas, p.blobs()...)
		}
	}
	if err := r.fetch(ctx, shas...); err != nil {
		return nil, err
	}
	targets := map[string][]target{}
	for id, found := range places {
		for _, p := range found {
			targets[id] = append(targets[id], r.targetsOf(p)...)
		}
	}
	return targets, nil
}

func (r *reader) targetsOf(p *specPlace) []target {
	standing := map[string]bool{}
	for _, living := range p.living {
		for _, c := range change.ReadSpec([]ledger.Blob{living}, r.blobs, false).Criteria {
			standing[c.Key()] = true
		}
	}
	var targets []target
	read := change.ReadSpec(p.files, r.blobs, false)
	r.read[p.root] = summaryOf(p.id, read)
	for _, c := range read.Criteria {
		_, archived := p.living[c.File]
		targets = append(targets, target{Criterion: c, place: p, retired: archived && !standing[c.Key()]})
	}
	return targets
}

func summaryOf(id string, read spec.Spec) Spec {
	s := Spec{Claim: id, Digests: []string{read.Digest}}
	if read.FormerDigest != "" {
		s.Digests = append(s.Digests, read.FormerDigest)
	}
	if i := slices.IndexFunc(read.Findings, func(f spec.Finding) bool { return f.Level == spec.P0 }); i >= 0 && len(read.Criteria) == 0 {
		s.Fault = read.Findings[i].Message
	}
	return s
}

// citedBy finds the criterion whose words a citation quotes. Ids shift, so they only choose among equals.
func citedBy(c *citation, targets []target) (target, bool) {
	fits := func(quoted, clause string) bool { return quoted == "" || text.Squash(quoted) == clause }
	found := slices.DeleteFunc(slices.Clone(targets), func(t target) bool {
		return !fits(c.Given, t.Given) || !fits(c.When, t.When) || !fits(c.Then, t.Then)
	})
	if i := slices.IndexFunc(found, func(t target) bool { return strings.EqualFold(t.ID, c.ID) }); i >= 0 {
		return found[i], true
	}
	if len(found) == 0 || c.Given+c.When+c.Then == "" {
		return target{}, false
	}
	return found[0], true
}

// taggedBy finds the one criterion that a tag names.
func taggedBy(written string, targets []target) (target, bool) {
	ids := make([]string, len(targets))
	for i, t := range targets {
		ids[i] = t.ID
	}
	found := tags.Match(written, ids)
	if len(found) != 1 {
		return target{}, false
	}
	return targets[slices.Index(ids, found[0])], true
}

package testrun

import (
	"iter"
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change/tree"
)

// root is a way to read a report's paths: take strip off the front, and put
// add there. Each is empty or ends in a slash.
type root struct{ strip, add string }

// reading is a repository file that a reported path may mean.
type reading struct {
	root
	file string
}

type repoIndex struct {
	head    *tree.Tree
	byTail  map[string][]string // by each of a path's endings, short of the whole
	modules []string            // the folders below the top that hold a go.mod
}

func indexTree(head *tree.Tree) repoIndex {
	repo := repoIndex{head: head, byTail: map[string][]string{}}
	for f := range head.Files("") {
		for _, tail, more := strings.Cut(f.Path, "/"); more; _, tail, more = strings.Cut(tail, "/") {
			repo.byTail[tail] = append(repo.byTail[tail], f.Path)
		}
		if dir, name := path.Split(f.Path); name == "go.mod" && dir != "" {
			repo.modules = append(repo.modules, dir)
		}
	}
	return repo
}

// locate maps a report's paths to repository paths, and leaves out those in
// doubt. The paths that can mean only one file show where the tool ran, and
// that resolves the others.
func (repo repoIndex) locate(paths iter.Seq[string], goModule bool) map[string]string {
	options := map[string][]reading{}
	proven := map[root]bool{}
	for reported := range paths {
		options[reported] = repo.readings(reported, goModule)
		if onlyFile(options[reported]) != "" {
			for _, r := range options[reported] {
				proven[r.root] = true
			}
		}
	}
	files := map[string]string{}
	for reported, readings := range options {
		readings = slices.DeleteFunc(readings, func(r reading) bool { return !proven[r.root] || r.below(proven) })
		if file := onlyFile(readings); file != "" {
			files[reported] = file
		}
	}
	return files
}

// below says whether r lies inside another proven root. Its match is then a
// namesake that git doesn't hold, such as node_modules/x/index.js for index.js.
func (r root) below(proven map[root]bool) bool {
	for strip := r.strip; strip != ""; {
		strip, _ = path.Split(strings.TrimSuffix(strip, "/"))
		if proven[root{strip: strip, add: r.add}] || proven[root{strip: strip}] {
			return true
		}
	}
	return false
}

func (repo repoIndex) readings(reported string, goModule bool) []reading {
	var found []reading
	tops := []string{""}
	if goModule {
		tops = append(tops, repo.modules...)
	}
	for rest, more := reported, true; more; _, rest, more = strings.Cut(rest, "/") {
		for _, top := range tops {
			if repo.head.Blob(top+rest) != "" {
				found = append(found, reading{root{strip: strings.TrimSuffix(reported, rest), add: top}, top + rest})
			}
		}
	}
	for _, file := range repo.byTail[reported] {
		found = append(found, reading{root{add: strings.TrimSuffix(file, reported)}, file})
	}
	return found
}

// onlyFile returns the file on which all the readings agree, or "".
func onlyFile(readings []reading) string {
	if len(readings) == 0 || slices.ContainsFunc(readings, func(r reading) bool { return r.file != readings[0].file }) {
		return ""
	}
	return readings[0].file
}

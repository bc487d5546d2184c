package pull

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/server/store"
)

// The lines of one diff and of all the page's diffs of specs and tests, and the files of one list.
const maxDiffLines, maxAllDiffLines, maxListed = 400, 2000, 30

// specView is one spec's state, and where to read it.
type specView struct {
	gate.SpecReport
	Badge badge
	// Text, Plan and Tests are files. More counts those that are not listed.
	Text, Plan, Tests []link
	More              int
}

var specBadges = map[string]badge{
	gate.StateInvalid:      {"Invalid", bad},
	gate.StateAwaiting:     {"Awaits approval", waiting},
	gate.StateRejected:     {"Rejected", bad},
	gate.StateImplementing: {"Approved", good},
	gate.StateNotRequired:  {"Needs no approval", neutral},
	gate.StateFinished:     {"Finished", neutral},
}

func specsOf(report *store.Report, outdated bool, at links) []specView {
	var all []specView
	for _, s := range report.Specs {
		v := specView{SpecReport: s, Badge: badge{strings.ReplaceAll(strings.TrimPrefix(s.State, "spec_"), "_", " "), neutral}}
		if known, ok := specBadges[s.State]; ok {
			v.Badge = known
		}
		if s.State == gate.StateImplementing && len(s.Waiting) > 0 {
			v.Badge = badge{"Awaits a further approval", waiting}
		}
		if outdated {
			v.Badge.Tone = neutral
		}
		listed := func(paths []string) (files []link) {
			kept, more := first(paths, maxListed)
			v.More += more
			for _, path := range kept {
				files = append(files, at.file(path, 0))
			}
			return files
		}
		var pinned []string
		for _, p := range s.Pins {
			pinned = append(pinned, p.Path)
		}
		if len(s.Files) == 0 {
			s.Files = []string{s.Path}
		}
		own, plan, tests := listed(s.Files), listed(s.Plan), listed(pinned)
		v.Text, v.Plan, v.Tests = own, plan, tests
		all = append(all, v)
	}
	return all
}

// change is what has changed since somebody last looked.
type change struct {
	Heading, Reason string
	Files           []listing
	More            int
	// Compare is GitHub's view of the two commits.
	Compare string
}

func changesOf(report *store.Report, at links) []change {
	room := maxAllDiffLines
	shown := func(files []gate.RevisedFile, withDiffs bool) (all []listing, more int) {
		files, more = first(files, maxListed)
		for _, f := range files {
			l := listing{Place: at.file(f.Path, 0)}
			switch {
			case f.Removed:
				l = listing{Place: link{Text: f.Path}, Note: "It was removed."}
			case withDiffs && f.Diff == "":
				l.Note = "The difference is not shown here, so read it whole."
			default:
				l.Lines, l.More = diffLines(f.Diff, min(room, maxDiffLines))
				room -= len(l.Lines)
			}
			all = append(all, l)
		}
		return all, more
	}
	var all []change
	for _, r := range report.Revisions {
		subject := "the code"
		if r.Spec != "" {
			subject = "`" + r.Spec + "`"
		}
		c := change{Heading: fmt.Sprintf("Since %s %s %s", r.By, r.Act, subject), Reason: r.Reason, Compare: at.since(r.Head)}
		c.Files, c.More = shown(r.Files, r.Act != gate.Reviewed)
		all = append(all, c)
	}
	for _, s := range report.Specs {
		var tests []gate.RevisedFile
		for _, p := range s.Pins {
			if p.State == gate.PinChanged {
				tests = append(tests, gate.RevisedFile{Path: p.Path, Diff: p.Diff})
			}
		}
		c := change{Heading: "Since the tests of `" + s.ID + "` were approved"}
		c.Files, c.More = shown(tests, true)
		all = append(all, c)
	}
	return slices.DeleteFunc(all, func(c change) bool { return len(c.Files) == 0 && c.Compare == "" })
}

package pull

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"specwarrant/internal/format/proof"
)

// The files whose unreached code is shown, and the lines of each. Further files are only named.
const maxUnreachedFiles, maxUnreachedLines = 20, 80

// unreached is the changed code that no criterion's test or citation reaches.
type unreached struct {
	Files []listing
	Rest  []link
}

// unreachedRanges has a list for each file.
type unreachedRanges [][]markedRange

func groupUnreached(ranges []proof.Range) unreachedRanges {
	var all []markedRange
	for _, r := range ranges {
		at := markedRange{r, missed}
		if r.Removed {
			at.mark = cut
		}
		all = append(all, at)
	}
	return byFile(all)
}

func isWholeFile(marks []markedRange) bool { return marks[0].Line == 0 }

func (u unreachedRanges) want(want *wanted) {
	shown, _ := first(u, maxUnreachedFiles)
	for _, marks := range shown {
		want.files = append(want.files, marks[0].File)
		if isWholeFile(marks) {
			want.earlier = append(want.earlier, marks[0].File)
		}
	}
}

func (u unreachedRanges) show(found sources, at links) unreached {
	var v unreached
	for i, marks := range u {
		switch path := marks[0].File; {
		case i >= maxUnreachedFiles:
			v.Rest = append(v.Rest, at.diff(path))
		case isWholeFile(marks):
			v.Files = append(v.Files, allChanges(path, found, at))
		default:
			v.Files = append(v.Files, excerpt(found.file(path), marks, maxUnreachedLines, at))
		}
	}
	return v
}

// allChanges shows a file as a diff, since the report does not list its changed lines.
func allChanges(path string, found sources, at links) listing {
	l := listing{Place: at.diff(path), Note: "Nothing reaches any of its changes."}
	before, after := found.earlierFile(path), found.file(path)
	for _, f := range []file{after, before} {
		if f.problem != "" && f.problem != absent {
			l.Note += " " + f.whyNotShown()
			return l
		}
	}
	whole := func(f file) []byte {
		if len(f.lines) == 0 {
			return nil
		}
		return []byte(strings.Join(f.lines, "\n") + "\n")
	}
	// The sides get fixed names, since a path may hold a line break.
	unified := strings.TrimPrefix(string(diff.Diff("a", whole(before), "b", whole(after))), "diff a b\n")
	l.Lines, l.More = diffLines(unified, maxUnreachedLines)
	for i, shown := range l.Lines {
		if shown.Mark == added {
			l.Lines[i].Mark = suspect
		}
		if shown.Number > 0 {
			l.Lines[i].Tokens = after.tokens(shown.Number - 1)
		}
	}
	if len(l.Lines) == 0 {
		l.Note += " Its lines do not differ from the base's now, so see the change on GitHub."
	}
	return l
}

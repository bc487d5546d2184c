package checks

import (
	"fmt"
	"net/url"

	"specwarrant/gate"
)

// revisions shows what has changed since each person last looked, within room bytes.
func revisions(all []gate.Revision, at links, room int) string {
	left, remaining := room-2*omissionRoom, len(all)
	return list(room, "", all, func(r gate.Revision) string {
		out := revision(r, at, max(left/remaining, minBriefRoom))
		left, remaining = left-len(out), remaining-1
		return out
	})
}

func revision(r gate.Revision, at links, room int) string {
	subject := "the code"
	if r.Spec != "" {
		subject = code(r.Spec)
	}
	out := fmt.Sprintf("### Changed since %s %s %s\n\n", code(r.By), prose(string(r.Act)), subject)
	if r.Reason != "" {
		out += "**They said:** " + whole(r.Reason) + "\n\n"
	}
	if r.Act == gate.Reviewed {
		const most = 20
		out += list(room/2, "", first(r.Files, most), func(f gate.RevisedFile) string { return "- " + at.revised(f) + "\n" })
		if len(r.Files) > most {
			out += fmt.Sprintf("_%d more files are not shown._\n\n", len(r.Files)-most)
		}
		return out + at.comparison(r.Head)
	}
	left, remaining := room-len(out)-2*omissionRoom, len(r.Files)
	return out + list(room-len(out), "", r.Files, func(f gate.RevisedFile) string {
		shown := at.revised(f)
		if f.Diff == "" {
			shown += ": the difference is not shown here, so read it whole.\n\n"
		} else {
			shown += "\n\n" + codeBlock("diff", f.Diff, max(left/remaining-len(shown)-omissionRoom, 4*omissionRoom))
		}
		left, remaining = left-len(shown), remaining-1
		return shown
	})
}

func (l links) revised(f gate.RevisedFile) string {
	if f.Removed {
		return code(f.Path) + " (removed)"
	}
	return l.line(f.Path, 0)
}

// comparison links to GitHub's view of all that differs between an earlier head and this one.
func (l links) comparison(earlier string) string {
	if l.repo == "" || earlier == "" {
		return ""
	}
	return fmt.Sprintf("[Compare the two commits](%s/compare/%s..%s)\n\n", l.repo, url.QueryEscape(earlier), url.QueryEscape(l.head))
}

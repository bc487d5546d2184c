package pull

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"specwarrant/internal/server/store"
)

// link is a text that leads to URL, unless that is empty.
type link struct{ Text, URL string }

// links makes addresses on GitHub. All are empty until the App has read the pull request.
type links struct {
	// Pull is the pull request's page.
	Pull       string
	repo, head string
}

func linksOf(s store.Summary) links {
	return links{Pull: s.URL, repo: strings.TrimSuffix(s.URL, fmt.Sprint("/pull/", s.Number)), head: s.JudgedHead}
}

func under(base, rest string) string {
	if base == "" {
		return ""
	}
	return base + rest
}

// Checks is the only place where GitHub shows the check's buttons.
func (l links) Checks() string { return under(l.Pull, "/checks") }

// Files is where a review is given.
func (l links) Files() string { return under(l.Pull, "/files") }

// file leads to a file at the judged head, and to a line of it unless that is 0.
func (l links) file(path string, line int) link {
	to, anchor := link{Text: path}, ""
	if line > 0 {
		to.Text, anchor = fmt.Sprint(path, ":", line), fmt.Sprint("#L", line)
	}
	segments := strings.Split(l.head+"/"+path, "/")
	// A browser resolves "..", which would lead out of the repository.
	if path == "" || slices.Contains(segments, "..") {
		return to
	}
	for i, s := range segments {
		segments[i] = url.PathEscape(s)
	}
	to.URL = under(l.repo, "/blob/"+strings.Join(segments, "/")+anchor)
	return to
}

// diff leads to a file among the pull request's changes.
func (l links) diff(path string) link {
	return link{path, under(l.Files(), fmt.Sprintf("#diff-%x", sha256.Sum256([]byte(path))))}
}

func (l links) commit(sha string) link {
	return link{fmt.Sprintf("%.7s", sha), under(l.repo, "/commit/"+url.PathEscape(sha))}
}

func (l links) since(earlier string) string {
	if earlier == "" {
		return ""
	}
	return under(l.repo, "/compare/"+url.PathEscape(earlier)+".."+url.PathEscape(l.head))
}

// decision leads to the review or comment behind a ledger entry, or else to its pull request.
func (l links) decision(number int, source string) string {
	anchor := ""
	switch kind, id, _ := strings.Cut(source, ":"); kind {
	case "review":
		anchor = "#pullrequestreview-" + url.PathEscape(id)
	case "comment":
		anchor = "#issuecomment-" + url.PathEscape(id)
	}
	return under(l.repo, fmt.Sprint("/pull/", number, anchor))
}

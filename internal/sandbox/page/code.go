package page

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
)

// maxRefSlashes bounds the search for where a ref ends and a path begins.
const maxRefSlashes = 8

func splitLines(text string) []string {
	return strings.Split(strings.TrimSuffix(strings.ToValidUTF8(text, "�"), "\n"), "\n")
}

func blobURL(repo, ref, path string, line int) string {
	at := url.URL{Path: "/blob/" + ref + "/" + path}
	if line > 0 {
		at.Fragment = "L" + strconv.Itoa(line)
	}
	return "/" + repo + at.String()
}

type line struct {
	Number     int
	Text, Tone string
}

func diffLines(patch string) []line {
	tones := map[string]string{"+": "added", "-": "removed", "@": "hunk"}
	var lines []line
	for _, text := range splitLines(patch) {
		lines = append(lines, line{Text: text, Tone: tones[text[:min(len(text), 1)]]})
	}
	return lines
}

// unfolded leaves long diffs folded, and tools' files where there are others to read.
func unfolded(f *github.CommitFile, files int) bool {
	smallAndVisible := f.GetChanges() < 60 && !strings.HasPrefix(f.GetFilename(), ".")
	return files == 1 || smallAndVisible
}

type fileView struct {
	Ref   string
	Lines []line
	// Entries lists a folder, in place of Lines.
	Entries []*github.RepositoryContent
}

// showFile serves a permalink. A branch's name may hold slashes, so each split is tried.
func (v *visit) showFile() error {
	parts := strings.Split(v.r.PathValue("refAndPath"), "/")
	for i := 1; i < min(len(parts), maxRefSlashes); i++ {
		view := fileView{Ref: strings.Join(parts[:i], "/")}
		v.Title = strings.Join(parts[i:], "/")
		text, err := v.api.File(v.r.Context(), view.Ref, v.Title)
		if isMissing(err) {
			continue
		}
		if err == nil {
			for n, text := range splitLines(text) {
				view.Lines = append(view.Lines, line{Number: n + 1, Text: text})
			}
			return v.render(http.StatusOK, "file", view)
		}
		folder := url.URL{Path: "contents/" + v.Title, RawQuery: url.Values{"ref": {view.Ref}}.Encode()}
		if v.get(folder.String(), &view.Entries) != nil {
			return err
		}
		return v.render(http.StatusOK, "file", view)
	}
	return errNotFound
}

func (v *visit) showCommit() error {
	var commit github.RepositoryCommit
	if err := v.get("commits/"+url.PathEscape(v.r.PathValue("sha")), &commit); err != nil {
		return err
	}
	v.Title, _, _ = strings.Cut(commit.GetCommit().GetMessage(), "\n")
	return v.render(http.StatusOK, "commit", &commit)
}

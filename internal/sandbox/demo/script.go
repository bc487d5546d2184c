package demo

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
)

// weekFiles holds an archive for each repository. Its comment is the script, and its files are
// named SET/PATH, where a set is what one line of the script pushes or uploads.
//
//go:embed week/*.txtar
var weekFiles embed.FS

// act is one line of a script: how long ago, who, a verb, a branch, and the rest.
type act struct {
	ago                       time.Duration
	login, verb, branch, rest string
	// repo is a name in the organization, and files are its archive's.
	repo  string
	files []txtar.File
}

// readWeek returns the acts of every repository, oldest first.
func readWeek() ([]act, error) {
	names, err := fs.Glob(weekFiles, "week/*.txtar")
	if err != nil {
		return nil, err
	}
	var acts []act
	for _, name := range names {
		data, err := weekFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		archive := txtar.Parse(data)
		for line := range strings.Lines(string(archive.Comment)) {
			words := strings.Fields(line)
			if len(words) == 0 || words[0] == "#" {
				continue
			}
			ago, err := time.ParseDuration(words[0])
			if err != nil || len(words) < 4 {
				return nil, fmt.Errorf("%s: %q is not a time, a login, a verb and a branch", name, line)
			}
			acts = append(acts, act{
				ago: ago, login: words[1], verb: words[2], branch: words[3], rest: strings.Join(words[4:], " "),
				repo: strings.TrimSuffix(path.Base(name), ".txtar"), files: archive.Files,
			})
		}
	}
	slices.SortStableFunc(acts, func(a, b act) int { return cmp.Compare(b.ago, a.ago) })
	return acts, nil
}

// set returns the files of one set, by their paths within it.
func (a act) set(name string) []txtar.File {
	var found []txtar.File
	for _, f := range a.files {
		if inner, ok := strings.CutPrefix(f.Name, name+"/"); ok {
			found = append(found, txtar.File{Name: inner, Data: f.Data})
		}
	}
	return found
}

// report returns the file that the rest of the line names.
func (a act) report() (string, error) {
	for _, f := range a.files {
		if f.Name == a.rest {
			return string(f.Data), nil
		}
	}
	return "", fmt.Errorf("the week has no file %s", a.rest)
}

package judge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/glob"
)

const (
	maxResult    = 24 << 10 // bytes of one tool's result
	maxLineBytes = 1000
	maxPattern   = 300
	maxListed    = 300
	// Searching fetches files, which spends the App's allowance with GitHub.
	maxGrepFiles = 200
	maxSearched  = 1000 // in one review
	grepBatch    = 25
)

// headReader serves the model's tools from a git tree. It knows no file
// system, so no path leads outside the repository.
type headReader struct {
	tree  *tree.Tree
	blobs change.Blobs
	// seen holds the files of which the model was given some line, in the diff or by a tool.
	seen     map[string]bool
	unread   []string
	searched int
}

// refusal is an error that is shown to the model. Any other error ends the review.
type refusal string

func (r refusal) Error() string { return string(r) }

// use runs a tool. The remark after the data says what the data leaves out.
func (h *headReader) use(ctx context.Context, call toolCall) (string, error) {
	var args struct {
		Path, Pattern string
		From          int
	}
	if len(call.args) > 0 && json.Unmarshal(call.args, &args) != nil {
		return "The arguments do not fit the tool's schema.", nil
	}
	var (
		out    page
		remark string
		err    error
	)
	switch where := strings.Trim(path.Clean("./"+args.Path), "/"); call.name {
	case "read_file":
		remark, err = h.read(ctx, &out, where, max(args.From, 1))
	case "grep":
		remark, err = h.grep(ctx, &out, where, args.Pattern)
	case "list_files":
		remark, err = h.list(&out, where)
	default:
		return "There is no such tool.", nil
	}
	if errors.As(err, new(refusal)) {
		return fence("error", err.Error()), nil
	}
	return fence(call.name, strings.TrimSuffix(out.String(), "\n")) + remark, err
}

// page is a tool's output.
type page struct{ strings.Builder }

// add writes a line, unless the page is full.
func (p *page) add(format string, args ...any) bool {
	if p.Len() >= maxResult {
		return false
	}
	p.WriteString(fmt.Sprintf(format, args...) + "\n")
	return true
}

// miss records something that the model could not be shown.
func (h *headReader) miss(what, why string) refusal {
	entry := what + ": " + why
	if !slices.Contains(h.unread, entry) {
		h.unread = append(h.unread, entry)
	}
	return refusal(entry)
}

func (h *headReader) clip(file, line string) string {
	if len(line) <= maxLineBytes {
		return line
	}
	why := h.miss(file, fmt.Sprintf("lines are cut after %d bytes", maxLineBytes))
	return strings.ToValidUTF8(line[:maxLineBytes], "") + " [" + string(why) + "]"
}

func (h *headReader) lines(ctx context.Context, file string) ([]string, error) {
	sha := h.tree.Blob(file)
	if h.tree.Find(file).Mode == tree.ModeSubmodule {
		return nil, h.miss(file, "a submodule")
	}
	if sha == "" {
		return nil, refusal(fmt.Sprintf("%q is not a file at the head", file))
	}
	blobs, err := h.blobs.Blobs(ctx, []string{sha})
	if err != nil {
		return nil, err
	}
	lines, why := h.decode(file, blobs[sha])
	if why != "" {
		return nil, h.miss(file, why)
	}
	return lines, nil
}

const notText = "not text"

// decode returns a file's lines, or why the model gets none.
func (h *headReader) decode(file string, blob change.Blob) (lines []string, why string) {
	content := strings.TrimPrefix(string(blob.Data), "\ufeff")
	switch {
	case strings.HasPrefix(file, coverage.Dir+"/"):
		return nil, "the author's own evidence, which is withheld"
	case h.tree.Find(file).Mode == tree.ModeSymlink:
		return nil, "a symbolic link, which is not followed"
	case blob.Size > change.MaxBlob:
		return nil, fmt.Sprintf("larger than %d MiB", change.MaxBlob>>20)
	case strings.ContainsRune(content, 0):
		return nil, notText
	}
	// Lines are counted as git and the gate count them, whatever the encoding.
	for line := range strings.Lines(content) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines, ""
}

func (h *headReader) read(ctx context.Context, out *page, file string, from int) (string, error) {
	lines, err := h.lines(ctx, file)
	if err != nil {
		return "", err
	}
	for n := from; n <= len(lines); n++ {
		if !out.add("%d: %s", n, h.clip(file, lines[n-1])) {
			return fmt.Sprintf("The file has %d lines. Read on with from=%d.", len(lines), n), nil
		}
		h.seen[file] = true
	}
	return fmt.Sprintf("The file ends at line %d.", len(lines)), nil
}

// match returns the files that a file's path, a folder or a glob stands for.
func (h *headReader) match(where string) ([]tree.Item, error) {
	var files []tree.Item
	switch e := h.tree.Find(where); {
	case where == ".":
		files = slices.Collect(h.tree.Files(""))
	case e.Sub != nil:
		files = slices.Collect(h.tree.Files(where))
	case e.Name != "":
		files = []tree.Item{{Path: where, Mode: e.Mode, SHA: e.SHA}}
	default:
		pattern, err := glob.Clean(where)
		if err != nil {
			return nil, refusal(fmt.Sprintf("%.80q matches no file at the head: %v", where, err))
		}
		for f := range h.tree.Files("") {
			if glob.MatchFile([]string{pattern}, f.Path) || glob.MatchFile([]string{pattern}, path.Base(f.Path)) {
				files = append(files, f)
			}
		}
	}
	if len(files) == 0 {
		return nil, refusal(fmt.Sprintf("%q matches no file at the head", where))
	}
	return files, nil
}

func (h *headReader) list(out *page, where string) (string, error) {
	files, err := h.match(where)
	if err != nil {
		return "", err
	}
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.Path
		dir := strings.TrimPrefix(where+"/", "./")
		if rest, inside := strings.CutPrefix(f.Path, dir); inside && len(files) > maxListed {
			names[i] = dir + strings.SplitAfter(rest, "/")[0]
		}
	}
	names = slices.Compact(names)
	for i, name := range names {
		if i == maxListed || !out.add("%s", name) {
			return fmt.Sprintf("%d more are not listed. Narrow the path.", len(names)-i), nil
		}
	}
	return "", nil
}

func (h *headReader) grep(ctx context.Context, out *page, where, pattern string) (string, error) {
	re, err := regexp.Compile(pattern)
	if err != nil || pattern == "" || len(pattern) > maxPattern {
		return "", refusal(fmt.Sprintf("the pattern must be an RE2 expression of at most %d bytes", maxPattern))
	}
	files, err := h.match(where)
	if err != nil {
		return "", err
	}
	files = slices.DeleteFunc(files, func(f tree.Item) bool { return f.Mode == tree.ModeSubmodule })
	done := 0
	for batch := range slices.Chunk(files[:min(len(files), maxGrepFiles, maxSearched-h.searched)], grepBatch) {
		shas := make([]string, len(batch))
		for i, f := range batch {
			shas[i] = f.SHA
		}
		h.searched += len(batch)
		blobs, err := h.blobs.Blobs(ctx, shas)
		if err != nil {
			return "", err
		}
		for _, f := range batch {
			if err := ctx.Err(); err != nil {
				return "", err
			}
			if !h.grepFile(out, f.Path, blobs[f.SHA], re) {
				return "There are more matches than are shown. Narrow the pattern or the path.", nil
			}
			done++
		}
	}
	if done < len(files) {
		why := h.miss(files[done].Path, fmt.Sprintf("a search stopped here, with %d files left", len(files)-done))
		return fence("unsearched", string(why)) + "Narrow the path to search those.", nil
	}
	return fmt.Sprintf("Searched %d files.", done), nil
}

// grepFile reports false once the page is full.
func (h *headReader) grepFile(out *page, file string, blob change.Blob, re *regexp.Regexp) bool {
	lines, why := h.decode(file, blob)
	if why != "" {
		// Any repository has images and evidence; they would swamp the verdict's list.
		if why == notText || strings.HasPrefix(file, coverage.Dir+"/") {
			return out.add("[not searched] %s: %s", file, why)
		}
		return out.add("[not searched] %s", h.miss(file, why))
	}
	for i, line := range lines {
		if !re.MatchString(line) {
			continue
		}
		if !out.add("%s:%d: %s", file, i+1, h.clip(file, line)) {
			return false
		}
		h.seen[file] = true
	}
	return true
}

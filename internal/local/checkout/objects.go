package checkout

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/change/tree"
	"specwarrant/internal/facts"
)

// object is zero for a name that stands for nothing.
type object struct {
	sha, kind string
	change.Blob
}

func (o object) version() facts.Version {
	if o.kind != "blob" {
		return facts.Version{}
	}
	return facts.Version{SHA: o.sha, Content: &o.Blob}
}

// read looks up any names that git understands, in one call.
func (r *Repo) read(ctx context.Context, names ...string) ([]object, error) {
	args := []string{"cat-file", "--batch"}
	cmd, stderr := r.command(ctx, args...)
	var input strings.Builder
	for _, name := range names {
		// No ref holds these, and either would end the name early.
		if !strings.ContainsAny(name, "\n\x00") {
			input.WriteString(name)
		}
		input.WriteByte('\n')
	}
	cmd.Stdin = strings.NewReader(input.String())
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, failure(args, stderr, err)
	}
	objects, in := make([]object, len(names)), bufio.NewReader(pipe)
	for i := 0; i < len(objects) && err == nil; i++ {
		objects[i], err = readObject(in)
	}
	if _, drainErr := io.Copy(io.Discard, in); err == nil {
		err = drainErr
	}
	if waitErr := cmd.Wait(); waitErr != nil {
		err = waitErr
	}
	return objects, failure(args, stderr, err)
}

func readObject(in *bufio.Reader) (object, error) {
	header, err := in.ReadString('\n')
	if err != nil || strings.HasSuffix(header, " missing\n") || strings.HasSuffix(header, " ambiguous\n") {
		return object{}, err
	}
	words := strings.Fields(header)
	if len(words) != 3 {
		return object{}, nil
	}
	o := object{sha: words[0], kind: words[1]}
	o.Size, err = strconv.ParseInt(words[2], 10, 64)
	if err != nil {
		return object{}, err
	}
	if o.Size > change.MaxBlob {
		_, err = io.CopyN(io.Discard, in, o.Size+1)
		return o, err
	}
	data := make([]byte, o.Size+1)
	_, err = io.ReadFull(in, data)
	o.Data = data[:o.Size]
	return o, err
}

// Blobs implements change.Blobs.
func (r *Repo) Blobs(ctx context.Context, shas []string) (map[string]change.Blob, error) {
	objects, err := r.read(ctx, shas...)
	if err != nil {
		return nil, err
	}
	blobs := make(map[string]change.Blob, len(shas))
	for i, o := range objects {
		if o.kind != "blob" {
			return nil, fmt.Errorf("the repository lacks blob %s; run `git fetch`", shas[i])
		}
		blobs[shas[i]] = o.Blob
	}
	return blobs, nil
}

// namesAt gives git's names for a commit's versions of the paths.
func namesAt(commit string, paths []string) []string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = commit + ":" + path
	}
	return names
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)

// CommitMessage implements facts.Source.
func (r *Repo) CommitMessage(ctx context.Context, id string) (string, error) {
	if !commitID.MatchString(id) {
		return "", nil
	}
	found, err := r.read(ctx, id)
	if err != nil || found[0].kind != "commit" {
		return "", err
	}
	return parseCommit(found[0]).message, nil
}

// FilesAt returns a commit's version of each path that is a file there.
func (r *Repo) FilesAt(ctx context.Context, commit string, paths ...string) (map[string]change.Blob, error) {
	objects, err := r.read(ctx, namesAt(commit, paths)...)
	files := map[string]change.Blob{}
	for i, o := range objects {
		if o.kind == "blob" {
			files[paths[i]] = o.Blob
		}
	}
	return files, err
}

// tree lists a commit or a tree, given by its id.
func (r *Repo) tree(ctx context.Context, id string) (*tree.Tree, error) {
	out, err := r.git(ctx, "ls-tree", "-r", "-t", "-z", "--full-tree", id)
	if err != nil {
		return nil, err
	}
	var items []tree.Item
	for _, line := range fields(out) {
		meta, path, _ := strings.Cut(line, "\t")
		if words := strings.Fields(meta); len(words) == 3 {
			items = append(items, tree.Item{Path: path, Mode: words[0], SHA: words[2]})
		}
	}
	return tree.Build("", items), nil
}

package sandbox

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"specwarrant/internal/sandbox/gitdb"
)

const (
	maxTreeEntries = 100_000
	rawType        = "application/vnd.github.raw"
)

// wrapped is base64 in lines of 60, as GitHub sends it.
func wrapped(data []byte) string {
	var b strings.Builder
	for line := range slices.Chunk(data, 45) {
		b.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return b.String()
}

func (s contentService) getBlob(c *call) (any, error) {
	h := parseHash(c.param("file_sha"))
	data, ok := c.repo.db.Blob(h)
	if !ok {
		return nil, errNotFound
	}
	if c.wantsRaw() {
		return raw{rawType, data}, nil
	}
	return struct {
		objectLink
		NodeID   string `json:"node_id"`
		Size     int    `json:"size"`
		Encoding string `json:"encoding"`
		Content  string `json:"content"`
	}{c.repo.link("/git/blobs/", h), "B_" + h.String(), len(data), "base64", wrapped(data)}, nil
}

func (s contentService) createBlob(c *call) (any, error) {
	var in struct{ Content, Encoding string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	data := []byte(in.Content)
	if in.Encoding == "base64" {
		var err error
		data, err = base64.StdEncoding.DecodeString(in.Content)
		if err != nil {
			return nil, errBase64
		}
	}
	return c.created(c.repo.link("/git/blobs/", c.repo.db.PutBlob(data)))
}

var errBase64 = unprocessable("content is not valid Base64")

type treeView struct {
	objectLink
	Tree      []treeEntryView `json:"tree"`
	Truncated bool            `json:"truncated"`
}

type treeEntryView struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
	Type string `json:"type"`
	SHA  string `json:"sha"`
	Size *int   `json:"size,omitempty"`
	URL  string `json:"url,omitempty"`
}

func entryType(e gitdb.Entry) string {
	if e.Mode == filemode.Dir {
		return "tree"
	}
	if e.Mode == filemode.Submodule {
		return "commit"
	}
	return "blob"
}

func (r *repo) treeView(tree hash, recursive bool, limit int) *treeView {
	v := &treeView{objectLink: r.link("/git/trees/", tree), Tree: []treeEntryView{}}
	var walk func(dir string, tree hash)
	walk = func(dir string, tree hash) {
		entries, _ := r.db.Tree(tree)
		for _, e := range entries {
			v.Truncated = len(v.Tree) == limit
			if v.Truncated {
				return
			}
			entry := treeEntryView{Path: dir + e.Name, Mode: fmt.Sprintf("%06o", uint32(e.Mode)), Type: entryType(e), SHA: e.Hash.String()}
			if e.Mode != filemode.Submodule {
				entry.URL = r.url + "/git/" + entry.Type + "s/" + entry.SHA
			}
			if data, ok := r.db.Blob(e.Hash); ok {
				entry.Size = new(len(data))
			}
			v.Tree = append(v.Tree, entry)
			if recursive && e.Mode == filemode.Dir {
				walk(entry.Path+"/", e.Hash)
			}
		}
	}
	walk("", tree)
	return v
}

// lookup reads a revision: a SHA of any type, a ref, or REVISION:PATH. It
// returns zero if that names nothing.
func (r *repo) lookup(expression string) hash {
	revision, path, inside := strings.Cut(expression, ":")
	h := parseHash(revision)
	if commit := r.resolve(revision); commit != nil {
		h = commit.Hash
		if inside {
			h = commit.Tree
		}
	}
	if inside {
		h = r.db.Find(h, strings.TrimSuffix(path, "/")).Hash
	}
	if !r.db.Has(h) {
		return hash{}
	}
	return h
}

// tree returns the tree that expression names, itself or through a commit.
func (r *repo) tree(expression string) (hash, bool) {
	h := r.lookup(expression)
	if commit := r.db.Commit(h); commit != nil {
		h = commit.Tree
	}
	_, ok := r.db.Tree(h)
	return h, ok
}

func (s contentService) getTree(c *call) (any, error) {
	if len(c.repo.Refs) == 0 {
		return nil, errEmptyRepo
	}
	tree, ok := c.repo.tree(c.param("tree_sha"))
	if !ok {
		return nil, errNotFound
	}
	limit, recursive := maxTreeEntries, c.query.Has("recursive")
	if recursive {
		limit = cmp.Or(c.faults.TreeLimit, limit)
	}
	v := c.repo.treeView(tree, recursive, limit)
	// Asked by commit, GitHub echoes the commit's SHA and not the tree's.
	v.objectLink = c.repo.link("/git/trees/", c.repo.lookup(c.param("tree_sha")))
	return v, nil
}

func (s contentService) createTree(c *call) (any, error) {
	var in struct {
		BaseTree string `json:"base_tree"`
		Tree     []struct {
			Path, Mode, SHA string
			Content         *string
		}
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r := c.repo
	var base hash
	if in.BaseTree != "" {
		var ok bool
		base, ok = r.tree(in.BaseTree)
		if !ok {
			return nil, unprocessable("base_tree is not a valid tree oid")
		}
	}
	edits := map[string]gitdb.Entry{}
	for _, e := range in.Tree {
		mode, err := filemode.New(e.Mode)
		if err != nil || mode.IsMalformed() {
			return nil, unprocessable("Must supply a valid tree.mode")
		}
		entry := gitdb.Entry{Mode: mode, Hash: parseHash(e.SHA)}
		if e.Content != nil {
			entry.Hash = r.db.PutBlob([]byte(*e.Content))
		} else if e.SHA != "" && mode != filemode.Submodule && !r.db.Has(entry.Hash) {
			return nil, unprocessable("tree.sha %s is not a valid %s", e.SHA, entryType(entry))
		}
		edits[e.Path] = entry
	}
	tree, err := r.db.Edit(base, edits)
	if err != nil {
		return nil, unprocessable("tree.%v", err)
	}
	return c.created(r.treeView(tree, false, maxTreeEntries))
}

func (s contentService) getGitCommit(c *call) (any, error) {
	if commit := c.repo.db.Commit(parseHash(c.param("commit_sha"))); commit != nil {
		return c.repo.gitCommitView(commit), nil
	}
	return nil, errNotFound
}

// claimedPerson is an author or committer as the caller states it.
type claimedPerson struct {
	Name, Email string
	Date        time.Time
}

func (p *claimedPerson) or(otherwise gitobject.Signature) gitobject.Signature {
	if p == nil {
		return otherwise
	}
	return gitobject.Signature{Name: p.Name, Email: p.Email, When: cmp.Or(p.Date, otherwise.When)}
}

func (s contentService) createGitCommit(c *call) (any, error) {
	var in struct {
		Message, Tree     string
		Parents           []string
		Author, Committer *claimedPerson
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	db, author := c.repo.db, in.Author.or(s.signature(c.who.login))
	commit := gitdb.Commit{
		Tree: parseHash(in.Tree), Parents: each(in.Parents, parseHash), Message: in.Message,
		Author: author, Committer: in.Committer.or(author),
	}
	if _, ok := db.Tree(commit.Tree); !ok {
		return nil, unprocessable("Tree SHA does not exist")
	}
	if slices.Contains(each(commit.Parents, db.Commit), nil) {
		return nil, unprocessable("Parent SHA does not exist or is not a commit object")
	}
	return c.created(c.repo.gitCommitView(db.Commit(db.PutCommit(commit))))
}

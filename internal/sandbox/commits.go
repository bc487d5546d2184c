package sandbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gitobject "github.com/go-git/go-git/v5/plumbing/object"

	"specwarrant/internal/sandbox/gitdb"
)

const (
	maxCompareFiles = 300
	// maxPatch stands in for the size past which GitHub leaves a patch out.
	maxPatch    = 500 << 10
	noreplyHost = "@users.noreply.github.com"
)

func (s contentService) signature(login string) gitobject.Signature {
	return gitobject.Signature{Name: login, Email: fmt.Sprintf("%d+%s%s", s.account(login).ID, login, noreplyHost), When: s.now()}
}

// webFlow commits what GitHub makes on someone's behalf.
func (s contentService) webFlow() gitobject.Signature {
	return gitobject.Signature{Name: "GitHub", Email: "noreply@github.com", When: s.now()}
}

// loginOf links an address to an account as GitHub does, on no evidence. Each
// account has LOGIN@example.com besides its noreply address.
func loginOf(email string) string {
	if local, ok := strings.CutSuffix(email, noreplyHost); ok {
		return local[strings.Index(local, "+")+1:]
	}
	return strings.TrimSuffix(email, "@example.com")
}

// commitFiles makes a commit on parent, which may be zero, and moves no ref.
func (s contentService) commitFiles(r *repo, login string, parent hash, message string, edits map[string]gitdb.Entry) (hash, error) {
	commit := gitdb.Commit{Author: s.signature(login), Committer: s.webFlow(), Message: message}
	if c := r.db.Commit(parent); c != nil {
		commit.Tree, commit.Parents = c.Tree, []hash{c.Hash}
	}
	var err error
	commit.Tree, err = r.db.Edit(commit.Tree, edits)
	if err != nil {
		return hash{}, unprocessable("%v", err)
	}
	return r.db.PutCommit(commit), nil
}

type person struct {
	Name  string `json:"name"`
	Email string `json:"email"`
	Date  *stamp `json:"date,omitempty"`
}

func dated(s gitobject.Signature) person { return person{s.Name, s.Email, new(stamp(s.When))} }

type simpleCommit struct {
	ID        string `json:"id"`
	TreeID    string `json:"tree_id"`
	Message   string `json:"message"`
	Timestamp stamp  `json:"timestamp"`
	Author    person `json:"author"`
	Committer person `json:"committer"`
}

func message(c *gitdb.Commit) string { return strings.TrimRight(c.Message, "\n") }

func (r *repo) simpleCommit(c *gitdb.Commit) simpleCommit {
	return simpleCommit{
		c.Hash.String(), c.Tree.String(), message(c), stamp(c.Committer.When),
		person{Name: c.Author.Name, Email: c.Author.Email}, person{Name: c.Committer.Name, Email: c.Committer.Email},
	}
}

type objectLink struct {
	SHA     string `json:"sha"`
	URL     string `json:"url"`
	HTMLURL string `json:"html_url,omitempty"`
}

func (r *repo) link(path string, h hash) objectLink {
	return objectLink{SHA: h.String(), URL: r.url + path + h.String()}
}

// commitHead is what both of REST's shapes of a commit start with.
type commitHead struct {
	objectLink
	NodeID  string       `json:"node_id"`
	Parents []objectLink `json:"parents"`
}

func (r *repo) commitHead(path string, c *gitdb.Commit) commitHead {
	link := func(h hash) objectLink {
		l := r.link(path, h)
		l.HTMLURL = r.web + "/commit/" + l.SHA
		return l
	}
	return commitHead{link(c.Hash), "C_" + c.Hash.String(), each(c.Parents, link)}
}

type commitBody struct {
	Author       person          `json:"author"`
	Committer    person          `json:"committer"`
	Message      string          `json:"message"`
	Tree         objectLink      `json:"tree"`
	Verification json.RawMessage `json:"verification"`
}

var unsigned = json.RawMessage(`{"verified":false,"reason":"unsigned","signature":null,"payload":null,"verified_at":null}`)

func (r *repo) commitBody(c *gitdb.Commit) commitBody {
	return commitBody{dated(c.Author), dated(c.Committer), message(c), r.link("/git/trees/", c.Tree), unsigned}
}

type gitCommitView struct {
	commitHead
	commitBody
}

func (r *repo) gitCommitView(c *gitdb.Commit) gitCommitView {
	return gitCommitView{r.commitHead("/git/commits/", c), r.commitBody(c)}
}

type commitView struct {
	commitHead
	Commit struct {
		commitBody
		URL      string `json:"url"`
		Comments int    `json:"comment_count"`
	} `json:"commit"`
	Author      json.RawMessage `json:"author"`
	Committer   json.RawMessage `json:"committer"`
	CommentsURL string          `json:"comments_url"`
	Files       []fileView      `json:"files,omitzero"`
}

func (s contentService) commitView(r *repo, c *gitdb.Commit) commitView {
	v := commitView{
		commitHead: r.commitHead("/commits/", c),
		Author:     s.views.userJSON(loginOf(c.Author.Email)), Committer: s.views.userJSON(loginOf(c.Committer.Email)),
	}
	v.Commit.commitBody, v.Commit.URL, v.CommentsURL = r.commitBody(c), r.url+"/git/commits/"+v.SHA, v.URL+"/comments"
	return v
}

func (s contentService) commitViews(r *repo, commits []*gitdb.Commit) []commitView {
	return each(commits, func(c *gitdb.Commit) commitView { return s.commitView(r, c) })
}

type fileView struct {
	SHA         string `json:"sha"`
	Filename    string `json:"filename"`
	Previous    string `json:"previous_filename,omitempty"`
	Status      string `json:"status"`
	Additions   int    `json:"additions"`
	Deletions   int    `json:"deletions"`
	Changes     int    `json:"changes"`
	Patch       string `json:"patch,omitempty"`
	BlobURL     string `json:"blob_url"`
	RawURL      string `json:"raw_url"`
	ContentsURL string `json:"contents_url"`
}

func (r *repo) fileViews(head hash, changes []gitdb.Change) []fileView {
	at := head.String()
	return each(changes, func(c gitdb.Change) fileView {
		patch, path := r.db.Patch(c), "/"+escapePath(c.Path)
		v := fileView{
			SHA: c.New.Hash.String(), Filename: c.Path, Status: "modified",
			Additions: patch.Additions, Deletions: patch.Deletions, Changes: patch.Additions + patch.Deletions,
			BlobURL: r.web + "/blob/" + at + path, RawURL: r.web + "/raw/" + at + path,
			ContentsURL: r.url + "/contents" + path + "?ref=" + at,
		}
		if len(patch.Text) <= maxPatch {
			v.Patch = patch.Text
		}
		switch {
		case c.Old.Hash.IsZero():
			v.Status = "added"
		case c.New.Hash.IsZero():
			v.Status, v.SHA = "removed", c.Old.Hash.String()
		case c.OldPath != c.Path:
			v.Status, v.Previous = "renamed", c.OldPath
		case c.Old.Hash == c.New.Hash:
			v.Status = "changed"
		}
		return v
	})
}

func (r *repo) countLines(changes []gitdb.Change) (additions, deletions int) {
	for _, c := range changes {
		patch := r.db.Patch(c)
		additions, deletions = additions+patch.Additions, deletions+patch.Deletions
	}
	return additions, deletions
}

func (s contentService) getCommit(c *call) (any, error) {
	r := c.repo
	commit := r.resolve(c.param("ref"))
	if commit == nil {
		return nil, noCommit(c.param("ref"))
	}
	if strings.HasSuffix(c.r.Header.Get("Accept"), ".sha") {
		return raw{"application/vnd.github.sha", []byte(commit.Hash.String())}, nil
	}
	v, changes := s.commitView(r, commit), r.db.Diff(r.db.ParentTree(commit), commit.Tree)
	if c.query.Has("per_page") {
		changes = page(c, changes)
	}
	v.Files = r.fileViews(commit.Hash, changes[:min(len(changes), maxCompareFiles)])
	return v, nil
}

var errEmptyRepo = fail(http.StatusConflict, "Git Repository is empty.")

func (s contentService) listCommits(c *call) (any, error) {
	r := c.repo
	if len(r.Refs) == 0 {
		return nil, errEmptyRepo
	}
	tip := r.resolve(c.query.Get("sha"))
	if tip == nil {
		return nil, errNotFound
	}
	return s.commitViews(r, page(c, r.history(tip, c.query.Get("path")))), nil
}

// history lists tip and its ancestors, newest first. With a path it keeps
// those in which the path differs from that of every parent.
func (r *repo) history(tip *gitdb.Commit, path string) []*gitdb.Commit {
	commits := r.db.Compare(hash{}, tip.Hash).Ahead
	slices.Reverse(commits)
	path = strings.Trim(path, "/")
	if path == "" {
		return commits
	}
	return filter(commits, func(c *gitdb.Commit) bool {
		entry := r.db.Find(c.Tree, path)
		if len(c.Parents) == 0 {
			return !entry.Hash.IsZero()
		}
		return !slices.ContainsFunc(c.Parents, func(p hash) bool { return r.db.Find(r.db.Commit(p).Tree, path) == entry })
	})
}

type compareView struct {
	Status       string       `json:"status"`
	AheadBy      int          `json:"ahead_by"`
	BehindBy     int          `json:"behind_by"`
	TotalCommits int          `json:"total_commits"`
	Base         commitView   `json:"base_commit"`
	MergeBase    commitView   `json:"merge_base_commit"`
	Commits      []commitView `json:"commits"`
	Files        []fileView   `json:"files,omitzero"`
	URL          string       `json:"url"`
	HTMLURL      string       `json:"html_url"`
	PermalinkURL string       `json:"permalink_url"`
	DiffURL      string       `json:"diff_url"`
	PatchURL     string       `json:"patch_url"`
}

// resolveAcross also reads OWNER:BRANCH, a branch elsewhere in r's network.
func (s contentService) resolveAcross(r *repo, name string) *gitdb.Commit {
	if owner, branch, ok := strings.Cut(name, ":"); ok {
		r, name = s.pullAPI.forkOf(r, owner), branch
	}
	if r == nil || name == "" {
		return nil
	}
	return r.resolve(name)
}

func (s contentService) compare(c *call) (any, error) {
	r := c.repo
	from, to, _ := strings.Cut(c.param("basehead"), "...")
	base, head := s.resolveAcross(r, from), s.resolveAcross(r, to)
	if base == nil || head == nil {
		return nil, errNotFound
	}
	diff := r.db.Compare(base.Hash, head.Hash)
	if diff.MergeBase == nil {
		return nil, fail(http.StatusNotFound, "No common ancestor between %s and %s.", from, to)
	}
	path := "/compare/" + escapePath(c.param("basehead"))
	v := compareView{
		Status: "identical", AheadBy: len(diff.Ahead), BehindBy: diff.Behind, TotalCommits: len(diff.Ahead),
		Base: s.commitView(r, base), MergeBase: s.commitView(r, diff.MergeBase),
		URL: r.url + path, HTMLURL: r.web + path, PermalinkURL: r.web + path,
		DiffURL: r.web + path + ".diff", PatchURL: r.web + path + ".patch",
	}
	switch {
	case v.AheadBy > 0 && v.BehindBy > 0:
		v.Status = "diverged"
	case v.AheadBy > 0:
		v.Status = "ahead"
	case v.BehindBy > 0:
		v.Status = "behind"
	}
	commits := diff.Ahead[max(0, len(diff.Ahead)-maxListCommits):]
	if c.query.Has("page") || c.query.Has("per_page") {
		commits = page(c, diff.Ahead)
	}
	v.Commits = s.commitViews(r, commits)
	if number(c.query.Get("page")) <= 1 {
		if c.faults.DiffTimeouts {
			return nil, unprocessable("Server Error: Sorry, this diff is taking too long to generate.")
		}
		changes := r.db.Diff(diff.MergeBase.Tree, head.Tree)
		v.Files = r.fileViews(head.Hash, changes[:min(len(changes), maxCompareFiles)])
	}
	return v, nil
}

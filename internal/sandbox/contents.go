package sandbox

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"path"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"specwarrant/internal/sandbox/gitdb"
)

const (
	maxInlineContent = 1 << 20
	maxListing       = 1000
)

func (r *repo) contentView(ref, file string, e gitdb.Entry) object {
	data, _ := r.db.Blob(e.Hash)
	at := escapePath(ref + "/" + file)
	api, git, web := r.url+"/contents/"+escapePath(file), r.url+"/git/"+entryType(e)+"s/"+e.Hash.String(), r.web+"/blob/"+at
	v := object{
		"type": "file", "name": path.Base(file), "path": file, "sha": e.Hash.String(), "size": len(data),
		"url": api, "git_url": git, "html_url": web, "download_url": r.web + "/raw/" + at,
		"_links": object{"self": api, "git": git, "html": web},
	}
	if e.Mode == filemode.Dir {
		v["type"], v["download_url"] = "dir", nil
	}
	if e.Mode == filemode.Symlink {
		v["type"] = "symlink"
	}
	return v
}

func (s contentService) getContents(c *call) (any, error) {
	r, file, ref := c.repo, c.param("path"), cmp.Or(c.query.Get("ref"), c.repo.DefaultBranch)
	commit := r.resolve(ref)
	if commit == nil {
		return nil, fail(http.StatusNotFound, "No commit found for the ref %s", ref)
	}
	entry := r.db.Find(commit.Tree, file)
	data, _ := r.db.Blob(entry.Hash)
	if entry.Mode == filemode.Symlink {
		// A link to a file of the repository reads as that file.
		target := r.db.Find(commit.Tree, path.Join(path.Dir(file), string(data)))
		if target.Mode != filemode.Regular && target.Mode != filemode.Executable {
			return r.contentView(ref, file, entry).with(object{"target": string(data)}), nil
		}
		entry = target
		data, _ = r.db.Blob(entry.Hash)
	}
	v := r.contentView(ref, file, entry)
	switch {
	case entry.Hash.IsZero():
		return nil, errNotFound
	case entry.Mode == filemode.Dir:
		entries, _ := r.db.Tree(entry.Hash)
		return each(entries[:min(len(entries), maxListing)], func(e gitdb.Entry) object {
			return r.contentView(ref, path.Join(file, e.Name), e)
		}), nil
	case entry.Mode == filemode.Submodule:
		return v.with(object{"type": "submodule", "submodule_git_url": ""}), nil
	case c.wantsRaw():
		return raw{rawType, data}, nil
	case len(data) > maxInlineContent:
		return v.with(object{"encoding": "none", "content": ""}), nil
	}
	return v.with(object{"encoding": "base64", "content": wrapped(data)}), nil
}

// writeContents creates, replaces or deletes one file. It guards the file's
// blob and not the branch's head.
func (s contentService) writeContents(c *call) (any, error) {
	var in struct {
		Message, SHA, Branch string
		Content              *string
		Author, Committer    *claimedPerson
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, file, branch := c.repo, c.param("path"), cmp.Or(in.Branch, c.repo.DefaultBranch)
	deleting := c.r.Method == http.MethodDelete
	commit := gitdb.Commit{Message: in.Message, Committer: in.Committer.or(s.webFlow())}
	commit.Author = in.Author.or(in.Committer.or(s.signature(c.who.login)))
	if tip := r.db.Commit(r.branch(branch)); tip != nil {
		commit.Tree, commit.Parents = tip.Tree, []hash{tip.Hash}
	} else if len(r.Refs) > 0 {
		return nil, fail(http.StatusNotFound, "Branch %s not found", branch)
	}
	old := r.db.Find(commit.Tree, file)
	data, err := base64.StdEncoding.DecodeString(valueOr(in.Content, ""))
	switch exists := !old.Hash.IsZero(); {
	case in.Message == "":
		return nil, notSupplied("message")
	case !deleting && in.Content == nil:
		return nil, notSupplied("content")
	case err != nil:
		return nil, errBase64
	case deleting && !exists:
		return nil, errNotFound
	case old.Mode == filemode.Dir || file == "":
		return nil, unprocessable("%s is a directory", file)
	case exists && in.SHA == "":
		return nil, notSupplied("sha")
	case exists && in.SHA != old.Hash.String():
		return nil, fail(http.StatusConflict, "%s does not match %s", file, in.SHA)
	case !exists:
		c.status = http.StatusCreated
	}
	var entry gitdb.Entry
	reply := object{"content": nil}
	if !deleting {
		entry = gitdb.Entry{Mode: cmp.Or(old.Mode, filemode.Regular), Hash: r.db.PutBlob(data)}
		reply["content"] = r.contentView(branch, file, entry)
	}
	commit.Tree, err = r.db.Edit(commit.Tree, map[string]gitdb.Entry{file: entry})
	if err != nil {
		return nil, unprocessable("%v", err)
	}
	made := r.db.PutCommit(commit)
	reply["commit"] = r.gitCommitView(r.db.Commit(made))
	return reply, withStatus(http.StatusConflict, s.refAPI.push(c.who, refUpdate{repo: r, ref: heads + branch, to: made}))
}

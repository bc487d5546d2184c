package sandbox

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	graphql "github.com/graph-gophers/graphql-go"

	"specwarrant/internal/sandbox/gitdb"
)

// outcome is every mutation's payload.
type outcome struct {
	ClientMutationID *string
	Commit           *objectNode
	Ref              *refNode
	PullRequest      *pullNode
	MergeQueueEntry  *entryNode
	IssueComment     *itemNode
	CommentEdge      *edge[*itemNode]
}

type commitInput struct {
	ClientMutationID *string
	ExpectedHeadOID  text
	Branch           struct {
		ID                                  *graphql.ID
		RepositoryNameWithOwner, BranchName *string
	}
	Message struct {
		Headline string
		Body     *string
	}
	FileChanges *fileChanges
}

type fileChanges struct {
	Additions *[]struct {
		Path     string
		Contents text
	}
	Deletions *[]struct{ Path string }
}

func (*root) CreateCommitOnBranch(ctx context.Context, args struct{ Input commitInput }) (*outcome, error) {
	g, in := enter(ctx, true), args.Input
	name, branch := valueOr(in.Branch.RepositoryNameWithOwner, ""), valueOr(in.Branch.BranchName, "")
	r := g.s.repo(name)
	if id, ok := strings.CutPrefix(string(valueOr(in.Branch.ID, "")), "REF_"); ok {
		id, branch, _ = strings.Cut(id, "_")
		r = g.s.repoByID(number(id))
	}
	if r == nil {
		return nil, unresolved("a Repository with the name '%s'", name)
	}
	if err := g.s.auth.authorize(g.c.who, r, need{"contents", true, roleWrite}); err != nil {
		return nil, err
	}
	branch = strings.TrimPrefix(branch, heads)
	tip := r.db.Commit(r.branch(branch))
	if tip == nil {
		return nil, fail(http.StatusNotFound, "Reference does not exist")
	}
	if string(in.ExpectedHeadOID) != tip.Hash.String() {
		return nil, typed("STALE_DATA", "Expected branch to point to %q but it did not. Pull and try again.", in.ExpectedHeadOID)
	}
	edits, err := valueOr(in.FileChanges, fileChanges{}).edits(r.db, tip)
	if err != nil {
		return nil, err
	}
	message := strings.TrimSpace(in.Message.Headline + "\n\n" + valueOr(in.Message.Body, ""))
	commit, err := g.s.contentAPI.commitFiles(r, g.c.who.login, tip.Hash, message, edits)
	if err != nil {
		return nil, err
	}
	switch err := g.s.refAPI.push(g.c.who, refUpdate{repo: r, ref: heads + branch, to: commit}); {
	case errors.Is(err, errRuleViolation) && len(r.rulesetsFor(branch)) > 0:
		return nil, typed("REPOSITORY_RULE_VIOLATION", "%v", err)
	case errors.Is(err, errRuleViolation):
		return nil, typed("BRANCH_PROTECTION_RULE_VIOLATION", "%v", err)
	case err != nil:
		return nil, withStatus(http.StatusForbidden, err)
	}
	n := &repoNode{g, r}
	return &outcome{ClientMutationID: in.ClientMutationID, Commit: n.object(commit), Ref: n.branch(branch)}, nil
}

func (f fileChanges) edits(db *gitdb.DB, tip *gitdb.Commit) (map[string]gitdb.Entry, error) {
	edits := map[string]gitdb.Entry{}
	additions, deletions := valueOr(f.Additions, nil), valueOr(f.Deletions, nil)
	for _, file := range additions {
		data, err := base64.StdEncoding.DecodeString(string(file.Contents))
		if err != nil {
			return nil, errBase64
		}
		edits[file.Path] = db.File(data)
	}
	for _, file := range deletions {
		if db.Find(tip.Tree, file.Path).Hash.IsZero() {
			return nil, unprocessable("A path was requested for deletion which does not exist as of commit oid `%s`", tip.Hash)
		}
		edits[file.Path] = gitdb.Entry{}
	}
	if len(edits) != len(additions)+len(deletions) {
		return nil, unprocessable("Paths must be unique across additions and deletions")
	}
	return edits, nil
}

// pullInput names its pull request by ID in a dequeue, and by PullRequestID elsewhere.
type pullInput struct {
	Input struct {
		ClientMutationID  *string
		ID, PullRequestID graphql.ID
		ExpectedHeadOID   *text
	}
}

// change applies a mutation to a pull request that must be open.
func (args pullInput) change(ctx context.Context, apply func(*graph, *pull) error) (*outcome, error) {
	return changePull(ctx, args.Input.ID+args.Input.PullRequestID, args.Input.ClientMutationID, func(g *graph, p *pull) error {
		if !p.isOpen() {
			return unprocessable("Pull request is closed")
		}
		return apply(g, p)
	})
}

func changePull(ctx context.Context, id graphql.ID, mutationID *string, apply func(*graph, *pull) error) (*outcome, error) {
	g := enter(ctx, true)
	p, err := g.pull(id)
	if err == nil {
		err = apply(g, p)
	}
	if err != nil {
		return nil, err
	}
	n := &repoNode{g, p.repo}
	result := &outcome{ClientMutationID: mutationID, PullRequest: n.pull(p)}
	if e := p.queued(); e.Number != 0 {
		result.MergeQueueEntry = n.entry(e)
	}
	return result, nil
}

func setDraftTo(draft bool) func(*graph, *pull) error {
	return func(g *graph, p *pull) error {
		err := g.s.auth.authorizeOwn(g.c.who, p.repo, p.Author, roleWrite)
		if err == nil {
			g.s.pullAPI.setDraft(p, g.c.who, draft)
		}
		return err
	}
}

func (*root) MarkPullRequestReadyForReview(ctx context.Context, args pullInput) (*outcome, error) {
	return args.change(ctx, setDraftTo(false))
}

func (*root) ConvertPullRequestToDraft(ctx context.Context, args pullInput) (*outcome, error) {
	return args.change(ctx, setDraftTo(true))
}

var needToQueue = need{"pull_requests", true, roleWrite}

func (*root) EnqueuePullRequest(ctx context.Context, args pullInput) (*outcome, error) {
	return args.change(ctx, func(g *graph, p *pull) error { return g.enqueue(p, args.Input.ExpectedHeadOID) })
}

func (g *graph) enqueue(p *pull, expected *text) error {
	if err := g.s.auth.authorize(g.c.who, p.repo, needToQueue); err != nil {
		return err
	}
	if expected != nil && string(*expected) != p.Head.String() {
		return unprocessable("Head branch was modified. Review and try again.")
	}
	return g.s.mergeAPI.enqueue(p, g.c.who)
}

func (*root) DequeuePullRequest(ctx context.Context, args pullInput) (*outcome, error) {
	return args.change(ctx, func(g *graph, p *pull) error {
		err := g.s.auth.authorize(g.c.who, p.repo, needToQueue)
		if err == nil {
			g.s.mergeAPI.dequeue(p, g.c.who, "MANUAL")
		}
		return err
	})
}

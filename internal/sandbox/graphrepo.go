package sandbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	graphql "github.com/graph-gophers/graphql-go"

	"specwarrant/internal/sandbox/gitdb"
)

// maxBlobText is where GraphQL cuts a blob's text.
const maxBlobText = 512_000

type repoNode struct {
	g *graph
	r *repo
}

func (g *graph) may(r *repo, permission string) error {
	return g.s.auth.authorize(g.c.who, r, need{permission, false, roleRead})
}

// Viewer is a User even for an installation, whose login keeps its "[bot]" here.
func (*root) Viewer(ctx context.Context) *actorNode {
	g := enter(ctx, false)
	viewer := g.actor(g.c.who.login)
	viewer.Login = g.c.who.login
	return viewer
}

func (*root) Repository(ctx context.Context, args struct {
	Owner, Name   string
	FollowRenames bool
},
) (*repoNode, error) {
	g, name := enter(ctx, false), args.Owner+"/"+args.Name
	r := g.s.repo(name)
	found := r != nil && (args.FollowRenames || strings.EqualFold(name, r.fullName()))
	if !found || g.may(r, "metadata") != nil {
		return nil, unresolved("a Repository with the name '%s'", name)
	}
	return &repoNode{g, r}, nil
}

func (n *repoNode) ID() graphql.ID             { return graphql.ID(nodeID("R", n.r.ID)) }
func (n *repoNode) DatabaseID() *wideInt       { return new(wideInt(n.r.ID)) }
func (n *repoNode) Name() string               { return n.r.Name }
func (n *repoNode) NameWithOwner() string      { return n.r.fullName() }
func (n *repoNode) Owner() *actorNode          { return n.g.actor(n.r.Owner) }
func (n *repoNode) URL() text                  { return text(n.r.web) }
func (n *repoNode) IsFork() bool               { return n.r.Network != n.r.ID }
func (n *repoNode) DefaultBranchRef() *refNode { return n.branch(n.r.DefaultBranch) }
func (n *repoNode) SSHURL() text               { return text(sshURL(n.r)) }
func (n *repoNode) Description() *string       { return nil }
func (n *repoNode) HasIssuesEnabled() bool     { return false }
func (n *repoNode) HasWikiEnabled() bool       { return false }
func (n *repoNode) MergeCommitAllowed() bool   { return true }
func (n *repoNode) RebaseMergeAllowed() bool   { return true }
func (n *repoNode) SquashMergeAllowed() bool   { return true }

// Parent is the first repository of a fork's network.
func (n *repoNode) Parent() *repoNode {
	if parent := n.g.s.repoByID(n.r.Network); n.IsFork() && n.g.may(parent, "metadata") == nil {
		return &repoNode{n.g, parent}
	}
	return nil
}

// ViewerPermission is null for an App.
func (n *repoNode) ViewerPermission() *string {
	if n.g.c.who.app != nil {
		return nil
	}
	return new(strings.ToUpper(roleNames[n.g.s.auth.role(n.r, n.g.c.who.login)]))
}

type labelNode struct {
	ID          graphql.ID
	Name, Color string
	Description *string
}

func (l label) node() *labelNode {
	return &labelNode{ID: graphql.ID(nodeID("LA", l.ID)), Name: l.Name, Color: labelColor}
}

type orderedArgs struct {
	Window
	OrderBy *struct{ Field, Direction string }
}

func (n *repoNode) Labels(args orderedArgs) (*connection[*labelNode], error) {
	labels := slices.SortedFunc(maps.Values(n.r.Labels), func(a, b label) int {
		if args.OrderBy != nil && args.OrderBy.Field == "NAME" {
			return cmp.Compare(a.Name, b.Name)
		}
		return cmp.Compare(a.ID, b.ID)
	})
	if args.OrderBy != nil && args.OrderBy.Direction == "DESC" {
		slices.Reverse(labels)
	}
	return connect(args.Window, labels, label.node)
}

type refNode struct {
	ID                   graphql.ID
	Name                 string
	Target               *objectNode
	BranchProtectionRule *protectionNode
}

type protectionNode struct{ RequiresStrictStatusChecks bool }

func (n *repoNode) branch(name string) *refNode {
	tip := n.object(n.r.branch(name))
	if tip == nil {
		return nil
	}
	ref := &refNode{ID: graphql.ID(n.r.refNodeID(heads + name)), Name: name, Target: tip}
	// Only those who may read the classic protection see it.
	if classic, ok := n.r.Protections[name]; ok && n.g.s.auth.authorize(n.g.c.who, n.r, need{"administration", false, roleAdmin}) == nil {
		ref.BranchProtectionRule = &protectionNode{classic.Checks != nil && classic.Checks.Strict}
	}
	return ref
}

func (n *repoNode) Ref(args struct{ QualifiedName string }) *refNode {
	return n.branch(strings.TrimPrefix(args.QualifiedName, heads))
}

func (n *repoNode) Object(args struct {
	OID        *text
	Expression *string
},
) (*objectNode, error) {
	if err := n.g.may(n.r, "contents"); err != nil {
		return nil, err
	}
	if args.Expression != nil {
		return n.object(n.r.lookup(*args.Expression)), nil
	}
	return n.object(parseHash(string(valueOr(args.OID, "")))), nil
}

func (n *repoNode) PullRequest(args struct{ Number int32 }) (*pullNode, error) {
	p := n.g.c.faults.asSeen(n.r.pull(int(args.Number)))
	if p == nil {
		return nil, unresolved("a PullRequest with the number of %d", args.Number)
	}
	if err := n.g.may(n.r, "pull_requests"); err != nil {
		return nil, err
	}
	return n.pull(p), nil
}

func (n *repoNode) PullRequests(args struct {
	Window
	States                   *[]string
	BaseRefName, HeadRefName *string
	OrderBy                  *struct{ Field, Direction string }
},
) (*connection[*pullNode], error) {
	if err := n.g.may(n.r, "pull_requests"); err != nil {
		return nil, err
	}
	pulls := filter(n.g.c.faults.allAsSeen(n.r.Pulls), func(p *pull) bool {
		return (args.States == nil || slices.Contains(*args.States, p.graphState())) &&
			valueOr(args.BaseRefName, p.BaseRef) == p.BaseRef && valueOr(args.HeadRefName, p.HeadRef) == p.HeadRef
	})
	if args.OrderBy != nil && args.OrderBy.Field == "UPDATED_AT" {
		slices.SortStableFunc(pulls, byUpdate)
	}
	if args.OrderBy != nil && args.OrderBy.Direction == "DESC" {
		slices.Reverse(pulls)
	}
	return connect(args.Window, pulls, n.pull)
}

type queueNode struct {
	in      *repoNode
	entries []queueEntry
}

type entryNode struct {
	Position               wideInt
	HeadCommit, BaseCommit *objectNode
	PullRequest            *pullNode
}

func (n *repoNode) MergeQueue(args struct{ Branch *string }) *queueNode {
	branch := valueOr(args.Branch, n.r.DefaultBranch)
	if !n.r.rulesFor(branch).has(ruleMergeQueue) {
		return nil
	}
	return &queueNode{n, n.r.queueFor(branch)}
}

func (q *queueNode) Entries(w Window) (*connection[*entryNode], error) {
	return connect(w, q.entries, q.in.entry)
}

func (n *repoNode) entry(e queueEntry) *entryNode {
	position := slices.Index(n.r.queueFor(e.Branch), e) + 1
	return &entryNode{wideInt(position), n.object(e.Head), n.object(e.Base), n.pull(n.r.pull(e.Number))}
}

// objectNode is a blob, a tree or a commit.
type objectNode struct {
	in   *repoNode
	hash hash
}

func (n *repoNode) object(h hash) *objectNode {
	if !n.r.db.Has(h) {
		return nil
	}
	return &objectNode{n, h}
}

func (n *objectNode) commit() *gitdb.Commit { return n.in.r.db.Commit(n.hash) }

func (n *objectNode) data() []byte {
	data, _ := n.in.r.db.Blob(n.hash)
	return data
}

func (n *objectNode) ToBlob() (*objectNode, bool) {
	_, ok := n.in.r.db.Blob(n.hash)
	return n, ok
}

func (n *objectNode) ToTree() (*objectNode, bool) {
	_, ok := n.in.r.db.Tree(n.hash)
	return n, ok
}

func (n *objectNode) ToCommit() (*objectNode, bool) { return n, n.commit() != nil }
func (n *objectNode) OID() text                     { return text(n.hash.String()) }
func (n *objectNode) ByteSize() wideInt             { return wideInt(len(n.data())) }
func (n *objectNode) IsBinary() *bool               { return new(gitdb.Binary(n.data())) }
func (n *objectNode) IsTruncated() bool             { return len(n.data()) > maxBlobText }
func (n *objectNode) Message() string               { return message(n.commit()) }
func (n *objectNode) CommittedDate() stamp          { return stamp(n.commit().Committer.When) }
func (n *objectNode) Tree() *objectNode             { return n.in.object(n.commit().Tree) }

func (n *objectNode) AuthoredDate() stamp { return stamp(n.commit().Author.When) }

func (n *objectNode) MessageHeadline() string {
	headline, _, _ := strings.Cut(n.Message(), "\n")
	return headline
}

func (n *objectNode) MessageBody() string {
	_, body, _ := strings.Cut(n.Message(), "\n")
	return strings.TrimSpace(body)
}

func (n *objectNode) Text() *string {
	data := n.data()
	if gitdb.Binary(data) {
		return nil
	}
	return new(string(data[:min(len(data), maxBlobText)]))
}

type treeEntryNode struct {
	Name, Type string
	Mode       wideInt
	OID        text
	Object     *objectNode
}

func (n *objectNode) Entries() *[]*treeEntryNode {
	entries, _ := n.in.r.db.Tree(n.hash)
	return new(each(entries, func(e gitdb.Entry) *treeEntryNode {
		return &treeEntryNode{e.Name, entryType(e), wideInt(e.Mode), text(e.Hash.String()), n.in.object(e.Hash)}
	}))
}

func (n *objectNode) Parents(w Window) (*connection[*objectNode], error) {
	return connect(w, n.commit().Parents, n.in.object)
}

func (n *objectNode) AssociatedPullRequests(w Window) (*connection[*pullNode], error) {
	return connect(w, n.in.r.pullsWith(n.in.g.c.faults, n.hash), n.in.pull)
}

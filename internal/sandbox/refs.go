package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"specwarrant/internal/sandbox/gitdb"
)

const maxPushCommits = 2048

// parseHash returns the zero hash for anything but a full SHA.
func parseHash(text string) hash {
	if !plumbing.IsHash(text) {
		return hash{}
	}
	return plumbing.NewHash(text)
}

func noCommit(name string) error { return unprocessable("No commit found for SHA: %s", name) }

// resolve finds the commit that a full SHA or a ref names. The empty name is
// the default branch.
func (r *repo) resolve(name string) *gitdb.Commit {
	if name == "" || name == "HEAD" {
		name = heads + r.DefaultBranch
	}
	return r.db.Commit(cmp.Or(parseHash(name), r.Refs[name], r.Refs["refs/"+name], r.Refs[heads+name], r.Refs["refs/tags/"+name]))
}

// refUpdate moves a ref, or deletes it if to is zero.
type refUpdate struct {
	repo *repo
	ref  string
	to   hash
	// activity replaces the type that the update itself implies.
	activity string
	// quiet sends no push or check_suite webhook.
	quiet bool
}

// push makes the update if who, known to have write access, may.
func (s refService) push(who actor, u refUpdate) error {
	if err := s.checkPush(who, u); err != nil {
		return err
	}
	s.moveRef(who, u)
	return nil
}

func (s refService) checkPush(who actor, u refUpdate) error {
	r, from := u.repo, u.repo.Refs[u.ref]
	branch, isBranch := strings.CutPrefix(u.ref, heads)
	branchWithoutCommit := isBranch && r.db.Commit(u.to) == nil
	switch {
	case !strings.HasPrefix(u.ref, "refs/") || strings.Count(u.ref, "/") < 2 || plumbing.ReferenceName(u.ref).Validate() != nil:
		return errors.New(u.ref + " is not a valid ref name.")
	case strings.HasPrefix(u.ref, "refs/pull/") || strings.HasPrefix(u.ref, queueRefs):
		return errors.New("deny updating a hidden ref")
	case !u.to.IsZero() && (!r.db.Has(u.to) || branchWithoutCommit):
		return errors.New("Object does not exist")
	case from.IsZero() && r.refCollides(u.ref):
		return errors.New("cannot lock ref " + u.ref + ": it conflicts with an existing ref")
	case !isBranch:
		return nil
	case u.to.IsZero() && branch == r.DefaultBranch:
		return errors.New("refusing to delete the current branch: " + u.ref)
	}
	if violation := s.ruleAPI.pushViolation(who, r, branch, u.to); violation != "" {
		return fmt.Errorf("%w: %s", errRuleViolation, violation)
	}
	if who.app != nil && who.app.Permissions["workflows"] != "write" && !from.IsZero() && !u.to.IsZero() {
		const workflows = ".github/workflows"
		if r.db.Find(r.db.Commit(from).Tree, workflows) != r.db.Find(r.db.Commit(u.to).Tree, workflows) {
			return need{permission: "workflows", write: true}.refusal()
		}
	}
	return nil
}

// refCollides reports whether ref would be both a file and a folder.
func (r *repo) refCollides(ref string) bool {
	for other := range r.Refs {
		short, long := min(ref, other), max(ref, other)
		if len(long) > len(short) && long[len(short)] == '/' && strings.HasPrefix(long, short) {
			return true
		}
	}
	return false
}

// withStatus gives a refused push the status that its route reports.
func withStatus(status int, err error) error {
	if _, ok := errors.AsType[*apiError](err); ok || err == nil {
		return err
	}
	return fail(status, "%v", err)
}

var errRuleViolation = errors.New("Repository rule violations found")

// moveRef makes the update, with all that follows from it.
func (s refService) moveRef(who actor, u refUpdate) {
	r, from := u.repo, u.repo.Refs[u.ref]
	if from == u.to {
		return
	}
	r.Refs[u.ref] = u.to
	if u.to.IsZero() {
		delete(r.Refs, u.ref)
	}
	branch, isBranch := strings.CutPrefix(u.ref, heads)
	if !u.quiet && (isBranch || strings.HasPrefix(u.ref, "refs/tags/")) {
		s.webhooks.emit("push", r, who.login, payload{Before: from.String(), After: u.to.String(), pushView: s.pushView(who, u, from)})
	}
	if !isBranch {
		return
	}
	r.Activity = append(r.Activity, activity{
		ID: s.nextID(), Ref: u.ref, Type: cmp.Or(u.activity, r.activityType(from, u.to)),
		Actor: who.login, Before: from, After: u.to, At: s.now(),
	})
	s.followBranch(who, r, branch, from, u.to)
	for _, a := range s.Apps {
		if !u.to.IsZero() && a.Permissions["checks"] == "write" && s.installationOn(a, r.Owner) != nil {
			if su, made := s.checkAPI.suiteFor(r, a.ID, u.to, branch); made && !u.quiet {
				s.checkAPI.emitSuite(r, who, su, "requested")
			}
		}
	}
	s.mergeAPI.rebuildQueue(r)
}

func (r *repo) activityType(from, to hash) string {
	switch {
	case from.IsZero():
		return "branch_creation"
	case to.IsZero():
		return "branch_deletion"
	case r.db.Contains(to, from):
		return "push"
	}
	return "force_push"
}

// followBranch updates the open pull requests from or into a branch that moved.
func (s refService) followBranch(who actor, r *repo, branch string, from, to hash) {
	for _, target := range s.Repos {
		for _, p := range target.open {
			isHead, isBase := p.headRepo == r && p.HeadRef == branch, target == r && p.BaseRef == branch
			switch {
			case !isHead && !isBase:
			case to.IsZero():
				if isHead || !s.mergeAPI.retarget(p, who, from) {
					s.pullAPI.closePull(p, who)
				}
			case isHead:
				if s.pullAPI.synchronize(p, who); len(p.commits()) == 0 {
					s.pullAPI.closePull(p, who)
				}
			case r.db.Contains(to, p.Head):
				s.mergeAPI.markMerged(p, who, from, to)
			default:
				s.reviewAPI.followBase(p, from, to)
			}
		}
	}
}

type pushView struct {
	Ref        string         `json:"ref"`
	Created    bool           `json:"created"`
	Deleted    bool           `json:"deleted"`
	Forced     bool           `json:"forced"`
	BaseRef    null           `json:"base_ref"`
	Compare    string         `json:"compare"`
	Commits    []pushedCommit `json:"commits"`
	HeadCommit *pushedCommit  `json:"head_commit"`
	Pusher     person         `json:"pusher"`
}

type pushedCommit struct {
	simpleCommit
	Distinct bool     `json:"distinct"`
	URL      string   `json:"url"`
	Added    []string `json:"added"`
	Removed  []string `json:"removed"`
	Modified []string `json:"modified"`
}

func (s refService) pushView(who actor, u refUpdate, from hash) *pushView {
	r := u.repo
	pushed := func(c *gitdb.Commit) pushedCommit {
		v := pushedCommit{r.simpleCommit(c), true, r.web + "/commit/" + c.Hash.String(), []string{}, []string{}, []string{}}
		for _, change := range r.db.Diff(r.db.ParentTree(c), c.Tree) {
			renamed := change.Path != change.OldPath
			if renamed || change.New.Hash.IsZero() {
				v.Removed = append(v.Removed, change.OldPath)
			}
			if renamed || change.Old.Hash.IsZero() {
				v.Added = append(v.Added, change.Path)
			} else if !change.New.Hash.IsZero() {
				v.Modified = append(v.Modified, change.Path)
			}
		}
		return v
	}
	commits := r.db.Compare(cmp.Or(from, r.branch(r.DefaultBranch)), u.to).Ahead
	v := &pushView{
		Ref: u.ref, Created: from.IsZero(), Deleted: u.to.IsZero(), Forced: r.activityType(from, u.to) == "force_push",
		Compare: r.web + "/compare/" + from.String()[:12] + "..." + u.to.String()[:12],
		Commits: each(commits[max(0, len(commits)-maxPushCommits):], pushed),
		Pusher:  person{Name: who.login, Email: s.contentAPI.signature(who.login).Email},
	}
	if head := r.db.Commit(u.to); head != nil {
		v.HeadCommit = new(pushed(head))
	}
	return v
}

func (r *repo) refView(ref string) object {
	sha := r.Refs[ref].String()
	return object{
		"ref": ref, "node_id": r.refNodeID(ref), "url": r.url + "/git/" + escapePath(ref),
		"object": object{"type": "commit", "sha": sha, "url": r.url + "/git/commits/" + sha},
	}
}

func (r *repo) refNodeID(ref string) string { return nodeID("REF", r.ID) + "_" + ref }

func (s refService) getRef(c *call) (any, error) {
	ref := "refs/" + c.param("ref")
	if c.repo.Refs[ref].IsZero() {
		return nil, errNotFound
	}
	return c.repo.refView(ref), nil
}

func (s refService) createRef(c *call) (any, error) {
	var in struct{ Ref, SHA string }
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if !c.repo.Refs[in.Ref].IsZero() {
		return nil, unprocessable("Reference already exists")
	}
	c.status = http.StatusCreated
	return s.pointRef(c, in.Ref, in.SHA)
}

var errNoRef = unprocessable("Reference does not exist")

func (s refService) updateRef(c *call) (any, error) {
	var in struct {
		SHA   string
		Force bool
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, ref, to := c.repo, "refs/"+c.param("ref"), parseHash(in.SHA)
	if r.Refs[ref].IsZero() {
		return nil, errNoRef
	}
	if !in.Force && r.db.Has(to) && !r.db.Contains(to, r.Refs[ref]) {
		return nil, unprocessable("Update is not a fast forward")
	}
	return s.pointRef(c, ref, in.SHA)
}

func (s refService) pointRef(c *call, ref, sha string) (any, error) {
	if parseHash(sha).IsZero() {
		return nil, unprocessable("The sha parameter must be exactly 40 characters and contain only [0-9a-f].")
	}
	err := s.push(c.who, refUpdate{repo: c.repo, ref: ref, to: parseHash(sha)})
	return c.repo.refView(ref), withStatus(http.StatusUnprocessableEntity, err)
}

func (s refService) deleteRef(c *call) (any, error) {
	ref := "refs/" + c.param("ref")
	if c.repo.Refs[ref].IsZero() {
		return nil, errNoRef
	}
	return nil, withStatus(http.StatusUnprocessableEntity, s.push(c.who, refUpdate{repo: c.repo, ref: ref}))
}

var errNoBranch = fail(http.StatusNotFound, "Branch not found")

func (s refService) getBranch(c *call) (any, error) {
	r, name := c.repo, c.param("branch")
	commit := r.db.Commit(r.branch(name))
	if commit == nil {
		return nil, errNoBranch
	}
	api := r.url + "/branches/" + escapePath(name)
	return object{
		"name": name, "commit": s.contentAPI.commitView(r, commit), "protected": len(r.rulesFor(name)) > 0,
		"protection": object{"enabled": false}, "protection_url": api + "/protection",
		"_links": object{"self": api, "html": r.web + "/tree/" + escapePath(name)},
	}, nil
}

func (s refService) listBranches(c *call) (any, error) {
	r := c.repo
	refs := filter(slices.Sorted(maps.Keys(r.Refs)), func(ref string) bool { return strings.HasPrefix(ref, heads) })
	return each(page(c, refs), func(ref string) object {
		name := strings.TrimPrefix(ref, heads)
		return object{"name": name, "commit": r.link("/commits/", r.Refs[ref]), "protected": len(r.rulesFor(name)) > 0}
	}), nil
}

func (s refService) listActivity(c *call) (any, error) {
	ref, kind, by := c.query.Get("ref"), c.query.Get("activity_type"), c.query.Get("actor")
	list := filter(c.repo.Activity, func(a activity) bool {
		return (ref == "" || a.Ref == ref || a.Ref == heads+ref) && (kind == "" || a.Type == kind) && (by == "" || a.Actor == by)
	})
	if c.query.Get("direction") != "asc" {
		slices.Reverse(list)
	}
	type view struct {
		ID        int64           `json:"id"`
		NodeID    string          `json:"node_id"`
		Ref       string          `json:"ref"`
		Before    string          `json:"before"`
		After     string          `json:"after"`
		Timestamp stamp           `json:"timestamp"`
		Type      string          `json:"activity_type"`
		Actor     json.RawMessage `json:"actor"`
	}
	return each(pageByCursor(c, "after", list, func(a activity) int64 { return a.ID }), func(a activity) view {
		return view{a.ID, nodeID("RA", a.ID), a.Ref, a.Before.String(), a.After.String(), stamp(a.At), a.Type, s.views.userJSON(a.Actor)}
	}), nil
}

package sandbox

import (
	"crypto/rsa"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/sandbox/gitdb"
)

type hash = gitdb.Hash

// state is all that the sandbox remembers. Exported fields are saved; link
// rebuilds the others. Accounts are named by login throughout.
type state struct {
	// LastID numbers events, reviews, comments and check runs. As on GitHub,
	// these ids do not fit in 32 bits, while those from LastSmallID do.
	LastID, LastSmallID int64
	// Closed is false in the copy that a killed sandbox leaves behind.
	Closed        bool
	Accounts      map[string]*account
	Teams         []*team
	Repos         []*repo
	Apps          []*app
	Installations []*installation
	Tokens        map[string]token
	// Codes and UserTokens are those of the sign-in.
	Codes, UserTokens map[string]grant
}

func (st *state) nextID() int64      { st.LastID++; return st.LastID }
func (st *state) nextSmallID() int64 { st.LastSmallID++; return st.LastSmallID }

// Account types.
const (
	typeUser = "User"
	typeBot  = "Bot"
	typeOrg  = "Organization"
)

type account struct {
	ID          int64
	Login, Type string
	Admin       string // the login that owns an organization

	json, orgJSON json.RawMessage
}

func (st *state) account(login string) *account { return st.Accounts[strings.ToLower(login)] }

type team struct {
	ID        int64
	Org, Slug string
	Parent    int64
	Members   []string
}

func (st *state) team(org, slug string) *team {
	return find(st.Teams, func(t *team) bool { return strings.EqualFold(t.Org, org) && strings.EqualFold(t.Slug, slug) })
}

type app struct {
	ID                 int64
	Slug, Name, Owner  string
	Permissions        map[string]string
	Events             []string
	PrivateKey, Secret string
	HookURL, SetupURL  string
	ClientSecret       string
	Callbacks          []string
	Public             bool // may be installed on other accounts than its owner
	// Code is the manifest flow's, until it is converted.
	Code    string
	Created time.Time
	// Extra marks the bystanders, which are installed everywhere, get no
	// webhooks and feel no faults.
	Extra bool

	key  *rsa.PublicKey
	json json.RawMessage
}

func (a *app) bot() string { return a.Slug + "[bot]" }

func (st *state) app(id int64) *app { return find(st.Apps, func(a *app) bool { return a.ID == id }) }

func (st *state) appBySlug(slug string) *app {
	return find(st.Apps, func(a *app) bool { return a.Slug == slug })
}

// installation covers all of one account's repositories.
type installation struct {
	ID, AppID int64
	Account   string
	Suspended time.Time
}

func (st *state) installation(id int64) *installation {
	return find(st.Installations, func(in *installation) bool { return in.ID == id })
}

func (st *state) installationOn(a *app, login string) *installation {
	return find(st.Installations, func(in *installation) bool {
		return in.AppID == a.ID && strings.EqualFold(in.Account, login)
	})
}

type repo struct {
	ID int64
	// Network is the id of the repository whose objects this one shares: its
	// own, unless it is a fork.
	Network       int64
	Owner, Name   string
	FormerNames   []string
	DefaultBranch string
	Private       bool
	Created       time.Time
	Refs          map[string]hash
	Roles         map[string]role
	TeamRoles     map[int64]role
	Labels        map[string]label // by lower-case name
	LastNumber    int
	Pulls         []*pull // by number
	Suites        map[hash][]*suite
	Activity      []activity
	Rulesets      []ruleset
	Protections   map[string]protection
	Queue         []queueEntry
	Stacks        []stack
	Workflows     []*workflowRun

	db       *gitdb.DB
	open     []*pull
	runs     map[int64]*checkRun
	comments map[int64]*pull
	url, web string
	json     json.RawMessage
}

const heads = "refs/heads/"

func (r *repo) fullName() string        { return r.Owner + "/" + r.Name }
func (r *repo) branch(name string) hash { return r.Refs[heads+name] }

func (r *repo) pull(number int) *pull {
	if i, ok := slices.BinarySearchFunc(r.Pulls, number, func(p *pull, n int) int { return p.Number - n }); ok {
		return r.Pulls[i]
	}
	return nil
}

// repo finds a repository by its full name, or by one that it used to have.
func (st *state) repo(fullName string) *repo {
	if r := find(st.Repos, func(r *repo) bool { return strings.EqualFold(r.fullName(), fullName) }); r != nil {
		return r
	}
	return find(st.Repos, func(r *repo) bool { return slices.Contains(r.FormerNames, strings.ToLower(fullName)) })
}

func (st *state) repoByID(id int64) *repo {
	return find(st.Repos, func(r *repo) bool { return r.ID == id })
}

type label struct {
	ID   int64
	Name string
}

type activity struct {
	ID               int64
	Ref, Type, Actor string
	Before, After    hash
	At               time.Time
}

type pull struct {
	ID                  int64
	Number              int
	Author, Title, Body string
	Draft               bool
	HeadRepo            int64
	HeadRef, BaseRef    string
	// Base is where the base branch stood when the pull request last changed
	// head or base. As on GitHub, it does not follow the branch.
	Head, Base, MergeCommit                  hash
	Created, Updated, Edited, Closed, Merged time.Time
	Editor, MergedBy                         string
	Labels                                   []label
	Reviewers                                []string
	ReviewTeams                              []int64
	Timeline                                 []item

	repo, headRepo *repo
	past           []version
}

func (p *pull) isOpen() bool { return p.Closed.IsZero() }

// item is a review, a comment or an event. Kind is the event's REST name.
type item struct {
	ID          int64
	Kind, Actor string
	Via         int64 // the App that acted, or was acted through
	At, Edited  time.Time
	Editor      string
	Body        string // also a dismissal's message
	State       string // a review's, or the one that a dismissal ended
	Commit      hash
	Before      hash
	Review      int64
	Label       label
	From, To    string
}

// Kinds of item that code looks for.
const (
	kindReview    = "reviewed"
	kindComment   = "commented"
	kindDismissed = "review_dismissed"
)

func (p *pull) items(kind string) []item {
	return filter(p.Timeline, func(it item) bool { return it.Kind == kind })
}

// item returns a pointer into the timeline, valid until that grows.
func (p *pull) item(kind string, id int64) *item {
	if i := slices.IndexFunc(p.Timeline, func(it item) bool { return it.Kind == kind && it.ID == id }); i >= 0 {
		return &p.Timeline[i]
	}
	return nil
}

// find returns the first match, or the zero value.
func find[T any](list []T, match func(T) bool) (found T) {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return found
}

func filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, v := range list {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// each never returns nil, so that an empty list is encoded as one.
func each[T, V any](list []T, convert func(T) V) []V {
	out := make([]V, len(list))
	for i, v := range list {
		out[i] = convert(v)
	}
	return out
}

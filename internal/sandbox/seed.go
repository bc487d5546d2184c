package sandbox

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"sync"

	"github.com/golang-jwt/jwt/v4"

	"specwarrant/internal/sandbox/gitdb"
)

// Repo is the repository that every sandbox starts with.
const Repo = "acme/shop"

const appSlug = "specwarrant"

// seedKey is made once a process, because tests start many sandboxes and an
// RSA key takes longer than all the rest.
var seedKey = sync.OnceValues(newKey)

func newKey() (string, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", fmt.Errorf("make the App's key: %w", err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})), nil
}

func (s storageService) seed() error {
	s.state = state{LastID: 5_000_000_000, LastSmallID: 1000, Accounts: map[string]*account{}, Tokens: map[string]token{}}
	s.Codes, s.UserTokens = map[string]grant{}, map[string]grant{}
	for _, login := range []string{"owner", "api-owner", "dev", "triager", "outsider"} {
		s.addAccount(login, typeUser)
	}
	s.addAccount("agent[bot]", typeBot)
	s.addAccount("dependabot[bot]", typeBot)
	s.addAccount("github-merge-queue[bot]", typeBot)
	s.addCopilot()
	s.addAccount("acme", typeOrg).Admin = "owner"
	for _, slug := range []string{"verifier", "github-actions", "someapp"} {
		if err := s.addApp(&app{Slug: slug, Name: slug, Owner: "acme", Extra: true, Permissions: map[string]string{
			"checks": "write", "contents": "write", "pull_requests": "write", "actions": "read", "metadata": "read",
		}}); err != nil {
			return err
		}
	}

	shop := s.addRepo("acme", "shop", nil)
	shop.Roles = map[string]role{
		"api-owner": roleWrite, "dev": roleWrite, "triager": roleTriage, "outsider": roleRead,
		"agent[bot]": roleWrite, "dependabot[bot]": roleWrite, copilotLogin: roleWrite,
	}
	shop.TeamRoles[s.addTeam("acme", "leads", "owner").ID] = roleWrite
	shop.TeamRoles[s.addTeam("acme", "api", "api-owner").ID] = roleWrite
	if err := s.initRepo(shop, "owner", map[string]gitdb.Entry{
		".github/CODEOWNERS": shop.db.File([]byte("* @acme/leads\n/api/ @acme/api\n")),
	}); err != nil || s.opts.Bare {
		return err
	}

	key, err := seedKey()
	if err != nil {
		return err
	}
	a := &app{
		Slug: appSlug, Name: appSlug, Owner: "acme", PrivateKey: key, Secret: rand.Text(), Public: true,
		Permissions: map[string]string{
			"actions": "read", "checks": "write", "contents": "write", "issues": "read", "members": "read",
			"merge_queues": "read", "metadata": "read", "pull_requests": "write", "statuses": "write",
		},
		Events: []string{
			"check_run", "check_suite", "issue_comment", "member", "membership", "merge_group", "organization",
			"pull_request", "pull_request_review", "push", "repository", "team", "team_add", "workflow_run",
		},
	}
	if err := s.addApp(a); err != nil {
		return err
	}
	s.Installations = append(s.Installations, &installation{ID: s.nextSmallID(), AppID: a.ID, Account: "acme"})
	rules, err := requireCheck(s.nextSmallID(), a)
	shop.Rulesets = []ruleset{rules}
	return err
}

func (s storageService) addAccount(login, kind string) *account {
	a := &account{ID: s.nextSmallID(), Login: login, Type: kind}
	s.Accounts[strings.ToLower(login)] = a
	s.views.renderAccount(a)
	return a
}

func (s storageService) addTeam(org, slug string, members ...string) *team {
	t := &team{ID: s.nextSmallID(), Org: org, Slug: slug, Members: members}
	s.Teams = append(s.Teams, t)
	return t
}

func (s storageService) addApp(a *app) error {
	a.ID, a.Created = s.nextSmallID(), s.now()
	s.Apps = append(s.Apps, a)
	s.addAccount(a.bot(), typeBot)
	return s.linkApp(a)
}

func (s storageService) linkApp(a *app) error {
	a.json = mustJSON(s.appAPI.appView(a))
	if a.Extra {
		return nil
	}
	a.ClientSecret = cmp.Or(a.ClientSecret, rand.Text())
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(a.PrivateKey))
	if err != nil {
		return fmt.Errorf("read the key of App %s: %w", a.Slug, err)
	}
	a.key = &key.PublicKey
	return nil
}

// addRepo makes an empty repository, in parent's network if there is one.
func (s storageService) addRepo(owner, name string, parent *repo) *repo {
	r := &repo{
		ID: s.nextSmallID(), Owner: owner, Name: name, DefaultBranch: "main", Created: s.now(),
		Refs: map[string]hash{}, Roles: map[string]role{}, TeamRoles: map[int64]role{},
		Labels: map[string]label{}, Suites: map[hash][]*suite{}, Protections: map[string]protection{},
		runs: map[int64]*checkRun{}, comments: map[int64]*pull{},
	}
	r.Network, r.db = r.ID, gitdb.New()
	if parent != nil {
		r.Network, r.db, r.DefaultBranch = parent.Network, parent.db, parent.DefaultBranch
	}
	s.Repos = append(s.Repos, r)
	s.views.renderRepo(r)
	return r
}

// initRepo makes a first commit of a README and files.
func (s storageService) initRepo(r *repo, login string, files map[string]gitdb.Entry) error {
	files["README.md"] = r.db.File([]byte("# " + r.Name + "\n"))
	commit, err := s.contentAPI.commitFiles(r, login, hash{}, "Initial commit", files)
	if err == nil {
		r.Refs[heads+r.DefaultBranch] = commit
	}
	return err
}

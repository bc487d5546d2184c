package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// actor is who sent a request. The zero actor is anonymous.
type actor struct {
	login        string        // a person or a bot; empty for an App's JWT
	app          *app          // set when an App acts as itself
	installation *installation // set for an installation token
	token        token         // what that token is narrowed to
	via          int64         // the App that acts, or that a person acts through
	client       *app          // set for a user token, to the App that it was given to
	personID     int64         // that token's owner
	fineGrained  bool          // a personal token of that kind, for which there is no permission on checks
}

func (a actor) isJWT() bool { return a.app != nil && a.login == "" }

// isTheApp is true for the App under test alone.
func (a actor) isTheApp() bool { return a.app != nil && !a.app.Extra }

// feelsFaults is true for that App, and for the user tokens that it holds.
func (a actor) feelsFaults() bool { return a.isTheApp() || a.client != nil }

// payer is whose rate limit a call counts against. The id is zero if there is no limit.
func (a actor) payer() (kind string, id int64) {
	if a.installation != nil {
		return "installation", a.installation.ID
	}
	return "user", a.personID
}

type role int

const (
	roleNone role = iota
	roleRead
	roleTriage
	roleWrite
	roleMaintain
	roleAdmin
)

// GitHub has three vocabularies for a role, each indexed here by role.
var (
	roleNames       = []string{"none", "read", "triage", "write", "maintain", "admin"}
	rolePermissions = []string{"none", "pull", "triage", "push", "maintain", "admin"}
	roleLevels      = []string{"none", "read", "read", "write", "write", "admin"}
)

var (
	errBadCredentials = fail(http.StatusUnauthorized, "Bad credentials")
	errAnonymous      = fail(http.StatusUnauthorized, "Requires authentication")
	errNeedsJWT       = fail(http.StatusUnauthorized, "A JSON web token could not be decoded")
	errSuspended      = fail(http.StatusForbidden, "This installation has been suspended")
	errIntegration    = fail(http.StatusForbidden, "Resource not accessible by integration")
)

func (s authService) authenticate(r *http.Request) (actor, error) {
	_, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if login, password, ok := r.BasicAuth(); ok {
		secret = login
		if login == "x-access-token" {
			secret = password
		}
	}
	if secret == "" {
		return actor{}, nil
	}
	if strings.HasPrefix(secret, "eyJ") {
		return s.checkJWT(secret)
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if g, ok := s.UserTokens[secret]; ok && time.Now().Before(g.Expires) {
		return actor{login: g.Login, via: g.AppID, client: s.app(g.AppID), personID: s.account(g.Login).ID}, nil
	}
	t, ok := s.Tokens[secret]
	if !ok {
		return s.actorNamed(secret)
	}
	in := s.installation(t.Installation)
	a := s.app(in.AppID)
	who := actor{login: a.bot(), app: a, installation: in, token: t, via: a.ID}
	if time.Now().After(t.Expires) {
		return who, errBadCredentials
	}
	if !in.Suspended.IsZero() {
		return who, errSuspended
	}
	return who, nil
}

// actorNamed reads a user's token: LOGIN, a bot's login with or without its
// suffix, LOGIN@APP for a person acting through an App, or github_pat_LOGIN.
func (s authService) actorNamed(name string) (actor, error) {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	name, through, indirect := strings.Cut(name, "@")
	name, fineGrained := strings.CutPrefix(name, "github_pat_")
	name = cmp.Or(map[string]string{"actions": "github-actions", "copilot": copilotLogin}[name], name)
	user := cmp.Or(s.account(name), s.account(name+"[bot]"))
	if user == nil || user.Type == typeOrg {
		return actor{}, errBadCredentials
	}
	who := actor{login: user.Login, fineGrained: fineGrained}
	if a := find(s.Apps, func(a *app) bool { return a.bot() == user.Login }); a != nil {
		if !a.Extra {
			return actor{}, errBadCredentials
		}
		who.app, who.via = a, a.ID
	}
	if indirect {
		a := s.appBySlug(through)
		if a == nil {
			return actor{}, errBadCredentials
		}
		who.via = a.ID
	}
	return who, nil
}

func (s authService) checkJWT(signed string) (actor, error) {
	var a *app
	claims := jwt.MapClaims{}
	_, err := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithJSONNumber()).
		ParseWithClaims(signed, claims, func(*jwt.Token) (any, error) {
			id, err := strconv.ParseInt(fmt.Sprint(claims["iss"]), 10, 64)
			s.mu.RLock()
			defer s.mu.RUnlock()
			a = s.app(id)
			if err != nil || a == nil || a.key == nil {
				return nil, errors.New("unknown issuer")
			}
			return a.key, nil
		})
	now := time.Now()
	switch {
	case err != nil || !claims.VerifyExpiresAt(now.Unix(), true) || !claims.VerifyIssuedAt(now.Unix(), true):
		return actor{}, errNeedsJWT
	case claims.VerifyExpiresAt(now.Add(10*time.Minute+time.Second).Unix(), true):
		return actor{}, fail(http.StatusUnauthorized, "'Expiration time' claim ('exp') is too far in the future")
	}
	return actor{app: a}, nil
}

// granted is the role that login holds as an owner, a collaborator or a
// team's member.
func (s authService) granted(r *repo, login string) role {
	if login == "" {
		return roleNone
	}
	if login == r.Owner || login == s.account(r.Owner).Admin {
		return roleAdmin
	}
	best := r.Roles[login]
	for _, t := range s.Teams {
		if r.TeamRoles[t.ID] > best && slices.Contains(s.members(t), login) {
			best = r.TeamRoles[t.ID]
		}
	}
	return best
}

// role adds that anyone may read a public repository.
func (s authService) role(r *repo, login string) role {
	if r.Private {
		return s.granted(r, login)
	}
	return max(roleRead, s.granted(r, login))
}

func (a actor) installedOn(login string) bool {
	installed := a.installation != nil && strings.EqualFold(a.installation.Account, login)
	return a.app != nil && (a.app.Extra || installed)
}

// need is what a request takes: a permission for an App, a role for a user.
type need struct {
	permission string
	write      bool
	role       role
}

// grantedTo takes an App, or its installation.
func (n need) grantedTo(who actor) bool {
	return n.metBy(who.app.Permissions) && (who.token.Permissions == nil || n.metBy(who.token.Permissions))
}

func (n need) metBy(permissions map[string]string) bool {
	level := permissions[n.permission]
	mayRead := level == "read" || n.permission == "metadata"
	return level == "write" || (mayRead && !n.write)
}

func (n need) refusal() error {
	refused := *errIntegration
	refused.accepted = n.permission + "=read"
	if n.write {
		refused.accepted = n.permission + "=write"
	}
	return &refused
}

func (s authService) authorize(who actor, r *repo, n need) error {
	installed := who.installedOn(r.Owner) && who.token.reaches(r)
	switch {
	case installed && n.grantedTo(who):
		return nil
	case !installed && s.role(r, who.login) == roleNone:
		return errNotFound
	case who.fineGrained && n.permission == "checks" && (r.Private || n.write):
		return fail(http.StatusForbidden, "Resource not accessible by personal access token")
	case who.app != nil && (installed || n.write || n.role > roleRead):
		return n.refusal()
	case who.login == "" && (n.write || n.role > roleRead):
		return errAnonymous
	case s.role(r, who.login) >= n.role:
		return s.limitUserToken(who, r.Owner, !r.Private, n)
	case n.permission == "contents":
		return errNotFound
	}
	return fail(http.StatusForbidden, "Must have %s access to the repository.", roleNames[n.role])
}

// authorizeOrg lets anyone signed in read an organization, and its owner change it.
func (s authService) authorizeOrg(who actor, org *account, n need) error {
	switch {
	case org == nil || org.Type != typeOrg:
		return errNotFound
	case who.login == "":
		return errAnonymous
	case who.app != nil && (!who.installedOn(org.Login) || !n.grantedTo(who)):
		return n.refusal()
	case who.app == nil && n.write && who.login != org.Admin:
		return fail(http.StatusForbidden, "You must be an organization owner.")
	}
	return s.limitUserToken(who, org.Login, false, n)
}

// authorizeOwn lets author change their own pull request or comment, and
// those with the role anyone's.
func (s authService) authorizeOwn(who actor, r *repo, author string, others role) error {
	if who.login == author {
		others = roleRead
	}
	return s.authorize(who, r, need{"pull_requests", true, others})
}

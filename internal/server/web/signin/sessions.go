package signin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/alexedwards/scs/v2"

	"specwarrant/internal/server/store"
)

// sessionLifetime is that of GitHub's user tokens. It holds too for an App whose tokens never expire.
const sessionLifetime = 8 * time.Hour

// The keys of a session's values.
const (
	loginKey = "login"
	tokenKey = "token"
)

// session is zero for a browser that is not signed in.
type session struct {
	login, token string
	// expires is the token's expiry, which only begin reads. It may be zero.
	expires time.Time
}

// sessions has a manager for each scheme, since only a request tells which it is where no public address is set.
type sessions struct {
	plain, secure *scs.SessionManager
	alwaysSecure  bool
}

func newSessions(rows store.Sessions, publicURL string) *sessions {
	manager := func(secure bool) *scs.SessionManager {
		// scs.New would start a store in memory, with a goroutine that cannot be stopped safely.
		m := &scs.SessionManager{
			Store: sealedStore{rows}, Codec: scs.GobCodec{}, Lifetime: sessionLifetime,
			Cookie: scs.SessionCookie{
				Name: "specwarrant-session", Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: secure, Persist: true,
			},
		}
		if secure {
			// With this prefix, a browser lets no other host of the domain set the cookie.
			m.Cookie.Name = "__Host-" + m.Cookie.Name
		}
		return m
	}
	return &sessions{plain: manager(false), secure: manager(true), alwaysSecure: strings.HasPrefix(strings.ToLower(publicURL), "https:")}
}

// manager can trust the header, since a browser that lies in it only loses its own cookie.
func (s *sessions) manager(r *http.Request) *scs.SessionManager {
	if s.alwaysSecure || strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") {
		return s.secure
	}
	return s.plain
}

// attemptCookie has no value yet. It is as well guarded as the session's.
func (s *sessions) attemptCookie(r *http.Request) *http.Cookie {
	like := s.manager(r).Cookie
	return &http.Cookie{Name: like.Name + "_attempt", Path: like.Path, HttpOnly: true, Secure: like.Secure, SameSite: like.SameSite}
}

func (s *sessions) load(r *http.Request) (*scs.SessionManager, context.Context, error) {
	m, id := s.manager(r), ""
	if cookie, err := r.Cookie(m.Cookie.Name); err == nil {
		id = cookie.Value
	}
	ctx, err := m.Load(r.Context(), id)
	return m, ctx, err
}

func (s *sessions) find(r *http.Request) (session, error) {
	m, ctx, err := s.load(r)
	if err != nil {
		return session{}, err
	}
	return session{login: m.GetString(ctx, loginKey), token: m.GetString(ctx, tokenKey)}, nil
}

// begin replaces the browser's session, so that a cookie known before the sign-in is worth nothing after it.
func (s *sessions) begin(w http.ResponseWriter, r *http.Request, granted session) error {
	m, ctx, err := s.load(r)
	if err != nil {
		return err
	}
	if err := m.RenewToken(ctx); err != nil {
		return err
	}
	m.Put(ctx, loginKey, granted.login)
	m.Put(ctx, tokenKey, granted.token)
	if !granted.expires.IsZero() && granted.expires.Before(m.Deadline(ctx)) {
		m.SetDeadline(ctx, granted.expires)
	}
	id, expires, err := m.Commit(ctx)
	if err == nil {
		m.WriteSessionCookie(ctx, w, id, expires)
	}
	return err
}

func (s *sessions) end(w http.ResponseWriter, r *http.Request) error {
	m, ctx, err := s.load(r)
	if err == nil && m.Exists(ctx, tokenKey) {
		err = m.Destroy(ctx)
	}
	if err == nil {
		m.WriteSessionCookie(ctx, w, "", time.Time{})
	}
	return err
}

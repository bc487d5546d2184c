package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/oauth2"
)

// OAuth is the App's side of signing in with GitHub.
type OAuth struct {
	config oauth2.Config
	client *http.Client
}

// OAuth makes no call. With an empty callback, GitHub uses the first that the App has registered.
func (cs *Callers) OAuth(clientID, clientSecret, callback string) *OAuth {
	base := cs.app.endpoints.Web + "/login/oauth"
	return &OAuth{
		config: oauth2.Config{
			ClientID: clientID, ClientSecret: clientSecret, RedirectURL: callback,
			Endpoint: oauth2.Endpoint{AuthURL: base + "/authorize", TokenURL: base + "/access_token", AuthStyle: oauth2.AuthStyleInParams},
		},
		client: &http.Client{
			Transport: cs.app.transport, Timeout: callTimeout,
			// A redirect could carry the client secret to another host.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// AuthorizeURL is where a browser asks for a code. The verifier is PKCE's, and only its hash is sent.
func (o *OAuth) AuthorizeURL(state, verifier string) string {
	return o.config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
}

// OAuthError is one of GitHub's names for a refused sign-in, such as bad_verification_code.
type OAuthError string

func (e OAuthError) Error() string {
	return fmt.Sprintf("GitHub refused the sign-in: %.40q", string(e))
}

// Exchange trades a code for a user token. Its expiry is zero where the App's tokens do not expire.
// The refresh token is dropped, since it would be good for six months.
func (o *OAuth) Exchange(ctx context.Context, code, verifier string) (token string, expiry time.Time, err error) {
	got, err := o.config.Exchange(context.WithValue(ctx, oauth2.HTTPClient, o.client), code, oauth2.VerifierOption(verifier))
	// The library's error quotes the reply, in which a proxy may repeat the request and its secret.
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if refused.ErrorCode != "" {
			return "", time.Time{}, OAuthError(refused.ErrorCode)
		}
		return "", time.Time{}, fmt.Errorf("GitHub answered the sign-in with status %d", refused.Response.StatusCode)
	}
	if err != nil {
		return "", time.Time{}, err
	}
	return got.AccessToken, got.Expiry, nil
}

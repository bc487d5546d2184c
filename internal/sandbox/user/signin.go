package user

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
)

// SignIn follows start to the sandbox's consent page, consents as the account, and follows the way back.
// It returns a client with the cookies that it was given.
func (c RepoClient) SignIn(ctx context.Context, start string) (*http.Client, error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	browser := &http.Client{Jar: jar}
	consent, err := visit(ctx, browser, http.MethodGet, start, nil)
	if err != nil {
		return nil, err
	}
	if consent.StatusCode != http.StatusOK || !strings.HasPrefix(consent.Request.URL.String(), c.URL+"/") {
		return nil, fmt.Errorf("the sign-in stopped at %s with %s", consent.Request.URL.Path, consent.Status)
	}
	back, err := visit(ctx, browser, http.MethodPost, consent.Request.URL.String(), url.Values{"login": {c.Login}})
	if err != nil {
		return nil, err
	}
	// A sign-in that works leads away from the address that has the state.
	if back.Request.URL.Query().Has("state") {
		return nil, fmt.Errorf("the sign-in stopped at %s with %s", back.Request.URL.Path, back.Status)
	}
	return browser, nil
}

// ending is where a request's redirects led.
type ending struct {
	Request    *http.Request
	Status     string
	StatusCode int
}

func visit(ctx context.Context, browser *http.Client, method, address string, form url.Values) (ending, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
	if err != nil {
		return ending{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := browser.Do(req)
	if err != nil {
		// The address may hold a code.
		return ending{}, errors.Unwrap(err)
	}
	return ending{resp.Request, resp.Status, resp.StatusCode}, resp.Body.Close()
}

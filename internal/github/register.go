package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v62/github"
)

// Registration is an App that GitHub has just made from a manifest.
type Registration struct {
	ID int64
	// Owner is the account that holds the App, and Page the App's public page.
	Name, Owner, Page string
	// GitHub tells these once. It may leave WebhookSecret empty.
	PrivateKey, WebhookSecret, ClientSecret string
	ClientID                                string
}

// InstallURL is where an App is installed, given its public page.
func InstallURL(page string) string { return page + "/installations/new" }

// Register trades the code that ends the manifest flow for the new App. A code
// works once, within an hour; after that the error is ErrNotFound. No error
// holds the code.
func Register(ctx context.Context, at Endpoints, code string) (Registration, error) {
	base, err := url.Parse(at.REST + "/")
	if err != nil {
		return Registration{}, err
	}
	transport := newTransport()
	defer transport.CloseIdleConnections()
	client := github.NewClient(&http.Client{Transport: transport, Timeout: callTimeout})
	client.BaseURL, client.UserAgent = base, "specwarrant"

	app, resp, err := client.Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return Registration{}, fmt.Errorf("reach %s: %w", at.REST, failed.Err)
	}
	switch {
	case statusOf(err) == http.StatusNotFound:
		return Registration{}, ErrNotFound
	case err != nil && resp != nil:
		return Registration{}, fmt.Errorf("%s answered %s, with no App", at.REST, resp.Status)
	case err != nil || app.GetID() == 0 || app.GetPEM() == "":
		return Registration{}, fmt.Errorf("%s answered with no App", at.REST)
	}
	return Registration{
		ID: app.GetID(), Name: app.GetName(), Owner: app.GetOwner().GetLogin(), Page: app.GetHTMLURL(),
		PrivateKey: app.GetPEM(), WebhookSecret: app.GetWebhookSecret(), ClientID: app.GetClientID(), ClientSecret: app.GetClientSecret(),
	}, nil
}

package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/github"
)

// app examines the App and its installations, or the one on a target. It returns the last through which the App can act, if any.
func (e *exam) app(ctx context.Context, target github.Repository) (usable github.Installation) {
	const question = "The App's permissions, installation and webhook"
	if e.App == nil {
		e.unknown(question, errNoAccess, needApp)
		return usable
	}
	app, err := e.App.Registered(ctx)
	if errors.Is(err, github.ErrCredentials) {
		e.problem("Set SPECWARRANT_APP_ID and the private key from the App's settings page, and check this machine's clock. "+
			"If the App is gone, "+e.StartAgain+".", "%v.", github.ErrCredentials)
		return usable
	}
	if err != nil {
		e.unknown(question, err, "Check SPECWARRANT_GITHUB_URL.")
		return usable
	}
	if missing := missingFrom(app, gateGrants...); missing != "" {
		e.problem(`Add them under "Permissions & events" in the App's settings. Each installation must then accept them.`,
			"The App lacks %s.", missing)
	} else {
		e.fine("The App has the permissions and events that every policy needs.")
	}
	e.webhook(ctx)
	e.deliveries(ctx)

	all, err := e.App.Installations(ctx, target)
	if target.Owner != "" && target.Name == "" {
		all = slices.DeleteFunc(all, func(in github.Installation) bool { return !strings.EqualFold(in.Account.Login, target.Owner) })
	}
	install := "Install it at " + github.InstallURL(app.URL)
	if target.Owner != "" && !strings.EqualFold(target.Owner, app.Owner.Login) {
		install = fmt.Sprintf("The App belongs to %s, and a private App can be installed only there. To register one on %s, %s. "+
			"If the App is public: %s", app.Owner.Login, target.Owner, e.StartAgain, install)
	}
	switch {
	case err != nil:
		e.unknown("Where the App is installed", err, needApp)
	case len(all) > 0:
	case target.Owner == "":
		e.problem(install, "The App is not installed anywhere.")
	case target.Name == "":
		e.problem(install, "The App is not installed on %s. For one repository, give OWNER/REPO.", target.Owner)
	default:
		e.problem(install, "The App is not installed on %s, or there is no such repository.", target)
	}
	for _, in := range all {
		if e.installation(in) && e.reaches(ctx, in) {
			usable = in
		}
	}
	return usable
}

// installation reports whether the App can act through it.
func (e *exam) installation(in github.Installation) bool {
	e.unlessFaulted("The App is installed on "+in.Account.Login+".", func() {
		if !in.SuspendedAt.IsZero() {
			e.problem("Unsuspend it at "+in.URL, "The installation on %s is suspended.", in.Account.Login)
		}
		needs := slices.Clone(gateGrants)
		// A personal account has no members, and GitHub grants it nothing that concerns them.
		if in.TargetType != "User" {
			needs = append(needs, memberGrant)
		}
		if missing := missingFrom(in.Grant, needs...); missing != "" {
			e.problem("Once the App asks for them, an owner accepts them at "+in.URL,
				"The installation on %s lacks %s.", in.Account.Login, missing)
		}
	})
	return in.SuspendedAt.IsZero()
}

func (e *exam) webhook(ctx context.Context) {
	const where = " in the App's settings."
	w, err := e.App.Webhook(ctx)
	want := strings.TrimSuffix(e.Settings.PublicURL, "/") + "/webhook"
	switch {
	case err != nil:
		e.unknown("The App's webhook", err, needApp)
	case w.URL == "":
		e.problem("Make it active, with the server's address and /webhook,"+where, "The App's webhook is off.")
	case e.Settings.PublicURL != "" && w.URL != want:
		e.problem("Correct SPECWARRANT_PUBLIC_URL, or the webhook's URL"+where,
			"Webhooks go to %s, and the server expects them at %s.", w.URL, want)
	case w.Secret == "":
		e.problem("Enter the value of SPECWARRANT_WEBHOOK_SECRET as its secret"+where,
			"Webhooks are not signed, so the server refuses them.")
	default:
		e.fine("Webhooks are signed, and go to %s.", w.URL)
	}
}

// recentFailure is how long a failed delivery counts once later ones arrive. By then a sweep has made up for it.
const recentFailure = time.Hour

func (e *exam) deliveries(ctx context.Context) {
	const question = "Whether webhooks arrive"
	attempts, err := e.App.LatestAttempts(ctx)
	if err != nil {
		e.unknown(question, err, needApp)
		return
	}
	// GitHub pings a new App before its server can know the secret.
	attempts = slices.DeleteFunc(attempts, func(a github.Attempt) bool { return a.Event == "ping" })
	if len(attempts) == 0 {
		e.findings = append(e.findings, Finding{
			Unknown, question + ": GitHub lists none.", "Open a pull request or push to one, and run this again.",
		})
		return
	}
	handled := map[string]bool{}
	for _, a := range attempts {
		handled[a.GUID] = handled[a.GUID] || a.Code/100 == 2
	}
	events := len(handled)
	var failed []github.Attempt
	for i, a := range attempts {
		// The server seldom asks for CI's events again, so one of those counts only while it is the latest.
		recent := time.Since(a.At) < recentFailure && !a.IsCI()
		if !handled[a.GUID] && (i == 0 || recent) {
			handled[a.GUID], failed = true, append(failed, a)
		}
	}
	if len(failed) == 0 {
		e.fine("Webhooks arrive. The latest was sent at %s.", attempts[0].At.UTC().Format(time.RFC3339))
		return
	}
	fix := "Start the server, and make sure that GitHub can reach the webhook's URL. The server then asks for what it missed."
	switch failed[0].Code {
	case http.StatusUnauthorized:
		fix = "Make SPECWARRANT_WEBHOOK_SECRET and the secret in the App's settings the same."
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		fix = "Make the webhook's URL, in the App's settings, the server's address with /webhook."
	case http.StatusBadRequest, http.StatusInternalServerError:
		fix = "Read the server's log for that time."
	}
	e.problem(fix, "%d of the last %d webhooks failed. The latest, at %s: %s (status %d).",
		len(failed), events, failed[0].At.UTC().Format(time.RFC3339), failed[0].Status, failed[0].Code)
}

package signin

import (
	"errors"
	"net/http"

	"specwarrant/internal/github"
	"specwarrant/internal/server/web/layout"
)

const errDeclined = github.OAuthError("access_denied")

func signInAgain(status int, title, back string, text ...string) layout.Problem {
	return layout.Problem{Status: status, Title: title, Text: text, Link: withReturn(startPath, back), LinkText: "Sign in again"}
}

func staleProblem(back string) layout.Problem {
	return signInAgain(http.StatusBadRequest, "This sign-in is no longer valid", back,
		"It took too long, was used already, or began in another browser or at another address. Signing in needs cookies.")
}

// signInProblem repeats none of GitHub's words, since anybody can put words in a callback's address.
func signInProblem(err error, back string) layout.Problem {
	refusal, _ := errors.AsType[github.OAuthError](err)
	switch refusal {
	case errDeclined:
		return signInAgain(http.StatusForbidden, "You did not authorize the App", back,
			"The pages need your consent to ask GitHub which repositories you can read. Checks on pull requests work without it.")
	case "bad_verification_code":
		return staleProblem(back)
	case "unverified_user_email":
		return signInAgain(http.StatusForbidden, "Your email address is not verified", back,
			"Verify the primary email address of your GitHub account, then sign in again.")
	case "incorrect_client_credentials":
		return signInAgain(http.StatusInternalServerError, "GitHub refused this server's client secret", back,
			"Whoever runs this server must generate a client secret on the App's settings page, "+
				"set SPECWARRANT_CLIENT_ID and SPECWARRANT_CLIENT_SECRET, and restart it.")
	case "redirect_uri_mismatch":
		return signInAgain(http.StatusInternalServerError, "GitHub does not know this server's address", back,
			"Whoever runs this server must add SPECWARRANT_PUBLIC_URL, followed by "+CallbackPath+
				", as a callback URL on the App's settings page.")
	}
	return signInAgain(http.StatusBadGateway, "GitHub did not complete the sign-in", back,
		"Try again in a moment. If this goes on, the server's log has the cause.")
}

// accessProblem is for a person whose access is unknown. They see nothing, whatever they could read before.
func accessProblem(err error, here string) layout.Problem {
	p := layout.Problem{
		Status: http.StatusBadGateway, Title: "GitHub did not answer", Link: here, LinkText: "Try again",
		Text: []string{"Nothing is shown until GitHub says which repositories you can read. Try again in a moment."},
	}
	limited, isLimited := errors.AsType[*github.RateLimited](err)
	switch {
	case errors.Is(err, errStore):
		return layout.Failed()
	case errors.Is(err, errTooManyRefusals):
		p.Status, p.Text = http.StatusTooManyRequests, []string{"This server was sent too many bad tokens. Try again in a minute."}
	case isLimited:
		p.Status, p.Title = http.StatusTooManyRequests, "Your GitHub rate limit is reached"
		p.Text = []string{"Nothing is shown until GitHub says which repositories you can read. " +
			"Your rate limit there is reached until " + limited.Until.UTC().Format("15:04") + " UTC."}
	}
	return p
}

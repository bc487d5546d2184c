package github

import (
	"errors"
	"strings"
	"testing"
)

// kindOf names what a caller can tell from an error.
func kindOf(err error) string {
	_, limited := errors.AsType[*RateLimited](err)
	_, refused := errors.AsType[*Refused](err)
	switch {
	case err == nil:
		return "none"
	case limited:
		return "rate limited"
	case refused:
		return "refused"
	case errors.Is(err, ErrNotFound):
		return "not found"
	case errors.Is(err, ErrGone):
		return "gone"
	case errors.Is(err, ErrCredentials):
		return "credentials"
	case errors.Is(err, ErrHeadMoved):
		return "head moved"
	case errors.Is(err, errIncomplete):
		return "incomplete"
	}
	return "other"
}

func failure(status int, message string) answer {
	return answer{status: status, body: `{"message": "` + message + `"}`}
}

func TestFailuresOfAWrite(t *testing.T) {
	const route = repoRoute + "/issues/1/comments"
	spent := map[string]string{headerLimit: "5000", headerRemaining: "0", headerReset: "32503680000"}
	for name, tc := range map[string]struct {
		token, replies []answer
		want           string
		// calls counts the requests that reach GitHub in two tries.
		calls int
	}{
		"a success":                 {replies: []answer{{body: `{"id": 1}`}}, want: "none", calls: 2},
		"a missing issue":           {replies: []answer{failure(404, "Not Found")}, want: "not found", calls: 2},
		"a missing permission":      {replies: []answer{failure(403, "Resource not accessible")}, want: "refused", calls: 2},
		"invalid content":           {replies: []answer{failure(422, "Validation Failed")}, want: "refused", calls: 2},
		"an outage":                 {replies: []answer{failure(502, "Bad Gateway")}, want: "other", calls: 2},
		"a suspension":              {replies: []answer{failure(403, "This installation has been suspended")}, want: "gone", calls: 2},
		"a token that was revoked":  {replies: []answer{failure(401, "Bad credentials"), {body: `{"id": 1}`}}, want: "none", calls: 3},
		"a new token that fails":    {replies: []answer{failure(401, "Bad credentials")}, want: "other", calls: 4},
		"a wrong private key":       {token: []answer{failure(401, "Bad credentials")}, want: "credentials"},
		"a removed installation":    {token: []answer{failure(404, "Not Found")}, want: "gone"},
		"a suspended installation":  {token: []answer{failure(403, "This installation has been suspended")}, want: "gone"},
		"a rate limit on the token": {token: []answer{failure(403, "API rate limit exceeded")}, want: "rate limited"},
		"status 429":                {replies: []answer{failure(429, "")}, want: "rate limited", calls: 1},
		"a secondary limit":         {replies: []answer{failure(403, "A secondary Rate Limit")}, want: "rate limited", calls: 1},
		"a spent budget":            {replies: []answer{{status: 403, header: spent}}, want: "rate limited", calls: 1},
	} {
		t.Run(name, func(t *testing.T) {
			repo, server := stubbed(t, map[string][]answer{tokenRoute: tc.token, route: tc.replies})
			for range 2 {
				if _, err := repo.PutComment(t.Context(), 1, 0, "hello"); kindOf(err) != tc.want {
					t.Errorf("got %s (%v), want %s", kindOf(err), err, tc.want)
				}
			}
			if got := server.count(route); got != tc.calls {
				t.Errorf("%d calls, want %d", got, tc.calls)
			}
		})
	}
}

func TestARefusedTokenKeepsGitHubsReason(t *testing.T) {
	const reason = "the organization has an IP allow list enabled"
	repo, _ := stubbed(t, map[string][]answer{tokenRoute: {failure(403, reason)}})
	_, err := repo.About(t.Context())
	if !errors.Is(err, ErrNoToken) || errors.Is(err, ErrGone) || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v", err)
	}
}

package sandbox

import "net/http"

// Copilot's coding agent is found under copilotLogin. GraphQL drops the suffix, as for any bot,
// but REST and webhooks show it as "Copilot", a name that finds no account.
const (
	copilotLogin = "copilot-swe-agent[bot]"
	copilotID    = 198982749

	// kindCopilotStarted is an event that only REST shows. Its actor is the person who gave Copilot the task.
	kindCopilotStarted = "copilot_work_started"
)

func (a *account) restLogin() string {
	if a.Login == copilotLogin {
		return "Copilot"
	}
	return a.Login
}

func (s storageService) addCopilot() {
	a := &account{ID: copilotID, Login: copilotLogin, Type: typeBot}
	s.Accounts[copilotLogin] = a
	s.views.renderAccount(a)
}

// startCopilot records that the caller set Copilot to work on a pull request. No webhook tells of that.
func (s controlService) startCopilot(c *call) (any, error) {
	in := struct {
		Repo   string
		Number int
	}{Repo: Repo}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r := s.repo(in.Repo)
	if r == nil || r.pull(in.Number) == nil {
		return nil, fail(http.StatusNotFound, "There is no pull request %s#%d.", in.Repo, in.Number)
	}
	if err := s.auth.authorize(c.who, r, need{"contents", true, roleWrite}); err != nil {
		return nil, err
	}
	s.router.touch(r.pull(in.Number))
	s.pullAPI.note(r.pull(in.Number), c.who, item{Kind: kindCopilotStarted})
	return object{}, nil
}

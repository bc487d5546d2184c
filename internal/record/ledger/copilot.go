package ledger

import (
	"slices"
	"strings"
)

// CopilotLogin is the one login under which Copilot's coding agent is recorded, and by which GitHub finds it.
// REST and webhooks call it "Copilot", and GraphQL "copilot-swe-agent". "copilot[bot]" is another account.
const CopilotLogin = "copilot-swe-agent[bot]"

// copilotID is that account's id on github.com.
const copilotID = 198982749

// ActorOf describes an account that GitHub has named. Its kind is "User", "Bot" or the like.
func ActorOf(id int64, login, kind string) Actor {
	a := Actor{ID: id, Login: login, Bot: login != "" && kind != "User"}
	if id == copilotID && a.IsCopilot() {
		a.Login = CopilotLogin
	}
	return a
}

// NamesCopilot reports whether a name, with or without "@", is one of Copilot's logins.
func NamesCopilot(name string) bool {
	return slices.Contains([]string{"copilot", "copilot-swe-agent", CopilotLogin}, strings.ToLower(strings.TrimPrefix(name, "@")))
}

// IsCopilot reports whether the account is Copilot, under any of its logins.
func (a Actor) IsCopilot() bool { return a.Bot && NamesCopilot(a.Login) }

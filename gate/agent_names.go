package gate

import (
	"slices"
	"strings"

	"specwarrant/internal/format/command"
	"specwarrant/internal/record/ledger"
)

// loginsFor lists the logins that a name in a command may stand for. A bot's "[bot]" may be left off.
func loginsFor(name string) []string {
	if ledger.NamesCopilot(name) {
		return []string{ledger.CopilotLogin}
	}
	return appendNew([]string{name}, strings.TrimSuffix(name, "[bot]")+"[bot]")
}

func answersTo(a ledger.Actor, name string) bool {
	return named(loginsFor(name), a.Login) || (a.IsCopilot() && ledger.NamesCopilot(name))
}

// agentHere finds a name among the agents that are at work on the pull request, or have a scope on it.
func agentHere(in inputs, name string, scopes []*scope) ledger.Actor {
	known := in.agents()
	for _, s := range scopes {
		known = append(known, s.Agent)
	}
	if i := slices.IndexFunc(known, func(a ledger.Actor) bool { return answersTo(a, name) }); i >= 0 {
		return known[i]
	}
	return ledger.Actor{}
}

// findAgent also finds an agent that has yet to come to the pull request.
func findAgent(in inputs, name string, scopes []*scope) ledger.Actor {
	if here := agentHere(in, name, scopes); here.ID != 0 {
		return here
	}
	for _, login := range loginsFor(name) {
		if u := in.lazy.user(login); u.ID != 0 && in.people.isAgent(u.Actor) {
			return u.Actor
		}
	}
	return ledger.Actor{}
}

// agentInReason reads a name that has no "@", as in "pause copilot REASON". Any first word might be
// some account's login, so only an agent that is here counts, and the word stays in the reason.
func agentInReason(in inputs, cmd command.Command, scopes []*scope) ledger.Actor {
	if a := agentHere(in, cmd.FirstWord(), scopes); in.people.isAgent(a) {
		return a
	}
	return ledger.Actor{}
}

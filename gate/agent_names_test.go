package gate_test

// twoAgents is a feature that passes, with a scope for Copilot and a later one for another agent.
func twoAgents(words string) func(*repo) *pull {
	return func(r *repo) *pull {
		return feature(r, copilot).command(owner, "authorize agent").approve(owner).command(owner, words)
	}
}

const (
	noScope       = "provenance-no-active-scope"
	copilotPaused = "The scope of Copilot was paused"
)

var agentNameRows = []row{
	{name: "with a mention", play: twoAgents("pause @copilot Wait"), want: noScope, says: copilotPaused},
	{name: "with none", play: twoAgents("pause copilot, wait"), want: noScope, says: copilotPaused},
	{name: "as GraphQL has it", play: twoAgents("pause copilot-swe-agent Wait"), want: noScope, says: copilotPaused},
	{name: "as a bot", play: twoAgents("pause copilot-swe-agent[bot] Wait"), want: noScope, says: copilotPaused},
	{name: "another account", play: twoAgents("authorize copilot[bot]"), want: "pass", says: "not a known agent"},
	{name: "a reason is no name", play: twoAgents("pause Finance is checking"), want: noScope, says: "agent[bot] was paused"},
	{name: "advice mentions nobody", play: twoAgents("end copilot Done"), want: "provenance-authorization-ended",
		says: "`/specwarrant authorize Copilot`"},
	{name: "in a rule", policy: `rules: [{actors: ["copilot-swe-agent[bot]"], route: exempt}]`, want: "pass",
		play: func(r *repo) *pull { return r.open(copilot, codeOnly, "") }},
	{name: "a person's own account", policy: reviewRoute, want: noScope, says: "This work was paused by author", play: func(r *repo) *pull {
		return reviewedCode(r).command(author, "pause @author My agent has gone astray")
	}},
	{name: "and resumed", policy: reviewRoute, want: "pass", play: func(r *repo) *pull {
		return reviewedCode(r).command(owner, "pause @author Wait").command(owner, "resume @author Go on")
	}},
}

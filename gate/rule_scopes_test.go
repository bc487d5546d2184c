package gate_test

import (
	"strings"
	"testing"
	"time"

	"specwarrant/gate"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/record/ledger"
)

// afterCommands is an agent's feature, approved and reviewed, on which the owner gives the commands.
func afterCommands(commands ...string) func(*repo) *pull {
	return func(r *repo) *pull {
		p := feature(r, bot).approve(owner)
		for _, words := range commands {
			p.command(owner, words)
		}
		r.wait(2 * time.Hour)
		return p
	}
}

var scopeRows = []row{
	{name: "approval opens one", play: afterCommands(), want: "pass"},
	{name: "unless the policy says not", policy: "scopes: {on_approval: false}", play: afterCommands(), want: "provenance-no-active-scope"},
	{name: "paused", play: afterCommands("pause Wait"), want: "provenance-no-active-scope", says: "paused by owner"},
	{name: "resumed", play: afterCommands("pause Wait", "resume Go"), want: "pass"},
	{name: "ended", play: afterCommands("end Done"), want: "provenance-authorization-ended"},
	{name: "ended is final", play: afterCommands("end Done", "resume Go"), want: "provenance-authorization-ended", says: "no paused scope"},
	{name: "opened again", play: afterCommands("end Done", "authorize @agent"), want: "pass"},
	{name: "expired", play: afterCommands("authorize @agent --for 1h"), want: "provenance-authorization-ended", says: "expired"},
	{name: "outside its paths", play: afterCommands("authorize @agent --paths api/**"), want: "provenance-authorization-out-of-scope"},
	{name: "an unknown pusher", want: "provenance-no-active-scope", says: "has not said who", play: func(r *repo) *pull {
		return feature(r, author).pushAs(ledger.Actor{}, proposal(falls, "pay()"), "Work").approve(owner)
	}},
}

func withTrailers(trailers string) func(*repo) *pull {
	return func(r *repo) *pull {
		return opens(codeOnly)(r).pushAs(author.Actor, codeOnly, "Work\n\n"+trailers).approve(owner)
	}
}

const onBehalf = "aiwf-actor: ai/claude\naiwf-principal: human/dev\naiwf-on-behalf-of: human/dev\n"

var trailerRows = []row{
	{name: "a person's", policy: reviewRoute, play: withTrailers("aiwf-actor: human/dev"), want: "pass"},
	{name: "half a grant", policy: reviewRoute, play: withTrailers(onBehalf), want: "provenance-trailer-incoherent"},
	{name: "an invented grant", policy: reviewRoute, play: withTrailers(onBehalf + "aiwf-authorized-by: abcdef1"),
		want: "provenance-authorization-missing"},
}

func TestClaimStops(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	active, paused, ended := claim.Scope{State: "active"}, claim.Scope{State: "paused"}, claim.Scope{State: "ended"}
	for _, c := range []struct {
		scopes []claim.Scope
		want   string
	}{
		{nil, ""},
		{[]claim.Scope{ended}, "ended"},
		{[]claim.Scope{ended, active}, ""},
		{[]claim.Scope{paused, active}, "paused"},
		{[]claim.Scope{{State: "active", Expires: now}}, "ended"},
	} {
		var states []string
		for _, s := range gate.ClaimStops(c.scopes, now) {
			states = append(states, s.State)
		}
		if got := strings.Join(states, " "); got != c.want {
			t.Errorf("%v: got %q, want %q", c.scopes, got, c.want)
		}
	}
}

package gate_test

import (
	"fmt"
	"strings"
)

const (
	inParts      = "coverage: {partial: true}"
	limitCites   = ".specwarrant/coverage/limit.json"
	twoScenarios = "## ADDED Requirements\n\n### Requirement: Limit\nThe shop SHALL limit payments.\n\n" +
		"#### Scenario: Small\n- **WHEN** it is paid\n- **THEN** it passes\n\n" +
		"#### Scenario: Large\n- **WHEN** it is paid\n- **THEN** it waits\n"
	smallRefund = "\n### Requirement: Refund\nThe shop SHALL refund.\n\n" +
		"#### Scenario: Small\n- **WHEN** it is paid\n- **THEN** it returns\n"
)

// citingAs cites one line of refund.go for each pair of an id and its outcome.
func citingAs(pairs ...string) files {
	var results []string
	for i := 0; i < len(pairs); i += 2 {
		results = append(results, fmt.Sprintf(`{"verdict": "PASS", "citations": [{"sub_req_id": %q, "when": "it is paid", "then": %q,
			"file_path": "refund.go", "line": %d}]}`, pairs[i], pairs[i+1], i/2+1))
	}
	return files{limitCites: "[" + strings.Join(results, ",") + "]", "refund.go": strings.Repeat("pay()\n", len(results))}
}

func buildsDelta(delta string, diff files, body string) func(*repo) *pull {
	return func(r *repo) *pull {
		opens(files{deltaPath: delta})(r).approve(owner).merge()
		return r.open(author, diff, body).approve(owner)
	}
}

var shortIDRows = []row{
	{name: "in a coverage file", want: "pass", says: "each criterion is covered",
		play: buildsDelta(twoScenarios, citingAs("small", "it passes", "limit:Large", "it waits"), "")},
	{name: "a longer tail", want: "pass", play: buildsDelta(twoScenarios, citingAs("limit/small", "it passes", "large", "it waits"), "")},
	{name: "it covers only its own criterion", want: "coverage-missing", says: "large",
		play: buildsDelta(twoScenarios, citingAs("small", "it passes"), "")},
	{name: "on a Covers line", policy: inParts, want: "pass",
		play: buildsDelta(twoScenarios, citingAs("small", "it passes"), "Covers: small")},
	{name: "which then owes it", policy: inParts, want: "coverage-missing", says: "large",
		play: buildsDelta(twoScenarios, citingAs("small", "it passes"), "Covers: small, limit:large")},
	{name: "one that two scenarios share", policy: inParts, want: "coverage-covers", says: "names `small`",
		play: buildsDelta(twoScenarios+smallRefund, citingAs("large", "it waits"), "Covers: large, small")},
	{name: "one more ties the second part to its spec", policy: inParts, want: "pass", says: "each criterion is covered",
		play: func(r *repo) *pull {
			buildsDelta(twoScenarios, citingAs("small", "it passes"), "Covers: small")(r).merge()
			return r.open(author, citingAs("small", "it passes", "large", "it waits"), "").approve(owner)
		}},
}

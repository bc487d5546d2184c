package checks

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/gate"
	"specwarrant/internal/format/claim"
	"specwarrant/internal/format/spec"
)

// minBriefRoom is the fewest bytes in which a spec's brief is still useful.
const minBriefRoom = 4 << 10

// briefs shows the specs within room bytes, those that wait for a person first.
func briefs(specs []gate.SpecReport, findings []gate.Finding, at links, room int) string {
	waiting, others := partition(specs, waits)
	left, remaining := room-2*omissionRoom, len(specs)
	return list(room, "", append(waiting, others...), func(s gate.SpecReport) string {
		out := brief(s, findings, at, max(left/remaining, minBriefRoom))
		left, remaining = left-len(out), remaining-1
		return out
	})
}

func waits(s gate.SpecReport) bool {
	return !slices.Contains([]string{gate.StateImplementing, gate.StateNotRequired, gate.StateFinished}, s.State)
}

// reviews reports whether a finding is about a spec's quality, from lint or a claim's reviewer.
func reviews(f gate.Finding, s gate.SpecReport) bool {
	return strings.HasPrefix(f.Code, "spec-") &&
		(f.File == s.Path || strings.HasPrefix(f.File, s.Path+"/") || f.File == claim.Path(s.ID))
}

// brief is what a person needs to decide on one spec.
func brief(s gate.SpecReport, findings []gate.Finding, at links, room int) string {
	top := fmt.Sprintf("### Spec %s: %s\n\n", code(s.ID), state(s)) +
		fmt.Sprintf("Text: %s, digest %s\n\n", at.line(s.Path, 0), code(shortDigest(s.Digest))) +
		waitingFor(s.Waiting, room/8) +
		workOrder(s.Order, room/3)

	own, _ := partition(findings, func(f gate.Finding) bool { return reviews(f, s) })
	blocking, notes := partition(own, isBlocking)
	bottom := list(room/6, "**Review findings**\n\n", append(blocking, notes...), at.finding)
	if s.Diff != "" {
		bottom += "**Changed since it was approved**\n\n" + codeBlock("diff", s.Diff, room/5)
	}
	bottom += pins(s.Pins, at, room/5)
	// Once the spec is approved and its criteria have evidence, the table repeats each beside its code.
	hasEvidence := slices.ContainsFunc(s.Criteria, func(c gate.CriterionReport) bool { return c.Rung != gate.RungNone })
	failed, rest := partition(s.Criteria, func(c gate.CriterionReport) bool { return c.Failed })
	heading := fmt.Sprintf("**Criteria (%d)**\n\n", len(s.Criteria))
	if s.State == gate.StateImplementing && len(s.Waiting) == 0 && hasEvidence {
		heading, rest = fmt.Sprintf("**Criteria that fail (%d of %d)**\n\n", len(failed), len(s.Criteria)), nil
	}
	return top + list(room-len(top)-len(bottom), heading, append(failed, rest...), criterion) + bottom
}

func waitingFor(who []string, room int) string {
	if len(who) == 1 {
		return list(room, "**Waiting for:** ", who, func(s string) string { return prose(s) + "\n" })
	}
	return list(room, "**Waiting for**\n\n", who, bullet)
}

func shortDigest(digest string) string {
	return digest[:min(len(digest), len("sha256:")+12)]
}

func state(s gate.SpecReport) string {
	switch {
	case s.State == gate.StateRejected && s.Rejection != nil:
		return "rejected by " + code(s.Rejection.By) + because(s.Rejection.Reason)
	case s.State == gate.StateImplementing && s.ApprovedAt.IsZero():
		return "approved by " + codes(s.ApprovedBy)
	case s.State == gate.StateImplementing:
		return "approved by " + codes(s.ApprovedBy) + " on " + when(s.ApprovedAt)
	}
	words := prose(strings.ReplaceAll(strings.TrimPrefix(s.State, "spec_"), "_", " "))
	if len(s.ApprovedBy) > 0 {
		words += ", with votes from " + codes(s.ApprovedBy)
	}
	return words
}

func workOrder(o spec.Order, room int) string {
	var declared []string
	for _, field := range [][2]string{{"Type", o.Type}, {"Risk", o.Risk}, {"Disposition", o.Disposition}} {
		if field[1] != "" {
			declared = append(declared, "**"+field[0]+":** "+code(field[1]))
		}
	}
	if len(o.Paths) > 0 {
		declared = append(declared, "**Paths:** "+codes(o.Paths))
	}
	var paragraphs []string
	if len(declared) > 0 {
		paragraphs = append(paragraphs, strings.Join(declared, " · "))
	}
	if o.Approach != "" {
		paragraphs = append(paragraphs, "**Approach:** "+prose(o.Approach))
	}
	out := list(room/2, "", paragraphs, func(p string) string { return p + "\n\n" })
	out += list((room-len(out))/2, "**Risks**\n\n", o.Risks, bullet)
	return out + list(room-len(out), "**Open questions**\n\n", o.Questions, bullet)
}

type clause struct{ keyword, text string }

func clauses(c spec.Criterion) []clause {
	all := []clause{{"Given", c.Given}, {"When", c.When}, {"Then", c.Then}}
	return slices.DeleteFunc(all, func(c clause) bool { return c.text == "" })
}

func criterion(c gate.CriterionReport) string {
	out := strings.TrimSpace("- "+code(c.ID)+" "+prose(c.Criterion.Title)) + "\n"
	for _, cl := range clauses(c.Criterion) {
		out += "  - **" + cl.keyword + "** " + prose(cl.text) + "\n"
	}
	if c.Criterion.Detail != "" {
		out += "  - **With** " + prose(c.Criterion.Detail) + "\n"
	}
	return out
}

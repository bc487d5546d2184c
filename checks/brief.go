package checks

import (
	"cmp"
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
		fmt.Sprintf("An approval covers all of %s, at version %s.\n\n", fullText(s, at), code(shortDigest(s.Digest))) +
		plan(s.Plan, at, room/8)
	// A finding has named a lone approver already.
	if len(s.Waiting) > 1 {
		top += list(room/8, "**Waiting for**\n\n", s.Waiting, bullet)
	}
	top += workOrder(s.Order, room/4)

	// Those that block are among the next steps.
	notes, _ := partition(findings, func(f gate.Finding) bool { return reviews(f, s) && !f.Blocking })
	bottom := at.findings(room/6, "**Problems in the spec**\n\n", notes) + pins(s.Pins, at, room/5) +
		list(room/8, fmt.Sprintf("**Left for a later pull request (%d)**\n\n", len(s.Later)), s.Later, func(c gate.CriterionReport) string {
			return "- " + code(c.Name()) + " " + prose(c.Criterion.Then) + "\n"
		})
	// Once the spec is approved and its code is judged, the table repeats each criterion beside its code.
	if s.State == gate.StateImplementing && len(s.Waiting) == 0 && slices.ContainsFunc(s.Criteria, isJudged) {
		failed, _ := partition(s.Criteria, func(c gate.CriterionReport) bool { return c.Failed && c.Rung != gate.RungNone })
		heading := fmt.Sprintf("**Criteria that fail (%d of %d)**\n\n", len(failed), len(s.Criteria))
		return top + list(room-len(top)-len(bottom), heading, failed, criterion) + bottom
	}
	if s.Unlisted > 0 {
		bottom = fmt.Sprintf("_Not shown: %d of its criteria, which this pull request does not change or build._\n\n", s.Unlisted) + bottom
	}
	failed, rest := partition(s.Criteria, func(c gate.CriterionReport) bool { return c.Failed })
	heading := fmt.Sprintf("**Criteria (%d)**\n\n", len(s.Criteria))
	criteria := list(room-len(top)-len(bottom)-2*omissionRoom, heading, append(failed, rest...), criterion)
	criteria += requirements(s.Requirements, room-len(top)-len(criteria)-len(bottom)-2*omissionRoom)
	// The prose is read first, but the criteria have the first claim on the room.
	return top + list(room-len(top)-len(criteria)-len(bottom), "**What it says besides its criteria**\n\n", s.Passages, passage) +
		criteria + bottom
}

// fullText links a spec's files, or their folder if they are many.
func fullText(s gate.SpecReport, at links) string {
	const most = 3
	if len(s.Files) == 0 || len(s.Files) > most {
		return at.line(s.Path, 0)
	}
	var files []string
	for _, path := range s.Files {
		files = append(files, at.line(path, 0))
	}
	return strings.Join(files, " and ")
}

func isJudged(c gate.CriterionReport) bool { return c.Rung != gate.RungNone || c.Failed }

// plan links the files beside a spec, which whoever builds it will follow.
func plan(paths []string, at links, room int) string {
	return list(room, "**Read its plan too,** which is not shown here:\n\n", paths, func(path string) string {
		return "- " + at.line(path, 0) + "\n"
	})
}

func requirements(all []spec.Requirement, room int) string {
	return list(room, fmt.Sprintf("**Requirements (%d),** which need no citation\n\n", len(all)), all, func(r spec.Requirement) string {
		return "- " + code(r.ID) + " " + whole(r.Text) + "\n"
	})
}

func passage(p spec.Passage) string {
	switch {
	case len(p.Outline) > 0:
		return "- " + cmp.Or(prose(p.Heading), "At the top") + ":\n" + outline(p.Outline, "  ")
	case p.Heading == "":
		return bullet(p.Text)
	}
	return "- " + prose(p.Heading) + ": " + whole(p.Text) + "\n"
}

// outline is whole for a text that holds a list. Each line starts with margin.
func outline(blocks []spec.Block, margin string) string {
	var b strings.Builder
	// indents holds the width of the marker of each open item, by which Markdown wants its children set in.
	var indents []string
	var last spec.Block
	for _, block := range blocks {
		if b.Len() > 0 && b.Len()+len(block.Text) > maxPassage {
			return b.String() + "\n" + margin + cutShort + "\n"
		}
		indents = indents[:min(len(indents), max(block.Depth-1, 0))]
		startsList := last.Depth < block.Depth
		last = block
		if block.Depth == 0 {
			b.WriteString("\n" + margin + whole(block.Text) + "\n")
			continue
		}
		marker := "- "
		if block.Number > 0 {
			marker = fmt.Sprint(block.Number, ". ")
		}
		// Straight after a paragraph, only 1 starts a numbered list.
		if block.Number > 1 && startsList {
			b.WriteString("\n")
		}
		b.WriteString(margin + strings.Join(indents, "") + marker + whole(block.Text) + "\n")
		indents = append(indents, strings.Repeat(" ", len(marker)))
	}
	return b.String()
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
		words += ", so far given by " + codes(s.ApprovedBy)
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
	if len(o.Outline) > 0 {
		paragraphs = append(paragraphs, "**Approach:**\n"+strings.TrimSuffix(outline(o.Outline, ""), "\n"))
	} else if o.Approach != "" {
		paragraphs = append(paragraphs, "**Approach:** "+whole(o.Approach))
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
	title := c.Criterion.Title
	if strings.EqualFold(strings.ReplaceAll(title, " ", "-"), c.Name()) {
		title = "" // The id says it already.
	}
	out := strings.TrimSpace("- "+code(c.Name())+" "+prose(title)) + "\n"
	for _, cl := range clauses(c.Criterion) {
		out += "  - **" + cl.keyword + "** " + whole(cl.text) + "\n"
	}
	if c.Criterion.Detail != "" {
		out += "  - **With** " + whole(c.Criterion.Detail) + "\n"
	}
	return out
}

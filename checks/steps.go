package checks

import (
	"fmt"
	"slices"
	"strings"

	"specwarrant/gate"
)

// maxAlike is how many findings one instruction lists, so that a long list does not bury the next instruction.
const maxAlike = 25

// steps lists the blocking findings by whose move they wait for.
func steps(blocking []gate.Finding, at links) string {
	authors, rest := partition(blocking, func(f gate.Finding) bool { return f.Who == gate.Author })
	machines, humans := partition(rest, func(f gate.Finding) bool { return f.Who == gate.Machine })
	others := at.findings(stepsRoom*3/8, "### Next, for a reviewer\n\n", humans) + at.findings(stepsRoom/4, "### In progress\n\n", machines)
	return at.findings(stepsRoom-len(others), "### Next, for the author\n\n", authors) + others
}

// findings gives each instruction once, within room bytes.
func (l links) findings(room int, heading string, all []gate.Finding) string {
	groups := byInstruction(all)
	left, remaining := room-len(heading)-omissionRoom, len(groups)
	return list(room, heading, groups, func(alike []gate.Finding) string {
		out := l.step(alike, max(left*2/(remaining+1), room/4))
		left, remaining = left-len(out), remaining-1
		return out
	})
}

// byInstruction groups the findings that have the same next step, keeping their order.
func byInstruction(all []gate.Finding) [][]gate.Finding {
	var groups [][]gate.Finding
	place := map[string]int{}
	for _, f := range all {
		i, known := place[f.Next]
		if !known || f.Next == "" {
			i, groups = len(groups), append(groups, nil)
			place[f.Next] = i
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

// step starts a lone finding with its message, which says who is asked. Several stand under their instruction.
func (l links) step(alike []gate.Finding, room int) string {
	var names []string
	for _, f := range alike {
		if !slices.Contains(names, f.Code) {
			names = append(names, f.Code)
		}
	}
	instruction := strings.TrimSpace(prose(alike[0].Next) + " (" + codes(names) + ")")
	if len(alike) == 1 {
		return "- " + l.message(alike[0]) + "  \n  " + instruction + "\n"
	}
	out, shown := "- "+instruction+"\n", 0
	for i, f := range first(alike, maxAlike) {
		line := "  - " + l.message(f) + "\n"
		if i > 0 && f.Line > 1 && f.File == alike[i-1].File {
			line = fmt.Sprintf("  - %s (%s)\n", prose(f.Message), l.link(fmt.Sprint("line ", f.Line), f.File, fmt.Sprint("#L", f.Line)))
		}
		if len(out)+len(line) > room-2*omissionRoom {
			break
		}
		out, shown = out+line, shown+1
	}
	if shown < len(alike) {
		out += fmt.Sprintf("  - _%d more are not shown. `specwarrant check` lists all %d._\n", len(alike)-shown, len(alike))
	}
	return out
}

// message is what a finding says, and where.
func (l links) message(f gate.Finding) string {
	// If the message names the file, a link to its first line would add nothing.
	isNamed := f.Line <= 1 && strings.Contains(f.Message, "`"+f.File+"`")
	if f.File == "" || isNamed {
		return prose(f.Message)
	}
	return prose(f.Message) + " (" + l.line(f.File, f.Line) + ")"
}

package gate

import (
	"fmt"
	"strings"
	"time"
)

// maxReason bounds the people's words that an entry keeps, in characters.
const maxReason = 2000

func clip(text string) string {
	if runes := []rune(text); len(runes) > maxReason {
		return string(runes[:maxReason]) + "…"
	}
	return text
}

// joinCapped joins the first few items, and counts the rest.
func joinCapped(items []string, sep string) string {
	const most = 5
	if len(items) <= most {
		return strings.Join(items, sep)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], sep), len(items)-most)
}

// codeList lists the items in backticks.
func codeList(items []string) string { return formatEach("`%s`", items) }

func shortSHAs(commits []string) string { return formatEach("`%.7s`", commits) }

func formatEach(format string, items []string) string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = fmt.Sprintf(format, item)
	}
	return joinCapped(out, ", ")
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// usage shows how a command is written.
func usage(verb string) string {
	switch verb {
	case "approve":
	case "waive":
		verb += " ID REASON"
	case "dismiss":
		verb += " PERSON REASON"
	case "authorize":
		verb += " AGENT"
	default:
		verb += " REASON"
	}
	return "/specwarrant " + verb
}

// help says how the policy lets a spec be approved.
func (p ApprovalPolicy) help() string {
	var ways []string
	for _, way := range []struct{ channel, text string }{
		{"review", "submit an approving review"},
		{"label", "add the label `" + p.Label + "`"},
		{"button", "press Approve spec on the check"},
		{"command", "comment `/specwarrant approve`"},
	} {
		if p.accepts(way.channel) {
			ways = append(ways, way.text)
		}
	}
	switch last := len(ways) - 1; last {
	case -1:
		return "first add a signal to the policy's `approval.signals`"
	case 0:
		return ways[0]
	default:
		return "do one of these: " + strings.Join(ways[:last], ", ") + ", or " + ways[last]
	}
}

const (
	howToSplit = "The author can open a pull request with the spec alone, or take the code out of this one, " +
		"and bring the code back once the spec is approved."
)

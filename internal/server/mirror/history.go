package mirror

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"specwarrant/internal/format/text"
	"specwarrant/internal/record/ledger"
)

// The ExoVault statuses that a transition can set.
const (
	inProgress = "in_progress"
	blocked    = "blocked"
	done       = "done"
)

func taskStatus(t Transition, current string) string {
	switch kind := ledger.Kind(t.Kind); {
	// Finishing a claim ends its scopes, which must not reopen the task.
	case t.State == "merged", current == done && kind != ledger.Warrant && kind != ledger.Open:
		return done
	case t.State == "paused" || t.State == "ended":
		return blocked
	}
	return inProgress
}

// marker tags a transition's line, so that a retry finds it.
func marker(t Transition) string {
	sum := sha256.Sum256([]byte(t.ID))
	return fmt.Sprintf("<!-- specwarrant:%x -->", sum[:8])
}

// markdown keeps a person's words from becoming markup, or a marker.
var markdown = strings.NewReplacer("<", "&lt;", `\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`)

func historyLine(t Transition) string {
	said := func(s string) string {
		return markdown.Replace(fmt.Sprintf("%.300s", text.Squash(text.BlankControls(s))))
	}
	line := fmt.Sprintf("- %s — %s", t.At.UTC().Format(time.RFC3339), t.Kind)
	if t.Agent != "" {
		line += " " + said(t.Agent)
	}
	if t.Actor != "" {
		line += " by " + said(t.Actor)
	}
	line += fmt.Sprintf(" in %s#%d (→ %s)", t.Repo, t.PR, t.State)
	if t.Reason != "" {
		line += ": " + said(t.Reason)
	}
	return line + " " + marker(t)
}

var (
	historyHeading = regexp.MustCompile(`(?mi)^## Review history[ \t\r]*$`)
	nextHeading    = regexp.MustCompile(`\n##? `)
)

// withHistory adds a line at the end of pr-autopilot's "Review history"
// section, and changes no byte that was there.
func withHistory(description string, t Transition) string {
	at := historyHeading.FindStringIndex(description)
	if at == nil {
		if description != "" {
			description += "\n\n"
		}
		return description + "## Review history\n" + historyLine(t) + "\n"
	}
	end := len(description)
	if next := nextHeading.FindStringIndex(description[at[1]:]); next != nil {
		end = at[1] + next[0]
	}
	end = len(strings.TrimRight(description[:end], "\r\n"))
	return description[:end] + "\n" + historyLine(t) + description[end:]
}

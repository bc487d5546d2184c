package checks

import (
	"slices"
	"strings"

	"specwarrant/gate"
)

// replies parts the latest answers into the refusals that their senders must see first, and the rest.
func replies(all []gate.Reply) (refusals, others string) {
	standing, rest := partition(all, func(r gate.Reply) bool { return r.Standing })
	return quoted("### This did not count\n\n", standing), quoted("### Replies\n\n", rest)
}

// quoted shows answers, newest first. They are quoted, so that a command in one is not a command.
func quoted(heading string, all []gate.Reply) string {
	const most, maxReply = 5, 4000
	latest := slices.Clone(all[max(len(all)-most, 0):])
	slices.Reverse(latest)
	return list(repliesRoom, heading, latest, func(r gate.Reply) string {
		lead := "> To " + code(r.To)
		if r.Refused {
			lead += " (**refused**)"
		}
		lines := slices.DeleteFunc(strings.Split(clip(r.Text, maxReply), "\n"), func(line string) bool { return prose(line) == "" })
		return lead + ":\n" + list(repliesRoom*3/4, "", lines, func(line string) string {
			return "> " + prose(line) + "  \n"
		})
	})
}

package gate

import (
	"strings"

	"specwarrant/internal/format/command"
	"specwarrant/internal/record/event"
)

// A command in a review's body is a signal of its own, which follows the review.
// So it has its own reply, and dismissing the review lifts no stop that came with it.

// bodySuffix turns a review's source into that of its command.
const bodySuffix = ":body"

// reviewBehind returns the source of the review whose body held a command.
func reviewBehind(source string) (review string, ok bool) {
	return strings.CutSuffix(source, bodySuffix)
}

// withReviewCommands adds the command in each review's body, as a comment on the review's commit.
func withReviewCommands(signals []event.Signal) []event.Signal {
	all := make([]event.Signal, 0, len(signals))
	for _, s := range signals {
		if !s.AsSubmitted {
			all = append(all, s)
			continue
		}
		cmd, found := command.Parse(s.Text)
		inBody := s
		inBody.Source, inBody.Kind = s.Source+bodySuffix, event.Comment
		if s.Kind == event.Approved && cmd.Verb == "reject" {
			// The review says both yes and no, and a stop wins.
			s.Kind = event.Commented
		}
		all = append(all, s)
		if found {
			all = append(all, inBody)
		}
	}
	return all
}

// bodyRefusal answers a command that is not read in a review's body. It is nil for any other signal.
func bodyRefusal(in inputs, sig signal) *refusal {
	review, inReview := reviewBehind(sig.Source)
	if !inReview || isStop(sig.Signal) {
		return nil
	}
	if sig.cmd.Verb != "no-spec" {
		return refuse("in-review", "`/specwarrant "+sig.cmd.Verb+"` is not read in a review's text, where only `no-spec`, "+
			"`reject`, `pause` and `end` are. The review itself counts as usual. Write the command in a comment.")
	}
	for _, s := range in.Signals {
		if s.Source == review && s.Kind == event.Approved {
			return nil
		}
	}
	return refuse("in-review", "`/specwarrant no-spec` counts in a review only if the review approves. "+
		"Approve with it in the text, or write it in a comment.")
}

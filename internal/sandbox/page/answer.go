package page

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/sandbox/user"
)

// How long, and how often, the page looks for an App's answer before it shows
// the pull request again.
const (
	patience = 3 * time.Second
	glance   = 150 * time.Millisecond
)

// checkState is the latest runs on a pull request's head at one moment, specwarrant's first.
type checkState []*github.CheckRun

func (v *visit) readChecks() (checkState, error) { return v.latestRuns(user.Head(v.number())) }

// digest differs between states that look different.
func (s checkState) digest() string {
	sum := sha256.New()
	for _, run := range s {
		sum.Write(fmt.Appendln(nil, run.GetID(), run.GetStatus(), run.GetConclusion(), run.GetExternalID()))
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

func (s checkState) finished() bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(run *github.CheckRun) bool { return run.GetStatus() != "completed" })
}

// reply is an answer that the App has quoted in its check.
type reply struct {
	refused bool
	text    string
}

// quotedReply matches a reply in a check's summary: whom it is to, whether it refuses, and its lines.
var quotedReply = regexp.MustCompile("(?m)^> To `([^`]+)`( \\(\\*\\*refused\\*\\*\\))?:\n((?:> .*\n)+)")

func (s checkState) repliesTo(login string) []reply {
	var replies []reply
	for _, run := range s {
		for _, m := range quotedReply.FindAllStringSubmatch(run.GetOutput().GetSummary(), -1) {
			if strings.TrimSuffix(m[1], "[bot]") == login {
				replies = append(replies, reply{refused: m[2] != "", text: strings.ReplaceAll("\n"+m[3], "\n> ", "\n")})
			}
		}
	}
	return replies
}

// signal is a click, a review or a command that GitHub has taken, and that the App has yet to weigh.
type signal struct {
	login  string
	banner banner
	before checkState
}

// result says what has come of the signal by now, and whether that is the App's last word.
func (s *signal) result(now checkState) (b banner, final bool) {
	b = s.banner
	earlier := s.before.repliesTo(s.login)
	for _, r := range now.repliesTo(s.login) {
		// The same mistake gets the same words twice, so each earlier reply accounts for only one.
		if i := slices.Index(earlier, r); i >= 0 {
			earlier = slices.Delete(earlier, i, i+1)
			continue
		}
		b.Reply = r.text
		if r.refused {
			b.Refuser, b.Text = "The App", ""
		}
		return b, true
	}
	if len(now) == 0 || now.digest() == s.before.digest() {
		b.Text += " The App has not answered so far."
		return b, false
	}
	b.Text += " The check now says: " + sentence(now[0].GetOutput().GetTitle())
	return b, now.finished()
}

// awaitAnswer returns once the App has answered and the checks have come to rest. The page
// has no script with which to show an answer that comes after it has loaded.
func (v *visit) awaitAnswer(s *signal) {
	ctx, cancel := context.WithTimeout(v.r.Context(), patience)
	defer cancel()
	for last := s.before; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(glance):
		}
		// The page that follows reports a read that fails.
		now, _ := v.readChecks()
		if _, final := s.result(now); final && now.digest() == last.digest() {
			return
		}
		last = now
	}
}

// showProgress serves the one line of a pull request's page that reloads by itself. It is in a frame, as
// reloading the whole page would erase what is being typed.
func (v *visit) showProgress() error {
	now, err := v.readChecks()
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, "progress", now.digest() != v.r.URL.Query().Get("seen"))
}

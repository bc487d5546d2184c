package page

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"specwarrant/internal/record/event"
	"specwarrant/internal/sandbox/user"
)

// userAction is something that a visitor can do to a pull request.
type userAction struct {
	// verb completes "dev cannot", and done says only what is sure once GitHub has taken it.
	verb, done string
	// sendsText is true if the text in the review box goes with it.
	sendsText bool
	do        func(ctx context.Context, api user.Client, number int, form url.Values) error
}

// Reviews and merges name the head that the page showed, as GitHub's own page does.
var userActions = map[string]userAction{
	"click":           {verb: "press a check's button", done: "GitHub has your click.", do: click},
	"approve":         {verb: "review", done: "Your approving review is posted.", sendsText: true, do: review("APPROVE")},
	"request-changes": {verb: "review", done: "Your request for changes is posted.", sendsText: true, do: review("REQUEST_CHANGES")},
	"comment":         {verb: "comment", done: "Your comment is posted.", sendsText: true, do: comment},
	"ready":           {verb: "mark this as ready for review", done: "It is ready for review.", do: ready},
	"merge":           {verb: "merge", done: "You merged it.", do: merge},
}

func click(ctx context.Context, api user.Client, _ int, form url.Values) error {
	// No run has the id 0.
	run, _ := strconv.ParseInt(form.Get("run"), 10, 64)
	return api.Click(ctx, run, form.Get("button"))
}

func review(event string) func(context.Context, user.Client, int, url.Values) error {
	return func(ctx context.Context, api user.Client, number int, form url.Values) error {
		_, err := api.Review(ctx, number, user.Review{Event: event, Body: typed(form), Commit: form.Get("head")})
		return err
	}
}

func comment(ctx context.Context, api user.Client, number int, form url.Values) error {
	_, err := api.Comment(ctx, number, typed(form))
	return err
}

func ready(ctx context.Context, api user.Client, number int, _ url.Values) error {
	return api.Ready(ctx, number)
}

func merge(ctx context.Context, api user.Client, number int, form url.Values) error {
	return api.Do(ctx, http.MethodPut, fmt.Sprintf("pulls/%d/merge", number), struct {
		SHA string `json:"sha"`
	}{form.Get("head")}, nil)
}

// typed keeps the browser's CRLF, which GitHub passes on to Apps too.
func typed(form url.Values) string { return strings.TrimSpace(form.Get("body")) }

// act takes every button of a pull request's page, since only a submitted form brings the review box's text
// along. It always redirects, so that a reload repeats nothing.
func (v *visit) act() (err error) {
	if err := v.signIn(); err != nil {
		return err
	}
	result := outcome{draft: v.r.PostFormValue("body")}
	switch name := v.r.FormValue("do"); name {
	case "switch":
		err = v.become(v.r.PostFormValue("to"))
	case "refresh":
		result.sent = v.outcomes.awaited(v.r.PostFormValue("awaited"), v.pullPath(v.number()))
	default:
		result, err = v.perform(name)
	}
	if err != nil {
		return err
	}
	result.path = v.pullPath(v.number())
	http.Redirect(v.w, v.r, result.path+"?after="+v.outcomes.add(result), http.StatusSeeOther)
	return nil
}

func (v *visit) perform(name string) (outcome, error) {
	action, ok := userActions[name]
	if !ok {
		return outcome{}, errNotFound
	}
	before, err := v.readChecks()
	if err != nil {
		return outcome{}, err
	}
	result := outcome{draft: v.r.PostFormValue("body")}
	if err := action.do(v.r.Context(), v.api, v.number(), v.r.Form); err != nil {
		result.banner = banner{Refuser: "GitHub", Text: action.explain(err, v.Login)}
		return result, nil
	}
	result.banner.Text = action.done
	text := typed(v.r.PostForm)
	if action.sendsText {
		result.draft = ""
	} else if name == "click" && text != "" {
		result.draft = unsent(text, v.r.PostFormValue("button"))
		result.banner.Hint = "A check's button carries no text, so press Comment to send what you typed."
	}
	if name != "merge" && name != "ready" && (name != "comment" || strings.Contains(text, "/specwarrant")) {
		result.sent = &signal{login: v.Login, banner: result.banner, before: before}
		v.awaitAnswer(result.sent)
	}
	return result, nil
}

// unsent is what stays in the comment box after a click, which carries no text on GitHub either.
// Words beside a rejection are its reason, so they are made ready to send as one.
func unsent(draft, button string) string {
	if button == event.RejectSpec && !strings.Contains(draft, "/specwarrant") {
		return "/specwarrant reject " + draft
	}
	return draft
}

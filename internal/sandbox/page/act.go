package page

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"specwarrant/internal/record/event"
	"specwarrant/internal/sandbox/user"
)

// How long, and how often, the page looks for an App's answer before it shows
// the pull request again.
const (
	patience = 3 * time.Second
	glance   = 150 * time.Millisecond
)

// userAction is something that a visitor can do to a pull request.
type userAction struct {
	done string
	do   func(ctx context.Context, api user.Client, number int, form url.Values) error
}

// Reviews and merges name the head that the page showed, as GitHub's own page does.
var userActions = map[string]userAction{
	"click": {"The App has your click. The check has its answer.",
		func(ctx context.Context, api user.Client, _ int, form url.Values) error {
			run, err := strconv.ParseInt(form.Get("run"), 10, 64)
			if err != nil {
				return errNotFound
			}
			return api.Click(ctx, run, form.Get("button"))
		}},
	"approve":         {"Your approving review is in.", review("APPROVE")},
	"request-changes": {"Your request for changes is in.", review("REQUEST_CHANGES")},
	"comment": {"Your comment is in.", func(ctx context.Context, api user.Client, number int, form url.Values) error {
		_, err := api.Comment(ctx, number, typed(form))
		return err
	}},
	"ready": {"It is ready for review.", func(ctx context.Context, api user.Client, number int, _ url.Values) error {
		return api.Ready(ctx, number)
	}},
	"merge": {"You merged it.", func(ctx context.Context, api user.Client, number int, form url.Values) error {
		return api.Do(ctx, http.MethodPut, fmt.Sprintf("pulls/%d/merge", number), struct {
			SHA string `json:"sha"`
		}{form.Get("head")}, nil)
	}},
}

func review(event string) func(context.Context, user.Client, int, url.Values) error {
	return func(ctx context.Context, api user.Client, number int, form url.Values) error {
		_, err := api.Review(ctx, number, user.Review{Event: event, Body: typed(form), Commit: form.Get("head")})
		return err
	}
}

// typed keeps the browser's CRLF, which GitHub passes on to Apps too.
func typed(form url.Values) string { return strings.TrimSpace(form.Get("body")) }

func (v *visit) act() error {
	if err := v.signIn(); err != nil {
		return err
	}
	name := v.r.FormValue("do")
	action, ok := userActions[name]
	if !ok {
		return errNotFound
	}
	before, _ := v.checkSummary()
	if refused := action.do(v.r.Context(), v.api, v.number(), v.r.Form); refused != nil {
		view, err := v.loadPull()
		if err != nil {
			return err
		}
		view.Refusal, view.Draft = explain(refused), typed(v.r.PostForm)
		return v.render(cmp.Or(user.Status(refused), http.StatusUnprocessableEntity), "pull", view)
	}
	if name != "merge" && name != "ready" && (name != "comment" || strings.Contains(typed(v.r.PostForm), "/specwarrant")) {
		v.awaitChange(before)
	}
	next := url.Values{"did": {name}}
	if draft := typed(v.r.PostForm); name == "click" && draft != "" {
		next.Set("draft", unsent(draft, v.r.PostFormValue("button")))
	}
	http.Redirect(v.w, v.r, v.pullPath(v.number())+"?"+next.Encode(), http.StatusSeeOther)
	return nil
}

// unsent is what stays in the comment box after a click, which carries no text on GitHub either.
// Words beside a rejection are its reason, so they are made ready to send as one.
func unsent(draft, button string) string {
	if button == event.RejectSpec && !strings.Contains(draft, "/specwarrant") {
		return "/specwarrant reject " + draft
	}
	return draft
}

// checkSummary sums up the checks on the head, and says whether there are any.
func (v *visit) checkSummary() (summary string, checked bool) {
	runs, err := v.api.Checks(v.r.Context(), user.Head(v.number()))
	var b strings.Builder
	for _, run := range runs {
		fmt.Fprintln(&b, run.GetID(), run.GetStatus(), run.GetExternalID())
	}
	return b.String(), err == nil && len(runs) > 0
}

// awaitChange returns once the checks have changed and come to rest. The page
// has no script with which to show an answer that comes after it has loaded.
func (v *visit) awaitChange(before string) {
	ctx, cancel := context.WithTimeout(v.r.Context(), patience)
	defer cancel()
	for last := before; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(glance):
		}
		now, checked := v.checkSummary()
		if checked && now != before && now == last {
			return
		}
		last = now
	}
}

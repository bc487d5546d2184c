package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"specwarrant/internal/sandbox"
	"specwarrant/internal/sandbox/user"
)

var limitCommands = map[string]command{
	// until-called 'PATH STATUS' waits for a call whose path ends that way.
	"until-called": func(w *world, args []string) error {
		matches := func(c sandbox.Call) bool { return strings.HasSuffix(fmt.Sprint(c.Path, " ", c.Status), args[0]) }
		for !slices.ContainsFunc(w.Calls(), matches) && w.ctx.Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		return w.ctx.Err()
	},

	// spend-writes opens exempt pull requests until one has to wait for its check. Later commands do not wait for the App.
	"spend-writes": func(w *world, _ []string) (err error) {
		w.hurried = true
		for i := 0; ; i++ {
			branch := fmt.Sprint("docs", i)
			_, err = w.Commit(sandbox.Commit{Login: "dev", Branch: branch, Files: map[string]string{"docs/" + branch + ".md": "Notes\n"}})
			w.ts.Check(err)
			w.pr, err = w.as("dev").Open(w.ctx, user.NewPull{Head: branch})
			w.ts.Check(err)
			for w.run("") == nil {
				if retrying.MatchString(w.metrics()) && w.run("") == nil {
					return nil
				}
				time.Sleep(20 * time.Millisecond)
			}
		}
	},
}

var retrying = regexp.MustCompile(`(?s)writes_remaining_ratio\S* 0\.05.*queue_depth{kind="pull",state="retrying"} [1-9]`)

func (w *world) metrics() string {
	req, err := http.NewRequestWithContext(w.ctx, http.MethodGet, w.AppURL()+"/metrics", nil)
	w.ts.Check(err)
	resp, err := http.DefaultClient.Do(req)
	w.ts.Check(err)
	body, err := io.ReadAll(resp.Body)
	w.ts.Check(err)
	w.ts.Check(resp.Body.Close())
	return string(body)
}

package scenarios

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"specwarrant/internal/sandbox/user"
)

const label = "spec-approved"

// The first argument of each is the account that acts.
var userCommands = map[string]command{
	// open WHO BRANCH [--draft] [--base=BRANCH] [--body=TEXT] opens the pull request that later commands are about.
	"open": func(w *world, args []string) (err error) {
		args, option := options(args)
		w.pr, err = w.as(args[0]).Open(w.ctx, user.NewPull{
			Head: args[1], Base: option("base"), Body: option("body"), Draft: option("draft") != "",
		})
		return err
	},
	// pr NUMBER turns to another pull request.
	"pr": func(w *world, args []string) (err error) {
		w.pr, err = strconv.Atoi(args[0])
		return err
	},
	"describe": func(w *world, args []string) error {
		return w.as(args[0]).Edit(w.ctx, w.pr, user.Edit{Body: new(lines(args[1]))})
	},
	"retarget": func(w *world, args []string) error { return w.as(args[0]).Edit(w.ctx, w.pr, user.Edit{Base: args[1]}) },
	"ready":    func(w *world, args []string) error { return w.as(args[0]).Ready(w.ctx, w.pr) },
	"close":    func(w *world, args []string) error { return w.as(args[0]).Close(w.ctx, w.pr) },
	"reopen":   func(w *world, args []string) error { return w.as(args[0]).Reopen(w.ctx, w.pr) },
	"enqueue":  func(w *world, args []string) error { return w.as(args[0]).Enqueue(w.ctx, w.pr) },
	"label":    func(w *world, args []string) error { return w.as(args[0]).Label(w.ctx, w.pr, label) },
	"unlabel":  func(w *world, args []string) error { return w.as(args[0]).Unlabel(w.ctx, w.pr, label) },
	"queue":    func(w *world, args []string) error { return w.as(args[0]).RequireMergeQueue(w.ctx) },
	"fork":     func(w *world, args []string) error { return only(w.as(args[0]).Fork(w.ctx)) },
	"changes":  func(w *world, args []string) error { return only(w.as(args[0]).RequestChanges(w.ctx, w.pr, args[1])) },

	// comment WHO TEXT sets $COMMENT to the comment's id.
	"comment": func(w *world, args []string) error {
		id, err := w.as(args[0]).Comment(w.ctx, w.pr, lines(args[1]))
		w.ts.Setenv("COMMENT", fmt.Sprint(id))
		return err
	},
	// approve WHO [COMMIT]
	"approve": func(w *world, args []string) error {
		return only(w.as(args[0]).Review(w.ctx, w.pr, user.Review{Event: "APPROVE", Commit: append(args, "")[1]}))
	},
	// review WHO EVENT TEXT sets $REVIEW to the review's id.
	"review": func(w *world, args []string) error {
		id, err := w.as(args[0]).Review(w.ctx, w.pr, user.Review{Event: args[1], Body: lines(args[2])})
		w.ts.Setenv("REVIEW", fmt.Sprint(id))
		return err
	},
	// dismiss WHO REVIEWER dismisses the reviewer's latest review that stands.
	"dismiss": func(w *world, args []string) error {
		reviews, err := w.as(args[0]).Reviews(w.ctx, w.pr)
		for _, r := range slices.Backward(reviews) {
			if r.GetUser().GetLogin() == args[1] && r.GetState() != "DISMISSED" {
				return w.as(args[0]).Dismiss(w.ctx, w.pr, r.GetID(), "On second thoughts")
			}
		}
		return fmt.Errorf("%s has no review: %w", args[1], err)
	},
	// click WHO BUTTON [RUN] presses a button on the check, or on an earlier run.
	"click": func(w *world, args []string) error {
		id := w.run("").GetID()
		if len(args) > 2 {
			id, _ = strconv.ParseInt(args[2], 10, 64)
		}
		return w.as(args[0]).Click(w.ctx, id, args[1])
	},
	// rerun WHO [--suite] [--ref=REF] asks for the check, or for all of the App's checks, again.
	"rerun": func(w *world, args []string) error {
		args, option := options(args)
		run := w.runOn(cmp.Or(option("ref"), user.Head(w.pr)), "")
		if option("suite") != "" {
			return w.as(args[0]).Do(w.ctx, http.MethodPost, fmt.Sprintf("check-suites/%d/rerequest", run.GetCheckSuite().GetID()), nil, nil)
		}
		return w.as(args[0]).Rerun(w.ctx, run.GetID())
	},
	// group sets $GROUP to the commit of the merge queue's first group.
	"group": func(w *world, _ []string) error {
		var reply struct {
			Repository struct {
				MergeQueue struct {
					Entries struct {
						Nodes []struct{ HeadCommit struct{ OID string } }
					}
				}
			}
		}
		const query = `{ repository(owner: "acme", name: "shop") { mergeQueue { entries(first: 1) { nodes { headCommit { oid } } } } } }`
		err := w.as("owner").GraphQL(w.ctx, query, nil, &reply)
		for _, entry := range reply.Repository.MergeQueue.Entries.Nodes {
			w.ts.Setenv("GROUP", entry.HeadCommit.OID)
		}
		return err
	},
	// merge WHO [METHOD]. The only refusal that "!" accepts is a rule's.
	"merge": func(w *world, args []string) error {
		_, err := w.as(args[0]).Merge(w.ctx, w.pr, append(args, "")[1])
		if user.Status(err) != http.StatusMethodNotAllowed {
			w.ts.Check(err)
		}
		return err
	},
	// api WHO METHOD PATH [JSON] prints the reply. A relative path lies under the repository.
	"api": func(w *world, args []string) error {
		var reply json.RawMessage
		if err := w.as(args[0]).Do(w.ctx, args[1], args[2], []byte(append(args, "")[3]), &reply); err != nil {
			return err
		}
		return w.print(string(reply))
	},
}

func only[T any](_ T, err error) error { return err }

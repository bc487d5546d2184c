package scenarios

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/go-github/v62/github"

	"specwarrant/internal/evidence/judge/judgetest"
	"specwarrant/internal/sandbox/user"
)

const modelKey = "sk-scenario-secret"

// scriptedModel gives each criterion the reply that a script last set for it, or for "*".
type scriptedModel struct {
	*judgetest.Server
	replies sync.Map
	counted int
}

func (m *scriptedModel) answer(c judgetest.Call) judgetest.Reply {
	for _, id := range []string{c.ID, "*"} {
		if script, ok := m.replies.Load(id); ok {
			return script.(judgetest.Script)(c)
		}
	}
	return judgetest.Status(http.StatusInternalServerError, "no reply is scripted")
}

// overloadedThrice outlasts the tries that any other fault gets.
func overloadedThrice(then judgetest.Reply) judgetest.Script {
	var calls atomic.Int32
	return func(judgetest.Call) judgetest.Reply {
		if calls.Add(1) <= 3 {
			return judgetest.Status(529, `{"error":{"type":"overloaded_error","message":"Overloaded"}}`)
		}
		return then
	}
}

// workflowRun takes the options that name a run off a command's arguments.
func workflowRun(w *world, args []string) (user.Run, []string) {
	run := user.Run{Head: w.pull().GetHead().GetSHA()}
	flags := flag.NewFlagSet("workflow", flag.ContinueOnError)
	flags.StringVar(&run.Workflow, "in", "", "")
	flags.BoolVar(&run.Rerun, "rerun", false, "")
	w.ts.Check(flags.Parse(args))
	return run, flags.Args()
}

var judgeCommands = map[string]command{
	// model ID pass FILE LINE [after-reading] | fail | unsure | junk | down | hang | overloaded-thrice
	"model": func(w *world, args []string) error {
		reply := map[string]judgetest.Reply{
			"fail": judgetest.Fail("then", "It only logs."), "unsure": judgetest.CannotTell("It depends on the database."),
			"junk": judgetest.Text("Looks good to me!"), "hang": judgetest.Hang(),
			"down": judgetest.Status(http.StatusUnauthorized, `{"error":{"message":"Bad key `+modelKey+`"}}`),
		}[args[1]]
		if args[1] == "pass" {
			line, err := strconv.Atoi(args[3])
			w.ts.Check(err)
			reply = judgetest.Pass(judgetest.Cite{File: args[2], Line: line})
		}
		script := judgetest.Turns(reply)
		if args[len(args)-1] == "after-reading" {
			script = judgetest.Turns(judgetest.Tool("read_file", fmt.Sprintf(`{"path": %q}`, args[2])), reply)
		}
		if args[1] == "overloaded-thrice" {
			script = overloadedThrice(judgetest.Fail("then", "It only logs."))
		}
		w.model.replies.Store(args[0], script)
		return nil
	},

	// asked N wants that many criteria put to the model since the last time, and prints the prompts.
	"asked": func(w *world, args []string) error {
		calls, asked := w.model.Calls(), 0
		for _, c := range calls[w.model.counted:] {
			if c.Turn == 1 {
				asked++
				w.ts.Check(w.print(string(c.Body)))
			}
		}
		w.model.counted = len(calls)
		if fmt.Sprint(asked) != args[0] {
			return fmt.Errorf("the model was asked %d times", asked)
		}
		return nil
	},

	// post APP NAME CONCLUSION [FILE] posts another App's run on the head, with the file as its JSON block.
	"post": func(w *world, args []string) error {
		run := github.CreateCheckRunOptions{Name: args[1], HeadSHA: w.pull().GetHead().GetSHA(), Status: new("in_progress")}
		if args[2] != "pending" {
			run.Status, run.Conclusion = new("completed"), &args[2]
		}
		if len(args) > 3 {
			run.Output = &github.CheckRunOutput{
				Title: &args[1], Summary: new("Results"), Text: new("```json\n" + w.ts.ReadFile(args[3]) + "```\n"),
			}
		}
		return only(w.as(args[0]).PostCheck(w.ctx, run))
	},

	// workflow [-in=WORKFLOW] [-rerun] queued|in_progress|action_required|success|failure|cancelled moves a run on the head.
	"workflow": func(w *world, args []string) error {
		run, args := workflowRun(w, args)
		return w.as("actions").SetWorkflow(w.ctx, run, args[0])
	},

	// upload-raw [-in=WORKFLOW] [-rerun] NAME FILE finishes a workflow on the head, with the file as an artifact that is no zip.
	"upload-raw": func(w *world, args []string) error {
		run, args := workflowRun(w, args)
		return w.as("actions").UploadTo(w.ctx, run, args[0], []byte(w.ts.ReadFile(args[1])))
	},

	// upload [-in=WORKFLOW] [-rerun] NAME FILE... finishes a workflow on the head, with the files as one artifact.
	"upload": func(w *world, args []string) error {
		run, args := workflowRun(w, args)
		var artifact bytes.Buffer
		archive := zip.NewWriter(&artifact)
		for _, name := range args[1:] {
			file, err := archive.Create(name)
			w.ts.Check(err)
			w.ts.Check(only(io.Copy(file, strings.NewReader(w.ts.ReadFile(name)))))
		}
		return errors.Join(archive.Close(), w.as("actions").UploadTo(w.ctx, run, args[0], artifact.Bytes()))
	},
}

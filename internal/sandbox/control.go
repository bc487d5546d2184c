package sandbox

import (
	"cmp"
	"io"
	"net/http"
	"slices"
	"strings"

	"specwarrant/internal/sandbox/gitdb"
)

// mountControls serves what GitHub offers only in a browser, or not at all.
func (s controlService) mountControls() {
	for pattern, handle := range map[string]func(*call) (any, error){
		"GET /_sandbox/faults":    func(*call) (any, error) { return s.Faults(), nil },
		"POST /_sandbox/faults":   s.router.changeFaults,
		"DELETE /_sandbox/faults": func(*call) (any, error) { s.SetFaults(Faults{}); return nil, nil },
		"GET /_sandbox/calls":     func(*call) (any, error) { return s.Calls(), nil },
		"DELETE /_sandbox/calls":  func(*call) (any, error) { s.ResetCalls(); return nil, nil },
		"GET /_sandbox/idle":      func(*call) (any, error) { return object{"idle": s.Idle()}, nil },
		"POST /_sandbox/commit":   s.serveCommit,
		"GET /_sandbox/buttons":   s.locked(s.listButtons),
		"POST /_sandbox/click":    s.locked(s.click),
		"POST /_sandbox/accounts": s.locked(s.createAccount),
		"POST /_sandbox/copilot":  s.locked(s.startCopilot),
		"POST /_sandbox/suspend":  s.locked(s.suspendOn),

		"POST /_sandbox/artifacts": s.locked(s.checkAPI.uploadArtifact),
		"POST /_sandbox/workflows": s.locked(s.checkAPI.setWorkflow),
		"GET /_sandbox/download":   s.locked(s.checkAPI.serveArtifact),
	} {
		s.mux.Handle(pattern, s.control(handle))
	}
}

func (s controlService) control(handle func(*call) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{r: r, query: r.URL.Query(), header: w.Header()}
		result, err := s.run(c, w, handle)
		reply := c.encode(result, err)
		w.Header().Set("Cache-Control", "no-store")
		s.router.send(w, c.status, reply)
	}
}

func (s controlService) run(c *call, w http.ResponseWriter, handle func(*call) (any, error)) (result any, err error) {
	c.body, err = io.ReadAll(http.MaxBytesReader(w, c.r.Body, maxBody))
	if err != nil {
		return nil, withStatus(http.StatusRequestEntityTooLarge, err)
	}
	c.who, err = s.auth.authenticate(c.r)
	if err != nil {
		return nil, err
	}
	return handle(c)
}

func (s controlService) locked(handle func(*call) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return handle(c)
	}
}

// Commit describes a commit that is made in memory and pushed.
type Commit struct {
	// Login is the author and pusher. Over HTTP it defaults to the caller.
	Login string `json:"login,omitempty"`
	// Repo defaults to acme/shop.
	Repo   string `json:"repo,omitempty"`
	Branch string `json:"branch"`
	// From is the parent, a branch or a SHA. It defaults to Branch, or to the
	// default branch if Branch is new.
	From    string `json:"from,omitempty"`
	Message string `json:"message,omitempty"`
	// Files maps the paths to write to their text.
	Files  map[string]string `json:"files,omitempty"`
	Delete []string          `json:"delete,omitempty"`
	// Force allows a commit that does not follow from the branch's tip.
	Force bool `json:"force,omitempty"`
	// OnlyPullRequest sends no push or check_suite webhook.
	OnlyPullRequest bool `json:"only_pull_request,omitempty"`
}

// Commit has the effects and refusals of a git push, without git. It returns
// the commit's SHA.
func (s *Server) Commit(c Commit) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	who, err := s.auth.actorNamed(c.Login)
	if err != nil {
		return "", err
	}
	r := s.repo(cmp.Or(c.Repo, Repo))
	if r == nil {
		return "", errNotFound
	}
	if err := cmp.Or(required("branch", c.Branch != ""), s.auth.authorize(who, r, need{"contents", true, roleWrite})); err != nil {
		return "", err
	}
	tip := r.branch(c.Branch)
	parent := cmp.Or(tip, r.branch(r.DefaultBranch))
	if c.From != "" {
		from := s.contentAPI.resolveAcross(r, c.From)
		if from == nil {
			return "", noCommit(c.From)
		}
		parent = from.Hash
	}
	if !c.Force && !tip.IsZero() && !r.db.Contains(parent, tip) {
		return "", unprocessable("Update is not a fast forward")
	}
	edits := make(map[string]gitdb.Entry, len(c.Files))
	for _, path := range c.Delete {
		edits[path] = gitdb.Entry{}
	}
	for path, content := range c.Files {
		edits[path] = r.db.File([]byte(content))
	}
	commit, err := s.contentAPI.commitFiles(r, who.login, parent, cmp.Or(c.Message, "Update "+c.Branch), edits)
	if err != nil {
		return "", err
	}
	if err := s.refAPI.push(who, refUpdate{repo: r, ref: heads + c.Branch, to: commit, quiet: c.OnlyPullRequest}); err != nil {
		return "", withStatus(http.StatusUnprocessableEntity, err)
	}
	return commit.String(), nil
}

func (s controlService) serveCommit(c *call) (any, error) {
	in := Commit{Login: c.who.login}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	sha, err := s.Commit(in)
	if err != nil {
		return nil, err
	}
	return c.created(object{"sha": sha})
}

func (s controlService) findRun(id int64) (*repo, *checkRun, error) {
	for _, r := range s.Repos {
		if run := r.runs[id]; run != nil {
			return r, run, nil
		}
	}
	return nil, nil, fail(http.StatusNotFound, "No check run has the id %d.", id)
}

// buttons are shown only once the run is complete.
func (run *checkRun) buttons() []Button {
	if run.Status != statusCompleted {
		return []Button{}
	}
	return append([]Button{}, run.Actions...)
}

func (s controlService) listButtons(c *call) (any, error) {
	_, run, err := s.findRun(number(c.query.Get("check_run_id")))
	if err != nil {
		return nil, err
	}
	return run.buttons(), nil
}

func (s controlService) click(c *call) (any, error) {
	var in struct {
		Run        int64 `json:"check_run_id"`
		Identifier string
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	r, run, err := s.findRun(in.Run)
	if err != nil {
		return nil, err
	}
	if err := s.auth.authorize(c.who, r, need{"checks", true, roleWrite}); err != nil {
		return nil, err
	}
	if offered := each(run.buttons(), func(b Button) string { return b.Identifier }); !slices.Contains(offered, in.Identifier) {
		return nil, unprocessable("This check run has no button %q. It offers %q.", in.Identifier, offered)
	}
	s.checkAPI.emitRun(r, c.who, run, payload{
		Action: "requested_action", RequestedAction: object{"identifier": in.Identifier}, onlyApp: run.suite.AppID,
	})
	return object{}, nil
}

// createAccount adds a user, a bot or an organization. An organization belongs
// to owner and has the App installed.
func (s controlService) createAccount(c *call) (any, error) {
	in := struct{ Login, Type string }{Type: typeUser}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	name, isBot := strings.CutSuffix(in.Login, "[bot]")
	if isBot {
		in.Type = typeBot
	} else if err := cmp.Or(required("type", in.Type != ""), oneOf(in.Type, typeUser, typeOrg)); err != nil {
		return nil, err
	}
	if name == "" || slugOf(name) != strings.ToLower(name) || s.account(in.Login) != nil {
		return nil, invalid("User", "login", "login must be unused, and made of letters, digits and single hyphens")
	}
	a := s.storage.addAccount(in.Login, in.Type)
	if a.Type == typeOrg {
		a.Admin = "owner"
		if app := s.mainApp(); app != nil {
			s.appAPI.install(app, a.Login, a.Admin)
		}
	}
	return c.created(a.json)
}

func (s controlService) suspendOn(c *call) (any, error) {
	in := struct {
		Account   string
		Suspended bool
	}{"acme", true}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	if app := s.mainApp(); app != nil {
		if installed := s.installationOn(app, in.Account); installed != nil {
			s.appAPI.suspend(installed, in.Suspended, "owner")
			return s.appAPI.installationView(installed), nil
		}
	}
	return nil, fail(http.StatusNotFound, "The App is not installed on %s.", in.Account)
}

package sandbox

import "encoding/json"

type runView struct {
	ID          int64   `json:"id"`
	NodeID      string  `json:"node_id"`
	Name        string  `json:"name"`
	HeadSHA     string  `json:"head_sha"`
	Status      string  `json:"status"`
	Conclusion  *string `json:"conclusion"`
	ExternalID  string  `json:"external_id"`
	StartedAt   stamp   `json:"started_at"`
	CompletedAt stamp   `json:"completed_at"`
	Output      struct {
		Title          *string `json:"title"`
		Summary        *string `json:"summary"`
		Text           *string `json:"text"`
		Annotations    int     `json:"annotations_count"`
		AnnotationsURL string  `json:"annotations_url"`
	} `json:"output"`
	Suite      *suiteView      `json:"check_suite"`
	App        json.RawMessage `json:"app"`
	Pulls      []pullRef       `json:"pull_requests"`
	URL        string          `json:"url"`
	HTMLURL    string          `json:"html_url"`
	DetailsURL string          `json:"details_url"`
}

// suiteView has only its id inside a REST check run.
type suiteView struct {
	ID int64 `json:"id"`
	*suiteDetail
}

type suiteDetail struct {
	NodeID     string          `json:"node_id"`
	HeadBranch *string         `json:"head_branch"`
	HeadSHA    string          `json:"head_sha"`
	Status     string          `json:"status"`
	Conclusion *string         `json:"conclusion"`
	Before     null            `json:"before"`
	After      string          `json:"after"`
	Pulls      []pullRef       `json:"pull_requests"`
	App        json.RawMessage `json:"app"`
	CreatedAt  stamp           `json:"created_at"`
	UpdatedAt  stamp           `json:"updated_at"`
	Runs       int             `json:"latest_check_runs_count"`
	HeadCommit *simpleCommit   `json:"head_commit,omitempty"`
	URL        string          `json:"url"`
	RunsURL    string          `json:"check_runs_url"`
}

type pullRef struct {
	ID     int64   `json:"id"`
	Number int     `json:"number"`
	URL    string  `json:"url"`
	Head   sideRef `json:"head"`
	Base   sideRef `json:"base"`
}

type sideRef struct {
	Ref  string  `json:"ref"`
	SHA  string  `json:"sha"`
	Repo repoRef `json:"repo"`
}

type repoRef struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	URL  string `json:"url"`
}

// pullRefs lists the open pull requests at commit. GitHub leaves out forks'.
func (r *repo) pullRefs(commit hash) []pullRef {
	here := repoRef{r.ID, r.Name, r.url}
	return each(filter(r.open, func(p *pull) bool { return p.Head == commit && p.headRepo == r }), func(p *pull) pullRef {
		return pullRef{p.ID, p.Number, p.url(), sideRef{p.HeadRef, p.Head.String(), here}, sideRef{p.BaseRef, p.Base.String(), here}}
	})
}

func (s checkService) runView(r *repo, run *checkRun) *runView {
	su := run.suite
	v := &runView{
		ID: run.ID, NodeID: nodeID("CR", run.ID), Name: run.Name, HeadSHA: su.Head.String(), Status: run.Status,
		Conclusion: orNull(run.Conclusion), ExternalID: run.ExternalID, StartedAt: stamp(run.Started),
		CompletedAt: stamp(run.Completed), Suite: &suiteView{ID: su.ID}, App: s.views.appJSON(su.AppID), Pulls: r.pullRefs(su.Head),
		URL: r.url + "/check-runs/" + itoa(run.ID), HTMLURL: r.web + "/runs/" + itoa(run.ID), DetailsURL: run.DetailsURL,
	}
	v.Output.Title, v.Output.Summary, v.Output.Text = orNull(run.Title), orNull(run.Summary), orNull(run.Text)
	v.Output.Annotations, v.Output.AnnotationsURL = len(run.Annotations), v.URL+"/annotations"
	return v
}

func (s checkService) suiteView(r *repo, su *suite) *suiteView {
	runs, api := su.runs(true), r.url+"/check-suites/"+itoa(su.ID)
	v := &suiteDetail{
		NodeID: nodeID("CS", su.ID), HeadBranch: orNull(su.Branch), HeadSHA: su.Head.String(), After: su.Head.String(),
		Status: statusQueued, Pulls: r.pullRefs(su.Head), App: s.views.appJSON(su.AppID),
		CreatedAt: stamp(su.Created), UpdatedAt: stamp(s.now()), Runs: len(runs), URL: api, RunsURL: api + "/check-runs",
	}
	if su.Rerequested {
		return &suiteView{su.ID, v}
	}
	if find(runs, func(run *checkRun) bool { return run.Status != statusCompleted }) != nil {
		v.Status = "in_progress"
	} else if failed := find(runs, func(run *checkRun) bool { return !run.passes() }); failed != nil {
		v.Status, v.Conclusion = statusCompleted, new(failed.Conclusion)
	} else if len(runs) > 0 {
		v.Status, v.Conclusion = statusCompleted, new("success")
	}
	return &suiteView{su.ID, v}
}

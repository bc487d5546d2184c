package sandbox

import (
	"cmp"
	"slices"
	"strings"

	graphql "github.com/graph-gophers/graphql-go"
)

type checkFilter struct {
	AppID                        *int32
	CheckName, CheckType, Status *string
}

type checkArgs struct {
	Window
	FilterBy *checkFilter
}

func (a checkArgs) runs(su *suite) []*checkRun {
	f := valueOr(a.FilterBy, checkFilter{})
	runs := filter(su.runs(valueOr(f.CheckType, "LATEST") == "LATEST"), func(run *checkRun) bool {
		return run.matches(valueOr(f.CheckName, ""), valueOr(f.Status, ""), int64(valueOr(f.AppID, 0)))
	})
	slices.Reverse(runs)
	return runs
}

type suiteNode struct {
	DatabaseID *wideInt
	App        *appNode
	// WorkflowRun is null, as the sandbox's workflow runs have no check runs.
	WorkflowRun *workflowRunNode

	in    *repoNode
	suite *suite
}

type appNode struct {
	DatabaseID *wideInt
	Slug, Name string
}

func (n *objectNode) CheckSuites(args checkArgs) (*connection[*suiteNode], error) {
	if err := n.in.g.may(n.in.r, "checks"); err != nil {
		return nil, err
	}
	f := valueOr(args.FilterBy, checkFilter{})
	suites := filter(n.in.r.Suites[n.hash], func(su *suite) bool {
		return cmp.Or(int64(valueOr(f.AppID, 0)), su.AppID) == su.AppID && (f.CheckName == nil || len(args.runs(su)) > 0)
	})
	return connect(args.Window, suites, n.in.suite)
}

func (n *repoNode) suite(su *suite) *suiteNode {
	a := n.g.s.app(su.AppID)
	return &suiteNode{DatabaseID: new(wideInt(su.ID)), App: &appNode{new(wideInt(a.ID)), a.Slug, a.Name}, in: n, suite: su}
}

func (n *suiteNode) CheckRuns(args checkArgs) (*connection[*runNode], error) {
	return connect(args.Window, args.runs(n.suite), n.in.run)
}

type runNode struct {
	DatabaseID                                   *wideInt
	Name, Status                                 string
	Conclusion, ExternalID, Title, Summary, Text *string
	StartedAt, CompletedAt                       *stamp
	DetailsURL                                   *text

	in  *repoNode
	run *checkRun
}

func (n *repoNode) run(run *checkRun) *runNode {
	return &runNode{
		new(wideInt(run.ID)), run.Name, strings.ToUpper(run.Status), orNull(strings.ToUpper(run.Conclusion)),
		orNull(run.ExternalID), orNull(run.Title), orNull(run.Summary), orNull(run.Text),
		stampOrNull(run.Started), stampOrNull(run.Completed), orNull(text(run.DetailsURL)), n, run,
	}
}

func (n *runNode) CheckSuite() *suiteNode               { return n.in.suite(n.run.suite) }
func (n *runNode) ToCheckRun() (*runNode, bool)         { return n, true }
func (n *runNode) ToStatusContext() (*statusNode, bool) { return nil, false }

type requiredArgs struct {
	PullRequestID     *graphql.ID
	PullRequestNumber *int32
}

func (n *runNode) IsRequired(args requiredArgs) (bool, error) {
	p := n.in.r.pull(int(valueOr(args.PullRequestNumber, 0)))
	if args.PullRequestID != nil {
		p = pullByID(n.in.r, *args.PullRequestID)
	}
	if p == nil {
		return false, unprocessable("A pull request ID or pull request number is required.")
	}
	return slices.ContainsFunc(p.repo.rulesFor(p.finalBase()), func(r rule) bool {
		return slices.ContainsFunc(r.Settings.Checks, n.run.answers)
	}), nil
}

type rollupNode struct {
	in   *repoNode
	runs []*checkRun
}

// StatusCheckRollup is null for a commit with no checks.
func (n *objectNode) StatusCheckRollup() (*rollupNode, error) {
	if err := n.in.g.may(n.in.r, "checks"); err != nil {
		return nil, err
	}
	runs := n.in.r.runsOn(n.hash, true)
	if len(runs) == 0 {
		return nil, nil
	}
	slices.Reverse(runs)
	return &rollupNode{n.in, runs}, nil
}

func (n *rollupNode) Contexts(w Window) (*connection[*runNode], error) {
	return connect(w, n.runs, n.in.run)
}

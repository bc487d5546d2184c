package page

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"

	"specwarrant/checks"
	"specwarrant/internal/format/claim"
)

// maxListed is the most pull requests, and the most changed files, that a page shows.
const maxListed = 100

func stateOf(p *github.PullRequest) badge {
	switch {
	case p.MergedAt != nil:
		return badge{"Merged", "merged"}
	case p.GetState() != "open":
		return badge{"Closed", "quiet"}
	case p.GetDraft():
		return badge{"Draft", "quiet"}
	}
	return badge{"Open", "good"}
}

func (v *visit) pullPath(number int) string { return fmt.Sprintf("/%s/pull/%d", v.Repo, number) }

type row struct {
	Pull *github.PullRequest
	Run  *github.CheckRun
}

type listView struct {
	Rows []row
	// Others are the organization's other repositories.
	Others      []string
	Git, API    string
	MaybeCutOff bool
}

func (v *visit) listPulls() error {
	var pulls []*github.PullRequest
	if err := v.get(fmt.Sprintf("pulls?state=all&per_page=%d", maxListed), &pulls); err != nil {
		return err
	}
	view := listView{Git: v.api.As("agent").GitURL(), API: v.api.URL + "/api/v3/repos/" + v.Repo, MaybeCutOff: len(pulls) == maxListed}
	// Open ones first.
	slices.SortStableFunc(pulls, func(a, b *github.PullRequest) int { return strings.Compare(b.GetState(), a.GetState()) })
	for _, p := range pulls {
		runs, err := v.latestRuns(p.GetHead().GetSHA())
		if err != nil {
			return err
		}
		view.Rows = append(view.Rows, row{p, append(runs, nil)[0]})
	}
	var repos []*github.Repository
	if err := v.get("/api/v3/orgs/"+path.Dir(v.Repo)+"/repos", &repos); err != nil && !isMissing(err) {
		return err
	}
	for _, r := range repos {
		if r.GetFullName() != v.Repo {
			view.Others = append(view.Others, r.GetFullName())
		}
	}
	v.Title = "Pull requests"
	return v.render(http.StatusOK, "list", view)
}

// remark is a comment or a review.
type remark struct {
	Anchor, Login, Did, Body string
	At                       github.Timestamp
}

type pullView struct {
	Pull    *github.PullRequest
	Checks  []checkView
	Files   []*github.CommitFile
	Claims  []*github.RepositoryCommit
	Remarks []remark
	// Banner tells how the visitor's last act went, and Draft is what they had typed.
	Banner banner
	Draft  string
	// Awaited is the key of an act that the App has yet to answer.
	Awaited string
	// Seen is the digest of the checks, while they are expected to change.
	Seen string
}

func (v *visit) showPull() error {
	view, err := v.loadPull()
	if err != nil {
		return err
	}
	var shown checkState
	for _, c := range view.Checks {
		shown = append(shown, c.Check.CheckRun)
	}
	last := v.outcomes.take(v.r.URL.Query().Get("after"), v.Path)
	view.Banner, view.Draft, v.HasReviewBox = last.banner, last.draft, true
	if last.sent != nil {
		var final bool
		view.Banner, final = last.sent.result(shown)
		if !final {
			view.Awaited = last.key
		}
	}
	if view.Awaited != "" || (!shown.finished() && view.Pull.GetState() == "open") {
		view.Seen = shown.digest()
	}
	return v.render(http.StatusOK, "pull", view)
}

func (v *visit) loadPull() (view pullView, err error) {
	view.Pull, err = v.api.Pull(v.r.Context(), v.number())
	if err != nil {
		return view, err
	}
	v.Title, v.Path = view.Pull.GetTitle(), v.pullPath(v.number())
	runs, err := v.latestRuns(view.Pull.GetHead().GetSHA())
	if err != nil {
		return view, err
	}
	for _, run := range runs {
		c, err := v.loadCheck(run)
		if err != nil {
			return view, err
		}
		view.Checks = append(view.Checks, checkView{v, c})
	}
	if err := v.get(fmt.Sprintf("pulls/%d/files?per_page=%d", v.number(), maxListed), &view.Files); err != nil {
		return view, err
	}
	view.Claims, err = v.claimHistory(view)
	if err != nil {
		return view, err
	}
	view.Remarks, err = v.remarks()
	return view, err
}

// claimHistory lists, oldest first, the commits to each claim that the pull
// request changes or its check names.
func (v *visit) claimHistory(view pullView) ([]*github.RepositoryCommit, error) {
	var paths []string
	for _, f := range view.Files {
		if path.Dir(f.GetFilename()) == claim.Dir {
			paths = append(paths, f.GetFilename())
		}
	}
	for _, c := range view.Checks {
		if report, err := checks.ParseReport(c.Check.GetOutput().GetText()); err == nil {
			for _, s := range report.Specs {
				paths = append(paths, claim.Path(s.ID))
			}
		}
	}
	slices.Sort(paths)
	var history []*github.RepositoryCommit
	for _, file := range slices.Compact(paths) {
		var commits []*github.RepositoryCommit
		query := url.Values{"sha": {view.Pull.GetHead().GetSHA()}, "path": {file}, "per_page": {"100"}}
		if err := v.get("commits?"+query.Encode(), &commits); err != nil {
			return nil, err
		}
		slices.Reverse(commits)
		history = append(history, commits...)
	}
	return history, nil
}

func (v *visit) remarks() ([]remark, error) {
	comments, err := v.api.Comments(v.r.Context(), v.number())
	if err != nil {
		return nil, err
	}
	reviews, err := v.api.Reviews(v.r.Context(), v.number())
	if err != nil {
		return nil, err
	}
	var all []remark
	for _, c := range comments {
		all = append(all, remark{
			fmt.Sprint("issuecomment-", c.GetID()), c.GetUser().GetLogin(), "commented", c.GetBody(), c.GetCreatedAt(),
		})
	}
	did := map[string]string{
		"APPROVED": "approved", "CHANGES_REQUESTED": "requested changes",
		"COMMENTED": "reviewed", "DISMISSED": "left a review, now dismissed",
	}
	for _, r := range reviews {
		anchor := fmt.Sprint("pullrequestreview-", r.GetID())
		all = append(all, remark{anchor, r.GetUser().GetLogin(), did[r.GetState()], r.GetBody(), r.GetSubmittedAt()})
	}
	slices.SortStableFunc(all, func(a, b remark) int { return a.At.Compare(b.At.Time) })
	return all, nil
}

package sandbox

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// enterpriseVersion decides which queries gh sends: from this release on it
// asks for no classic projects, and until the next for no advanced search.
const enterpriseVersion = "3.17.0"

func getMeta(*call) (any, error) {
	return object{"verifiable_password_authentication": false, "installed_version": enterpriseVersion}, nil
}

var searchTerm = regexp.MustCompile(`(-?)(?:([a-z-]+):)?("[^"]*"|\S+)`)

// Search finds pull requests that meet every term, the newest first.
func (*root) Search(ctx context.Context, args struct {
	Window
	Query, Type string
},
) (*connection[*pullNode], error) {
	g := enter(ctx, false)
	var pulls []*pull
	for _, r := range g.s.Repos {
		if g.may(r, "pull_requests") == nil {
			pulls = append(pulls, g.c.faults.allAsSeen(r.Pulls)...)
		}
	}
	for _, term := range searchTerm.FindAllStringSubmatch(args.Query, -1) {
		negated, qualifier, value := term[1] != "", term[2], strings.Trim(term[3], `"`)
		matches := g.matcher(qualifier, value)
		if matches == nil {
			return nil, unprocessable("The sandbox cannot search by %s", term[0])
		}
		pulls = filter(pulls, func(p *pull) bool { return matches(p) != negated })
	}
	slices.SortStableFunc(pulls, func(a, b *pull) int { return a.Created.Compare(b.Created) })
	slices.Reverse(pulls)
	return connect(args.Window, pulls, func(p *pull) *pullNode { return (&repoNode{g, p.repo}).pull(p) })
}

var searchStates = map[string]func(*pull) bool{
	"pr":          func(*pull) bool { return true },
	"open":        (*pull).isOpen,
	"closed":      func(p *pull) bool { return !p.isOpen() },
	"merged":      func(p *pull) bool { return !p.Merged.IsZero() },
	"unmerged":    func(p *pull) bool { return p.Merged.IsZero() },
	"draft":       func(p *pull) bool { return p.Draft },
	"draft:true":  func(p *pull) bool { return p.Draft },
	"draft:false": func(p *pull) bool { return !p.Draft },
}

// matcher is nil for a term that the sandbox does not know.
func (g *graph) matcher(qualifier, value string) func(*pull) bool {
	login := value
	if app, ok := strings.CutPrefix(value, "app/"); ok {
		login = app + "[bot]"
	} else if value == "@me" {
		login = g.c.who.login
	}
	isLogin := func(other string) bool { return strings.EqualFold(other, login) }
	switch qualifier {
	case "":
		return func(p *pull) bool {
			return strings.Contains(strings.ToLower(p.Title+"\n"+p.Body), strings.ToLower(value))
		}
	case "is", "state", "type":
		return searchStates[value]
	case "draft":
		return searchStates["draft:"+value]
	case "repo":
		return func(p *pull) bool { return strings.EqualFold(p.repo.fullName(), value) }
	case "base":
		return func(p *pull) bool { return p.BaseRef == value }
	case "head":
		return func(p *pull) bool { return strings.HasPrefix(p.HeadRef, value) }
	case "label":
		return func(p *pull) bool { return slices.Contains(p.Labels, p.repo.Labels[strings.ToLower(value)]) }
	case "author":
		return func(p *pull) bool { return isLogin(p.Author) }
	case "review-requested":
		inTeam := func(t *team) bool { return slices.ContainsFunc(g.s.members(t), isLogin) }
		return func(p *pull) bool {
			return slices.ContainsFunc(p.Reviewers, isLogin) || slices.ContainsFunc(g.s.reviewAPI.reviewTeams(p), inTeam)
		}
	}
	return nil
}

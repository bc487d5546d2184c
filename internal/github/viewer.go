package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"specwarrant/internal/record/ledger"
)

// readableBatch is how many repositories one query asks about. It costs one point.
const readableBatch = 100

// Person returns the token's owner. A token that is no person's, such as an installation's, is an ErrToken.
func (c *Caller) Person(ctx context.Context) (ledger.Actor, error) {
	var person account
	_, err := c.api.get(ctx, "user", &person)
	switch {
	case Denied(err):
		err = fmt.Errorf("%w: %w", ErrToken, err)
	case err == nil && person.ID == 0:
		err = errIncomplete
	}
	return person.actor(), err
}

// Teams returns those of the token's owner and their parents, as "org/slug" in lower case and in order.
// With an error it returns those read so far.
func (c *Caller) Teams(ctx context.Context) ([]string, error) {
	type team struct {
		Slug         string
		Parent       struct{ Slug string }
		Organization account
	}
	teams, err := list[team](ctx, c.api, "user/teams")
	var names []string
	for _, t := range teams {
		names = append(names, strings.ToLower(t.Organization.Login+"/"+t.Slug))
	}
	for _, t := range teams {
		parent := strings.ToLower(t.Organization.Login + "/" + t.Parent.Slug)
		if err != nil || t.Parent.Slug == "" || slices.Contains(names, parent) {
			continue
		}
		var above []string
		above, err = c.api.teamAndParents(ctx, t.Organization.Login, t.Parent.Slug)
		names = append(append(names, parent), above...)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// ViewerAccess is what the owner of a token may do in a repository.
type ViewerAccess struct{ Read, Write, Admin bool }

type accessNode struct {
	DatabaseID       int64
	ViewerPermission string
}

func (n accessNode) accessTo(repo Repository) ViewerAccess {
	if repo.ID == 0 || n.DatabaseID != repo.ID {
		return ViewerAccess{}
	}
	role := n.ViewerPermission
	return ViewerAccess{Read: true, Write: role == "ADMIN" || role == "MAINTAIN" || role == "WRITE", Admin: role == "ADMIN"}
}

// Access returns the token's access to each repository. Where a name has passed
// to another repository, there is none. Listing the App's installations would take fewer
// bytes, but works only with the App's own user tokens.
func (c *Caller) Access(ctx context.Context, repos []Repository) ([]ViewerAccess, error) {
	access := make([]ViewerAccess, len(repos))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for from := 0; from < len(repos); from += readableBatch {
		batch := repos[from:min(from+readableBatch, len(repos))]
		g.Go(func() error {
			document, vars := readableQuery(batch)
			data, err := graphDespite[map[string]accessNode](ctx, c.api, document, vars, (*graphError).hidesRepository)
			for i, repo := range batch {
				access[from+i] = data[repoAlias(i)].accessTo(repo)
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("ask which repositories can be read: %w", err)
	}
	return access, nil
}

// hidesRepository is GitHub's no to one repository. Single sign-on and IP allow lists answer FORBIDDEN.
func (e *graphError) hidesRepository() bool {
	return len(e.Path) == 1 && (e.Type == "NOT_FOUND" || e.Type == "FORBIDDEN")
}

func readableQuery(repos []Repository) (string, variables) {
	var params, fields []string
	vars := variables{}
	for i, repo := range repos {
		alias := repoAlias(i)
		vars[alias+"owner"], vars[alias] = repo.Owner, repo.Name
		params = append(params, fmt.Sprintf("$%[1]sowner: String!, $%[1]s: String!", alias))
		fields = append(fields, fmt.Sprintf("%[1]s: repository(owner: $%[1]sowner, name: $%[1]s) { databaseId viewerPermission }", alias))
	}
	return "query Readable(" + strings.Join(params, ", ") + ") {\n" + strings.Join(fields, "\n") + "\n}", vars
}

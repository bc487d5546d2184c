package github

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

const defaultTipQuery = `query DefaultTip($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { ...repo }
  ` + floorField + `
}` + repoFragments

// DefaultTip is where a repository's default branch stands.
type DefaultTip struct {
	// URL is the repository's page. Branch and Commit are empty while it has no commit.
	URL, Branch, Commit string
	Floor               Floor
}

// DefaultTip takes one call. It returns ErrNotFound if the name now leads to another repository.
func (r *Repo) DefaultTip(ctx context.Context) (DefaultTip, error) {
	data, err := query[repoNode](ctx, r.repoClient, defaultTipQuery, variables{})
	if err == nil && data.Repository.DatabaseID != r.ID {
		err = ErrNotFound
	}
	if err != nil {
		return DefaultTip{}, fmt.Errorf("read the default branch of %s: %w", r.Repository, err)
	}
	ref := data.Repository.DefaultBranchRef
	return DefaultTip{URL: data.Repository.URL, Branch: ref.Name, Commit: ref.Target.OID, Floor: data.Floor.floor(r.Installation)}, nil
}

// Place is a path at a commit.
type Place struct{ Commit, Path string }

// BlobsAt returns the id of the file at each place that holds one. It takes a call for each hundred, where Tree takes one a commit.
func (r gitClient) BlobsAt(ctx context.Context, places []Place) (map[Place]string, error) {
	found := make(map[Place]string, len(places))
	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(fanOut)
	for batch := range slices.Chunk(places, blobsPerCall) {
		g.Go(func() error {
			vars := variables{}
			for i, p := range batch {
				vars[blobAlias(i)] = p.Commit + ":" + p.Path
			}
			data, err := query[map[string]objectNode](ctx, r.repoClient, placesQuery(len(batch)), vars)
			if err != nil {
				return fmt.Errorf("find files of %s: %w", r.Repository, err)
			}
			mu.Lock()
			defer mu.Unlock()
			for i, p := range batch {
				if n := (*data.Repository)[blobAlias(i)]; n.Type == "Blob" {
					found[p] = n.OID
				}
			}
			return nil
		})
	}
	return found, g.Wait()
}

// placesQuery asks for the objects at n places. Place i has the variable and the alias blobAlias(i).
func placesQuery(n int) string {
	var params, fields strings.Builder
	for i := range n {
		fmt.Fprintf(&params, ", $%s: String!", blobAlias(i))
		fmt.Fprintf(&fields, "    %[1]s: object(expression: $%[1]s) { __typename oid }\n", blobAlias(i))
	}
	return "query Places($owner: String!, $name: String!" + params.String() + ") {\n  repository(owner: $owner, name: $name) {\n" +
		fields.String() + "  }\n}"
}

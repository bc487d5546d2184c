package github

import (
	"context"
	"fmt"
	"strings"
)

// Where the owner's .github repository may hold the floor, in order.
const (
	floorNested = ".github/specwarrant.yml"
	floorTop    = "specwarrant.yml"
)

// Floor is the policy file in the owner's .github repository. GitHub shows a
// private one only if the App is installed on it.
type Floor struct {
	// Blob is empty when there is no floor. It is read through Repo.
	Blob string
	Path string
	Repo Repository
}

type nameNode struct {
	DatabaseID int64
	Name       string
	Owner      struct{ Login string }
}

func (n nameNode) repository(installation int64) Repository {
	if n.DatabaseID == 0 {
		return Repository{}
	}
	return Repository{ID: n.DatabaseID, Installation: installation, Owner: n.Owner.Login, Name: n.Name}
}

type refNode struct {
	Name   string
	Target objectNode
}

type repoNode struct {
	nameNode
	URL              string
	DefaultBranchRef refNode
}

func (n repoNode) name() nameNode { return n.nameNode }

type floorNode struct {
	nameNode
	Nested, Top objectNode
}

func (n *floorNode) floor(installation int64) Floor {
	switch {
	case n == nil:
		return Floor{}
	case n.Nested.Type == "Blob":
		return Floor{Blob: n.Nested.OID, Path: floorNested, Repo: n.repository(installation)}
	case n.Top.Type == "Blob":
		return Floor{Blob: n.Top.OID, Path: floorTop, Repo: n.repository(installation)}
	}
	return Floor{}
}

// queryFloor is query for a document that also reads the floor. A
// repository can be renamed or transferred, so it checks that the name still
// leads to the same id, and reads again if the owner has changed.
func queryFloor[T interface{ name() nameNode }](ctx context.Context, r *Repo, document string, vars variables) (inRepository[T], error) {
	data, err := query[T](ctx, r.repoClient, document, vars)
	if err != nil {
		return data, err
	}
	now := (*data.Repository).name().repository(r.Installation)
	if now.ID != r.ID {
		return data, fmt.Errorf("the name %s has passed from repository %d to %d", r.Repository, r.ID, now.ID)
	}
	if !strings.EqualFold(now.Owner, r.Owner) {
		return query[T](ctx, r.app.Repo(now).repoClient, document, vars)
	}
	return data, nil
}

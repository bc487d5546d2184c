package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hmarr/codeowners"

	"specwarrant/internal/sandbox/gitdb"
)

const maxCodeowners = 3 << 20

type ownersFile struct {
	path   string
	lines  []ownersLine
	errors []object
}

// ownersLine holds only the owners that GitHub would assign.
type ownersLine struct {
	rule  codeowners.Rule
	users []*account
	teams []*team
}

// readOwners returns nil if the commit has no CODEOWNERS.
func (s ruleService) readOwners(r *repo, commit *gitdb.Commit) *ownersFile {
	for _, path := range []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"} {
		data, ok := r.db.Blob(r.db.Find(commit.Tree, path).Hash)
		if !ok {
			continue
		}
		file := &ownersFile{path: path, errors: []object{}}
		if len(data) < maxCodeowners {
			for i, source := range strings.Split(string(data), "\n") {
				s.readOwnersLine(r, file, i+1, strings.TrimSpace(source))
			}
		}
		return file
	}
	return nil
}

func (s ruleService) readOwnersLine(r *repo, file *ownersFile, number int, source string) {
	report := func(kind string, column int) {
		file.errors = append(file.errors, object{
			"line": number, "column": column, "kind": kind, "source": source, "suggestion": nil, "path": file.path,
			"message": fmt.Sprintf("%s on line %d:\n\n  %s\n  %*s", kind, number, source, column, "^"),
		})
	}
	parsed, err := codeowners.ParseFile(strings.NewReader(source))
	if err != nil && strings.Contains(err.Error(), "owner") {
		report("Invalid owner", strings.IndexAny(source, " \t")+2)
	} else if err != nil {
		report("Invalid pattern", 1)
	}
	for _, rule := range parsed {
		line := ownersLine{rule: rule}
		for _, owner := range rule.Owners {
			org, slug, _ := strings.Cut(owner.Value, "/")
			if t := s.team(org, slug); t != nil && r.TeamRoles[t.ID] >= roleWrite {
				line.teams = append(line.teams, t)
			} else if a := s.account(loginOf(owner.Value)); a != nil && a.Type == typeUser && s.auth.role(r, a.Login) >= roleWrite {
				line.users = append(line.users, a)
			} else {
				report("Unknown owner", strings.Index(source, owner.String())+1)
			}
		}
		file.lines = append(file.lines, line)
	}
}

func (s ruleService) listOwnerErrors(c *call) (any, error) {
	if commit := c.repo.resolve(c.query.Get("ref")); commit != nil {
		if file := s.readOwners(c.repo, commit); file != nil {
			return object{"errors": file.errors}, nil
		}
	}
	return nil, errNotFound
}

// requestOwners asks the owners of p's files for a review, unless p is a draft.
func (s ruleService) requestOwners(p *pull, who actor) {
	if p.Draft {
		return
	}
	file := s.readOwners(p.repo, p.repo.db.Commit(p.Base))
	if file == nil {
		return
	}
	for _, change := range p.changes() {
		for _, line := range slices.Backward(file.lines) {
			if matched, err := line.rule.Match(change.Path); matched && err == nil {
				s.reviewAPI.request(p, who, line.users, line.teams)
				break
			}
		}
	}
}

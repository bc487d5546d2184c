package sandbox

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"
)

// token is an installation's. With no Permissions it has the App's, and with no Repos it reaches all of the account's.
type token struct {
	Installation int64
	Expires      time.Time
	Permissions  map[string]string
	Repos        []int64
}

func (t token) reaches(r *repo) bool { return len(t.Repos) == 0 || slices.Contains(t.Repos, r.ID) }

func (s appService) createToken(c *call) (any, error) {
	in, err := s.namedInstallation(c)
	if err != nil {
		return nil, err
	}
	if !in.Suspended.IsZero() {
		return nil, errSuspended
	}
	t, err := s.narrowedToken(c, in)
	if err != nil {
		return nil, err
	}
	secret := fmt.Sprintf("ghs_%d_%s%s", in.AppID, rand.Text(), rand.Text())
	s.Tokens[secret] = t
	selection := "all"
	if len(t.Repos) > 0 {
		selection = "selected"
	}
	return c.created(object{
		"token": secret, "expires_at": stamp(t.Expires), "permissions": t.Permissions, "repository_selection": selection,
	})
}

// narrowedToken refuses the whole request if any part of it goes beyond the installation.
func (s appService) narrowedToken(c *call, in *installation) (token, error) {
	var asked struct {
		Permissions map[string]string
		Names       []string `json:"repositories"`
		IDs         []int64  `json:"repository_ids"`
	}
	if err := c.decode(&asked); err != nil {
		return token{}, err
	}
	granted := c.who.app.Permissions
	t := token{Installation: in.ID, Expires: time.Now().Add(time.Hour), Permissions: granted}
	for name, level := range asked.Permissions {
		if !(need{permission: name, write: level != "read"}).metBy(granted) {
			return token{}, unprocessable("The permissions requested are not granted to this installation.")
		}
	}
	if len(asked.Permissions) > 0 {
		t.Permissions = map[string]string{"metadata": "read"}
		maps.Copy(t.Permissions, asked.Permissions)
	}
	repos := each(asked.IDs, s.repoByID)
	for _, name := range asked.Names {
		repos = append(repos, s.repo(in.Account+"/"+name))
	}
	for _, r := range repos {
		if r == nil || r.Owner != in.Account {
			return token{}, unprocessable(
				"There is at least one repository that does not exist or is not accessible to the parent installation.")
		}
		t.Repos = append(t.Repos, r.ID)
	}
	return t, nil
}

package gate

import (
	"slices"
	"strings"

	"specwarrant/internal/record/ledger"
)

// people says who an account is today, and what it may decide on this pull request.
type people struct {
	facts     *Facts
	authority authority
}

// access is an account's access today. A login that has passed to someone else gives none.
func (p people) access(a ledger.Actor) User {
	if u, _ := p.authority.user(a.Login); u.ID == a.ID && a.ID != 0 {
		return u
	}
	return User{}
}

func (p people) isApp(a ledger.Actor) bool    { return a.ID != 0 && a.ID == p.facts.App.ID }
func (p people) isAuthor(a ledger.Actor) bool { return a.ID == p.facts.Pull.Author.ID }

func (p people) isAgent(a ledger.Actor) bool {
	return !p.isApp(a) && (a.Bot || named(p.facts.Policy.Agents, a.Login))
}

// whyNotWriter says why an account is not a person with write access. It is empty if it is one.
func (p people) whyNotWriter(a ledger.Actor, viaApp bool) string {
	switch {
	case a.ID == 0:
		return "GitHub does not say who did this"
	case a.Bot || p.isAgent(a):
		return "only a person can decide, and " + a.Login + " is a bot or a listed agent"
	case viaApp:
		return "this came through an App, and a person must decide on GitHub itself"
	case !p.access(a).Write:
		return "this needs write access, which " + a.Login + " lacks"
	}
	return ""
}

// whyNotApprover is whyNotWriter for what an author may not do to their own pull request.
func (p people) whyNotApprover(a ledger.Actor, viaApp bool) string {
	why := p.whyNotWriter(a, viaApp)
	if why == "" && !p.eligible(a) {
		return "the author cannot decide on their own pull request, unless the policy sets `approval.allow_self`"
	}
	return why
}

// eligible reports whether someone known to have write access can approve here.
func (p people) eligible(a ledger.Actor) bool {
	person := a.ID != 0 && !a.Bot && !p.isAgent(a)
	return person && (!p.isAuthor(a) || p.facts.Policy.Approval.AllowSelf)
}

// owner is what a name in CODEOWNERS or in the policy stands for.
type owner struct {
	members []ledger.Actor
	// valid is false for a name without write access of its own, which stands for nobody, as on GitHub.
	valid bool
	// known is false on a checkout.
	known bool
}

func (p people) resolve(name string) owner {
	if !strings.HasPrefix(name, "@") {
		_, known := p.authority.user("")
		return owner{known: known}
	}
	if strings.Contains(name, "/") {
		t, known := p.authority.team(name)
		if !t.Write {
			return owner{known: known}
		}
		return owner{members: t.Members, valid: true, known: known}
	}
	u, known := p.authority.user(name)
	if !u.Write {
		return owner{known: known}
	}
	return owner{members: []ledger.Actor{u.Actor}, valid: true, known: known}
}

// isAmong reports whether any of the names stands for the account. No names stand for the repository's admins.
func (p people) isAmong(names []string, a ledger.Actor) bool {
	if len(names) == 0 {
		return p.access(a).Admin
	}
	return slices.ContainsFunc(names, func(name string) bool { return hasActor(p.resolve(name).members, a) })
}

func (p people) isOverrider(a ledger.Actor) bool {
	lists := p.facts.Policy.Overriders
	return len(lists) > 0 && !slices.ContainsFunc(lists, func(names []string) bool { return !p.isAmong(names, a) })
}

func hasActor(actors []ledger.Actor, a ledger.Actor) bool {
	return slices.ContainsFunc(actors, func(other ledger.Actor) bool { return other.ID == a.ID })
}

// named reports whether login is in a list whose names may start with "@".
func named(list []string, login string) bool {
	isLogin := func(name string) bool { return strings.EqualFold(strings.TrimPrefix(name, "@"), login) }
	return login != "" && slices.ContainsFunc(list, isLogin)
}

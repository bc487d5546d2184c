package gate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"specwarrant/internal/change"
	"specwarrant/internal/format/owners"
)

// needs is a set of the things that a route can ask for.
type needs uint8

const (
	needApproval needs = 1 << iota
	needCoverage
	needReview
)

func (n needs) has(other needs) bool { return n&other != 0 }

func (n needs) String() string {
	switch n {
	case needApproval:
		return "approval"
	case needCoverage:
		return "coverage"
	default:
		return "review"
	}
}

func (n needs) route() Route {
	switch {
	case n.has(needApproval):
		return Approve
	case n.has(needCoverage):
		return Verify
	case n.has(needReview):
		return Review
	}
	return Exempt
}

func (p Policy) needsOf(r Route) needs {
	switch {
	case r == Exempt:
		return 0
	case r == Review:
		return needReview
	case r == Verify:
		return needCoverage
	case p.Coverage.Review:
		return needApproval | needCoverage | needReview
	}
	return needApproval | needCoverage
}

// matches reports whether a glob, or a folder that it names, covers file.
func matches(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.Trim(change.CleanPath(glob), "/")
		if ok, _ := doublestar.Match(glob, file); ok {
			return true
		}
		name := path.Base(glob)
		if strings.Contains(name[1:], ".") {
			return false
		}
		return strings.HasPrefix(file, glob+"/") || !strings.ContainsAny(name, "*?[{") && doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

func (r Rule) covers(file string) bool {
	return (len(r.Paths) == 0 || matches(r.Paths, file)) && !matches(r.Except, file)
}

// CountsLines reports whether a rule's max_lines could apply to the file.
func (p Policy) CountsLines(file string) bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.MaxLines > 0 && r.covers(file) })
}

// guarded reports whether a file steers the gate, CI or an agent. Letter case
// is ignored because some file systems ignore it.
func guarded(file string) bool {
	lower := strings.ToLower(file)
	return lower == ".github/specwarrant.yml" || lower == "specwarrant.yml" || lower == ".github/copilot-instructions.md" ||
		slices.ContainsFunc(owners.Paths, func(p string) bool { return strings.EqualFold(p, file) }) ||
		slices.Contains([]string{"claude.md", "claude.local.md", "agents.md"}, path.Base(lower)) ||
		strings.HasPrefix(lower, ".github/workflows/") || strings.Contains("/"+lower+"/", "/.claude/")
}

// fallback is the route of a file that no rule matches, and its reason.
func fallback(file string, otherwise Route, name string) (Route, string) {
	lower := strings.ToLower(file)
	ext := path.Ext(lower)
	stem := strings.TrimSuffix(path.Base(lower), ext)
	markdown := ext == ".md" || ext == ".markdown"
	if markdown {
		stem, _, _ = strings.Cut(stem, ".") // README.ja.md
	}
	// With no extension, a name in lower case is as likely a script's.
	script := ext == "" && path.Base(file) == stem && path.Base(path.Dir(file)) != "debian"
	prose := markdown || !script && slices.Contains([]string{"", ".txt", ".rst", ".adoc"}, ext)
	switch {
	case guarded(file):
		return Review, ruleGuarded
	case prose && (stem == "readme" || stem == "changelog"), markdown && strings.HasPrefix(file, "docs/"):
		return Exempt, "built-in: documentation"
	case markdown:
		return Review, "built-in: Markdown"
	}
	return otherwise, name
}

const (
	ruleGuarded = "built-in: guarded file"
	ruleDefault = "default_route"
)

// RouteOf routes one code file as if nothing were known of its pull request.
func RouteOf(p Policy, file string) FileRoute {
	r := router{policy: p, holds: make([]bool, len(p.Rules))}
	for i, rule := range p.Rules {
		r.holds[i] = len(rule.Types)+len(rule.Actors)+rule.MaxLines == 0
	}
	return r.route(file)
}

// router routes the files of one pull request.
type router struct {
	policy Policy
	// holds says, for each rule, whether the pull request meets its conditions.
	holds []bool
	// noSpec is true when an approver lowered the default route.
	noSpec bool
	// raise says why all that is not exempt goes to approve, if it does.
	raise string
	// reasons collects the first file behind each need and rule.
	reasons []Need
}

func (r *router) route(file string) FileRoute {
	f := FileRoute{Path: file}
	floored := false
	for i, rule := range r.policy.Rules {
		switch {
		case !rule.covers(file):
		case r.holds[i]:
			f.matched, floored = append(f.matched, rule), floored || rule.Floor
			r.apply(&f, rule.Route, rule.Name)
		default:
			f.Unless = append(f.Unless, rule.Name)
		}
	}
	if len(f.matched) == 0 {
		r.applyDefault(&f, r.policy.DefaultRoute, ruleDefault)
	}
	if r.policy.FloorRoute != "" && !floored {
		r.applyDefault(&f, r.policy.FloorRoute, "the organization's default_route")
	}
	if guarded(file) {
		r.apply(&f, Review, ruleGuarded)
	}
	if r.raise != "" && f.boundBySpec() {
		r.apply(&f, Approve, r.raise)
	}
	f.Route = f.needs.route()
	return f
}

// boundBySpec reports whether a spec's declared risk and paths hold for the
// file. Only a rule that exempts it, or its being documentation, frees it.
func (f FileRoute) boundBySpec() bool {
	return f.needs != 0 || slices.Contains(f.Rules, ruleDefault)
}

func (r *router) applyDefault(f *FileRoute, route Route, name string) {
	route, name = fallback(f.Path, route, name)
	if r.noSpec && r.policy.needsOf(route).has(needCoverage) {
		route, name = Review, "no-spec"
	}
	r.apply(f, route, name)
}

func (r *router) apply(f *FileRoute, route Route, rule string) {
	if !slices.Contains(f.Rules, rule) {
		f.Rules = append(f.Rules, rule)
	}
	n := r.policy.needsOf(route)
	f.needs |= n
	r.because(n, rule, f.Path)
}

func (r *router) because(n needs, rule, file string) {
	for _, one := range []needs{needApproval, needCoverage, needReview} {
		if n.has(one) && !slices.ContainsFunc(r.reasons, func(o Need) bool { return o.Need == one.String() && o.Rule == rule }) {
			r.reasons = append(r.reasons, Need{Need: one.String(), Rule: rule, File: file})
		}
	}
}

// meets reports whether the pull request meets a rule's conditions.
func (j *judgement) meets(rule Rule, v *view) bool {
	if len(rule.Types) > 0 {
		live := v.live()
		if len(live) == 0 {
			return false
		}
		typed := func(s *standing) bool { return slices.Contains(rule.Types, s.Order.Type) }
		// One spec is enough to bring a stricter rule in; all must agree to a laxer one.
		strict := rule.Route == Approve
		if strict && !slices.ContainsFunc(live, typed) || !strict && slices.ContainsFunc(live, func(s *standing) bool { return !typed(s) }) {
			return false
		}
	}
	if len(rule.Actors) > 0 && !j.soleActor(rule.Actors) {
		return false
	}
	if rule.MaxLines == 0 {
		return true
	}
	lines := 0
	for _, f := range v.Code {
		if rule.covers(f.Path) {
			if lines += f.Lines; f.Lines < 0 || lines > rule.MaxLines {
				return false
			}
		}
	}
	return true
}

// soleActor reports whether one of logins opened the pull request and made every push.
func (j *judgement) soleActor(logins []string) bool {
	if j.Local || !named(logins, j.Pull.Author.Login) || len(j.Pushes) == 0 {
		return false
	}
	for _, p := range j.Pushes {
		if p.By.ID != j.Pull.Author.ID && !j.isApp(p.By) {
			return false
		}
	}
	return true
}

// named reports whether login is in a list whose names may start with "@".
func named(list []string, login string) bool {
	return login != "" && slices.ContainsFunc(list, func(name string) bool { return strings.EqualFold(strings.TrimPrefix(name, "@"), login) })
}

func byNeed(a, b Need) int { return cmp.Compare(a.Need, b.Need) }

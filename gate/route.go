package gate

import (
	"path"
	"slices"
	"strings"

	"specwarrant/internal/change"
	"specwarrant/internal/format/glob"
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

func (r Rule) matchesPath(file string) bool {
	return (len(r.Paths) == 0 || glob.Match(r.Paths, file)) && !glob.Match(r.Except, file)
}

func (r Rule) matchesContent(f change.File) bool { return r.Changes != ChangesAPI || !f.SameAPI }

// ComparesAPI reports whether a rule's changes: api could apply to the file.
func (p Policy) ComparesAPI(file string) bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Changes == ChangesAPI && r.matchesPath(file) })
}

// CountsLines reports whether a rule's max_lines or min_lines could apply to the file.
func (p Policy) CountsLines(file string) bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return (r.MaxLines > 0 || r.MinLines > 0) && r.matchesPath(file) })
}

// cause is a rule, of the policy or built in, that gives a file a route.
type cause struct {
	name string
	// isDefault is true for the repository's or the organization's default_route.
	isDefault bool
	// lowerable is true for a default route, and for a rule with no_spec.
	lowerable bool
	// floor is true for a rule of the organization.
	floor bool
}

func causeOf(r Rule) cause { return cause{name: r.Name, lowerable: r.NoSpec, floor: r.Floor} }

// label names a cause in a sentence, and says when it is the organization's.
func (c cause) label() string { return Need{Rule: c.name, Floor: c.floor}.Origin() }

var (
	byDefault      = cause{name: "default_route", isDefault: true, lowerable: true}
	byFloorDefault = cause{name: "the organization's default_route", isDefault: true, lowerable: true}
	byNoSpec       = cause{name: "no-spec"}
	byGuard        = builtIn("guarded file")
)

func builtIn(what string) cause { return cause{name: "built-in: " + what} }

// builtInRoute is the route of a file that no rule matches, if its name alone decides that.
func builtInRoute(f FileRoute) (Route, cause, bool) {
	file := f.Path
	lower := strings.ToLower(file)
	ext := path.Ext(lower)
	stem := strings.TrimSuffix(path.Base(lower), ext)
	markdown := ext == ".md" || ext == ".markdown"
	if markdown {
		stem, _, _ = strings.Cut(stem, ".") // README.ja.md
	}
	// With no extension, a name in lower case is as likely a script's.
	script := ext == "" && path.Base(file) == stem && path.Base(path.Dir(file)) != "debian"
	plainText := !script && slices.Contains([]string{"", ".txt", ".rst", ".adoc"}, ext)
	wellKnown := (markdown || plainText) && (stem == "readme" || stem == "changelog")
	switch {
	case f.guarded:
		return Review, byGuard, true
	case f.link:
		// A link or a submodule is no document, whatever its name.
	case f.isPlan() && !markdown:
		return Review, builtIn("a spec tool's plan"), true
	case wellKnown, markdown && strings.HasPrefix(file, "docs/"):
		return Exempt, builtIn("documentation"), true
	case markdown:
		return Review, builtIn("Markdown"), true
	}
	return "", cause{}, false
}

// RouteOf routes one code file as if nothing were known of its pull request.
func RouteOf(p Policy, file string) FileRoute {
	var plain change.File
	plain.Path = file
	return RouteOfFile(p, plain)
}

// RouteOfFile is RouteOf for a file that may be a link, or the target of one.
func RouteOfFile(p Policy, file change.File) FileRoute {
	r := router{policy: p}
	for _, rule := range p.Rules {
		r.conditionsMet = append(r.conditionsMet, !slices.ContainsFunc(conditions, func(c condition) bool { return c.isSet(rule) }))
	}
	return r.route(file)
}

// reason is the first file for which a cause asks for a need.
type reason struct {
	need  needs
	cause cause
	file  string
}

// router routes the files of one pull request.
type router struct {
	policy Policy
	// conditionsMet says, for each rule, whether the pull request meets its conditions.
	conditionsMet []bool
	// noSpec is true when an approver lowered the default route.
	noSpec bool
	// lowers reports whether no-spec has lowered a rule for a file. It may be nil.
	lowers func(rule Rule, file string) bool
	// escalation is set when all that is not exempt goes to approve.
	escalation *cause
	reasons    []reason
}

func unrouted(f change.File) FileRoute {
	return FileRoute{Path: f.Path, link: f.IsLink(), guarded: f.Linked || change.IsGuarded(f.Path), test: f.Test}
}

func (r *router) route(changed change.File) FileRoute {
	file := changed.Path
	f := unrouted(changed)
	floored := false
	for i, rule := range r.policy.Rules {
		switch {
		case !rule.matchesPath(file):
		case r.conditionsMet[i] && rule.matchesContent(changed):
			floored = floored || rule.Floor
			r.applyRule(&f, rule)
		default:
			f.Unless = append(f.Unless, causeOf(rule).label())
		}
	}
	if len(f.matched) == 0 {
		r.applyDefault(&f, r.policy.DefaultRoute, byDefault)
	}
	if r.policy.FloorRoute != "" && !floored {
		r.applyDefault(&f, r.policy.FloorRoute, byFloorDefault)
	}
	if f.guarded {
		r.apply(&f, Review, byGuard)
	}
	if r.escalation != nil && f.boundBySpec() {
		r.apply(&f, Approve, *r.escalation)
	}
	f.Route = f.needs.route()
	return f
}

func (r *router) applyRule(f *FileRoute, rule Rule) {
	why := causeOf(rule)
	if r.lowers != nil && r.lowers(rule, f.Path) {
		f.Rules = appendNew(f.Rules, why.label())
		rule.Route, why = Review, byNoSpec
	}
	f.matched = append(f.matched, rule)
	r.apply(f, rule.Route, why)
	if len(rule.Approvers) > 0 && rule.Route != Approve {
		// No spec is approved on these routes, so the rule's approvers review the code.
		r.apply(f, Review, why)
	}
}

// boundBySpec reports whether a spec's declared risk and paths hold for the
// file. Only a rule that exempts it, or its being documentation, frees it.
func (f FileRoute) boundBySpec() bool {
	return !f.paper && !f.isPlan() && (f.needs != 0 || f.onDefault)
}

func (r *router) applyDefault(f *FileRoute, route Route, why cause) {
	if byName, nameCause, ok := builtInRoute(*f); ok {
		route, why = byName, nameCause
	}
	if r.noSpec && r.policy.needsOf(route).has(needCoverage) {
		route, why = Review, byNoSpec
	}
	f.onDefault = f.onDefault || why == byDefault
	r.apply(f, route, why)
}

func (r *router) apply(f *FileRoute, route Route, why cause) {
	n := r.policy.needsOf(route)
	f.Rules, f.needs = appendNew(f.Rules, why.label()), f.needs|n
	r.addReason(n, why, f.Path)
}

func (r *router) addReason(n needs, why cause, file string) {
	for _, one := range []needs{needApproval, needCoverage, needReview} {
		if n.has(one) && !slices.ContainsFunc(r.reasons, func(o reason) bool { return o.need == one && o.cause == why }) {
			r.reasons = append(r.reasons, reason{one, why, file})
		}
	}
}

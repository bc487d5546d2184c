package scaffold

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// featureLines is the size from which a change is taken for a feature.
const featureLines = 200

const publicAPI = "public-api"

// consequential lists where changes are costly to undo. A starter policy
// names only the globs that match something in the repository.
var consequential = []struct {
	name  string
	paths []string
}{
	{publicAPI, []string{
		"api/**", "apis/**", "src/api/**", "app/api/**", "pkg/api/**", "pkg/apis/**", "include/**",
		"**/*.proto", "**/*.{graphql,graphqls}", "**/{openapi,swagger,asyncapi}*.{yaml,yml,json}",
	}},
	{"migrations", []string{
		"**/migrations/**", "**/Migrations/**", "**/db/migrate/**", "**/db/migration/**", "**/alembic/versions/**", "**/schema.prisma",
	}},
	{"access-control", []string{"**/auth/**", "**/{authn,authz}/**", "**/{authentication,authorization}/**"}},
	{"money", []string{"**/billing/**", "**/{payment,payments}/**"}},
	{"infrastructure", []string{"**/*.tf", "{k8s,kubernetes,helm}/**"}},
}

// rule is one of the starter policy's. Each routes to approve, and lets no-spec lower that.
type rule struct {
	name, comment string
	paths, except []string
	// condition is a further line of YAML.
	condition string
	// isSurface is true for a rule on what other programs depend on.
	isSurface bool
}

// starterRules always ends with a rule for features, so that the policy gates something in any repository.
func starterRules(p project) []rule {
	languages := p.languages()
	if len(languages) == 0 {
		languages = sourceLanguages
	}
	var rules []rule
	for _, c := range consequential {
		if paths := present(c.paths, p.code); len(paths) > 0 {
			except := incidental(p, p.languages(), paths)
			rules = append(rules, rule{name: c.name, paths: paths, except: except, isSurface: c.name == publicAPI})
		}
	}
	var sources, exported []string
	var exporting []sourceLanguage
	for _, l := range languages {
		sources = append(sources, l.glob())
		if l.exported == nil {
			continue
		}
		if paths := l.exported(p, l); len(paths) > 0 {
			exported, exporting = append(exported, paths...), append(exporting, l)
		}
	}
	if len(exported) > 0 {
		rules = append(rules, rule{
			name: "exports", comment: "A change to what the code exports, and not to how it works.",
			paths: exported, except: incidental(p, exporting, exported), condition: "changes: api", isSurface: true,
		})
	}
	return append(rules, rule{
		name: "features", comment: "A large change to the code, not counting its tests.",
		paths: sources, except: incidental(p, languages, sources), condition: fmt.Sprint("min_lines: ", featureLines),
	})
}

// incidental returns globs for the tests and for others' code among those paths.
func incidental(p project, languages []sourceLanguage, paths []string) []string {
	var except []string
	for _, l := range languages {
		addOnce(&except, l.tests...)
	}
	return slices.Concat(except, present(p.foreign, matching(paths, p.files)))
}

func (r rule) yaml() string {
	var b strings.Builder
	if r.comment != "" {
		fmt.Fprintf(&b, "  # %s\n", r.comment)
	}
	fmt.Fprintf(&b, "  - name: %s\n    paths: %s\n", r.name, flow(r.paths))
	if len(r.except) > 0 {
		fmt.Fprintf(&b, "    except: %s\n", flow(r.except))
	}
	if r.condition != "" {
		fmt.Fprintf(&b, "    %s\n", r.condition)
	}
	return b.String() + "    route: approve\n    no_spec: true\n"
}

// policy writes a starter policy with those rules, and those globs of specs.
func policy(rules []rule, specs []string, o Options, proven bool) string {
	var b strings.Builder
	b.WriteString(`# specwarrant reads this file from the default branch.
# To see what it would ask of past changes, run: specwarrant replay
version: 1

# A file that no rule matches needs an owner's code review, and no spec.
default_route: review

# The approve route also needs an approved spec, with each criterion covered.
# With no_spec, a reviewer can let a fix or a revert through without one.
rules:
`)
	for _, r := range rules {
		b.WriteString(r.yaml())
	}
	if len(specs) > 0 {
		b.WriteString("\n# Where specs lie, besides the usual places.\nspecs:\n")
	}
	for _, pattern := range specs {
		fmt.Fprintf(&b, "  - %q\n", pattern)
	}
	b.WriteString(`
approval:
  # A spec is approved before its code is pushed.
  before_code: true
`)
	if o.Solo {
		b.WriteString(`  # A lone maintainer approves their own work. Only the check's buttons count,
  # because an agent that holds your token can label and comment as you.
  allow_self: true
  signals: [button]
`)
	} else {
		b.WriteString(`  # What a person pushed, or had an agent push, needs someone else's approval too.
  second_person: true
`)
	}
	if proven {
		b.WriteString(`
coverage:
  # Tests are approved with the spec, and CI shows that they notice changes to the code.
  proven: true
`)
	}
	b.WriteString("\n# The App's public keys, which `specwarrant hook` and `specwarrant check` trust.\n")
	return b.String() + "keys: " + flow(o.Keys) + "\n"
}

// flow is a YAML list on one line.
func flow(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

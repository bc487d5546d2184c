package scaffold

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"specwarrant/internal/format/glob"
)

// consequential lists where changes are costly to undo. A starter policy
// names only the globs that match something in the repository.
var consequential = []rule{
	{"public-api", []string{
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

// incidental holds the tests and others' code that may lie among those paths.
var incidental = []string{
	"**/*_test.go", "**/*.{test,spec}.{js,jsx,ts,tsx}", "**/test_*.py", "**/testdata/**", "**/__tests__/**",
	"**/vendor/**", "**/node_modules/**",
}

type rule struct {
	name  string
	paths []string
}

// present returns the globs that match one of files.
func present(globs, files []string) []string {
	return slices.DeleteFunc(slices.Clone(globs), func(g string) bool { return len(matching([]string{g}, files)) == 0 })
}

func matching(globs, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !glob.MatchFile(globs, file) })
}

// policy writes a starter policy for a repository that holds files.
func policy(files []string, o Options, proven bool) string {
	own := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return glob.MatchFile(incidental, file) })
	var rules strings.Builder
	for _, r := range consequential {
		paths := present(r.paths, own)
		if len(paths) == 0 {
			continue
		}
		fmt.Fprintf(&rules, "  - name: %s\n    paths: %s\n", r.name, flow(paths))
		if except := present(incidental, matching(paths, files)); len(except) > 0 {
			fmt.Fprintf(&rules, "    except: %s\n", flow(except))
		}
		rules.WriteString("    route: approve\n")
	}

	var b strings.Builder
	b.WriteString(`# specwarrant reads this file from the default branch.
# To see what it would ask of past changes, run: specwarrant replay
version: 1

# A file that no rule matches needs an owner's code review, and no spec.
default_route: review

# The approve route also needs an approved spec, with each criterion covered.
`)
	if rules.Len() == 0 {
		b.WriteString("# For example: {name: public-api, paths: [\"api/**\"], route: approve}\nrules: []\n")
	} else {
		b.WriteString("rules:\n" + rules.String())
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

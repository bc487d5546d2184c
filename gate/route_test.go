package gate_test

import (
	"testing"

	"specwarrant/gate"
)

func TestRouteOf(t *testing.T) {
	const laxButAPI = "rules: [{route: exempt}, {paths: [api/v1], except: ['**/*_test.go'], route: approve}]"
	for _, c := range []struct {
		policy, file string
		want         gate.Route
	}{
		{"", "main.go", gate.Approve},
		{"", "README.ja.md", gate.Exempt},
		{"", "CHANGELOG", gate.Exempt},
		{"", "bin/changelog", gate.Approve},
		{"", "docs/guide.md", gate.Exempt},
		{"", "docs/build.sh", gate.Approve},
		{"", "notes.md", gate.Review},
		{"", "docs/CLAUDE.md", gate.Review},
		{"", "docs/AGENTS.override.md", gate.Review},
		{"", "docs/.cursor/rules/a.md", gate.Review},
		{"", "docs/GEMINI.md", gate.Review},
		{laxButAPI, "skills/pay/SKILL.md", gate.Review},
		{laxButAPI, ".github/workflows/ci.yml", gate.Review},
		{laxButAPI, "docs/codeowners", gate.Review},
		{laxButAPI, "api/v1/a.go", gate.Approve},
		{laxButAPI, "api/v1/a_test.go", gate.Exempt},
		{laxButAPI, "api/v10/a.go", gate.Exempt},
		{"rules: [{max_lines: 10, route: review}]", "main.go", gate.Approve},
	} {
		if got := gate.RouteOf(newRepo(t, c.policy).policy, c.file).Route; got != c.want {
			t.Errorf("%s under %q: got %s, want %s", c.file, c.policy, got, c.want)
		}
	}
}

const (
	smallChanges = "rules: [{max_lines: 1, route: review}]"
	largeChanges = reviewRoute + "rules: [{min_lines: 2, route: approve}]"
	publicAPI    = reviewRoute + "rules: [{changes: api, route: approve}]"
	botsBumps    = "rules: [{actors: ['agent[bot]'], paths: [refund.go], route: exempt}]"
	bugFixes     = "rules: [{paths: [refund.go], types: [bug], route: verify}]"
)

var library = files{"shop.go": "package shop\n\nfunc Pay(n int) {}\n"}

var conditionRows = []row{
	{name: "within max_lines", policy: smallChanges, play: opens(codeOnly), want: "review-missing"},
	{name: "past max_lines", policy: smallChanges, play: opens(files{"a.go": "a()\nb()\n"}), want: "review-missing spec-missing"},
	{name: "below min_lines", policy: largeChanges, play: opens(codeOnly), want: "review-missing"},
	{name: "min_lines over two files", policy: largeChanges, play: opens(twoTeams), want: "review-missing spec-missing"},
	{name: "a binary file fits min_lines", policy: largeChanges, play: opens(files{"a.bin": "\x00"}), want: "review-missing spec-missing"},
	{name: "a body is no API", policy: publicAPI, want: "review-missing",
		play: changes(library, files{"shop.go": "package shop\n\nfunc Pay(m int) { m++ }\n"})},
	{name: "a signature is", policy: publicAPI, want: "review-missing spec-missing",
		play: changes(library, files{"shop.go": "package shop\n\nfunc Pay() {}\n"})},
	{name: "so is a deleted file", policy: publicAPI, want: "review-missing spec-missing", play: changes(library, files{"shop.go": ""})},
	{name: "and a link", policy: publicAPI, want: "review-missing spec-missing", play: opens(files{"a.py": linkTo + "b"})},
	{name: "and another language", policy: publicAPI, want: "review-missing spec-missing", play: opens(files{"a.rs": "// Hello\n"})},
	{name: "an internal file is not", policy: publicAPI, want: "review-missing", play: opens(files{"internal/a.go": library["shop.go"]})},
	{name: "the sole actor", policy: botsBumps, play: func(r *repo) *pull { return r.open(bot, codeOnly, "") }, want: "pass"},
	{name: "someone else pushed", policy: reviewRoute + botsBumps, want: "review-missing", play: func(r *repo) *pull {
		return r.open(bot, codeOnly, "").pushAs(dev.Actor, files{"refund.go": "steal()\n"}, "Work")
	}},
	{name: "the spec's type", policy: bugFixes, play: opens(withFrontMatter("type: bug", "pay()")), want: "review-missing"},
	{name: "high risk outweighs it", policy: bugFixes, play: opens(withFrontMatter("type: bug\nrisk: high", "pay()")),
		want: "approval-missing review-missing"},
}

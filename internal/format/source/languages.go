package source

import (
	"path"
	"regexp"
	"strings"
)

func block(open, end string) span {
	return span{open: open, close: end, comment: true, long: true, raw: true}
}

func nested(open, end string) span {
	s := block(open, end)
	s.nested = true
	return s
}

// leading is a block comment whose mark means something else within a line.
func leading(open, end string) span {
	s := block(open, end)
	s.first = true
	return s
}

func short(mark string) span         { return span{open: mark, close: mark} }
func long(mark string) span          { return span{open: mark, close: mark, long: true} }
func verbatim(open, end string) span { return span{open: open, close: end, long: true, raw: true} }
func doc(open, end string) span      { return span{open: open, close: end, long: true, doc: true} }

var (
	stars  = block("/*", "*/")
	markup = block("<!--", "-->")
	double = short(`"`)
	single = short("'")
	triple = verbatim(`"""`, `"""`)

	slashes = []string{"//"}
	hash    = []string{"#"}
	dashes  = []string{"--"}

	// character is for languages where a lone "'" is a lifetime, a prime or a symbol.
	character = regexp.MustCompile(`^'(?:\\.[^']{0,8}|[^\\])'`)
	heredoc   = regexp.MustCompile(`^<<[-~]?\s?["'\\]?([A-Z_][A-Z0-9_]+)\b["']?`)
)

// languages is keyed by extensions and file names, in lower case. Within a
// language, a span comes before any other whose mark starts its own.
var languages = index(map[string]language{
	"go": {remarks: slashes, code: []string{"//go:embed "}, spans: []span{stars, double, single, verbatim("`", "`")}},
	"c h cc cpp cxx hh hpp hxx mm cu proto sol glsl": {
		remarks: slashes, token: character, spans: []span{stars, verbatim(`R"(`, `)"`), double},
	},
	"java":               {remarks: slashes, spans: []span{stars, long(`"""`), double, single}},
	"cs":                 {remarks: slashes, spans: []span{stars, triple, verbatim(`@"`, `"`), double, single}},
	"kt kts scala swift": {remarks: slashes, token: character, spans: []span{nested("/*", "*/"), triple, double}},
	"dart groovy gradle jenkinsfile": {
		remarks: slashes, spans: []span{stars, long(`"""`), long("'''"), double, single},
	},
	"rs": {remarks: slashes, token: character, spans: []span{
		nested("/*", "*/"), verbatim(`r##"`, `"##`), verbatim(`r#"`, `"#`), verbatim(`r"`, `"`), long(`"`),
	}},
	"zig prisma mod jsonc json5 json": {remarks: slashes, spans: []span{stars, double, single}},
	"js jsx mjs cjs ts tsx mts cts": {
		remarks: slashes, slashes: true, prose: true, spans: []span{leading("{/*", "*/}"), stars, double, single, long("`")},
	},
	"css":       {spans: []span{stars, double, single}},
	"scss less": {remarks: slashes, spaced: true, spans: []span{stars, double, single}},
	"php":       {remarks: []string{"//", "#"}, code: []string{"#["}, spans: []span{stars, leading("<!--", "-->"), double, single}},
	"tf tfvars hcl nix": {
		remarks: []string{"//", "#"}, heredoc: heredoc, spans: []span{stars, double},
	},
	"py pyi pyx bzl star": {remarks: hash, spans: []span{
		doc(`"""`, `"""`), doc("'''", "'''"), doc(`r"""`, `"""`), doc("r'''", "'''"), doc(`u"""`, `"""`), double, single,
	}},
	"rb rake gemspec gemfile rakefile pl pm": {remarks: hash, slashes: true, heredoc: heredoc, spans: []span{
		leading("=begin", "=end"), leading("=pod", "=cut"), leading("=head", "=cut"), double, single,
	}},
	"ex exs": {remarks: hash, spans: []span{
		leading(`@doc """`, `"""`), leading(`@moduledoc """`, `"""`), long(`"""`), double, single,
	}},
	"sh bash zsh ksh": {remarks: hash, spaced: true, heredoc: heredoc, spans: []span{long(`"`), verbatim("'", "'")}},
	"ps1 psm1":        {remarks: hash, spaced: true, spans: []span{block("<#", "#>"), double, single}},
	"yml yaml mk makefile dockerfile cmake r env conf feature": {
		remarks: hash, spaced: true, spans: []span{double, single},
	},
	"toml":               {remarks: hash, spans: []span{long(`"""`), verbatim("'''", "'''"), double, single}},
	"graphql gql":        {remarks: hash, spans: []span{block(`"""`, `"""`), double}},
	"jl":                 {remarks: hash, token: character, spans: []span{nested("#=", "=#"), doc(`"""`, `"""`), double}},
	"ini cfg properties": {remarks: []string{"#", ";"}, spaced: true},
	"sql":                {remarks: []string{"--", "# "}, spans: []span{stars, double, {open: "'", close: "'", raw: true}}},
	"lua":                {remarks: dashes, spans: []span{block("--[[", "]]"), verbatim("[[", "]]"), double, single}},
	"hs elm":             {remarks: dashes, token: character, spans: []span{nested("{-", "-}"), double}},
	"ml mli fs fsx":      {remarks: slashes, token: character, spans: []span{{open: "(*)"}, nested("(*", "*)"), double}},
	"erl hrl tex":        {remarks: []string{"%"}, spans: []span{double}},
	"m":                  {remarks: []string{"//", "%"}, spans: []span{stars, leading("%{", "%}"), double}},
	"vb vbs bas":         {remarks: []string{"'", "REM "}, spans: []span{{open: `"`, close: `"`, raw: true}}},
	"bat cmd":            {remarks: []string{"::", "REM ", "rem "}, spaced: true},

	"clj cljs cljc edn lisp el scm rkt": {remarks: []string{";"}, spans: []span{nested("#|", "|#"), long(`"`)}},
	"md markdown mdx txt rst":           {spans: []span{leading("<!--", "-->")}},
	"xml svg xaml csproj plist":         {spans: []span{markup, verbatim("<![CDATA[", "]]>")}},
	// Quotes in a page's prose need not pair, so only a mark that starts a line or a word counts.
	"html htm vue svelte astro erb j2 jinja twig hbs tmpl": {remarks: slashes, spaced: true, spans: []span{
		markup, leading("/*", "*/"), leading("{# ", "#}"), leading("{{!", "}}"), leading("{{/*", "}}"), leading("<%#", "%>"),
	}},
})

var unknown = language{
	remarks: []string{"//", "#", "-- ", ";", "% "},
	spaced:  true,
	spans:   []span{leading("/*", "*/"), leading("<!--", "-->"), double},
}

func index(groups map[string]language) map[string]language {
	byName := map[string]language{}
	for names, l := range groups {
		for name := range strings.FieldsSeq(names) {
			byName[name] = l
		}
	}
	return byName
}

func languageOf(file string) language {
	name := strings.ToLower(path.Base(file))
	if l, ok := languages[name[strings.LastIndexByte(name, '.')+1:]]; ok {
		return l
	}
	return unknown
}

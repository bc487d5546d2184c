package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/format/command"
)

const (
	digest = "sha256:0123456789ab"
	head   = "1a2b3c4d5e6f"
)

func list(s ...string) []string { return s }

var forms = map[string]command.Command{
	"":                                     {Verb: "help"},
	"show me":                              {Verb: "show"},
	"Approve.":                             {Verb: "approve"},
	"approve\nLooks right.":                {Verb: "approve"},
	"approve ABCDEFA `" + digest + "`":     {Verb: "approve", Pins: list("abcdefa", digest)},
	"reject: too vague":                    {Verb: "reject", Reason: "too vague"},
	"reject\r\ntoo\r\nvague\r\n\r\nThanks": {Verb: "reject", Reason: "too vague"},
	"reject defaced page":                  {Verb: "reject", Reason: "defaced page"},
	"reject 1234567 is wrong":              {Verb: "reject", Reason: "1234567 is wrong"},
	"reject deadbeefdeadbeef":              {Verb: "reject", Reason: "deadbeefdeadbeef"},
	"reject " + digest + " no":             {Verb: "reject", Pins: list(digest), Reason: "no"},
	"no-spec revert of " + head:            {Verb: "no-spec", Reason: "revert of " + head},
	"override " + head + " outage":         {Verb: "override", Pins: list(head), Reason: "outage"},
	"waive R-B1.1: " + head + " ok":        {Verb: "waive", ID: "R-B1.1", Pins: list(head), Reason: "ok"},
	"pause ask @owner":                     {Verb: "pause", Reason: "ask @owner"},
	"resume @agent[bot] go on":             {Verb: "resume", Agent: "agent[bot]", Reason: "go on"},
	"end @dev, done":                       {Verb: "end", Agent: "dev", Reason: "done"},
	"authorize copilot --for 1h go on":     {Verb: "authorize", Agent: "copilot", For: time.Hour, Reason: "go on"},
	"authorize go on --to dev":             {Verb: "authorize", Agent: "dev", Reason: "go on"},
	"dismiss dev away":                     {Verb: "dismiss", Agent: "dev", Reason: "away"},
	"authorize @agent[bot]":                {Verb: "authorize", Agent: "agent[bot]"},
	"authorize " + head + " --to dev --for=1w2d": {
		Verb: "authorize", Agent: "dev", Pins: list(head), For: 9 * 24 * time.Hour,
	},
	"authorize --to @dev --paths api/** go.mod docs/ --for 7d --force follow-up for @owner": {
		Verb: "authorize", Agent: "dev", Paths: list("api/**", "go.mod", "docs/**"),
		For: 7 * 24 * time.Hour, Force: true, Reason: "follow-up for @owner",
	},
	"authorize @dev --paths Makefile, LICENSE,`**/*.{ts,tsx}` fix it.": {
		Verb: "authorize", Agent: "dev", Paths: list("Makefile", "LICENSE", "**/*.{ts,tsx}"), Reason: "fix it.",
	},
	"authorize @dev small fix —paths=/api/\n--for 90m": {
		Verb: "authorize", Agent: "dev", Paths: list("api/**"), For: 90 * time.Minute, Reason: "small fix",
	},
}

func TestForms(t *testing.T) {
	for args, want := range forms {
		got, ok := command.Parse("/specwarrant " + args)
		if diff := cmp.Diff(want, got); !ok || diff != "" {
			t.Errorf("%q: found %v\n%s", args, ok, diff)
		}
	}
}

func TestMalformed(t *testing.T) {
	for args, want := range map[string]string{
		"aprove":                         "Did you mean `/specwarrant approve",
		"authorise @dev":                 "Did you mean `/specwarrant authorize [--to] AGENT",
		"nospec fix":                     "Did you mean `/specwarrant no-spec",
		"frobnicate":                     "The commands are approve, reject",
		"approve sha256:abc":             "not a digest",
		"approve once it is fixed":       `"once" is not a digest`,
		"reject":                         "a reason is required. Write `/specwarrant reject",
		"reject " + digest:               "a reason is required",
		"reject sha256:abc bad":          "not a digest",
		"no-spec":                        "a reason is required",
		"override":                       "a reason is required",
		"waive":                          "id and a reason",
		"waive R-B1.1":                   "a reason is required",
		"pause @dev":                     "a reason is required",
		"end @acme/leads done":           "not an account's login",
		"authorize":                      "no agent",
		"authorize @dev @owner":          "one agent",
		"authorize @dev --force":         "needs a reason",
		"authorize @dev --path api/":     "no flag --path",
		"authorize @dev --paths":         "needs a value",
		"authorize @dev --paths ../x":    "not a glob",
		"authorize @dev --paths api/[a":  "not a glob",
		"authorize @dev --for 7":         "not a duration",
		"authorize @dev --for 0d":        "from 1s",
		"authorize @dev --for 999999w":   "from 1s",
		"approve\n/specwarrant reject x": "2 commands",
	} {
		got, ok := command.Parse("/specwarrant " + args)
		if !ok || !strings.Contains(got.Err, want) {
			t.Errorf("%q: Err = %q, want %q", args, got.Err, want)
		}
	}
}

func TestWhereACommandCounts(t *testing.T) {
	const c = "/specwarrant approve"
	for _, body := range []string{
		"Fine.\n" + c, "  " + c + "  \n", "> Ready?\n\n" + c, "- one\n" + c, c + "\n---", "```\n" + c + "\n```\n" + c,
		"<!-- note -->\n" + c, "<blockquote>\n\nx\n\n</blockquote>\n\n" + c, "/Specwarrant\u00a0approve", "\ufeff" + c,
	} {
		if got, ok := command.Parse(body); !ok || got.Verb != "approve" || got.Err != "" {
			t.Errorf("%q: got %+v, %v", body, got, ok)
		}
	}
	for _, body := range []string{
		"Please run " + c, "> " + c, "> Run this:\n" + c, "```\n" + c + "\n```", "~~~\n" + c, "    " + c, "\t" + c,
		"`" + c + "`", "`x\n" + c + "\n`", "<!--\n" + c + "\n-->", "Hi <!--\n" + c + "\n-->", "<!--\n\n" + c + "\n\n-->",
		"<div><!--\n\n" + c + "\n\n-->", "<blockquote>\n\n" + c + "\n\n</blockquote>", "a <code>\n" + c + "\n</code>",
		"<pre>\n" + c + "\n</pre>", "- " + c, "# " + c, "/specwarrants approve", "- a\n  ```\n  " + c + "\n  ```", command.Help,
	} {
		if got, ok := command.Parse(body); ok {
			t.Errorf("%q: found %+v", body, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for args := range forms {
		f.Add("/specwarrant " + args)
	}
	f.Fuzz(func(t *testing.T, body string) {
		c, ok := command.Parse(body)
		noVerb := ok && c.Verb == ""
		if noVerb || strings.ContainsAny(c.Reason+c.Err, "\r\n") {
			t.Errorf("got %+v", c)
		}
		if c.Err != "" && !cmp.Equal(c, command.Command{Verb: c.Verb, Err: c.Err}) {
			t.Errorf("a malformed command has fields: %+v", c)
		}
		if quoted, ok := command.Parse("> " + strings.NewReplacer("\n", "\n> ", "\r", "\n> ").Replace(body)); ok {
			t.Errorf("found %+v in a quote", quoted)
		}
	})
}

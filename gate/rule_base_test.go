package gate_test

import "specwarrant/gate"

// onBase is a story in which a pull request that needs nothing stands to its base as given.
func onBase(b gate.Base) func(*repo) *pull {
	return func(r *repo) *pull {
		return opens(files{"README.md": "Hello\n"})(r).set(func(f *gate.Facts) { f.Base = b })
	}
}

func stacked(s gate.Stack) func(*repo) *pull {
	s.Target = "main"
	return onBase(gate.Base{Stack: &s})
}

var baseRows = []row{
	{name: "up to date", play: onBase(gate.Base{}), want: "pass"},
	{name: "a replaced spec", play: onBase(gate.Base{ReplacedSpecs: []string{specPath}}), want: "check-branch-outdated", says: specPath},
	{name: "a moved file", play: onBase(gate.Base{MovedFiles: []string{"README.md"}}), want: "check-branch-outdated", says: "README.md"},
	{name: "a new link", play: onBase(gate.Base{LinkedFiles: []string{"README.md"}}), want: "check-branch-outdated", says: "guarded link"},
	{name: "several merge bases", play: onBase(gate.Base{CrissCross: true}), want: "check-branch-outdated", says: "Update branch"},
	{name: "on one that passes", play: stacked(gate.Stack{Below: 7, Verdict: gate.Pass}), want: "pass"},
	{name: "on one that is blocked", play: stacked(gate.Stack{Below: 7, Verdict: gate.Blocked}), want: "check-stack", says: "#7"},
	{name: "on one that is pending", play: stacked(gate.Stack{Below: 7, Verdict: gate.Pending}), want: "check-stack", says: "Wait for it"},
	{name: "on none", play: stacked(gate.Stack{}), want: "check-stack", says: "change the base to `main`"},
	{name: "ahead of the one below", play: stacked(gate.Stack{Below: 7, Verdict: gate.Pass, Overtakes: true}),
		want: "check-branch-outdated", says: "starting at the bottom"},
}

package github

import "testing"

func TestApplyPatch(t *testing.T) {
	const noNewline = "\n\\ No newline at end of file"
	for name, c := range map[string]struct{ old, patch, want string }{
		"a new file":          {"", "@@ -0,0 +1,2 @@\n+a\n+b", "a\nb\n"},
		"two hunks":           {"a\nb\nc\nd\n", "@@ -1 +1 @@\n-a\n+A\n@@ -3,2 +3,1 @@ f()\n c\n-d", "A\nb\nc\n"},
		"a last newline goes": {"a\n", "@@ -1 +1 @@\n-a\n+a" + noNewline, "a"},
		"a last newline":      {"a", "@@ -1 +1 @@\n-a" + noNewline + "\n+a", "a\n"},
		"past the end":        {"a\n", "@@ -5,2 +5 @@\n-a\n b", ""},
		"no patch":            {"a\n", "@@ nonsense", ""},
	} {
		if got := string(applyPatch([]byte(c.old), c.patch)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

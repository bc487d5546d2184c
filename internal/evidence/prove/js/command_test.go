package js_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"specwarrant/internal/cli"
	"specwarrant/internal/evidence/prove/js"
)

const feature = `
-- specs/refunds/spec.md --
# Refunds

## Acceptance criteria

- Given a paid order, when it is refunded, then the amount is returned
- Given a paid order, when it is refunded, then it has a receipt
- Given a paid order, when it is refunded, then there is no fee
-- packages/shop/refund.EXT --
export const amount = (paid) => paid;
export const receipt = (id) => id;
export const fee = () => 5;
-- packages/shop/refund.test.EXT --
import { amount, fee, receipt } from "./refund";

describe("a refund", () => {
  // Validates: refunds:AC-1
  it.each([5, 7])("returns %i", (paid) => {
    expect(amount(paid)).toBe(paid);
  });
  // Validates: refunds:AC-2
  it("has a receipt", () => {
    expect(typeof receipt("a")).toBe("string");
  });
  // Validates: refunds:AC-3
  it("is free", () => {
    expect(fee()).toBe(0);
  });
});
`

func TestTheCommandProvesABranch(t *testing.T) {
	for _, c := range []struct{ tool, ext, settings string }{
		{"vitest", "ts", "-- vitest.config.mjs --\nexport default { test: { globals: true } };"},
		{"jest", "js", `-- jest.config.js --
module.exports = { transform: {} };
-- packages/shop/package.json --
{"type": "module"}
-- package.json --
{"scripts": {"test": "NODE_OPTIONS=--experimental-vm-modules jest"}}`},
	} {
		t.Run(c.tool, func(t *testing.T) {
			modules, root := js.NodeModules(t), t.TempDir()
			t.Chdir(root)
			commit := func(files string) {
				js.Must(t, txtar.Write(txtar.Parse([]byte(files)), root))
				js.Git(t, root, "add", "-A")
				js.Git(t, root, "-c", "user.name=dev", "-c", "user.email=dev@example.com",
					"-c", "commit.gpgsign=false", "commit", "-qm", "x")
			}
			prove := func(code int, want ...string) {
				t.Helper()
				var out strings.Builder
				got := cli.Main([]string{"prove", "--base", "main"}, nil, &out, &out)
				words := strings.Join(strings.Fields(out.String()), " ")
				for _, part := range want {
					if got != code || !strings.Contains(words, part) {
						t.Fatalf("want exit %d and %q, got exit %d:\n%s", code, part, got, &out)
					}
				}
			}
			js.Git(t, root, "init", "-q", "-b", "main")
			commit("-- .github/specwarrant.yml --\nversion: 1\ndefault_route: approve\n-- .gitignore --\nnode_modules\n" + c.settings)
			js.Git(t, root, "switch", "-qc", "refunds")
			commit(strings.ReplaceAll(feature, "EXT", c.ext))
			prove(2, c.tool+" is not installed")

			js.Must(t, os.Symlink(modules, filepath.Join(root, "node_modules")))
			prove(1, "proven refunds:AC-1", "failed refunds:AC-2", "(id) => different(id)", "failed refunds:AC-3", `"is free"`)
			if status := js.Git(t, root, "status", "--porcelain", "--ignored"); status != "!! node_modules\n" {
				t.Errorf("the working tree changed:\n%s", status)
			}
		})
	}
}

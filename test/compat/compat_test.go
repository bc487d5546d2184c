// Package compat tests the two promises of CONTRIBUTING.md against the release:
// programs written against it keep working, and what it stored still opens.
// testdata/README.md says how the fixtures were made.
package compat

import (
	"os"
	"strings"
	"testing"

	"specwarrant/internal/cli"
)

const projectRoot = "../.."

// TestMain keeps the developer's own settings away from the commands under test.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "SPECWARRANT_") && !strings.HasPrefix(name, "SPECWARRANT_TEST_") {
			_ = os.Unsetenv(name) // It fails only for a malformed name.
		}
	}
	m.Run()
}

// run runs a specwarrant command, expects an exit code, and returns the standard output.
func run(t *testing.T, exit int, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := cli.Main(args, strings.NewReader(""), &stdout, &stderr); got != exit {
		t.Fatalf("specwarrant %s exits %d, want %d:\n%s%s", strings.Join(args, " "), got, exit, &stdout, &stderr)
	}
	return stdout.String()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"specwarrant/config"
)

func policySchema(t *testing.T) []byte {
	t.Helper()
	schema, err := config.PolicySchema()
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func readDoc(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = "../docs/policy.schema.json"
	if os.Getenv("UPDATE_SCHEMA") != "" {
		if err := os.WriteFile(path, policySchema(t), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(readDoc(t, path), string(policySchema(t))); diff != "" {
		t.Errorf("run UPDATE_SCHEMA=1 go test ./config\n%s", diff)
	}
}

func validatePolicy(t *testing.T, src string) error {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal(policySchema(t), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal([]byte(src), &value); err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(value)
}

func TestDocumentedPoliciesAreValid(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	found := 0
	for _, page := range pages {
		for _, m := range regexp.MustCompile("(?s)```ya?ml\n(version: 1\\s.*?)```").FindAllStringSubmatch(readDoc(t, page), -1) {
			found++
			readPolicy(t, m[1])
			if err := validatePolicy(t, m[1]); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
	if found < 2 {
		t.Errorf("found %d examples", found)
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page := readDoc(t, "../docs/policy.md")
	for _, m := range regexp.MustCompile(`"(\w+)": \{`).FindAllStringSubmatch(string(policySchema(t)), -1) {
		if key := m[1]; !within([]string{key}, []string{"properties", "items", "dependentRequired"}) &&
			!strings.Contains(page, "`"+key+"`") {
			t.Errorf("docs/policy.md lacks %s", key)
		}
	}
}

func TestSchemaRefuses(t *testing.T) {
	for _, fault := range []string{
		"aprovers: []", "mode: loose", "approvers: [dev]", "approval: {signals: []}", "approval: {settle: 60}",
		"rules: [{paths: [a]}]", "rules: [{route: exempt, paths: null}]", "rules: [{route: exempt, max_lines: 0}]",
		"coverage: {checks: [{name: test}]}", "keys: [abc]",
	} {
		if validatePolicy(t, "version: 1\n"+fault) == nil {
			t.Errorf("the schema accepts %s", fault)
		}
	}
}

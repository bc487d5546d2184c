package change

import (
	"testing"

	"specwarrant/internal/change/tree"
	"specwarrant/internal/format/coverage"
	"specwarrant/internal/format/spec"
)

// The ledger binds reviews and waivers to these digests, so they must never change.
func TestDigestsAreStable(t *testing.T) {
	c := Change{
		Head:    "left out",
		Code:    []File{{Change: tree.Change{Path: "a.go", Base: "1", Head: "2"}}, {Change: tree.Change{Path: "b.go", Head: "3"}}},
		Deleted: []string{"specs/old.md"},
		Covers:  []string{"R1"},
		Specs:   []Spec{{Spec: spec.Spec{Digest: "sha256:5"}, EvidenceBlob: "6", Fresh: []string{"key"}}},
	}
	if got := c.CodeDigest(); got != "sha256:103c08bdb52c859ecd2e10ce45c346a1f26dd9eff21b09c9d6a095be74632c9c" {
		t.Errorf("the code digest is %s", got)
	}
	if got := c.DigestV1(); got != "sha256:45a9b3d79c343a612527d4bdbfbc74963b70ba52e0a62d5ff7e5b2b0c8fba0f4" {
		t.Errorf("the change digest is %s", got)
	}

	c.Code[0].HeadMode = "100755"
	c.Companions = []Companion{{Name: "pay/design.md", After: "7"}}
	c.Specs[0].Evidence = []coverage.Result{{Citations: []coverage.Citation{{File: "c.go", Line: 1}}}}
	c.Sources = map[string]Source{"c.go": {Lines: []string{"limit = 0"}}}
	if got := c.CodeAndModeDigest(); got != "sha256:a5c2efa676b8494f190bd5bd74d6a650d39c631d6f02e88b95968008c951af77" {
		t.Errorf("version 2 of the code digest is %s", got)
	}
	if got := c.Digest(); got != "sha256:2d3d9147b61171867e92e98993d4dfc66ef6bb313a4f2c679583c49ebe2266c1" {
		t.Errorf("version 2 of the change digest is %s", got)
	}
}

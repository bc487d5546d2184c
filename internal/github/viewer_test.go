package github

import (
	"slices"
	"testing"
)

func TestOnlyANoAboutOneRepositoryCountsAsAnAnswer(t *testing.T) {
	const data = `{"data": {"r0": {"databaseId": 1}, "r1": null, "r2": {"databaseId": 99}}, "errors": [`
	for fault, want := range map[string][]bool{
		`{"type": "NOT_FOUND", "path": ["r1"]}`:                                      {true, false, false},
		`{"type": "FORBIDDEN", "path": ["r1"], "message": "protected by SAML"}`:      {true, false, false},
		`{"type": "SERVICE_UNAVAILABLE", "path": ["r1"]}`:                            nil,
		`{"type": "FORBIDDEN", "path": ["r1"], "message": "a secondary rate limit"}`: nil,
		`{"type": "FORBIDDEN"}`:                                                      nil,
	} {
		shop, _ := stubbed(t, map[string][]answer{graphRoute: {{body: data + fault + "]}"}}})
		caller, err := NewCaller(shop.app.endpoints, "token")
		if err != nil {
			t.Fatal(err)
		}
		access, err := caller.Access(t.Context(), []Repository{{ID: 1}, {ID: 2}, {ID: 3}})
		caller.Close()
		var got []bool
		for _, a := range access {
			got = append(got, a.Read)
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s gives %v and %v", fault, got, err)
		}
	}
}

func TestARoleGivesItsAccess(t *testing.T) {
	reads, writes := ViewerAccess{Read: true}, ViewerAccess{Read: true, Write: true}
	for role, want := range map[string]ViewerAccess{
		"ADMIN": {Read: true, Write: true, Admin: true}, "MAINTAIN": writes, "WRITE": writes, "TRIAGE": reads, "READ": reads, "": reads,
	} {
		if got := (accessNode{DatabaseID: 1, ViewerPermission: role}).accessTo(Repository{ID: 1}); got != want {
			t.Errorf("%q gives %+v", role, got)
		}
	}
}

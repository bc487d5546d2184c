package github

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func expected(count, pulls int) []Expected {
	repos := make([]Expected, count)
	for i := range repos {
		repos[i] = Expected{Repository{ID: int64(i + 1), Installation: 2, Owner: "acme", Name: fmt.Sprint("r", i)}, pulls}
	}
	return repos
}

func TestListingCalls(t *testing.T) {
	repo, _ := stubbed(t, map[string][]answer{})
	for _, c := range []struct{ repos, pulls, want int }{{0, 0, 0}, {1, 0, 1}, {300, 0, 12}, {300, 7, 22}, {2, 100, 2}, {2, 101, 4}} {
		if got := repo.app.ListingCalls(expected(c.repos, c.pulls)); got != c.want {
			t.Errorf("%d repositories of %d take %d calls, want %d", c.repos, c.pulls, got, c.want)
		}
	}
}

func listedRepo(id int, more bool, numbers ...int) string {
	var nodes []string
	for _, number := range numbers {
		nodes = append(nodes, fmt.Sprintf(`{"number": %d}`, number))
	}
	return fmt.Sprintf(`{"databaseId": %d, "owner": {"login": "acme"}, "pullRequests": {"pageInfo": {"hasNextPage": %t}, "nodes": [%s]}}`,
		id, more, strings.Join(nodes, ","))
}

func TestOneRepositoryDoesNotSpoilASharedListing(t *testing.T) {
	repo, _ := stubbed(t, map[string][]answer{graphRoute: {
		{body: `{"data": {}, "errors": [{"type": "NOT_FOUND", "path": ["r0"]}]}`},
		{body: `{"data": {"r0": ` + listedRepo(2, false, 5) + `, "r1": ` + listedRepo(3, true, 6) + `}}`},
		{body: `{"data": {}, "errors": [{"type": "NOT_FOUND", "path": ["repository"]}]}`},
		{body: `{"data": {"repository": ` + listedRepo(3, false, 6, 7) + `}}`},
	}})
	var got []string
	for l, err := range repo.app.Listings(t.Context(), expected(3, 1)) {
		got = append(got, fmt.Sprint(l.Asked.Name, ": ", len(l.Pulls), ", ", kindOf(l.Err), ", ", kindOf(err)))
	}
	if diff := cmp.Diff([]string{"r0: 0, not found, none", "r1: 1, none, none", "r2: 2, none, none"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestThePageShrinksOnlyIfThatHelps(t *testing.T) {
	slow, fine := failure(http.StatusGatewayTimeout, "Timeout"), answer{body: `{"data": {"repository": ` + listedRepo(3, false) + `}}`}
	for name, c := range map[string]struct {
		answers []answer
		want    int
	}{
		"one time-out":   {[]answer{slow, fine}, 100},
		"four time-outs": {append(slices.Repeat([]answer{slow}, 4), fine), 25},
		"an outage":      {[]answer{slow}, 100},
	} {
		repo, _ := stubbed(t, map[string][]answer{graphRoute: c.answers})
		_, err := repo.OpenPulls(t.Context())
		if got := repo.api.pageSize(); got != c.want || (err != nil) != (name == "an outage") {
			t.Errorf("after %s the page holds %d, want %d; error %v", name, got, c.want, err)
		}
	}
}

func TestAServerWithoutStacks(t *testing.T) {
	repo, github := stubbed(t, map[string][]answer{graphRoute: {
		{body: `{"errors": [{"path": ["fragment stamp", "stack"], "message": "Field 'stack' doesn't exist on type 'PullRequest'"}]}`},
		{body: `{"data": {"repository": ` + listedRepo(3, false, 1) + `}}`},
	}})
	l, err := repo.OpenPulls(t.Context())
	if err != nil || len(l.Pulls) != 1 || repo.app.serves(stackField) || github.count(graphRoute) != 2 {
		t.Errorf("listed %v in %d calls, error %v", l.Pulls, github.count(graphRoute), err)
	}
}

func TestAFullPageThatHasNotChangedMayHaveANextOne(t *testing.T) {
	full := answer{body: "[" + strings.Repeat("1,", 99) + "1]", header: map[string]string{"ETag": `"a"`}}
	repo, _ := stubbed(t, map[string][]answer{"/api/v3/list": {full, {body: "[]"}, {status: http.StatusNotModified}, {body: "[2]"}}})
	for _, want := range []int{100, 101} {
		if got, err := listAgain[int](t.Context(), repo.api, "list"); len(got) != want || err != nil {
			t.Errorf("listed %d, want %d; error %v", len(got), want, err)
		}
	}
}

package inbox_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/sirupsen/logrus"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
	"specwarrant/internal/server/web/inbox"
	"specwarrant/internal/server/web/inbox/inboxtest"
	"specwarrant/internal/server/web/signin"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("(-want +got)\n%s", diff)
	}
}

func get(serve signin.Handler, viewer *signin.Viewer, query string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	serve(w, httptest.NewRequest(http.MethodGet, "/?"+query, nil), viewer)
	return w
}

func list(t *testing.T, in *inbox.Inbox, viewer *signin.Viewer, query string) (l inbox.Listing) {
	t.Helper()
	reply := get(in.API, viewer, query)
	equal(t, reply.Code, http.StatusOK)
	must(t, json.Unmarshal(reply.Body.Bytes(), &l))
	return l
}

func numbers(l inbox.Listing) string {
	var all []string
	for _, p := range l.Pulls {
		all = append(all, fmt.Sprint(p.Number))
	}
	return strings.Join(all, " ")
}

func filled(t *testing.T, repos, pulls int) (*store.Store, *inbox.Inbox, *signin.Viewer) {
	db := storetest.Open(t, store.Config{Dir: t.TempDir()})
	return db, inbox.New(db, inboxtest.Site, logrus.New()), inboxtest.Fill(t, db, repos, pulls)
}

func TestOrderAndFilters(t *testing.T) {
	_, in, viewer := filled(t, 2, 14)
	// A higher number has waited longer. #3 and #13 wait for two teams, as do #4 and #14.
	for query, want := range map[string]string{
		"":                               "12 11 2 1 14 13 4 3 6 5 7 8 9 10",
		"repo=&team=&state=":             "12 11 2 1 14 13 4 3 6 5 7 8 9 10",
		"state=mine":                     "12 11 2 1",
		"state=review":                   "12 2",
		"state=not-judged":               "9",
		"state=passing":                  "10",
		"team=@Acme/API":                 "12 2",
		"team=acme/api&state=approval":   "",
		"team=acme/unheard-of":           "",
		"repo=ACME/service-2&state=mine": "12 2",
	} {
		if got := numbers(list(t, in, viewer, query)); got != want {
			t.Errorf("%q gives %q, want %q", query, got, want)
		}
	}
	equal(t, list(t, in, viewer, "state=not-judged").Pulls[0].URL, "https://github.example/acme/service-1/pull/9")
	viewer.Login, viewer.Teams = "dev", []string{"acme/leads"}
	equal(t, list(t, in, viewer, "").Mine, 0)
}

func TestBadFilters(t *testing.T) {
	_, in, viewer := filled(t, 1, 1)
	for query, want := range map[string]string{
		"state=zz<b>": "must be one of mine, approval", "team=zz": "ORG/TEAM", "repo=zz": "OWNER/REPO", "repo=%zz": "cannot be read",
		"state=mine&state=zz": "at most once", "team=acme/" + strings.Repeat("z", 300): "ORG/TEAM",
	} {
		for _, serve := range []signin.Handler{in.Page, in.API} {
			reply := get(serve, viewer, query)
			body := reply.Body.String()
			body = body[max(strings.Index(body, "<main"), 0):]
			if reply.Code != http.StatusBadRequest || !strings.Contains(body, want) || strings.Contains(body, "zz") {
				t.Errorf("%q gives %d %s", query, reply.Code, body)
			}
		}
	}
}

func TestOtherRepositoriesLeaveNoTrace(t *testing.T) {
	db, in, viewer := filled(t, 2, 14)
	hidden := viewer.Repos[1]
	viewer.Repos = viewer.Repos[:1]
	_, err := db.Append(t.Context(), store.Filter{Repo: hidden.ID}, 0, []ledger.Entry{{Key: "a", Kind: ledger.Override, At: time.Now()}})
	must(t, err)
	l := list(t, in, viewer, "")
	equal(t, []int{l.Total, l.Mine, l.Month.Overrides}, []int{7, 2, 0})
	for _, serve := range []signin.Handler{in.Page, in.API} {
		// Only the hidden repository waits for acme/api.
		if body := get(serve, viewer, "").Body.String(); strings.Contains(body, hidden.Name) || strings.Contains(body, "acme/api") {
			t.Errorf("the hidden repository shows in %s", body)
		}
		secret, absent := get(serve, viewer, "repo="+hidden.FullName()), get(serve, viewer, "repo=acme/nothing")
		equal(t, []int{secret.Code, absent.Code}, []int{http.StatusNotFound, http.StatusNotFound})
		equal(t, secret.Body.String(), absent.Body.String())
	}
	viewer.Repos = append(viewer.Repos, hidden)
	equal(t, []int{list(t, in, viewer, "").Month.Overrides, list(t, in, viewer, "repo=acme/service-1").Month.Overrides}, []int{1, 0})
}

func TestTimeToApprovalIsAMedian(t *testing.T) {
	db, in, viewer := filled(t, 1, 4)
	for i, c := range []struct{ minutes, median int }{{10, 10}, {90, 50}, {20, 20}, {30, 25}} {
		s, _, err := store.ReportsOf(db).Latest(t.Context(), 1, i+1)
		must(t, err)
		at := s.OpenedAt.Add(time.Duration(c.minutes) * time.Minute)
		warrant := ledger.Entry{Key: fmt.Sprint(i), Kind: ledger.Warrant, PR: i + 1, At: at}
		_, err = db.Append(t.Context(), store.Filter{Repo: 1}, 0, []ledger.Entry{warrant})
		must(t, err)
		equal(t, *list(t, in, viewer, "").Month, inbox.Month{Approvals: i + 1, MedianSeconds: int64(c.median) * 60})
	}
}

func TestPagesHoldEachPullOnce(t *testing.T) {
	_, in, viewer := filled(t, 3, 520)
	first, second := list(t, in, viewer, ""), list(t, in, viewer, "page=2")
	all := strings.Fields(numbers(first) + " " + numbers(second))
	equal(t, []int{first.Pages, first.Total, len(all), len(slices.Compact(slices.Sorted(slices.Values(all))))}, []int{2, 520, 520, 520})
}

package specs

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/sandbox/conform"
	"specwarrant/internal/sandbox/user"
	"specwarrant/internal/server/store"
	"specwarrant/internal/server/store/storetest"
	"specwarrant/internal/server/web/signin"
)

// edited is one file of a feature, with some text replaced.
func edited(id, path, old, replacement string) map[string]string {
	return map[string]string{path: strings.Replace(feature(id)[path], old, replacement, 1)}
}

func TestWorstSpecsComeFirstAndSayWhatChanged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		w := newWorldOn(t, cfg)
		conform.WatchIfPresent(t, w.box)
		for _, id := range []string{"alpha", "beta", "gamma"} {
			w.deliver(id, nil)
		}
		w.commit(edited("beta", "pay/beta_test.go", "100", "0"))
		w.commit(edited("beta", "pay/beta.go", "100", "150"))
		w.commit(map[string]string{"pay/gamma_test.go": "package pay\n"})

		w.open("").shows(http.StatusOK, "3 specs with 9 criteria", "1 gone", "2 changed", "3 uncovered", "3 intact",
			"gamma Approved by api-owner, merged in #3", "Test gone from pay/gamma_test.go:4 TestPay",
			"beta", "Test changed at pay/beta_test.go:4", "Line changed at pay/beta.go:5. It was beta += 100",
			"alpha", "1 uncovered, 2 intact")
		changed := w.open("?state=changed")
		changed.shows(http.StatusOK, "1 gone", "beta")
		changed.lacks("gamma")
		w.open("?state=retired").shows(http.StatusOK, "No criterion is retired")
		w.open("?state=fine").shows(http.StatusBadRequest, "There is no such state")
	})
}

func TestWhatIsGoneLeadsToWhereItWasDelivered(t *testing.T) {
	w := newWorld(t)
	merge := w.commit(feature("alpha"))
	w.record("alpha", merge, nil)
	w.commit(map[string]string{"pay/alpha_test.go": "package pay\n"})
	if link := "/acme/shop/blob/" + merge + "/pay/alpha_test.go#L4"; !strings.Contains(w.open("").Body.String(), link) {
		t.Errorf("the page lacks a link to %s", link)
	}
}

func TestAChangedTestIsFoundWhereAJudgeCitedOtherLines(t *testing.T) {
	w := newWorld(t)
	w.deliver("alpha", func(r *ledger.Receipt) { r.Specs[0].Criteria[0].Citations = []string{"pay/alpha.go:5"} })
	w.commit(edited("alpha", "pay/alpha_test.go", "100", "0"))
	w.open("").shows(http.StatusOK, "Test changed at pay/alpha_test.go:4")
}

func TestATestIsIntactOnlyBesideTheMergeThatDeliveredIt(t *testing.T) {
	const path = "pay/alpha_test.go"
	delivered, later := feature("alpha")[path], "\n// Validates: alpha:R1.3\nfunc TestLater(t *testing.T) {\n\twant(t, 7)\n}\n"
	mergeBeta := func(w *world) {
		w.deliver("beta", func(r *ledger.Receipt) { r.Specs[0].Criteria[0].Citations = []string{path + ":4"} })
	}
	for name, c := range map[string]struct {
		play func(*world)
		want []string
	}{
		"tagged later": {func(w *world) { w.commit(map[string]string{path: delivered + later}) },
			[]string{"1 unknown, 2 intact", "not whether they have changed", "R1.1 intact", "R1.3 unknown", "Test not compared, at pay/"}},
		"renamed and emptied": {func(w *world) {
			w.commit(edited("alpha", path, "TestPay(t *testing.T) {\n\twant(t, 100)", "TestPaid(t *testing.T) {"))
		}, []string{"R1.1 unknown", "R1.2 intact"}},
		"first seen in another spec's merge": {func(w *world) {
			w.commit(map[string]string{path: delivered + later})
			mergeBeta(w)
		}, []string{"R1.1 intact", "R1.3 unknown"}},
		"edited since another spec's merge": {func(w *world) {
			w.commit(map[string]string{path: delivered + later})
			mergeBeta(w)
			w.commit(map[string]string{path: delivered + strings.Replace(later, "7", "0", 1)})
		}, []string{"R1.1 intact", "R1.3 changed"}},
		"delivered by a second merge": {func(w *world) { w.record("alpha", w.commit(map[string]string{path: delivered + later}), nil) },
			[]string{"alpha", "3 intact", "R1.3 intact"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deliver("alpha", nil)
			c.play(w)
			w.open("").shows(http.StatusOK, c.want...)
		})
	}
}

func TestOnlyTheLedgerNamesAnApprover(t *testing.T) {
	for name, c := range map[string]struct {
		play func(*world)
		want string
	}{
		"a claim file": {func(w *world) {
			w.commit(feature("alpha"))
			w.commit(map[string]string{".claude/assignment-claims/alpha.json": `{"specFile": "` + specPath("alpha") +
				`", "specApprovedBy": "api-owner"}`})
		}, "No approval on record"},
		"a merge into another branch": {func(w *world) {
			w.deliver("alpha", func(r *ledger.Receipt) { r.Base = "release" })
		}, "No approval on record"},
		"a merge that lacked a vote": {func(w *world) {
			w.deliver("alpha", func(r *ledger.Receipt) { r.Blocking = []string{"approval-missing"} })
		}, "Merged with no approval in #1"},
		"a later edit": {func(w *world) {
			w.deliver("alpha", nil)
			w.commit(edited("alpha", specPath("alpha"), "rule 3", "no rule"))
		}, "Approved by api-owner, merged in #1 Edited since"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c.play(w)
			w.open("").shows(http.StatusOK, c.want)
		})
	}
}

func TestAMergeThatIsRecordedLateShowsAtTheSameCommit(t *testing.T) {
	w := newWorld(t)
	conform.WatchIfPresent(t, w.box)
	commit := w.commit(feature("alpha"))
	w.open("").shows(http.StatusOK, "No approval on record", "not whether they have changed")
	w.record("alpha", commit, nil)
	w.open("").shows(http.StatusOK, "Approved by api-owner")
}

func TestRepositoriesWithNothingToShow(t *testing.T) {
	w := newWorld(t)
	w.open("").shows(http.StatusOK, "No specs yet", "once it has merged into main")
	w.must(user.New(w.box.URL(), "owner").Do(t.Context(), http.MethodPost, "/api/v3/orgs/acme/repos", []byte(`{"name": "new"}`), nil))
	w.look("new")
	w.open("").shows(http.StatusOK, "This repository has no commits")
}

func TestWhatCannotBeReadIsNamedBesideTheRest(t *testing.T) {
	w := newWorld(t)
	w.deliver("alpha", nil)
	w.deliver("beta", nil)
	w.commit(map[string]string{
		specPath("binary"): "\x00\xff\xfe", ".specwarrant/coverage/beta.json": "[{", ".github/specwarrant.yml": "version: [",
	})
	w.open("").shows(http.StatusOK, "The policy cannot be read", ".specwarrant/coverage/beta.json", "3 unknown",
		"beta", "binary No approval on record Unreadable", "alpha", "2 intact")
}

func TestAKeptSurveyIsShownOnlyToThoseWhoCanReadTheRepository(t *testing.T) {
	w := newWorld(t)
	w.deliver("alpha", nil)
	outsider := w.viewer("outsider")
	w.get(outsider, "shop", "").shows(http.StatusOK, "alpha")

	owner := user.New(w.box.URL(), "owner")
	w.must(owner.Do(t.Context(), http.MethodPatch, "", []byte(`{"private": true}`), nil))
	w.must(owner.Do(t.Context(), http.MethodDelete, "collaborators/outsider", nil, nil))
	hidden, absent := w.get(outsider, "shop", ""), w.get(outsider, "absent", "")
	hidden.shows(http.StatusNotFound, "Not found")
	if hidden.Body.String() != absent.Body.String() {
		t.Errorf("a hidden repository differs from an absent one:\n%s\n%s", hidden.text(), absent.text())
	}
}

// onTrees has GitHub do something else first whenever it is asked for a tree.
func (w *world) onTrees(do func(http.ResponseWriter) (answered bool)) {
	w.intercept.Store(new(func(reply http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(r.URL.Path, "/git/trees/") && do(reply)
	}))
}

func TestAFaultOfGitHubIsToldAndNotKept(t *testing.T) {
	w := newWorld(t)
	w.deliver("alpha", nil)
	w.onTrees(func(reply http.ResponseWriter) bool { reply.WriteHeader(http.StatusBadGateway); return true })
	w.open("").shows(http.StatusBadGateway, "GitHub did not answer", "Try again")
	w.onTrees(func(reply http.ResponseWriter) bool {
		reply.Header().Set("Retry-After", "600")
		reply.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	w.open("").shows(http.StatusTooManyRequests, "GitHub's rate limit is reached")
	w.intercept.Store(nil)
	w.open("").shows(http.StatusOK, "alpha")
}

func TestASlowReadingGoesOnOnceForAllWhoAsk(t *testing.T) {
	w := newWorld(t)
	w.deliver("alpha", nil)
	asked, answer := make(chan struct{}, 100), make(chan struct{})
	w.onTrees(func(http.ResponseWriter) bool { asked <- struct{}{}; <-answer; return false })
	w.pages.patience = 100 * time.Millisecond
	for _, login := range []string{"owner", "dev"} {
		// On a busy machine the patience can run out before the reading has begun.
		p := w.get(w.viewer(login), "shop", "")
		for p.Code != http.StatusAccepted {
			p = w.get(w.viewer(login), "shop", "")
		}
		if p.Header().Get("Refresh") == "" {
			t.Error("the page does not load again by itself")
		}
	}
	close(answer)
	w.pages.patience = time.Minute
	w.open("").shows(http.StatusOK, "alpha")
	if len(asked) != 1 {
		t.Errorf("the tree was read %d times", len(asked))
	}
}

// deliverMany delivers that many features, and then edits the code of each: the cited line in every tenth, and else a comment.
func (w *world) deliverMany(specs int) {
	changes := map[string]string{}
	for i := range specs {
		id := fmt.Sprintf("f%04d", i)
		w.deliver(id, nil)
		maps.Copy(changes, edited(id, "pay/"+id+".go", "// For", "// Written for"))
		if i%10 == 0 {
			maps.Copy(changes, edited(id, "pay/"+id+".go", "+= 100", "+= 150"))
		}
	}
	w.commit(changes)
}

func TestManySpecsAreReadInBatchesOnceAndPaged(t *testing.T) {
	w := newWorld(t)
	w.deliverMany(120)
	w.calls.Store(0)
	w.open("").shows(http.StatusOK, "120 specs", "12 changed", "228 intact", "f0110", "f0001", "Page 1 of 5")
	if calls := w.calls.Swap(0); calls > 30 {
		t.Errorf("the first view took %d calls", calls)
	}
	w.open("?page=5").shows(http.StatusOK, "f0119", "Page 5 of 5")
	if calls := w.calls.Load(); calls != 1 {
		t.Errorf("the next view took %d calls", calls)
	}
}

func TestHistoryIsReadOnlyUpToALimit(t *testing.T) {
	w := newWorld(t)
	files := map[string]string{}
	for i := range maxLookups {
		maps.Copy(files, feature(fmt.Sprint("f", i)))
	}
	w.commit(files)
	w.open("").shows(http.StatusOK, "Not all of the history was read", "200 unknown", "200 intact")
	if calls := w.calls.Load(); calls > maxLookups {
		t.Errorf("it took %d calls", calls)
	}
}

func TestTooManyFilesAreRefusedUnread(t *testing.T) {
	w := newWorld(t)
	files := map[string]string{}
	for i := range maxFiles + 1 {
		files[fmt.Sprintf("p%d/t%d_test.go", i/200, i)] = fmt.Sprint("package p", i)
	}
	w.commit(files)
	w.open("").shows(http.StatusUnprocessableEntity, "too large", "30000 files", "specwarrant trace")
	if calls := w.calls.Load(); calls > 5 {
		t.Errorf("it took %d calls", calls)
	}
}

func TestRepositoriesAreListedByNameAndPaged(t *testing.T) {
	w := newWorld(t)
	viewer := &signin.Viewer{Login: "owner"}
	list := func(query string) page {
		reply := httptest.NewRecorder()
		w.pages.ServeRepos(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/repos"+query, nil), viewer)
		return page{t, reply}
	}
	list("").shows(http.StatusOK, "No repositories")
	for i := range 52 {
		viewer.Repos = append(viewer.Repos, store.Repo{Owner: "acme", Name: fmt.Sprintf("r%02d", 51-i)})
	}
	second := list("?page=2")
	second.shows(http.StatusOK, "acme/r50", "acme/r51", "Page 2 of 2")
	second.lacks("r49")
}

// BenchmarkThousandSpecs reads 1,000 specs that each merged on their own, of which 100 have since changed.
func BenchmarkThousandSpecs(b *testing.B) {
	w := newWorld(b)
	w.deliverMany(1000)
	for _, name := range []string{"first", "next"} {
		b.Run(name, func(b *testing.B) {
			w.calls.Store(0)
			for b.Loop() {
				if name == "first" {
					w.pages.surveyor = newSurveyor(w.db)
				}
				w.open("").shows(http.StatusOK, "1000 specs", "100 changed", "1900 intact")
			}
			b.ReportMetric(float64(w.calls.Load())/float64(b.N), "calls/op")
		})
	}
}

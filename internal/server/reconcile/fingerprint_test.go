package reconcile

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"specwarrant/gate"
)

// source says how a change in a fact reaches the verdict when its webhook is lost.
type source struct {
	// parts are the fields of fingerprint that change with the fact.
	parts []string
	// reason says why it needs none.
	reason string
}

func in(parts ...string) source { return source{parts: parts} }

var (
	fixed     = source{reason: "it never changes for a pull request"}
	ours      = source{reason: "it is in the store, and whatever writes it queues a pass"}
	byContent = source{reason: "it is read by commit or digest, so it cannot change"}
	polled    = source{reason: "a sweep repeats a pass that waits for other runs: see state.ReadsOtherRuns"}
	timer     = source{reason: "the pass sets a timer: see state.Recheck and state.DeferredAt"}
)

var freshness = map[string]source{
	"Now": timer, "Overdue": timer,
	"Local": fixed, "RepoID": fixed, "App": fixed,
	"ProposedRules": in("Pull"),
	"NoSpec":        {reason: "only a checkout sets it"},
	"Keys":          {reason: "a rotation keeps the earlier public keys"},
	"Policy":        in("Rules", "Mode"), "Owners": in("Rules"), "Faults": in("Rules", "Pull"),
	"Change": in("Pull", "Rules"), "Signals": in("Pull"), "Pushes": in("Pull"),
	"Base":       in("Pull", "Base", "Stack"),
	"Unreadable": {reason: "such a pass is incomplete, so it is repeated"},
	"Past":       byContent, "Texts": byContent, "Blobs": byContent, "Grants": byContent,
	"Starts":    {reason: "a start counts only through the push that follows it"},
	"ShownStop": ours,
	"Ledger":    ours, "Users": in("Users"), "Teams": in("Teams"), "Judge": in("Model"),
	"Checks": polled, "PastChecks": polled, "Runs": polled, "Running": polled,
	"NotStarted": polled, "RunAwaitsApproval": polled, "PastRuns": polled,

	"Pull.Number": fixed, "Pull.Author": fixed, "Pull.Fork": fixed, "Pull.OpenedAt": fixed, "Pull.OpenedHead": ours,
	"Pull.Draft": in("Pull"), "Pull.Head": in("Pull"), "Pull.Labels": in("Pull"),
	"Pull.Framing": in("Pull"), "Pull.ReframedAt": in("Pull"), "Pull.ReframedBy": in("Pull"),
	"Pull.RetargetedAt": in("Pull"), "Pull.RetargetedBy": in("Pull"),
}

func fieldsOf[T any](prefix string) (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		names = append(names, prefix+field.Name)
	}
	return names
}

func TestEveryFactIsKeptFresh(t *testing.T) {
	facts := slices.Concat(fieldsOf[gate.Facts](""), fieldsOf[gate.Pull]("Pull."))
	for _, name := range facts {
		if s := freshness[name]; name != "Pull" && s.reason == "" && len(s.parts) == 0 {
			t.Errorf("nothing keeps gate.Facts.%s fresh: add it to fingerprint if it can change, and declare it in freshness", name)
		}
	}
	for name, s := range freshness {
		if !slices.Contains(facts, name) {
			t.Errorf("gate.Facts has no %s", name)
		}
		for _, part := range s.parts {
			if !slices.Contains(fieldsOf[fingerprint](""), part) {
				t.Errorf("%s rests on %s, which fingerprint does not have", name, part)
			}
		}
	}
}

// fakeFacts answers differently for the one part that is changed, and lists the parts that were read.
type fakeFacts struct {
	changed, broken string
	read            []string
}

func (f *fakeFacts) answer(part string) (string, error) {
	f.read = append(f.read, part)
	switch part {
	case f.broken:
		return "", errors.New("GitHub is down")
	case f.changed:
		return "new", nil
	}
	return "old", nil
}

func (f *fakeFacts) pull() (string, error)  { return f.answer("Pull") }
func (f *fakeFacts) model() (string, error) { return f.answer("Model") }
func (f *fakeFacts) rules() (string, error) { return f.answer("Rules") }
func (f *fakeFacts) mode() (string, error)  { return f.answer("Mode") }
func (f *fakeFacts) stack() (string, error) { return f.answer("Stack") }
func (f *fakeFacts) base() (string, error)  { return f.answer("Base") }

func (f *fakeFacts) team(string) (gate.Team, error) {
	answer, err := f.answer("Teams")
	return gate.Team{Write: answer == "old"}, err
}

func (f *fakeFacts) user(string) (gate.User, error) {
	answer, err := f.answer("Users")
	return gate.User{Write: answer == "old"}, err
}

func recorded(t *testing.T) *fingerprint {
	t.Helper()
	f := &fingerprint{Teams: map[string]uint64{"acme/owners": 0}, Users: map[string]uint64{"ann": 0}}
	if _, err := f.refresh(&fakeFacts{}, false); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestASweepNoticesEachPartAndReadsNoFurther(t *testing.T) {
	if changed, err := recorded(t).refresh(&fakeFacts{}, true); changed || err != nil {
		t.Errorf("with nothing changed: changed %t, error %v", changed, err)
	}
	for _, part := range fieldsOf[fingerprint]("") {
		now := &fakeFacts{changed: part}
		changed, err := recorded(t).refresh(now, true)
		if !changed || err != nil || now.read[len(now.read)-1] != part {
			t.Errorf("with %s changed: changed %t, error %v, read %v", part, changed, err, now.read)
		}
		if _, err := recorded(t).refresh(&fakeFacts{broken: part}, true); err == nil {
			t.Errorf("a failure to read %s was dropped", part)
		}
	}
}

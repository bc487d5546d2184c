package reconcile

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/server/checkrun"
	"specwarrant/internal/server/store"
)

// releasedState has every key that the first release stores, apart from the ledger's own types.
const releasedState = `{"run":"v1:1:a:f","runAt":"2026-01-01T12:00:00Z","posted":true,"green":true,"open":7,"passed":true,
	"left":[{"head":"h0","check":"specwarrant"}],"fault":"h0","mode":"enforce","stamp":"s","rules":"p f o","teams":{"acme/owners":1},
	"users":{"ann":2},"model":"m","awaits":true,"ownersFromDefault":true,"baseTip":"b","claims":["c"],"digests":["d"],"seq":3,"signals":4,
	"framing":"f","reframedAt":"2026-01-01T11:00:00Z","deferredAt":"2026-01-01T11:30:00Z","blind":true,"asked":["@ann"],
	"inquiries":["k"],"recheck":"2026-01-02T12:00:00Z"}`

func open(t *testing.T, data []byte) state {
	t.Helper()
	s, err := stateOf(store.PullState{Data: data})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAReleasedStateOpensAndKeepsItsKeys(t *testing.T) {
	s := open(t, []byte(releasedState))
	if s.State() != checkrun.Green || !s.complete {
		t.Errorf("state %s, complete %t", s.State(), s.complete)
	}
	data, err := s.encode()
	var want, got map[string]json.RawMessage
	if err != nil || json.Unmarshal([]byte(releasedState), &want) != nil || json.Unmarshal(data, &got) != nil {
		t.Fatalf("encoded %s, error %v", data, err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnIncompletePassStaysIncomplete(t *testing.T) {
	s := open(t, []byte(releasedState))
	s.complete = false
	data, err := s.encode()
	if err != nil || open(t, data).complete {
		t.Errorf("encoded %s, error %v", data, err)
	}
}

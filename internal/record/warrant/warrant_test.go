package warrant_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"specwarrant/internal/record/ledger"
	"specwarrant/internal/record/warrant"
)

var statement = warrant.Statement{
	RepoID: 7, Repo: "acme/shop", Claim: "refunds", Path: "specs/refunds/spec.md", Digest: "sha256:" + strings.Repeat("ab", 32),
	Approvers: []ledger.Actor{{ID: 1, Login: "owner"}}, Source: "review:17",
	At: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Self: true,
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type envelope struct {
	PayloadType string `json:"payloadType"`
	Payload     []byte `json:"payload"`
	Signatures  []struct {
		Sig []byte `json:"sig"`
	} `json:"signatures"`
}

func open(t *testing.T, raw []byte) envelope {
	t.Helper()
	var e envelope
	if err := json.Unmarshal(raw, &e); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestWarrantSurvivesReindenting(t *testing.T) {
	k, other := must(warrant.Open(t.TempDir())), must(warrant.Open(t.TempDir()))
	indented := must(json.MarshalIndent(must(k.Sign(statement)), "  ", "\t"))
	got, err := warrant.Verify(indented, []string{other.Public()[0], k.Public()[0], k.Public()[0]})
	if diff := cmp.Diff(statement, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

// Others verify warrants without this package, so the bytes are a contract.
func TestWarrantIsPlainDSSE(t *testing.T) {
	k := must(warrant.Open(t.TempDir()))
	e := open(t, must(k.Sign(statement)))
	key := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(k.Public()[0], "ed25519:")))
	signed := fmt.Appendf(nil, "DSSEv1 28 application/vnd.in-toto+json %d %s", len(e.Payload), e.Payload)
	if !ed25519.Verify(key, signed, e.Signatures[0].Sig) {
		t.Error("the signature is not over DSSE's encoding")
	}
	want := `{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":"specs/refunds/spec.md","digest":{"sha256":"` +
		strings.Repeat("ab", 32) + `"}}],"predicateType":"urn:specwarrant:warrant:v1","predicate":{"repositoryId":7,` +
		`"repository":"acme/shop","claim":"refunds","approvers":[{"id":1,"login":"owner"}],"source":"review:17",` +
		`"approvedAt":"2030-01-02T03:04:05Z","self":true}}`
	if diff := cmp.Diff(want, string(e.Payload)); diff != "" {
		t.Error(diff)
	}
}

func TestWarrantPinsTests(t *testing.T) {
	k, pinned := must(warrant.Open(t.TempDir())), statement
	pinned.Tests = &ledger.Tests{Pins: []ledger.Pin{{Path: "a_test.go", Patch: "sha256:cd", Blob: "ef"}}, BeforeCode: true}
	signed := must(k.Sign(pinned))
	want := `"self":true,"tests":{"pins":[{"path":"a_test.go","patch":"sha256:cd","blob":"ef"}],"beforeCode":true}}}`
	if payload := string(open(t, signed).Payload); !strings.HasSuffix(payload, want) {
		t.Errorf("the payload is %s", payload)
	}
	if diff := cmp.Diff(pinned, must(warrant.Verify(signed, k.Public()))); diff != "" {
		t.Error(diff)
	}
}

func TestVerifyRefuses(t *testing.T) {
	k := must(warrant.Open(t.TempDir()))
	good := must(k.Sign(statement))
	changed := func(edit func(*envelope)) []byte {
		e := open(t, good)
		edit(&e)
		return must(json.Marshal(e))
	}
	for name, c := range map[string]struct {
		envelope []byte
		want     error
	}{
		"another key": {must(must(warrant.Open(t.TempDir())).Sign(statement)), warrant.ErrSignature},
		"edited": {changed(func(e *envelope) {
			e.Payload = bytes.Replace(e.Payload, []byte("refunds"), []byte("payouts"), 1)
		}), warrant.ErrSignature},
		"unsigned":     {changed(func(e *envelope) { e.Signatures = nil }), warrant.ErrSignature},
		"payload type": {changed(func(e *envelope) { e.PayloadType = "text/plain" }), warrant.ErrMalformed},
		"not JSON":     {[]byte("approved"), warrant.ErrMalformed},
		"null":         {[]byte("null"), warrant.ErrMalformed},
		"a receipt":    {must(k.SignReceipt(7, "acme/shop", ledger.Receipt{PR: 1})), warrant.ErrType},
		"an export":    {must(k.SignPayload("urn:other", warrant.Subject{Name: "x"}, statement)), warrant.ErrType},
	} {
		if _, err := warrant.Verify(c.envelope, k.Public()); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
	if _, err := warrant.Verify(good, nil); !errors.Is(err, warrant.ErrNoKeys) {
		t.Errorf("no keys: got %v", err)
	}
	if _, err := warrant.VerifyReceipt(good, k.Public()); !errors.Is(err, warrant.ErrType) {
		t.Errorf("a warrant as a receipt: got %v", err)
	}
	if _, err := k.SignPayload(warrant.WarrantType, warrant.Subject{}, statement); err == nil {
		t.Error("SignPayload made a warrant")
	}
}

func TestReceipt(t *testing.T) {
	k := must(warrant.Open(t.TempDir()))
	r := ledger.Receipt{PR: 3, Head: strings.Repeat("c", 40), Verdict: "blocked", Bypassed: true, Blocking: []string{"x"}}
	got, err := warrant.VerifyReceipt(must(k.SignReceipt(7, "acme/shop", r)), k.Public())
	if diff := cmp.Diff(warrant.Receipt{RepoID: 7, Repo: "acme/shop", Receipt: r}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestCheck(t *testing.T) {
	k := must(warrant.Open(t.TempDir()))
	signed, digest := must(k.Sign(statement)), statement.Digest
	for want, wantErr := range map[warrant.Expect]error{
		{RepoID: 7, Claim: "refunds", Digest: digest}: nil,
		{Claim: "refunds", Digest: digest}:            nil,
		{RepoID: 8, Claim: "refunds", Digest: digest}: warrant.ErrOtherRepo,
		{Claim: "returns", Digest: "sha256:cd"}:       warrant.ErrOtherClaim,
		{Claim: "refunds", Digest: "sha256:cd"}:       warrant.ErrOtherText,
		{Claim: "refunds"}:                            warrant.ErrOtherText,
	} {
		if got, err := warrant.Check(signed, k.Public(), want); !errors.Is(err, wantErr) || got.Claim != "refunds" {
			t.Errorf("%+v: got claim %q and %v, want %v", want, got.Claim, err, wantErr)
		}
	}
	other := must(warrant.Open(t.TempDir()))
	_, err := warrant.Check(signed, other.Public(), warrant.Expect{Claim: "refunds", Digest: digest})
	if !errors.Is(err, warrant.ErrSignature) {
		t.Errorf("with another key: %v", err)
	}
}

package warrant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	// maxSignatures bounds the work that a forged envelope can cause. The App writes one.
	maxSignatures = 8
)

// The reasons for which an envelope is not accepted.
var (
	ErrNoKeys    = errors.New("no public key is trusted")
	ErrMalformed = errors.New("this is not a DSSE envelope holding an in-toto statement")
	ErrSignature = errors.New("no trusted key made this signature, or the content was changed afterwards")
	ErrType      = errors.New("the statement is of another type")
)

// Subject is what a statement is about.
type Subject struct {
	Name   string `json:"name"`
	Digest Digest `json:"digest"`
}

// Digest holds one of its fields, as hex digits.
type Digest struct {
	SHA256    string `json:"sha256,omitempty"`
	GitCommit string `json:"gitCommit,omitempty"`
}

type inToto struct {
	Type          string          `json:"_type"`
	Subject       []Subject       `json:"subject"`
	PredicateType string          `json:"predicateType"`
	Predicate     json.RawMessage `json:"predicate"`
}

func (k *Keyring) seal(predicateType string, subject Subject, predicate any) (json.RawMessage, error) {
	body, err := json.Marshal(predicate)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", predicateType, err)
	}
	payload, err := json.Marshal(inToto{statementType, []Subject{subject}, predicateType, body})
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", predicateType, err)
	}
	signer, err := dsse.NewEnvelopeSigner(k.current)
	if err != nil {
		return nil, err
	}
	envelope, err := signer.SignPayload(context.Background(), payloadType, payload)
	if err != nil {
		return nil, fmt.Errorf("sign %s: %w", predicateType, err)
	}
	return json.Marshal(envelope)
}

// VerifyPayload checks that one of keys signed a statement of the given type,
// decodes its predicate into the pointer given, and returns its subject.
func VerifyPayload(envelope []byte, keys []string, predicateType string, predicate any) (Subject, error) {
	verifier, err := verifierOf(keys)
	if err != nil {
		return Subject{}, err
	}
	var e dsse.Envelope
	if json.Unmarshal(envelope, &e) != nil || e.PayloadType != payloadType || len(e.Signatures) > maxSignatures {
		return Subject{}, ErrMalformed
	}
	_, payload, err := verifier.VerifyAndDecode(context.Background(), &e)
	if err != nil {
		return Subject{}, ErrSignature
	}
	var s inToto
	if json.Unmarshal(payload, &s) != nil || s.Type != statementType || len(s.Subject) != 1 {
		return Subject{}, ErrMalformed
	}
	if s.PredicateType != predicateType {
		return Subject{}, fmt.Errorf("%w: %s, not %s", ErrType, s.PredicateType, predicateType)
	}
	if err := json.Unmarshal(s.Predicate, predicate); err != nil {
		return Subject{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return s.Subject[0], nil
}

func verifierOf(keys []string) (*dsse.EnvelopeVerifier, error) {
	var verifiers []dsse.Verifier
	seen := map[string]bool{} // The library prints to standard output when it meets a key twice.
	for _, line := range keys {
		key, err := parseKey(line)
		if err != nil {
			return nil, err
		}
		if !seen[string(key)] {
			seen[string(key)] = true
			verifiers = append(verifiers, key)
		}
	}
	if len(verifiers) == 0 {
		return nil, ErrNoKeys
	}
	return dsse.NewEnvelopeVerifier(verifiers...)
}

package warrant

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"specwarrant/internal/format/text"
)

const (
	keyPrefix  = "ed25519:"
	privatePEM = "PRIVATE KEY"
	publicPEM  = "PUBLIC KEY"
)

// publicKey is a dsse.Verifier.
type publicKey ed25519.PublicKey

func (p publicKey) String() string           { return keyPrefix + base64.StdEncoding.EncodeToString(p) }
func (p publicKey) Public() crypto.PublicKey { return ed25519.PublicKey(p) }
func (p publicKey) KeyID() (string, error)   { return dsse.SHA256KeyID(p.Public()) }

func (p publicKey) Verify(_ context.Context, data, sig []byte) error {
	if !ed25519.Verify(ed25519.PublicKey(p), data, sig) {
		return ErrSignature
	}
	return nil
}

// keyPair is a dsse.Signer. Its private half is nil for a retired key.
type keyPair struct {
	publicKey
	private ed25519.PrivateKey
}

func (k keyPair) Sign(_ context.Context, data []byte) ([]byte, error) {
	return ed25519.Sign(k.private, data), nil
}

// The message never repeats the input, which may be a secret pasted by mistake.
var errKeyForm = errors.New(`this is not a public key; copy a line that "specwarrant keys" prints, ` +
	`which is "ed25519:" and 44 characters of base64`)

func parseKey(line string) (publicKey, error) {
	encoded, ok := strings.CutPrefix(line, keyPrefix)
	key, err := base64.StdEncoding.Strict().DecodeString(encoded)
	if !ok || err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errKeyForm
	}
	return key, nil
}

// CheckKey says why line is not a public key in the one-line form, if it is not.
func CheckKey(line string) error {
	_, err := parseKey(line)
	return err
}

// PublicPEM turns a public key in the one-line form into the PEM that other tools take.
func PublicPEM(line string) ([]byte, error) {
	key, err := parseKey(line)
	if err != nil {
		return nil, err
	}
	return key.pem()
}

func (p publicKey) pem() ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(p.Public())
	return pem.EncodeToMemory(&pem.Block{Type: publicPEM, Bytes: der}), err
}

func parseBlock(block *pem.Block) (keyPair, error) {
	parse := x509.ParsePKIXPublicKey
	if block.Type == privatePEM {
		parse = x509.ParsePKCS8PrivateKey
	}
	key, err := parse(block.Bytes)
	switch key := key.(type) {
	case ed25519.PublicKey:
		return keyPair{publicKey: publicKey(key)}, err
	case ed25519.PrivateKey:
		return keyPair{publicKey: publicKey(key[ed25519.SeedSize:]), private: key}, err
	}
	return keyPair{}, fmt.Errorf("the PEM block %.40q is not an Ed25519 key in PKCS #8 or PKIX form", block.Type)
}

func parsePEM(src string) ([]keyPair, error) {
	var keys []keyPair
	for block, rest := pem.Decode([]byte(src)); block != nil; block, rest = pem.Decode(rest) {
		key, err := parseBlock(block)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 || len(keys) != strings.Count(src, "-----BEGIN") {
		return nil, errors.New("a PEM block is missing or damaged")
	}
	return keys, nil
}

// ParseKeys returns the public keys in a file, in the one-line form. The file
// holds such lines (with remarks after a blank or "#"), a JSON array of them,
// a JSON object with that array under "keys", or PEM public keys.
func ParseKeys(data []byte) ([]string, error) {
	src, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	read := keysInLines
	switch trimmed := strings.TrimSpace(src); {
	case strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{"):
		read = keysInJSON
	case strings.Contains(src, "-----BEGIN"):
		read = keysInPEM
	}
	keys, err := read(src)
	if err == nil && len(keys) == 0 {
		err = errors.New(`the file holds no key; save the output of "specwarrant keys"`)
	}
	if _, located := errors.AsType[*text.Error](err); err != nil && !located {
		err = &text.Error{Line: 1, Message: err.Error()}
	}
	return keys, err
}

func keysInLines(src string) ([]string, error) {
	var keys []string
	for i, line := range strings.Split(src, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if err := CheckKey(words[0]); err != nil {
			return nil, &text.Error{Line: i + 1, Message: err.Error()}
		}
		keys = append(keys, words[0])
	}
	return keys, nil
}

func keysInJSON(src string) ([]string, error) {
	var file struct {
		Keys []string `json:"keys"`
	}
	if json.Unmarshal([]byte(src), &file.Keys) != nil && json.Unmarshal([]byte(src), &file) != nil {
		return nil, errors.New(`expected JSON such as {"keys": ["ed25519:…"]}`)
	}
	for i, key := range file.Keys {
		if err := CheckKey(key); err != nil {
			return nil, fmt.Errorf("key %d: %w", i+1, err)
		}
	}
	return file.Keys, nil
}

func keysInPEM(src string) ([]string, error) {
	pairs, err := parsePEM(src)
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(pairs))
	for i, pair := range pairs {
		if pair.private != nil {
			return nil, errors.New(`this is a private key; keep it secret, and use the output of "specwarrant keys"`)
		}
		keys[i] = pair.String()
	}
	return keys, nil
}

package warrant

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"specwarrant/internal/format/text"
	"specwarrant/internal/record/secretfile"
)

// Keyring holds the key that signs and the public keys that once did. It never
// changes, so a server signs with a rotated key from its next start.
type Keyring struct {
	current keyPair
	retired []publicKey
}

// Public returns the current public key and then the retired ones, newest
// first, in the one-line form of the policy's "keys".
func (k *Keyring) Public() []string {
	keys := []string{k.current.String()}
	for _, key := range k.retired {
		keys = append(keys, key.String())
	}
	return keys
}

// FromPEM makes a keyring from an Ed25519 private key in PKCS #8 form. Any
// further keys in data count as retired.
func FromPEM(data []byte) (*Keyring, error) {
	pairs, err := readPEM(data)
	if err != nil {
		return nil, fmt.Errorf(`signing key: %w; make one with "openssl genpkey -algorithm ed25519"`, err)
	}
	return assemble(pairs)
}

// Throwaway makes a keyring that is stored nowhere, for asking what an approval would do.
func Throwaway() (*Keyring, error) {
	data, err := newPEM()
	if err != nil {
		return nil, err
	}
	return FromPEM(data)
}

func readPEM(data []byte) ([]keyPair, error) {
	src, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	return parsePEM(src)
}

var errRetired = errors.New("the signing key is a public key; the private key is needed")

func assemble(newestFirst []keyPair) (*Keyring, error) {
	k := &Keyring{current: newestFirst[0]}
	if k.current.private == nil {
		return nil, errRetired
	}
	for _, pair := range newestFirst[1:] {
		k.retired = append(k.retired, pair.publicKey)
	}
	return k, nil
}

// Keys are numbered files, and the highest number signs. A file appears whole
// and only if its number is free, so processes that race need no lock and
// cannot overwrite a key that has signed something.
const keyFile = "signing-key-%d.pem"

func keyPath(dir string, n int) string { return filepath.Join(dir, fmt.Sprintf(keyFile, n)) }

// Open loads the keyring in dir, and makes its first key if it has none.
func Open(dir string) (*Keyring, error) {
	k, err := Load(dir)
	if !errors.Is(err, fs.ErrNotExist) {
		return k, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the signing key: %w", err)
	}
	if err := generate(dir, 1); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("make the signing key: %w", err)
	}
	return Load(dir)
}

// Load reads the keyring in dir. Without one, the error is fs.ErrNotExist.
func Load(dir string) (*Keyring, error) {
	var listed []int
	for {
		numbers, pairs, err := readDir(dir)
		if err != nil {
			return nil, err
		}
		k, err := assemble(pairs)
		if err == nil {
			return k, nil
		}
		// A rotation may have retired the newest key since the folder was listed.
		if slices.Equal(numbers, listed) {
			return nil, fmt.Errorf("%s: %w", keyPath(dir, numbers[0]), err)
		}
		listed = numbers
	}
}

// Rotate makes a new signing key, and keeps only the public half of the others.
func Rotate(dir string) (*Keyring, error) {
	numbers, pairs, err := readDir(dir)
	if err != nil {
		return nil, err
	}
	// If the number is taken, a rotation at the same moment has made the new key.
	if err := generate(dir, numbers[0]+1); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("make the signing key: %w", err)
	}
	for i, pair := range pairs {
		if pair.private == nil {
			continue
		}
		der, err := x509.MarshalPKIXPublicKey(pair.Public())
		if err != nil {
			return nil, err
		}
		if err := secretfile.Replace(keyPath(dir, numbers[i]), pem.EncodeToMemory(&pem.Block{Type: publicPEM, Bytes: der})); err != nil {
			return nil, fmt.Errorf("retire the old signing key: %w", err)
		}
	}
	return Load(dir)
}

// readDir returns at least one key and its number, newest first.
func readDir(dir string) ([]int, []keyPair, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("read the signing keys: %w", err)
	}
	var numbers []int
	for _, e := range entries {
		var n int
		if _, err := fmt.Sscanf(e.Name(), keyFile, &n); err == nil && e.Name() == fmt.Sprintf(keyFile, n) {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) == 0 {
		return nil, nil, fmt.Errorf("%s holds no signing key; the server makes one at its first start: %w", dir, fs.ErrNotExist)
	}
	slices.SortFunc(numbers, func(a, b int) int { return b - a })
	pairs := make([]keyPair, len(numbers))
	for i, n := range numbers {
		data, err := os.ReadFile(keyPath(dir, n))
		if err != nil {
			return nil, nil, fmt.Errorf("read the signing keys: %w", err)
		}
		found, err := readPEM(data)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w; restore the file from a backup", keyPath(dir, n), err)
		}
		pairs[i] = found[0]
	}
	return numbers, pairs, nil
}

func generate(dir string, n int) error {
	data, err := newPEM()
	if err != nil {
		return err
	}
	return secretfile.Create(keyPath(dir, n), data)
}

func newPEM() ([]byte, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: privatePEM, Bytes: der}), err
}

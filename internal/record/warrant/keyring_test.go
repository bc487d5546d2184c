package warrant_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"specwarrant/internal/record/warrant"
)

func together(n int, open func(string) (*warrant.Keyring, error), dir string) (keys []string, err error) {
	keys, errs := make([]string, n), make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			var k *warrant.Keyring
			k, errs[i] = open(dir)
			if k != nil {
				keys[i] = k.Public()[0]
			}
		})
	}
	wg.Wait()
	return keys, errors.Join(errs...)
}

func TestFirstStartsAgreeOnOneKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	if _, err := warrant.Load(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("Load of nothing: %v", err)
	}
	if keys := slices.Compact(must(together(12, warrant.Open, dir))); len(keys) != 1 {
		t.Errorf("keys = %v", keys)
	}
	files := must(os.ReadDir(dir))
	if len(files) != 1 || runtime.GOOS != "windows" && must(files[0].Info()).Mode().Perm() != 0o600 {
		t.Errorf("want one file of mode 0600, got %v", files)
	}
}

func TestRotationKeepsOldPublicKeys(t *testing.T) {
	dir := t.TempDir()
	first := must(warrant.Open(dir))
	signed := must(first.Sign(statement))
	used := must(together(6, warrant.Rotate, dir))
	keys := must(warrant.Open(dir)).Public()
	if len(keys) < 2 || keys[len(keys)-1] != first.Public()[0] {
		t.Fatalf("keys = %v, first %v", keys, first.Public())
	}
	for _, key := range used {
		if !slices.Contains(keys, key) {
			t.Errorf("%s was handed out and then lost", key)
		}
	}
	if _, err := warrant.Verify(signed, keys); err != nil {
		t.Error(err)
	}
	if bytes.Contains(must(os.ReadFile(filepath.Join(dir, "signing-key-1.pem"))), []byte("PRIVATE")) {
		t.Error("the retired private key is still on disk")
	}
}

func TestDamagedKeyIsNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "signing-key-1.pem")
	if err := os.WriteFile(path, []byte("half a key"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := warrant.Open(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func TestKeyFiles(t *testing.T) {
	dir := t.TempDir()
	key := must(warrant.Open(dir)).Public()[0]
	private := must(os.ReadFile(filepath.Join(dir, "signing-key-1.pem")))
	must(warrant.Rotate(dir))
	public := must(os.ReadFile(filepath.Join(dir, "signing-key-1.pem")))

	if got := must(warrant.FromPEM(private)).Public(); !slices.Equal(got, []string{key}) {
		t.Errorf("FromPEM gives %v, want %s", got, key)
	}
	if _, err := warrant.FromPEM(public); err == nil {
		t.Error("FromPEM took a public key")
	}
	for _, file := range []string{
		key, "\ufeff# " + key + "\r\n\r\n" + key + " current\r\n", fmt.Sprintf("[%q]", key),
		fmt.Sprintf(`{"keys": [%q]}`, key), string(public),
	} {
		if got, err := warrant.ParseKeys([]byte(file)); err != nil || !slices.Equal(got, []string{key}) {
			t.Errorf("ParseKeys(%q) = %v, %v", file, got, err)
		}
	}
	for file, want := range map[string]string{
		"": "no key", "{}": "no key", key + "\ned25519:AAAA": "line 2", `["x"]`: "key 1",
		string(private): "private key", string(public[:60]): "damaged",
	} {
		if _, err := warrant.ParseKeys([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseKeys(%q): got %v, want %q", file, err, want)
		}
	}
}

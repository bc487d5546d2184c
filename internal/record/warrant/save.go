package warrant

import (
	"crypto/x509"
	"encoding/pem"
	"slices"

	"specwarrant/internal/record/secretfile"
)

// PEM returns the keyring as FromPEM reads it. It holds the private key.
func (k *Keyring) PEM() ([]byte, error) {
	blocks, err := k.blocks()
	return slices.Concat(blocks...), err
}

// Save writes the keyring, as Load reads it, to a folder that has none.
func (k *Keyring) Save(dir string) error {
	blocks, err := k.blocks()
	if err != nil {
		return err
	}
	for i, block := range blocks {
		if err := secretfile.Create(keyPath(dir, len(blocks)-i), block); err != nil {
			return err
		}
	}
	return nil
}

// blocks returns each key as PEM, newest first.
func (k *Keyring) blocks() ([][]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(k.current.private)
	if err != nil {
		return nil, err
	}
	blocks := [][]byte{pem.EncodeToMemory(&pem.Block{Type: privatePEM, Bytes: der})}
	for _, key := range k.retired {
		block, err := key.pem()
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

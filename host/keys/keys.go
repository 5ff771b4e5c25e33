// Package keys holds the gateway's secret and the keys derived from it, one for each use.
// The secret is 32 random bytes, kept as hex in a file. Each key is HMAC-SHA256 of its use's name under the secret.
package keys

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const secretSize = 32

// A Key is safe for concurrent use.
type Key struct {
	// ID names the key, and reveals nothing of it.
	ID     string
	secret []byte
	aead   cipher.AEAD
	blinds sync.Pool // of hash.Hash, since keying an HMAC costs more than using it
}

// Load reads the key in the file at path.
func Load(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	secret, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(secret) != secretSize {
		return nil, fmt.Errorf("%s does not hold a key of %d hex digits: restore it from a backup", path, 2*secretSize)
	}
	k := &Key{secret: secret}
	k.ID = hex.EncodeToString(k.derive("id")[:4])
	k.blinds.New = func() any { return k.MAC("blind") }
	block, err := aes.NewCipher(k.derive("seal"))
	if err != nil {
		return nil, err
	}
	k.aead, err = cipher.NewGCMWithRandomNonce(block)
	return k, err
}

// Create writes a new key to path unless there is one. Of several processes that race, one wins, and none sees half a file.
func Create(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "key-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	secret := make([]byte, secretSize)
	rand.Read(secret)
	_, err = fmt.Fprintf(draft, "%x\n", secret)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (k *Key) derive(use string) []byte {
	mac := hmac.New(sha256.New, k.secret)
	mac.Write([]byte(use))
	return mac.Sum(nil)
}

// MAC returns an HMAC-SHA256 under the key for one use.
func (k *Key) MAC(use string) hash.Hash { return hmac.New(sha256.New, k.derive(use)) }

// Blind returns a stand-in for a digest, against which nobody without the key can test a guess.
func (k *Key) Blind(digest []byte) string {
	mac := k.blinds.Get().(hash.Hash)
	defer k.blinds.Put(mac)
	mac.Reset()
	mac.Write(digest)
	var text [2 * sha256.Size]byte
	hex.Encode(text[:], mac.Sum(nil))
	return string(text[:])
}

// Seal encrypts plain with AES-GCM, and authenticates it together with the place where it is kept.
func (k *Key) Seal(plain, place []byte) []byte { return k.aead.Seal(nil, nil, plain, place) }

// Unseal reverses Seal. It fails if the bytes or their place have changed.
func (k *Key) Unseal(sealed, place []byte) ([]byte, error) {
	return k.aead.Open(nil, nil, sealed, place)
}

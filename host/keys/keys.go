// Package keys holds the gateway's secrets and the keys derived from them, one for each use.
//
// A secret is 32 random bytes, written as hex. A [Key] is a list of them, oldest first, that only ever grows.
// Each derived key is HMAC-SHA256 of its use's name under a secret.
package keys

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// A Key is safe for concurrent use.
type Key struct {
	*ring
	floor int // the oldest generation whose seals it believes
}

// A ring is what a Key shares with those that [Key.Since] makes of it.
type ring struct {
	// ID is that of the first secret, and so never changes.
	ID string
	// Path is the file that the key came from, if any.
	Path string

	first   *Secret
	secrets atomic.Pointer[[]*Secret]
	inForce atomic.Pointer[Secret]
	blinds  sync.Pool // of hash.Hash, since keying an HMAC costs more than using it
}

// Load reads the key in the file at path.
func Load(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	k, err := Parse(string(text), path)
	if err == nil {
		k.Path = path
	}
	return k, err
}

// Parse reads secrets that white space or commas separate. Its error says where the text is from, and quotes none of it.
func Parse(text, where string) (*Key, error) {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == '\ufeff' })
	var secrets []*Secret
	for _, word := range words {
		raw, err := hex.DecodeString(word)
		if err != nil || len(raw) != secretSize {
			break
		}
		s := newSecret(raw, len(secrets))
		if find(secrets, s.ID) != nil {
			return nil, fmt.Errorf("%s holds the secret %s twice: remove the later one", where, s.ID)
		}
		secrets = append(secrets, s)
	}
	if len(words) == 0 || len(secrets) < len(words) {
		return nil, fmt.Errorf("%s does not hold a key, which is one or more secrets of %d hex digits and nothing else: restore it from a backup, or for a new store make one with `openssl rand -hex 32`", where, 2*secretSize)
	}
	k := &Key{ring: &ring{ID: secrets[0].ID, first: secrets[0]}}
	k.secrets.Store(&secrets)
	k.inForce.Store(k.first)
	k.blinds.New = func() any { return k.MAC("blind") }
	return k, nil
}

func find(secrets []*Secret, id string) *Secret {
	if i := slices.IndexFunc(secrets, func(s *Secret) bool { return s.ID == id }); i >= 0 {
		return secrets[i]
	}
	return nil
}

// Secrets returns them all, oldest first, with those that the file has gained since it was loaded.
func (k *Key) Secrets() []*Secret {
	known := k.secrets.Load()
	if k.Path == "" {
		return *known
	}
	again, err := Load(k.Path)
	if err != nil {
		return *known // they are still good, and whoever needs a newer one says that it is missing
	}
	grown := *again.secrets.Load()
	if len(grown) <= len(*known) || !slices.EqualFunc(*known, grown[:len(*known)], func(a, b *Secret) bool { return bytes.Equal(a.raw, b.raw) }) {
		return *known
	}
	k.secrets.CompareAndSwap(known, &grown)
	return grown
}

// Secret returns the one with the given id, or nil.
func (k *Key) Secret(id string) *Secret {
	if s := find(*k.secrets.Load(), id); s != nil {
		return s
	}
	return find(k.Secrets(), id)
}

// First returns the oldest secret.
func (k *Key) First() *Secret { return k.first }

// Use makes s the secret that seals.
func (k *Key) Use(s *Secret) { k.inForce.Store(s) }

// MAC returns an HMAC-SHA256 for one use. It stays the same when the key is rotated.
func (k *Key) MAC(use string) hash.Hash { return k.first.MAC(use) }

// Blind returns a stand-in for a digest, against which nobody without the key can test a guess.
// It stays the same when the key is rotated.
func (k *Key) Blind(digest []byte) string {
	mac := k.blinds.Get().(hash.Hash)
	defer k.blinds.Put(mac)
	mac.Reset()
	mac.Write(digest)
	var text [2 * secretSize]byte
	hex.Encode(text[:], mac.Sum(nil))
	return string(text[:])
}

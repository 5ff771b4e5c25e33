package keys

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"sync"
)

const secretSize = 32

// A Secret is one generation of a Key.
type Secret struct {
	// ID names the secret, and reveals nothing of it.
	ID string
	// Generation counts the secrets before it.
	Generation int
	// SigningKey returns the key that signs checkpoints.
	SigningKey func() ed25519.PrivateKey

	raw  []byte
	aead cipher.AEAD
}

func newSecret(raw []byte, generation int) *Secret {
	s := &Secret{Generation: generation, raw: raw}
	s.ID = hex.EncodeToString(s.derive("id")[:4])
	s.SigningKey = sync.OnceValue(func() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(s.derive("sign")) })
	block, _ := aes.NewCipher(s.derive("seal"))     // the size is one of AES's
	s.aead, _ = cipher.NewGCMWithRandomNonce(block) // the block is AES
	return s
}

func (s *Secret) derive(use string) []byte {
	mac := hmac.New(sha256.New, s.raw)
	mac.Write([]byte(use))
	return mac.Sum(nil)
}

// MAC returns an HMAC-SHA256 under the key for one use.
func (s *Secret) MAC(use string) hash.Hash { return hmac.New(sha256.New, s.derive(use)) }

package keys

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Seal encrypts plain with AES-GCM, and authenticates it together with the place where it is kept.
func (k *Key) Seal(plain, place []byte) []byte {
	return k.inForce.Load().aead.Seal(nil, nil, plain, place)
}

// Unseal reverses Seal, and Carry. It fails if the bytes or their place have changed.
func (k *Key) Unseal(sealed, place []byte) ([]byte, error) {
	known := *k.secrets.Load()
	plain, ok := unseal(known, sealed, place, k.floor)
	if !ok {
		if all := k.Secrets(); len(all) > len(known) {
			plain, ok = unseal(all, sealed, place, k.floor)
		}
	}
	if !ok {
		return nil, errUnsealed
	}
	return plain, nil
}

func unseal(secrets []*Secret, sealed, place []byte, floor int) ([]byte, bool) {
	if plain, ok := open(secrets, sealed, place, floor); ok {
		return plain, true
	}
	carried, ok := open(secrets, sealed, carriedPlace, floor)
	innerFloor, size := binary.Uvarint(carried)
	if !ok || size <= 0 {
		return nil, false
	}
	return open(secrets, carried[size:], place, int(innerFloor))
}

// Since returns k, but believing only what s or a later secret has sealed or carried.
func (k *Key) Since(s *Secret) *Key { return &Key{k.ring, s.Generation} }

var carriedPlace = []byte("carried")

// Carry wraps sealed bytes under the secret in force, which needs no knowledge of their place.
// The wrapping names the oldest secret that k believes, so that what k would refuse stays refused.
func (k *Key) Carry(sealed []byte) []byte {
	carried, ok := open(*k.secrets.Load(), sealed, carriedPlace, k.floor)
	if !ok {
		carried = append(binary.AppendUvarint(nil, uint64(k.floor)), sealed...)
	}
	return k.Seal(carried, carriedPlace)
}

func open(secrets []*Secret, sealed, place []byte, floor int) ([]byte, bool) {
	for _, s := range slices.Backward(secrets) {
		if plain, err := s.aead.Open(nil, nil, sealed, place); err == nil && s.Generation >= floor {
			return plain, true
		}
	}
	return nil, false
}

var errUnsealed = errors.New("it was not sealed for this place with a secret that counts")

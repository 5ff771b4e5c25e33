package call

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// A Digest is a SHA-256 sum.
type Digest [sha256.Size]byte

// DigestOf hashes a list of parts. Moving bytes from one part to the next changes the sum.
func DigestOf(parts ...[]byte) Digest {
	framed := make([]byte, 0, 256)
	for _, part := range parts {
		framed = append(binary.AppendUvarint(framed, uint64(len(part))), part...)
	}
	return sha256.Sum256(framed)
}

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

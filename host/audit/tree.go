package audit

import (
	"crypto/sha256"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// A subtree is the hash of an aligned run of events, whose size is a power of two.
type subtree struct {
	size int64
	hash tlog.Hash
}

func leaf(body []byte) subtree { return subtree{1, tlog.RecordHash(body)} }

// A tree is the right edge of the log's Merkle tree. Its parts are joined only when another comes,
// so that it still has every subtree that ends where it does.
type tree struct {
	size  int64
	parts []subtree
}

// fits reports whether a subtree of that size can come next.
func (t *tree) fits(size int64) bool { return size > 0 && size&(size-1) == 0 && t.size%size == 0 }

func (t *tree) push(s subtree) {
	for n := len(t.parts); n > 1 && t.parts[n-2].size == t.parts[n-1].size; n-- {
		t.parts[n-2] = subtree{2 * t.parts[n-1].size, tlog.NodeHash(t.parts[n-2].hash, t.parts[n-1].hash)}
		t.parts = t.parts[:n-1]
	}
	t.size, t.parts = t.size+s.size, append(t.parts, s)
}

// last returns the hash of the last size events.
func (t *tree) last(size int64) tlog.Hash {
	i := len(t.parts) - 1
	s := t.parts[i]
	for s.size < size && i > 0 {
		i--
		s = subtree{t.parts[i].size + s.size, tlog.NodeHash(t.parts[i].hash, s.hash)}
	}
	return s.hash
}

func (t *tree) root() tlog.Hash {
	if t.size == 0 {
		return sha256.Sum256(nil)
	}
	return t.last(t.size)
}

// encode writes each part as its height and its hash.
func (t *tree) encode() (text []byte) {
	for _, s := range t.parts {
		text = append(append(text, byte(bits.TrailingZeros64(uint64(s.size)))), s.hash[:]...)
	}
	return text
}

func decodeTree(text []byte) (t tree) {
	for ; len(text) > tlog.HashSize; text = text[1+tlog.HashSize:] {
		s := subtree{1 << text[0], tlog.Hash(text[1:])}
		t.size, t.parts = t.size+s.size, append(t.parts, s)
	}
	return t
}

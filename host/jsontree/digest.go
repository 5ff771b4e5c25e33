package jsontree

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"slices"
	"sync"
)

// Digest hashes what v means. Key order, white space and escapes do not change it; anything else does,
// a number's text included.
//
// Stored digests depend on the encoding: each value is its Kind as a byte; then for a number or string, the
// length of its Text as a uvarint and that text; for an array, its items and a zero byte; for an object, its
// names and values, sorted by the bytes of the name, and a zero byte.
func (v Value) Digest() (sum [sha256.Size]byte) {
	d := digesters.Get().(*digester)
	d.hash.Reset()
	d.value(v)
	d.flush()
	copy(sum[:], d.hash.Sum(d.pending))
	if cap(d.scratch) <= 1<<20 && cap(d.members) <= 1<<10 {
		clear(d.members[:cap(d.members)])
		digesters.Put(d)
	}
	return sum
}

var digesters = sync.Pool{New: func() any { return &digester{hash: sha256.New()} }}

type digester struct {
	hash    hash.Hash
	pending []byte // small writes, gathered
	scratch []byte
	members []member // a stack: the members of each object being hashed
}

type member struct {
	name  []byte
	value Value
}

func (d *digester) value(v Value) {
	switch n := v.node(); n.kind {
	case Number, String:
		if raw := v.Raw(); n.escaped {
			d.scratch = appendUnescaped(slices.Grow(d.scratch[:0], len(raw)), raw[1:len(raw)-1])
			d.text(n.kind, d.scratch)
		} else {
			d.text(n.kind, v.Text())
		}
	case Array:
		d.mark(Array)
		for item := range v.Children() {
			d.value(item)
		}
		d.mark(Absent)
	case Object:
		d.mark(Object)
		base := len(d.members)
		for child := range v.Children() {
			d.members = append(d.members, member{child.Key().Text(), child})
		}
		own := d.members[base:]
		slices.SortFunc(own, func(a, b member) int { return bytes.Compare(a.name, b.name) })
		for _, m := range own {
			d.text(String, m.name)
			d.value(m.value)
		}
		d.members = d.members[:base]
		d.mark(Absent)
	default:
		d.mark(n.kind)
	}
}

const digestChunk = 4096

func (d *digester) mark(kind Kind) {
	if len(d.pending) >= digestChunk {
		d.flush()
	}
	d.pending = append(d.pending, byte(kind))
}

func (d *digester) text(kind Kind, text []byte) {
	d.mark(kind)
	d.pending = binary.AppendUvarint(d.pending, uint64(len(text)))
	if len(text) < digestChunk {
		d.pending = append(d.pending, text...)
		return
	}
	d.flush()
	d.hash.Write(text)
}

func (d *digester) flush() {
	d.hash.Write(d.pending)
	d.pending = d.pending[:0]
}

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
	d.hash.Write(d.append(d.pending[:0], v))
	copy(sum[:], d.hash.Sum(d.pending[:0]))
	if cap(d.members) <= 1<<10 { // a large scratch stays, until the collector finds it unused
		clear(d.members[:d.mostMembers])
		d.mostMembers = 0
		digesters.Put(d)
	}
	return sum
}

// digestChunk is how many bytes of small values are gathered for one write to the hash.
const digestChunk = 4096

var digesters = sync.Pool{New: func() any { return &digester{hash: sha256.New()} }}

type digester struct {
	hash    hash.Hash
	pending [3 * digestChunk]byte
	scratch []byte
	// members and order are stacks, with a part for each object that is being hashed.
	members     []member
	order       []uint64
	mostMembers int
}

type member struct {
	name []byte
	at   uint32
}

// append adds the encoding of v to what the hash has yet to be given.
func (d *digester) append(out []byte, v Value) []byte {
	if len(out) >= digestChunk {
		d.hash.Write(out)
		out = out[:0]
	}
	n := v.node()
	out = append(out, byte(n.kind))
	switch {
	case n.escaped:
		d.scratch = v.AppendText(slices.Grow(d.scratch[:0], len(v.Raw())))
		return d.appendText(out, d.scratch)
	case n.kind == String:
		return d.appendText(out, v.doc.text[n.start+1:n.end-1])
	case n.kind == Number:
		return d.appendText(out, v.doc.text[n.start:n.end])
	case n.kind < Array:
		return out
	case n.kind == Object && v.First().Next().Exists():
		return append(d.appendSorted(out, v), 0)
	}
	for at := v.at + 1; at < n.after; at = v.doc.nodes[at].after { // items, or one name and its value
		out = d.append(out, Value{v.doc, at})
	}
	return append(out, 0)
}

func (d *digester) appendText(out, text []byte) []byte {
	if out = binary.AppendUvarint(out, uint64(len(text))); len(text) < digestChunk {
		return append(out, text...)
	}
	d.hash.Write(out)
	d.hash.Write(text)
	return out[:0]
}

func (d *digester) appendSorted(out []byte, object Value) []byte {
	base, count := len(d.members), object.Len()
	d.members, d.order = slices.Grow(d.members, count), slices.Grow(d.order, count)[:base+count]
	for v := range object.Children() {
		d.members = append(d.members, member{v.Key().Text(), v.at})
	}
	d.mostMembers = max(d.mostMembers, len(d.members))
	members, order := d.members[base:], d.order[base:]
	sortByName(order, members)
	for _, place := range order {
		m := members[place&placeMask]
		out = d.append(d.appendText(append(out, byte(String)), m.name), Value{object.doc, m.at})
	}
	d.members, d.order = d.members[:base], d.order[:base]
	return out
}

// An object's members, of at least five bytes each, can be numbered in this many bits.
const placeBits, placeMask = 24, 1<<placeBits - 1

const _ = uint(placeMask - MaxBytes/len(`"":0,`))

// sortByName fills order with the places of members. Above each goes the start of its name,
// since integers sort several times faster, and then only names that start alike need comparing.
func sortByName(order []uint64, members []member) {
	for place, m := range members {
		var start [8]byte
		copy(start[:], m.name)
		order[place] = binary.BigEndian.Uint64(start[:])&^placeMask | uint64(place)
	}
	slices.Sort(order)
	for alike := 1; len(order) > 1; order, alike = order[alike:], 1 {
		for alike < len(order) && order[alike]>>placeBits == order[0]>>placeBits {
			alike++
		}
		if alike > 1 {
			slices.SortFunc(order[:alike], func(a, b uint64) int {
				return bytes.Compare(members[a&placeMask].name, members[b&placeMask].name)
			})
		}
	}
}

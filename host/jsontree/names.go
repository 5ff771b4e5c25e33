package jsontree

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

var nameSeed = maphash.MakeSeed()

// checkNames fails if two members of an object have one name. A Go map would cost more than all the rest of a parse.
func checkNames(object Value) error {
	count := uint(object.Len())
	type slot struct{ hash, at uint32 }
	var few [16]slot
	slots := few[:]
	if 2*count > uint(len(few)) {
		slots = make([]slot, 1<<bits.Len(2*count-1))
	}
	mask := uint32(len(slots) - 1)
	for member := range object.Children() {
		name := member.decodedName()
		hash := uint32(maphash.Bytes(nameSeed, name))
		i := hash & mask
		for ; slots[i].at != 0; i = (i + 1) & mask {
			if slots[i].hash == hash && bytes.Equal(name, Value{object.doc, slots[i].at}.decodedName()) {
				return fmt.Errorf("the key %.100q appears twice in one object", name)
			}
		}
		slots[i] = slot{hash, member.at}
	}
	return nil
}

// decodedName returns a member's name as most readers see it, who take every lone surrogate for U+FFFD.
func (v Value) decodedName() []byte {
	name, escaped := v.spelledName()
	if escaped {
		name, _ = jsontext.AppendUnquote(nil, v.Key().Raw()) // its error reports such a replacement
	}
	return name
}

package wasm

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"math/bits"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A heap writes values straight into a Rego module's memory, from the gateway's own parse. The module's parser is a
// second opinion on what a call says, and a wrong one: it drops the escape after a lone surrogate, and reads
// "\ud840\udc00" as U+10000. It is also most of the cost of a run.
//
// The layout is that of wasm/src/value.h in OPA. It is not part of OPA's ABI, so checkLayout tests it on each module.
type heap struct {
	*run
	next, end uint32 // the unused part of the last block from opa_malloc
	reading
}

// A value's first word has its type, and in the second byte a boolean's truth or a number's form. The words after it are shown.
const (
	opaNull            = 1
	opaBoolean         = 2
	opaNumber          = 3
	opaString          = 4 // length, text
	opaArray           = 5 // pairs of index and item, length, capacity
	opaObject          = 6 // buckets, their count, length; a bucket is a list of key, value, next
	opaSet             = 7 // the same, with lists of item, next
	opaConstantString  = 8
	opaConstantBoolean = 9

	opaTrue    = opaBoolean | 1<<8
	opaInteger = opaNumber | 1<<8 // unused, low half, high half
	opaDecimal = opaNumber | 2<<8 // unused, text, length, 0

	heapBlock = 4 << 10
	// fuelValue is the price of writing or reading one value.
	fuelValue = 100
)

// alloc returns the address of size bytes, which may hold anything.
func (h *heap) alloc(size int) uint32 {
	n := uint32(size+7) &^ 7
	if n > h.end-h.next {
		if n > heapBlock/4 {
			return h.invoke(opaMalloc, n)
		}
		h.next = h.invoke(opaMalloc, heapBlock)
		h.end = h.next + heapBlock
	}
	h.next += n
	return h.next - n
}

// writable returns a view that is good until the next alloc.
func (h *heap) writable(address uint32, size int) []byte {
	view, ok := h.machine.Writable(address, uint32(size))
	if !ok {
		misuse("its opa_malloc gave an address outside its memory: build it again with opa")
	}
	return view[:size:size]
}

func (h *heap) set(address uint32, words ...uint32) uint32 {
	view := h.writable(address, 4*len(words))
	for i, word := range words {
		binary.LittleEndian.PutUint32(view[4*i:], word)
	}
	return address
}

func (h *heap) record(words ...uint32) uint32 { return h.set(h.alloc(4*len(words)), words...) }

func (h *heap) word(address uint32) uint32 {
	return binary.LittleEndian.Uint32(h.read(uint64(address), 4))
}

func (h *heap) bytes(text []byte) uint32 {
	h.charge(len(text) / abi.CopyBytes)
	address := h.alloc(len(text))
	copy(h.writable(address, len(text)), text)
	return address
}

func (h *heap) string(text []byte) uint32 {
	return h.record(opaString, uint32(len(text)), h.bytes(text))
}

func (h *heap) integer(n int64) uint32 { return h.record(opaInteger, 0, uint32(n), uint32(n>>32)) }

func (h *heap) input() uint32 {
	input := h.object(int(firstFact) - 1)
	judging := h.role != Project
	for n := h.partAfter(wholeInput); n.Exists(); n = h.partAfter(n.part) {
		h.insert(&input, []byte(partNames[n.part]), h.value(n.Value, judging && (n.part == partArguments || n.part == partResult || n.part == partPreview)))
	}
	return h.finish(input)
}

// value writes v. What is from an agent or a server is untrusted, and may be read in another spelling.
func (h *heap) value(v jsontree.Value, untrusted bool) uint32 {
	h.charge(fuelValue)
	switch v.Kind() {
	case jsontree.Null:
		return h.record(opaNull)
	case jsontree.False:
		return h.record(opaBoolean)
	case jsontree.True:
		return h.record(opaTrue)
	case jsontree.Number:
		number := v.Raw()
		if untrusted {
			number = h.plainDigits(number)
		}
		return h.record(opaDecimal, 0, h.bytes(number), uint32(len(number)), 0)
	case jsontree.String:
		if !v.Escaped() {
			return h.string(v.Text())
		}
		h.charge(abi.FuelText * len(v.Raw()))
		address := h.alloc(len(v.Raw()))
		text := v.AppendText(h.writable(address, len(v.Raw()))[:0])
		for i := loneSurrogate(text, 0); i >= 0; i = loneSurrogate(text, i) {
			copy(text[i:], "\uFFFD") // as in opa eval; the module's built-ins take only UTF-8
		}
		return h.record(opaString, uint32(len(text)), address)
	}
	length := 0
	for range v.Children() {
		length++
	}
	if v.Kind() == jsontree.Array {
		pairs, i := h.alloc(8*length), uint32(0)
		for item := range v.Children() {
			h.set(pairs+8*i, h.integer(int64(i)), h.value(item, untrusted))
			i++
		}
		return h.record(opaArray, pairs, i, i)
	}
	object := h.object(length)
	var named map[string][]byte
	for member := range v.Children() {
		key := member.Key().Text()
		if loneSurrogate(key, 0) >= 0 {
			panic(faultf(call.CodeAmbiguousKey, "the key %.100s has a lone surrogate, which Rego cannot tell from another: leave that out", member.Key().Raw()))
		}
		if untrusted {
			key = h.respell(key, &named)
		}
		h.insert(&object, key, h.value(member, untrusted))
	}
	return h.finish(object)
}

// loneSurrogate returns the index of the next one in WTF-8 text, or -1.
func loneSurrogate(text []byte, from int) int {
	for {
		i := bytes.IndexByte(text[from:], 0xED)
		if i < 0 {
			return -1
		}
		if from += i + 1; text[from] >= 0xA0 {
			return from - 1
		}
	}
}

// A hashTable is an object that is being written.
type hashTable struct{ buckets, size, length uint32 }

func (h *heap) object(members int) hashTable {
	size := max(8, 1<<bits.Len(uint(members*10/7))) // as many buckets as the module would have
	buckets := h.alloc(4 * size)
	clear(h.writable(buckets, 4*size))
	return hashTable{buckets: buckets, size: uint32(size)}
}

func (h *heap) insert(t *hashTable, key []byte, value uint32) {
	h.charge(fuelValue + abi.FuelText*len(key))
	hash := fnv.New32()
	hash.Write(key)
	bucket := t.buckets + 4*(hash.Sum32()%t.size)
	h.set(bucket, h.record(h.string(key), value, h.word(bucket)))
	t.length++
}

func (h *heap) finish(t hashTable) uint32 { return h.record(opaObject, t.buckets, t.size, t.length) }

// checkLayout has the module read what the host wrote, and the host what the module wrote.
// To dump an object, the module looks up each key by its hash.
func (h *heap) checkLayout() {
	const probe = `{"a":[null,false,true,-1.50,[]],"bé":{},"c":"d\n","e":{"f":1,"g":2,"h":3,"i":4,"j":5,"k":6,"l":7,"path":8}}`
	want := jsontree.MustParse(probe)
	fault := catch(func() {
		written, parsed := h.value(want, false), h.invoke(opaParse, h.bytes(want.Raw()), uint32(len(probe)))
		if h.dump(written).Digest() != want.Digest() || h.term(parsed).String() != h.term(written).String() ||
			string(h.dump(h.integer(-1<<40)).Raw()) != "-1099511627776" {
			unknownOPA()
		}
	})
	if fault != nil && (fault.Code == CodeOutOfMemory || h.ctx.Err() != nil) {
		panic(fault)
	} else if fault != nil {
		unknownOPA()
	}
}

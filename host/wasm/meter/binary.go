package meter

import (
	"encoding/binary"
	"fmt"
)

const rebuild = "build it again, for WebAssembly 2.0"

// A reader decodes the binary format. After its first error, which the readers cut from it share, it yields zeros.
type reader struct {
	rest []byte
	err  *error
}

func (r *reader) more() bool { return len(r.rest) > 0 && *r.err == nil }

func (r *reader) fail(format string, args ...any) {
	if *r.err == nil {
		*r.err = fmt.Errorf(format, args...)
	}
	r.rest = nil
}

func (r *reader) malformed(why string) { r.fail("the module is malformed (%s): %s", why, rebuild) }

func (r *reader) unsupported(what string, code uint32) {
	r.fail("the module uses %s %#x, which is not supported: %s, without threads, exceptions, tail calls, GC, "+
		"relaxed SIMD, extended constants, or 64-bit or multiple memories", what, code, rebuild)
}

func (r *reader) limit(what string, n, most uint64) {
	if n > most {
		r.fail("the module has %d %s, and the limit is %d: make it smaller", n, what, most)
	}
}

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.malformed("it ends early")
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) u32() uint32 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 || n > 5 || v>>32 != 0 {
		r.malformed("a bad integer")
		return 0
	}
	r.rest = r.rest[n:]
	return uint32(v)
}

// signed reads a signed LEB128. Its range is left to validation.
func (r *reader) signed() (v int64) {
	for shift := 0; shift < 64; shift += 7 {
		b := r.byte()
		v |= int64(b&0x7f) << shift
		if b < 0x80 {
			unused := max(0, 64-shift-7)
			return v << unused >> unused
		}
	}
	r.malformed("a bad integer")
	return 0
}

// index reads an index into something of length n.
func (r *reader) index(what string, n int) uint32 {
	i := r.u32()
	if uint64(i) >= uint64(n) {
		r.fail("the module is not valid: it has no %s %d: %s", what, i, rebuild)
		return 0
	}
	return i
}

// sized reads a length and that many bytes.
func (r *reader) sized() []byte { return r.take(r.u32()) }

// within has read consume exactly one sized run of bytes.
func (r *reader) within(read func(*reader)) {
	inner := reader{r.sized(), r.err}
	if read(&inner); inner.more() {
		r.malformed("a length is wrong")
	}
}

// each reads a count and calls item that many times.
func (r *reader) each(what string, most uint64, item func()) {
	n := r.u32()
	r.limit(what, uint64(n), most)
	for ; n > 0 && *r.err == nil; n-- {
		item()
	}
}

// since returns what was read since rest was start.
func (r *reader) since(start []byte) []byte { return start[:len(start)-len(r.rest)] }

// A buffer encodes the binary format. Its methods chain, as append does.
type buffer []byte

func (b buffer) raw(bytes ...byte) buffer { return append(b, bytes...) }
func (b buffer) u32(v uint32) buffer      { return binary.AppendUvarint(b, uint64(v)) }
func (b buffer) sized(s []byte) buffer    { return b.u32(uint32(len(s))).raw(s...) }
func (b buffer) name(s string) buffer     { return b.sized([]byte(s)) }

func (b buffer) signed(v int64) buffer {
	for ; v < -64 || v > 63; v >>= 7 {
		b = append(b, byte(v)|0x80)
	}
	return append(b, byte(v)&0x7f)
}

func (b buffer) op(code byte, index uint32) buffer { return b.raw(code).u32(index) }
func (b buffer) i32(v uint32) buffer               { return b.raw(opI32Const).signed(int64(int32(v))) }
func (b buffer) i64(v int64) buffer                { return b.raw(opI64Const).signed(v) }
func (b buffer) get(local uint32) buffer           { return b.op(opLocalGet, local) }

// access is a load or store that promises no alignment.
func (b buffer) access(code byte, offset uint32) buffer { return b.raw(code, 0).u32(offset) }

// A vector collects counted items.
type vector struct {
	n     uint32
	items buffer
}

func (v *vector) add(item buffer) (index uint32) {
	v.items = append(v.items, item...)
	v.n++
	return v.n - 1
}

// section appends v as a section, unless it is empty.
func (b buffer) section(id byte, v vector) buffer {
	if v.n == 0 {
		return b
	}
	count := buffer{}.u32(v.n)
	return b.raw(id).u32(uint32(len(count) + len(v.items))).raw(count...).raw(v.items...)
}

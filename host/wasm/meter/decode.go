package meter

import "math"

// An instruction is one decoded instruction. Its slices point into the original module.
type instruction struct {
	op     int
	raw    []byte
	arg    uint32    // an index, label or memory offset, or the low half of an integer constant
	sig    signature // of a block or call
	labels []uint32  // of a br_table; reused by the next decode

	beforeOffset, afterOffset []byte // the rest of raw, for a load or store
}

// decode reads the next instruction into in. It is stricter than the specification
// wherever wazero might read the same bytes in another way.
func (m *module) decode(r *reader, in *instruction) {
	start := r.rest
	in.op, in.sig, in.beforeOffset = r.opcode(), signature{}, nil
	for _, immediate := range []byte(shapes[in.op].immediates) {
		switch immediate {
		case 'u':
			in.arg = r.u32()
		case '_':
			r.u32()
		case 's':
			in.arg = uint32(r.signed())
		case 'g':
			in.arg = r.index("global", len(m.globals))
		case 'd':
			r.index("data segment", int(m.dataCount))
		case 'f':
			if in.arg = r.index("function", len(m.funcs)); in.op == opCall && *r.err == nil {
				in.sig = m.types[m.funcs[in.arg]]
			}
		case 't':
			in.sig = m.signature(r)
		case 'b':
			in.sig = m.blockType(r)
		case '*':
			in.labels = in.labels[:0]
			r.each("branch targets", maxItems, func() { in.labels = append(in.labels, r.u32()) })
			in.labels = append(in.labels, r.u32())
		case 'm':
			if align := r.u32(); align > 4 {
				r.unsupported("memory access flags", align)
			}
			in.beforeOffset = r.since(start)
			in.arg, in.afterOffset = r.u32(), nil
		case 'l':
			in.afterOffset = r.take(1)
		case 'v':
			r.valueType()
		case '4':
			r.take(4)
		case '0', '1':
			if b := r.byte(); b != immediate-'0' {
				r.unsupported("the immediate", uint32(b))
			}
		}
	}
	in.raw = r.since(start)
}

func (r *reader) opcode() int {
	first := r.byte()
	op, code := int(first), uint32(first)
	if first == opMiscPrefix || first == opSIMDPrefix {
		start := r.rest
		sub := r.u32()
		if code = code<<8 | sub; sub > math.MaxUint8 {
			r.unsupported("the opcode", uint32(first)<<16|sub)
			return opNop
		}
		if op = misc + int(sub); first == opSIMDPrefix {
			op = simd + int(sub)
			if len(r.since(start)) > 1+int(sub>>7) {
				r.malformed("a padded SIMD opcode") // wazero reads only its first byte
			}
		}
	}
	if !shapes[op].known {
		r.unsupported("the opcode", code)
	}
	return op
}

func (r *reader) valueType() byte {
	t := r.byte()
	if (t < typeV128 || t > typeI32) && t != typeFuncref && t != typeExternref {
		r.unsupported("the value type", uint32(t))
	}
	return t
}

func (m *module) signature(r *reader) signature {
	if i := r.index("type", len(m.types)); *r.err == nil {
		return m.types[i]
	}
	return signature{}
}

func (m *module) blockType(r *reader) signature {
	start := r.rest
	switch {
	case !r.more() || start[0] == typeNone:
		r.byte()
		return signature{}
	case start[0]&0xc0 == 0x40: // negative, so not an index
		r.valueType()
		return signature{results: r.since(start)}
	}
	return m.signature(r)
}

// constant reads a constant expression, and leaves out its end.
func (m *module) constant(r *reader) (in instruction) {
	m.decode(r, &in)
	switch in.op {
	case opI32Const, opI64Const, opF32Const, opF64Const, opV128Const, opRefNull, opRefFunc:
	default:
		r.unsupported("a constant with the opcode", uint32(in.op))
	}
	if b := r.byte(); b != opEnd {
		r.unsupported("a constant with the opcode", uint32(b))
	}
	return in
}

package meter

// Value types.
const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeF32       = 0x7d
	typeF64       = 0x7c
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeExternref = 0x6f
	typeFunc      = 0x60
	typeNone      = 0x40 // of a block
)

// The opcodes that are treated specially or emitted. Prefixed ones are numbered from misc and simd.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableSet     = 0x26
	opI32Load      = 0x28
	opI64Load      = 0x29
	opI64Store     = 0x37
	opI32Store8    = 0x3a
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opI32LtU       = 0x49
	opI32GtU       = 0x4b
	opI64LtS       = 0x53
	opI64GtU       = 0x56
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32Shl       = 0x74
	opI32ShrU      = 0x76
	opI64Add       = 0x7c
	opI64Sub       = 0x7d
	opI64Or        = 0x84
	opI32Wrap      = 0xa7
	opI64ExtendU   = 0xad
	opRefNull      = 0xd0
	opRefFunc      = 0xd2
	opMiscPrefix   = 0xfc
	opSIMDPrefix   = 0xfd

	misc         = 0x100
	opMemoryInit = misc + 8
	opDataDrop   = misc + 9
	opMemoryCopy = misc + 10
	opMemoryFill = misc + 11
	opTableInit  = misc + 12
	opElemDrop   = misc + 13
	opTableCopy  = misc + 14
	opTableGrow  = misc + 15
	opTableFill  = misc + 17

	simd        = 0x200
	opV128Const = simd + 12
)

// A shape is all that the rewrite must know about an opcode.
type shape struct {
	known        bool
	immediates   string // one letter each, as decode reads them
	pops, pushes int    // besides those that a type or label adds
	stores       byte   // the type of the value, for a store
}

var shapes = func() (table [simd + 0x100]shape) {
	define := func(first, last int, immediates string, pops, pushes int) {
		for op := first; op <= last; op++ {
			table[op] = shape{known: true, immediates: immediates, pops: pops, pushes: pushes}
		}
	}
	define(opUnreachable, opNop, "", 0, 0)
	define(opBlock, opLoop, "b", 0, 0)
	define(opIf, opIf, "b", 1, 0)
	define(opElse, opElse, "", 0, 0)
	define(opEnd, opEnd, "", 0, 0)
	define(opBr, opBr, "u", 0, 0)
	define(opBrIf, opBrIf, "u", 1, 0)
	define(opBrTable, opBrTable, "*", 1, 0)
	define(opReturn, opReturn, "", 0, 0)
	define(opCall, opCall, "f", 0, 0)
	define(opCallIndirect, opCallIndirect, "t_", 1, 0)
	define(opDrop, opDrop, "", 1, 0)
	define(opSelect, opSelect, "", 3, 1)
	define(0x1c, 0x1c, "1v", 3, 1) // typed select
	define(opLocalGet, opLocalGet, "u", 0, 1)
	define(opLocalSet, opLocalSet, "u", 1, 0)
	define(opLocalTee, opLocalTee, "u", 1, 1)
	define(opGlobalGet, opGlobalGet, "g", 0, 1)
	define(opGlobalSet, opGlobalSet, "g", 1, 0)
	define(0x25, 0x25, "_", 1, 1) // table.get
	define(opTableSet, opTableSet, "_", 2, 0)
	define(0x28, 0x35, "m", 1, 1) // loads
	define(0x36, 0x3e, "m", 2, 0) // stores
	define(opMemorySize, opMemorySize, "0", 0, 1)
	define(opMemoryGrow, opMemoryGrow, "0", 1, 1)
	define(opI32Const, opI64Const, "s", 0, 1)
	define(opF32Const, opF32Const, "4", 0, 1)
	define(opF64Const, opF64Const, "44", 0, 1)
	define(opRefNull, opRefNull, "v", 0, 1)
	define(0xd1, 0xd1, "", 1, 1) // ref.is_null
	define(opRefFunc, opRefFunc, "f", 0, 1)

	define(misc, misc+7, "", 1, 1) // saturating truncation
	define(opMemoryInit, opMemoryInit, "d0", 3, 0)
	define(opDataDrop, opDataDrop, "d", 0, 0)
	define(opMemoryCopy, opMemoryCopy, "00", 3, 0)
	define(opMemoryFill, opMemoryFill, "0", 3, 0)
	define(opTableInit, opTableInit, "__", 3, 0)
	define(opElemDrop, opElemDrop, "_", 0, 0)
	define(opTableCopy, opTableCopy, "__", 3, 0)
	define(opTableGrow, opTableGrow, "_", 2, 1)
	define(misc+16, misc+16, "_", 0, 1) // table.size
	define(opTableFill, opTableFill, "_", 3, 0)

	define(simd, simd+0x0a, "m", 1, 1)      // loads
	define(simd+0x0b, simd+0x0b, "m", 2, 0) // v128.store
	define(opV128Const, opV128Const, "4444", 0, 1)
	define(simd+0x0d, simd+0x0d, "4444", 2, 1) // shuffle
	define(simd+0x54, simd+0x57, "ml", 2, 1)   // lane loads
	define(simd+0x58, simd+0x5b, "ml", 2, 0)   // lane stores
	define(simd+0x5c, simd+0x5d, "m", 1, 1)    // zero-extending loads

	// The rest push one value. Each digit is the number of operands of one opcode; a dot is a gap.
	operators := func(first int, immediates, operands string) {
		for i, n := range operands {
			if n != '.' {
				define(first+i, first+i, immediates, int(n-'0'), 1)
			}
		}
	}
	operators(0x45, "", "12222222222"+"12222222222"+"222222"+"222222")        // comparisons
	operators(0x67, "", "111222222222222222"+"111222222222222222")            // integer arithmetic
	operators(0x8b, "", "11111112222222"+"11111112222222")                    // float arithmetic
	operators(0xa7, "", "1111111111111111111111111"+"11111")                  // conversions
	operators(simd+0x0e, "", "2111111")                                       // swizzle, splats
	operators(simd+0x15, "l", "11211212121212")                               // extract and replace a lane
	operators(simd+0x23, "", "2222222222"+"2222222222"+"2222222222"+"222222") // comparisons
	operators(simd+0x47, "", "222222"+"1222231")                              // and bitwise operators
	operators(simd+0x5e, "", "11")
	operators(simd+0x60, "", "1111122111122222"+"2222112222121111")
	operators(simd+0x80, "", "1121122111122222"+"2222122222.22222")
	operators(simd+0xa0, "", "11.11..11112222."+".2...222222.2222")
	operators(simd+0xc0, "", "11.11..11112222."+".2...22222222222")
	operators(simd+0xe0, "", "11.12222222211.1"+"2222222211111111")

	for i, t := range []byte{typeI32, typeI64, typeF32, typeF64, typeI32, typeI32, typeI64, typeI64, typeI64} {
		table[0x36+i].stores = t
	}
	for _, op := range []int{0x0b, 0x58, 0x59, 0x5a, 0x5b} {
		table[simd+op].stores = typeV128
	}
	return table
}()

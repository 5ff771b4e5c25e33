package meter

import (
	"bytes"
	"fmt"
	"testing"
)

// Each case tempts the rewrite to share a mark where it must not. It runs at every position in a card.
func TestSharedMarks(t *testing.T) {
	store := func(address string, offset int) string {
		return fmt.Sprintf("(v128.store offset=%d %s (v128.const i64x2 -1 -1))", offset, address)
	}
	const p, g, move = "(local.get $p)", "(global.get $g)", "(local.set $p (i32.add (local.get $p) (i32.const 4096)))"
	const once = "(local.tee $n (i32.eqz (local.get $n)))" // true, then false
	for name, code := range map[string]string{
		"just past reach":       store(p, 0) + store(p, reach-maxStore+1),
		"just before reach":     store(p, 0) + store(fmt.Sprintf("(i32.sub %s (i32.const %d))", p, reach+1), 0),
		"a large offset":        store(p, reach-maxStore+1),
		"a mark at an offset":   store(p, 4096) + store(p, 0),
		"a wrapped address":     store(p, 0) + store("(i32.add "+p+" (i32.const -4096))", 0),
		"a skipped mark":        "(block (br_if 0 " + p + ")" + store(p, 0) + ")" + store(p, 0),
		"the other arm":         "(drop " + p + ") (if (local.get $n) (then " + store(p, 0) + ") (else " + store(p, 0) + "))",
		"moved in a block":      store(p, 0) + "(if " + p + " (then " + move + "))" + store(p, 0),
		"not moved in a block":  "(local.set $n " + p + ")" + move + store(p, 0) + "(if (i32.const 0) (then (local.set $n " + p + ")))" + store("(local.get $n)", 0),
		"moved later in a loop": store(p, 0) + "(loop " + store(p, 0) + move + "(br_if 0 " + once + "))",
		"a global in a loop":    store(g, 0) + "(loop " + store(g, 0) + "(global.set $g " + p + ") (br_if 0 " + once + "))",
		"moved by a callee":     store(g, 0) + "(call $set " + p + ")" + store(g, 0),
		"a loop's parameter":    store(p, 0) + p + "(loop (param i32) (local.set $p)" + store(p, 0) + move + p + "(br_if 0 " + once + ") drop)",
		"a short fill":          fmt.Sprintf("(memory.fill %s (i32.const 1) (i32.const %d))", p, reach+2),
	} {
		t.Run(name, func(t *testing.T) {
			onEngines(t, `(module (memory 1) (global $g (mut i32) (i32.const 0)) (func $set (param i32) (global.set $g (local.get 0)))
				(func (export "f") (param $p i32) (local $n i32) `+code+`))`, small, func(t *testing.T, in *instance) {
				base, zeros := in.mustSnapshot(t, nil), make([]byte, pageSize)
				for address := uint64(8192); address < 8192+cardSize; address++ {
					if in.mustCall(t, "f", address); !in.Restore(base) || !bytes.Equal(in.guestMemory(), zeros) {
						t.Fatalf("at %d, memory was not restored", address)
					}
				}
			})
		})
	}
}

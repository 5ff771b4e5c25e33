package meter

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// onEngines runs a test on an instance of a module, once for each engine.
func onEngines(t *testing.T, text string, o Options, test func(*testing.T, *instance)) {
	t.Helper()
	binary := wat(t, text)
	for engine, config := range engines {
		t.Run(engine, func(t *testing.T) {
			h := newHost(t, config())
			defer h.Close(background)
			in, err := h.load(binary, o)
			must(t, err)
			test(t, in)
		})
	}
}

var small = Options{MaxMemory: 4 * pageSize}

func TestRefusals(t *testing.T) {
	refused := func(t *testing.T, binary []byte, o Options, want string) {
		t.Helper()
		if _, err := Rewrite(background, binary, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	const oneFunction, huge = header + "\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00", "\xff\xff\xff\xff\x0f"
	for binary, want := range map[string]string{
		"(module)":                "not a WebAssembly module",
		"\x00asm\x0d\x00\x01\x00": "component",
		header + strings.Repeat("\x00", maxModuleBytes):                  "bytes, and the limit",
		header + "\x01\x05" + huge:                                       "4294967295 types",
		header + "\x0b\x07\x01\x01" + huge:                               "ends early",
		header + "\x00\x0c\x04name\x02\x05" + huge:                       "4294967295 names",
		oneFunction + "\x0a\x0a\x01\x08\x01" + huge + "\x7f\x0b":         "4294967295 locals",
		oneFunction + "\x0a\x0a\x01\x08\x00\x0e" + huge + "\x0b":         "4294967295 branch targets",
		oneFunction + "\x0a\x08\x01\x06\x00\x00\xfd\x8b\x00\x0b":         "padded SIMD opcode",
		oneFunction + "\x0a\x08\x01\x06\x00\x42\x00\x24\x00\x0b":         "no global 0",
		oneFunction + "\x0a\x06\x01\x04\x00\x10\x01\x0b":                 "no function 1",
		oneFunction + "\x0a\x09\x01\x07\x00\x3f\x00\x1a\x01\x01\x0b":     "not valid", // it has no memory
		oneFunction + "\x0a\x0a\x01\x08\x00\x02\x40\x0c\x02\x0b\x01\x0b": "not valid",
	} {
		refused(t, []byte(binary), small, want)
	}
	refused(t, wat(t, "(module (func (local"+strings.Repeat(" i32", 5000)+")"+strings.Repeat("(block)", 5000)+"))"), small, "variables times branches")
	refused(t, []byte(header), Options{MaxMemory: 4 << 30}, "1 GiB or less")
	for text, want := range map[string]string{
		`(import "tollgate_meter" "refuel" (func))`: "reserved",
		`(func (export "tollgate_meter.start"))`:    "reserved",
		`(import "env" "t" (table 1 funcref))`:      "link it statically",
		`(import "env" "g" (global i32))`:           "link it statically",
		`(memory 5)`:                                "raise the limit",
		`(memory 1) (memory 1)`:                     "2 memories",
		`(memory 1 1 shared)`:                       "not supported",
		`(memory i64 1)`:                            "not supported",
		`(tag)`:                                     "not supported",
		`(func (return_call 0))`:                    "opcode 0x12",
		`(table 2000000 funcref)`:                   "entries in a table",
		`(memory 1) (data (i32.const -1) "ab")`:     "out of bounds",
	} {
		refused(t, wat(t, "(module "+text+")"), small, want)
	}
}

func TestEndlessWorkStops(t *testing.T) {
	busy := strings.Repeat("(drop (i32.const 0))", 200)
	for name, text := range map[string]string{
		"loop":         `(func (export "f") (loop (br 0)))`,
		"branch table": `(func (export "f") (loop (br_table 0 0 (i32.const 1))))`,
		"tree of calls": `(func (export "f") (call 1 (i32.const 60))) (func (param i32) (if (local.get 0) (then
			(call 1 (i32.sub (local.get 0) (i32.const 1))) (call 1 (i32.sub (local.get 0) (i32.const 1))))))`,
		"calls to a leaf": `(func (export "f")` + strings.Repeat("(call 1)", 5000) + `) (func ` + busy + `)`,
		"work on the way back": `(func (export "f") (call 1 (i32.const 300))) (func (param i32) (if (local.get 0) (then
			(call 1 (i32.sub (local.get 0) (i32.const 1)))))` + strings.Repeat(busy, 6) + `)`,
	} {
		t.Run(name, func(t *testing.T) {
			onEngines(t, "(module "+text+")", small, func(t *testing.T, in *instance) {
				in.host.budget, in.host.slice = 100_000, 1000
				if _, err := in.call("f"); !errors.Is(err, errOutOfFuel) || in.host.deepestDebt > checkInterval*checkInterval {
					t.Errorf("%v, with %d overdrawn", trap(err), in.host.deepestDebt)
				}
			})
		})
	}
}

func TestStartIsLeftToTheHost(t *testing.T) {
	h := newHost(t, engines["compiler"]())
	defer h.Close(background)
	h.budget = 1000
	if in, err := h.load(wat(t, `(module (func $spin (loop (br 0))) (start $spin))`), small); in == nil ||
		!errors.Is(err, errOutOfFuel) || !strings.Contains(err.Error(), ".spin()") {
		t.Errorf("got %v, want spin to run out of fuel", err)
	}
}

func TestFuelCountsInstructions(t *testing.T) {
	onEngines(t, `(module (func (export "f") (param i32)
		(if (i32.eqz (local.get 0)) (then `+strings.Repeat("(drop (i32.const 0))", 100)+` return))
		(loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))`, small, func(t *testing.T, in *instance) {
		for n, exact := range map[uint64]int64{0: 1 + 3 + 201, 1: 1 + 3 + 5, 1000: 1 + 3 + 5000} {
			if in.mustCall(t, "f", n); in.spent < exact || in.spent > exact+slack {
				t.Errorf("f(%d) spent %d, want about %d", n, in.spent, exact)
			}
		}
	})
}

func TestBulkWorkIsPaidForFirst(t *testing.T) {
	const sizes = "(i32.const 0) (i32.const 1) (i32.const 40000)"
	for _, code := range []string{
		"(memory.fill " + sizes + ")", "(memory.copy " + sizes + ")", "(memory.init 0 " + sizes + ")",
		"(drop (memory.grow (i32.const 1)))", "(drop (table.grow 0 (ref.null func) (i32.const 40000)))",
		"(table.fill 0 (i32.const 0) (ref.null func) (i32.const 40000))", "(table.copy " + sizes + ")", "(table.init 0 " + sizes + ")",
	} {
		onEngines(t, `(module (memory 1) (table 50000 funcref) (elem func 0) (data "`+strings.Repeat("x", 40001)+`")
			(data (i32.const 1) "y") (func (export "f") `+code+`))`, small, func(t *testing.T, in *instance) {
			in.host.budget = 4000
			before := bytes.Clone(in.guestMemory())
			if _, err := in.call("f"); !errors.Is(err, errOutOfFuel) || !bytes.Equal(before, in.guestMemory()) {
				t.Errorf("%s: %v", code, trap(err))
			}
		})
	}
}

func TestDepthTripsBeforeWazero(t *testing.T) {
	const load = "(v128.load (i32.const 0))"
	var loads, stores string
	for i := range 500 {
		loads += fmt.Sprintf("(local.set %d %s)", i, load)
		stores += fmt.Sprintf("(v128.store (i32.const 0) (local.get %d))", i)
	}
	for name, code := range map[string]string{
		"small":    "(call 0)",
		"indirect": "(memory.fill (i32.const 0) (i32.const 0) (i32.const 1)) (call_indirect (i32.const 0))",
		"locals":   "(local" + strings.Repeat(" v128", 500) + ")" + loads + "(call 0)" + stores,
		"operands": "(i32.const 0)" + strings.Repeat(load, 500) + "(call 0)" + strings.Repeat(" v128.xor ", 499) + "v128.store",
		"spills":   strings.Repeat("(i32.const 0)"+load+"(call 0) v128.store ", 500),
	} {
		t.Run(name, func(t *testing.T) {
			onEngines(t, `(module (memory 1) (table funcref (elem 0)) (func (export "f") `+code+`))`, small, func(t *testing.T, in *instance) {
				base := in.mustSnapshot(t, nil)
				if _, err := in.call("f"); !in.TooDeep() {
					t.Errorf("got %s, want too deep", trap(err))
				}
				if !in.Restore(base) || in.TooDeep() {
					t.Error("still too deep after Restore")
				}
			})
		})
	}
}

func TestMemoryLimit(t *testing.T) {
	for _, memory := range []string{`(memory 1)`, `(import "env" "memory" (memory 1))`} {
		onEngines(t, `(module `+memory+` (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0))))`, small, func(t *testing.T, in *instance) {
			base := in.mustSnapshot(t, nil)
			if got := in.mustCall(t, "grow", 4); int32(got) != -1 || !in.MemoryRefused() || !in.Restore(base) || in.MemoryRefused() {
				t.Errorf("growing past the limit gives %d, and refused is %v", got, in.MemoryRefused())
			}
			if got := in.mustCall(t, "grow", 3); got != 1 || in.MemoryRefused() || in.Size() != small.MaxMemory || in.Restore(base) {
				t.Errorf("growing to the limit gives %d and %d bytes", got, in.Size())
			}
			for r, want := range map[[2]uint32]bool{
				{4 * pageSize, 0}: true, {0, 4 * pageSize}: true, {4 * pageSize, 1}: false, {-in.prefix, 1}: false, {1, 1<<32 - 1}: false,
			} {
				if _, ok := in.Writable(r[0], r[1]); ok != want {
					t.Errorf("Writable(%d, %d) is %v", r[0], r[1], ok)
				}
			}
		})
	}
}

func TestPrefixIsOutOfReach(t *testing.T) {
	for _, code := range []string{
		"(i32.store (local.get 0) (i32.const 1))",
		"(i32.store offset=4294967295 (i32.const 1) (i32.const 1))",
		"(i32.store offset=4294901760 (i32.const 0) (i32.const 1))",
		"(v128.store (i32.sub (local.get 0) (i32.const 8)) (v128.const i64x2 1 1))",
		"(memory.fill (local.get 0) (i32.const 1) (i32.const 1))",
		"(memory.fill (i32.const 1) (i32.const 1) (i32.const -1))",
		"(memory.copy (local.get 0) (i32.const 0) (i32.const 1))",
		"(memory.copy (i32.const 0) (local.get 0) (i32.const 1))",
		"(memory.init 0 (local.get 0) (i32.const 0) (i32.const 1))",
	} {
		onEngines(t, `(module (memory 1) (data "x") (func (export "f") (param i32) `+code+`))`, small, func(t *testing.T, in *instance) {
			before := bytes.Clone(in.all())
			if _, err := in.call("f", uint64(-in.prefix)); !strings.Contains(trap(err), "out of bounds memory") || !bytes.Equal(before, in.all()) {
				t.Errorf("%s: %v", code, trap(err))
			}
		})
	}
}

func TestWhatCannotBeUndone(t *testing.T) {
	const zeros = "(i32.const 0) (i32.const 0) (i32.const 0)"
	for _, code := range []string{
		"(table.set 0 (i32.const 0) (ref.func 0))", "(drop (table.grow 0 (ref.null func) (i32.const 1)))",
		"(table.fill 0 (i32.const 0) (ref.func 0) (i32.const 1))", "(table.copy " + zeros + ")", "(table.init 0 " + zeros + ")",
		"(elem.drop 0)", "(data.drop 0)", "(global.set 0 (v128.const i64x2 0 1))", "(global.set 1 (ref.func 0))",
	} {
		onEngines(t, `(module (table 1 funcref) (elem func 0) (data "x") (global (mut v128) (v128.const i64x2 0 0))
			(global (mut funcref) (ref.null func)) (func (export "f") `+code+`))`, small, func(t *testing.T, in *instance) {
			base := in.mustSnapshot(t, nil)
			in.mustCall(t, "f")
			if _, err := in.Snapshot(base); err == nil || in.Fits(base) || in.Restore(base) {
				t.Errorf("%s went unnoticed", code)
			}
			if later := in.mustSnapshot(t, nil); !in.Restore(later) || in.Restore(base) {
				t.Errorf("after %s, only a new full copy should fit", code)
			}
		})
	}
}

func TestTableGrowthIsCapped(t *testing.T) {
	onEngines(t, `(module (table 0 funcref) (table 0 funcref)
		(func (export "f") (param i32) (result i32) (table.grow 0 (ref.null func) (local.get 0))))`, small, func(t *testing.T, in *instance) {
		if first, second := in.mustCall(t, "f", maxTableEntries/2), in.mustCall(t, "f", 1); first != 0 || int32(second) != -1 {
			t.Errorf("table.grow gives %d, then %d", first, second)
		}
	})
}

func TestSnapshotHoldsOnlyChanges(t *testing.T) {
	onEngines(t, `(module (memory 2) (func (export "f") (drop (memory.grow (i32.const 2)))
		(i32.store (i32.const 5) (i32.const 1)) (i32.store (i32.const 5000) (i32.const 0))))`, small, func(t *testing.T, in *instance) {
		base := in.mustSnapshot(t, nil)
		in.mustCall(t, "f")
		if got := in.mustSnapshot(t, base); len(got.changed) != 1 || got.changed[0].span != (span{0, 128}) || got.Own() != 128 {
			t.Errorf("it holds %v", got.changed)
		}
	})
}

func TestJoinedData(t *testing.T) {
	const data = `(data (i32.const 4) "abcd") (data (i32.const 0) "x") (data "passive") (data (i32.const 9) "e") (data (i32.const 900) "f")`
	for overlap, want := range map[string]string{"": "x\x00\x00\x00abcd\x00e", `(data (i32.const 3) "YZ")`: "x\x00\x00YZbcd\x00e"} {
		onEngines(t, "(module (memory 1) "+data+overlap+")", small, func(t *testing.T, in *instance) {
			if got, _ := in.Read(0, 10); string(got) != want {
				t.Errorf("memory is %q, want %q", got, want)
			}
		})
	}
	m, err := parse(wat(t, "(module (memory 1) "+data+")"))
	if must(t, err); len(joinSegments(m.data)) != 2 {
		t.Errorf("joined as %v, want two segments", joinSegments(m.data))
	}
}

func TestProfile(t *testing.T) {
	onEngines(t, `(module (func $pick (export "f") (param i32) (result i32)
		(if (result i32) (local.get 0) (then (i32.const 1)) (else (i32.const 2)))) (func unreachable))`,
		Options{Profile: true}, func(t *testing.T, in *instance) {
			base := in.mustSnapshot(t, nil)
			for i := range 2 {
				in.mustCall(t, "f", uint64(i))
				in.Restore(base)
				want := []FunctionProfile{{"pick", 3, 2 + i, int64(i+1) * in.spent}, {"$1", 1, 0, 0}}
				if got := in.Profile().Functions(); !reflect.DeepEqual(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		})
}

package wasm

import (
	"bytes"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var abiImports = map[string]hostFunction{
	"get":   {signature{"iiiii", "I"}, (*run).get},
	"first": {signature{"iii", "i"}, (*run).first},
	"next":  {signature{"i", "i"}, (*run).next},
	"key":   {signature{"iii", "i"}, (*run).key},
	"ask":   {signature{"iiii", "i"}, (*run).ask},
	"put":   {signature{"iiiiii", ""}, (*run).put},
	"keep":  {signature{"iii", ""}, (*run).keep},
	"log":   {signature{"ii", ""}, (*run).logLine},
}

// Each import takes its parameters from s, where the top half of an i32 is undefined, and leaves its result in s[0].

func (r *run) get(s []uint64) {
	from, pointer := r.node(uint32(s[0])), r.read(s[1], s[2])
	found := r.find(from, pointer)
	text := r.text(found)
	if r.trace != nil {
		r.traceRead(from, pointer, found, text) // before the copy, which may overwrite the pointer
	}
	r.fill(s[3], s[4], text)
	s[0] = uint64(found.kind())<<32 | uint64(len(text))
}

func (r *run) first(s []uint64) {
	n := r.find(r.node(uint32(s[0])), r.read(s[1], s[2]))
	if n.part == wholeInput {
		n = r.partAfter(wholeInput)
	} else {
		n.Value = n.First()
	}
	s[0] = uint64(uint32(r.handle(n)))
}

func (r *run) next(s []uint64) {
	switch n := r.node(uint32(s[0])); {
	case !r.isRoot(n):
		s[0] = uint64(uint32(r.handle(node{n.Next(), n.part})))
	case n.part == wholeInput:
		s[0] = uint64(uint32(r.handle(nowhere)))
	default:
		s[0] = uint64(uint32(r.handle(r.partAfter(n.part))))
	}
}

func (r *run) key(s []uint64) {
	var name []byte
	switch n := r.node(uint32(s[0])); {
	case !r.isRoot(n):
		name = r.text(node{n.Key(), n.part})
	case n.part < firstFact:
		name = []byte(partNames[n.part])
	}
	r.fill(s[1], s[2], name)
	s[0] = uint64(len(name))
}

func (r *run) ask(s []uint64) {
	name, arg := r.read(s[0], s[1]), r.read(s[2], s[3])
	r.charge(abi.FuelAsk + abi.FuelText*(len(name)+len(arg)))
	find := r.setup.Facts[string(name)]
	if find == nil {
		misuse("it asked for the fact %.100q, which it was not granted: add that to `facts` in its [plugins] table", name)
	}
	text, err := r.lookUp(name, bytes.Clone(arg), find)
	if err != nil {
		panic(faultf(CodeFactFailed, "the fact %q could not be found out (%.500v): mend that, and call again", name, err))
	}
	r.charge(abi.FuelText * len(text))
	if r.factBytes += len(text); r.factBytes > abi.MaxFacts {
		misuse("it asked for more than %d MiB of facts: ask for fewer", abi.MaxFacts>>20)
	}
	v, err := jsontree.Parse(text)
	if err != nil {
		panic(faultf(CodeFactFailed, "the fact %q is not JSON (%v): fix what supplies it", name, err))
	}
	if r.trace != nil {
		r.trace.addFact(name, arg, text)
	}
	s[0] = uint64(r.addFact(v))
}

func (r *run) lookUp(name, arg []byte, find Fact) ([]byte, error) {
	if witness := r.question.Witness; witness != nil {
		return witness.Ask(string(name), arg, find)
	}
	return find(arg)
}

func (r *run) put(s []uint64) {
	handle, pointer, kind := uint32(s[0]), r.read(s[1], s[2]), uint32(s[3])
	if kind > abi.Object {
		misuse("it put a value of kind %d: use 0 to %d", int32(kind), abi.Object)
	}
	var text []byte
	if kind >= abi.Number {
		text = r.read(s[4], s[5])
		r.charge(abi.FuelText * len(text))
	}
	if handle == abi.Output {
		r.putOutput(putting{pointer, jsontree.Kind(kind), text})
	} else {
		r.putStandIn(r.node(handle), pointer, jsontree.Kind(kind), text)
	}
}

func (r *run) keep(s []uint64) { r.keepValue(r.node(uint32(s[0])), r.read(s[1], s[2])) }

func (r *run) logLine(s []uint64) {
	text := r.read(s[0], s[1])
	r.charge(len(text) / abi.CopyBytes)
	r.writeLog(text, false)
	r.traceLog([]byte{'\n'})
}

// read returns a view of guest memory.
func (r *run) read(address, length uint64) []byte {
	view, ok := r.machine.Read(uint32(address), uint32(length))
	if !ok {
		misuse("it passed %d bytes at address %d, outside its memory: pass an address and a length of its own", uint32(length), uint32(address))
	}
	return view
}

// fill copies as much of text as fits to a guest's buffer. All of the buffer must exist, so that a bad one faults whatever the input.
func (r *run) fill(address, capacity uint64, text []byte) {
	n := min(len(r.read(address, capacity)), len(text))
	r.charge(n / abi.CopyBytes)
	view, _ := r.machine.Writable(uint32(address), uint32(n))
	copy(view, text)
}

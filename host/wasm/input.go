package wasm

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A part is a member of the input. The input as a whole is never parsed: each part is a value that the gateway already has.
type part uint32

const (
	wholeInput part = iota
	partKind
	partServer
	partTool
	partArguments
	partDefinition
	partPrincipal
	partClient
	partTime
	partTokens
	partSettings
	partResult
	partPreview
	firstFact // the fact asked for n-th is the part firstFact+n
)

var partNames = [firstFact]string{"", "kind", "server", "tool", "arguments", "definition", "principal", "client", "time", "tokens", "settings", "result", "preview"}

// partNamed returns wholeInput for a name that no part has.
func partNamed(name []byte) part {
	for p := partKind; p < firstFact; p++ {
		if partNames[p] == string(name) {
			return p
		}
	}
	return wholeInput
}

// A node is a value and the part that it lies in. The zero node is the whole input.
type node struct {
	jsontree.Value
	part part
}

func (n node) kind() jsontree.Kind {
	if n.part == wholeInput {
		return jsontree.Object
	}
	return n.Kind()
}

// A guest's handle for a node is part<<offsetBits + its offset in the part, so a walk takes no memory.
// Facts share the range above the last part.
const offsetBits = 25

const _ = uint(1<<offsetBits - jsontree.MaxBytes/2) // no text has more values than a handle has room for

// A fact is the answer to one ask.
type fact struct {
	jsontree.Value
	handle uint32
}

var noTokens, noSettings = jsontree.MustParse("[]"), jsontree.MustParse("{}")

// root returns the value of a part, which is absent if this run has none.
func (r *run) root(p part) jsontree.Value {
	switch q := &r.question; {
	case p >= firstFact:
		return r.facts[p-firstFact].Value
	case p == partSettings:
		return r.setup.Settings
	case q.Call == nil:
	case p == partArguments:
		return q.Input()
	case p == partKind:
		return q.Values.Kind
	case p == partServer:
		return q.Values.Server
	case p == partTool:
		return q.Values.Name
	case p == partDefinition:
		return q.Definition
	case p == partPrincipal:
		return q.Caller.Values.Principal
	case p == partClient:
		return q.Caller.Values.Client
	case p == partResult:
		return q.Result
	case p == partPreview:
		return q.Preview
	case p == partTime:
		if !r.time.Exists() {
			r.time = jsontree.MustParse(strconv.FormatInt(q.Time.Unix(), 10))
		}
		return r.time
	case p == partTokens && len(q.Tokens) == 0:
		return noTokens
	case p == partTokens:
		if !r.tokens.Exists() {
			r.tokens = jsontree.MustParse(string(call.Marshal(q.Tokens)))
		}
		return r.tokens
	}
	return jsontree.Value{}
}

// partAfter returns the next member of the input, or an absent node.
func (r *run) partAfter(p part) node {
	for p++; p < firstFact; p++ {
		if v := r.root(p); v.Exists() {
			return node{v, p}
		}
	}
	return nowhere
}

// nowhere is an absent value outside the arguments and the result.
var nowhere = node{part: partKind}

// isRoot reports whether n is a part itself. Its neighbours in the text that it was parsed from are not the guest's to see.
func (r *run) isRoot(n node) bool { return n.part == wholeInput || n.Value == r.root(n.part) }

func (r *run) handle(n node) int32 {
	if !n.Exists() {
		return abi.NoNode
	}
	base := uint32(n.part) << offsetBits
	if n.part >= firstFact {
		base = r.facts[n.part-firstFact].handle
	}
	return int32(base) + int32(r.root(n.part).Offset(n.Value))
}

// node is the inverse of handle.
func (r *run) node(handle uint32) node {
	if handle == abi.Input {
		return node{}
	}
	p, offset := part(handle>>offsetBits), handle&(1<<offsetBits-1)
	if p >= firstFact {
		i, exact := slices.BinarySearchFunc(r.facts, handle, func(f fact, h uint32) int { return cmp.Compare(f.handle, h) })
		if !exact {
			i--
		}
		if p = wholeInput; i >= 0 {
			p, offset = firstFact+part(i), handle-r.facts[i].handle
		}
	}
	v := r.root(p).At(int(offset))
	if !v.Exists() {
		misuse("it read from node %d, which is not a node of the input: use 0, or one from first, next or ask", int32(handle))
	}
	return node{v, p}
}

// addFact makes a node of a fact.
func (r *run) addFact(v jsontree.Value) int32 {
	handle := uint32(firstFact) << offsetBits
	if n := len(r.facts); n > 0 {
		handle = r.facts[n-1].handle + uint32(r.facts[n-1].Span())
	}
	r.facts = append(r.facts, fact{v, handle})
	return int32(handle)
}

// text returns n as the ABI spells it. The bytes are good until the next call.
func (r *run) text(n node) []byte {
	switch kind := n.kind(); {
	case kind < jsontree.Number:
		return nil
	case n.part != wholeInput && !n.Escaped():
		return n.Text()
	case r.hasSpelled && r.spelled == n:
		return r.spelling // the guest's first buffer was too small
	case n.part == wholeInput:
		r.spelling = r.appendInput(r.spelling[:0])
	default:
		r.charge(abi.FuelText * len(n.Raw()))
		r.spelling = n.AppendText(slices.Grow(r.spelling[:0], len(n.Raw())))
	}
	r.spelled, r.hasSpelled = n, true
	return r.spelling
}

// appendInput appends the whole input as JSON.
func (r *run) appendInput(dst []byte) []byte {
	dst = append(dst, '{')
	for n, comma := r.partAfter(wholeInput), ""; n.Exists(); n, comma = r.partAfter(n.part), "," {
		r.charge(abi.FuelStep + len(n.Raw())/abi.CopyBytes)
		dst = jsontree.AppendQuote(append(dst, comma...), partNames[n.part])
		dst = append(append(dst, ':'), n.Raw()...)
	}
	return append(dst, '}')
}

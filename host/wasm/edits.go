package wasm

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// edits are what keep and put did to the arguments or the result. They are marks on the original,
// so their order does not matter, and one pass over the original writes the outcome.
type edits struct {
	root   jsontree.Value
	kept   []bool         // by offset in root
	places map[int]*place // likewise
	size   int            // toward abi.MaxEdits
	// screening says that all is kept from the start, and that removed items leave no null.
	screening bool
}

// A place is a value that put has named, or one above a member that put has added.
type place struct {
	replaced bool
	standIn  []byte // nil removes the value
	names    []string
	added    map[string]*place
}

// editing returns the edits of this run, if it may change n.
func (r *run) editing(n node, verb string) *edits {
	switch {
	case r.role == Project && n.part == partArguments:
	case r.role == Screen && n.part == partResult && verb == "put":
	default:
		misuse("it called %s on a value that it may not change: project can keep and put in /arguments, and screen can put in /result", verb)
	}
	if r.edits == nil {
		root := r.root(n.part)
		r.charge(abi.FuelText * len(root.Raw()))
		r.edits = &edits{root: root, kept: make([]bool, root.Span()), places: map[int]*place{}, screening: r.role == Screen}
	}
	return r.edits
}

func (r *run) keepValue(from node, pointer []byte) {
	n := r.find(from, pointer)
	if e := r.editing(n, "keep"); n.Exists() {
		e.kept[e.root.Offset(n.Value)] = true
	}
}

func (r *run) putStandIn(from node, pointer []byte, kind jsontree.Kind, text []byte) {
	n, rest := r.follow(from, pointer)
	e := r.editing(n, "put")
	r.chargeEdit(len(text))
	standIn := toJSON(kind, text)
	if kind >= jsontree.Array && !e.screening {
		_ = (*jsontext.Value)(&standIn).Compact() // toJSON has parsed it
	}
	if len(rest) == 0 && n.Value == e.root && kind != jsontree.Object {
		misuse("it put something other than an object for all of /%s: put an object, or put its members", partNames[n.part])
	}
	if len(rest) > 0 && n.Kind() != jsontree.Object {
		return
	}
	offset := e.root.Offset(n.Value)
	at := e.places[offset]
	if at == nil {
		at = new(place)
		e.places[offset] = at
	}
	for depth := 1; len(rest) > 0; depth++ {
		if depth > jsontree.MaxDepth {
			misuse("it put a value more than %d levels deep: use a shorter pointer", jsontree.MaxDepth)
		}
		var name []byte
		name, rest = cutName(rest)
		r.chargeEdit(len(name))
		at = at.member(string(r.unescapeName(name)))
	}
	at.replaced, at.standIn = true, standIn
}

func (r *run) chargeEdit(size int) {
	r.charge(abi.FuelEdit)
	if r.edits.size += abi.EditSize + size; r.edits.size > abi.MaxEdits {
		misuse("it put more than %d MiB on the input: put less", abi.MaxEdits>>20)
	}
}

func (p *place) member(name string) *place {
	if p.added == nil {
		p.added = map[string]*place{}
	}
	if p.added[name] == nil {
		p.names, p.added[name] = append(p.names, name), new(place)
	}
	return p.added[name]
}

// finish returns the projection or the screened result.
func (e *edits) finish() ([]byte, *Fault) {
	out, _ := e.appendValue(nil, e.root, e.screening)
	if _, err := jsontree.Parse(out); err != nil {
		return nil, faultf(CodeBadABIUse, "the plugin's edits give JSON that cannot be used (%v): put less, or under other names", err)
	}
	return out, nil
}

// appendValue appends what is left of v. If nothing of it is shown, the caller takes back what was appended.
func (e *edits) appendValue(out []byte, v jsontree.Value, kept bool) (_ []byte, shown bool) {
	offset := e.root.Offset(v)
	at := e.places[offset]
	kept = kept || e.kept[offset]
	switch {
	case at != nil && at.replaced:
		return append(out, at.standIn...), at.standIn != nil
	case v.Kind() < jsontree.Array && !kept:
		return out, false
	case v.Kind() < jsontree.Array:
		return append(out, v.Raw()...), true
	}

	raw, from := v.Raw(), 1
	out = append(out, raw[0])
	opened := len(out)
	end := opened // of the last child that is shown
	for child := v.First(); child.Exists(); child = child.Next() {
		before := len(out)
		lead := raw[from:v.Start(child)] // white space, a comma and a name, as written
		if from > 1 && before == opened {
			lead = lead[bytes.IndexByte(lead, ',')+1:]
		}
		from, out = v.Start(child)+len(child.Raw()), e.appendMarks(out, lead)
		value := len(out)
		switch out, shown = e.appendValue(out, child, kept); {
		case shown:
			end = len(out)
		case v.Kind() == jsontree.Array && !e.screening:
			out = append(out[:value], "null"...)
		default:
			out = out[:before]
		}
	}
	if !kept {
		out = out[:end]
	}
	if at != nil {
		out = at.appendAdded(out, opened)
	}
	return e.appendMarks(out, raw[from:]), kept || len(out) > opened
}

// appendMarks appends what stands between two values, of which only a name is in quotes. A projection has no white space.
func (e *edits) appendMarks(out, marks []byte) []byte {
	if e.screening {
		return append(out, marks...)
	}
	nameStart, nameEnd := bytes.IndexByte(marks, '"'), bytes.LastIndexByte(marks, '"')
	for i, b := range marks {
		if b > ' ' || nameStart < i && i < nameEnd {
			out = append(out, b)
		}
	}
	return out
}

// appendAdded appends the added members to an object whose members start at out[opened].
func (p *place) appendAdded(out []byte, opened int) []byte {
	for _, name := range p.names {
		before := len(out)
		if before > opened {
			out = append(out, ',')
		}
		out = append(jsontree.AppendQuote(out, name), ':')
		value := len(out)
		if member := p.added[name]; member.replaced {
			out = append(out, member.standIn...)
		} else if out = member.appendAdded(append(out, '{'), value+1); len(out) > value+1 {
			out = append(out, '}')
		} else {
			out = out[:value]
		}
		if len(out) == value {
			out = out[:before]
		}
	}
	return out
}

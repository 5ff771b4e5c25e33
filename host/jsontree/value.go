package jsontree

import (
	"fmt"
	"iter"

	"github.com/tollgate-mcp/tollgate/abi"
)

// Kind is the type of a value, numbered as in the plugin ABI.
type Kind uint8

// The kinds.
const (
	Absent Kind = abi.Absent
	Null   Kind = abi.Null
	False  Kind = abi.False
	True   Kind = abi.True
	Number Kind = abi.Number
	String Kind = abi.String
	Array  Kind = abi.Array
	Object Kind = abi.Object
)

// A Value is a place in a parsed text. The zero Value is absent, and so is all that is asked of it.
// Values are comparable, and safe for concurrent use.
type Value struct {
	doc *document
	at  uint32
}

var absent node

func (v Value) node() *node {
	if v.doc == nil {
		return &absent
	}
	return &v.doc.nodes[v.at]
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.node().kind }

// Exists reports whether v is not absent.
func (v Value) Exists() bool { return v.doc != nil }

// Raw returns v as it was written. The caller must not change the bytes.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	n := v.node()
	return v.doc.text[n.start:n.end:n.end]
}

// Text returns a string's content in WTF-8, and Raw for any other kind. The caller must not change the bytes.
func (v Value) Text() []byte {
	raw, n := v.Raw(), v.node()
	switch {
	case n.kind != String:
		return raw
	case n.escaped:
		return appendUnescaped(make([]byte, 0, len(raw)), raw[1:len(raw)-1])
	}
	return raw[1 : len(raw)-1 : len(raw)-1]
}

// Escaped reports whether v is a string with an escape in it, whose Text is a copy.
func (v Value) Escaped() bool { return v.node().escaped }

// AppendText appends the Text of a string.
func (v Value) AppendText(dst []byte) []byte {
	raw := v.Raw()
	return appendUnescaped(dst, raw[1:len(raw)-1])
}

// Start returns where inner, a value inside v, starts in v's Raw text.
func (v Value) Start(inner Value) int { return int(inner.node().start - v.node().start) }

// AsString returns a string's content, and "" for any other kind.
func (v Value) AsString() string {
	if v.Kind() != String {
		return ""
	}
	return string(v.Text())
}

// First returns the first item of an array or the first member's value of an object.
func (v Value) First() Value {
	switch n := v.node(); {
	case n.after <= v.at+1:
		return Value{}
	case n.kind == Object:
		return Value{v.doc, v.at + 2}
	}
	return Value{v.doc, v.at + 1}
}

// Next returns the value that follows v in its array or object.
func (v Value) Next() Value {
	switch n := v.node(); {
	case !n.hasNext:
		return Value{}
	case n.member:
		return Value{v.doc, n.after + 1}
	default:
		return Value{v.doc, n.after}
	}
}

// Children yields First and each Next.
func (v Value) Children() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for child := v.First(); child.Exists() && yield(child); child = child.Next() {
		}
	}
}

// Len counts the Children.
func (v Value) Len() (n int) {
	for range v.Children() {
		n++
	}
	return n
}

// Walk yields v and all values inside it, in the order of the text.
func (v Value) Walk() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for offset := range v.Span() {
			if inner := v.At(offset); inner.Exists() && !yield(inner) {
				return
			}
		}
	}
}

// Key returns the name of the member whose value is v, as a string value.
func (v Value) Key() Value {
	if !v.node().member {
		return Value{}
	}
	return Value{v.doc, v.at - 1}
}

// spelledName returns a member's name as it was written, without the quotes.
func (v Value) spelledName() (name []byte, escaped bool) {
	key := &v.doc.nodes[v.at-1]
	return v.doc.text[key.start+1 : key.end-1], key.escaped
}

// Get follows member names down from v. It is for the gateway's own reading; a policy's goes through Lookup.
func (v Value) Get(names ...string) Value {
	for _, name := range names {
		if v.Kind() != Object {
			return Value{}
		}
		for v = v.First(); v.Exists(); v = v.Next() {
			key, escaped := v.spelledName()
			if escaped {
				key = v.Key().Text()
			}
			if string(key) == name {
				break
			}
		}
	}
	return v
}

// Lookup finds a member by name, and fails if any key differs from that name only by case,
// since a reader that folds case would take that one. It also counts the members that it compared.
func (v Value) Lookup(name []byte) (found Value, compared int, err error) {
	if v.Kind() != Object {
		return Value{}, 0, nil
	}
	for member := v.First(); member.Exists(); member = member.Next() {
		compared++
		if same, err := member.Named(name); err != nil {
			return Value{}, compared, err
		} else if same {
			found = member
		}
	}
	return found, compared, nil
}

// Named is one step of Lookup: it reports whether v, a member's value, has this name, and fails if it differs only by case.
func (v Value) Named(name []byte) (bool, error) {
	if !v.node().member {
		return false, nil
	}
	text, escaped := v.spelledName()
	if len(text) > maxEscapedRune*len(name) {
		return false, nil
	}
	if escaped {
		text = v.Key().Text()
	}
	if string(text) == string(name) {
		return true, nil
	}
	if equalFold(text, name) {
		return false, &CaseError{Sent: string(text), Known: string(name)}
	}
	return false, nil
}

// maxEscapedRune is the longest spelling of one character. Lookup passes over longer keys unread.
const maxEscapedRune = len(`\ud83d\ude00`)

// A CaseError is a key that differs only by case from one that has a meaning.
type CaseError struct{ Sent, Known string }

func (e *CaseError) Error() string {
	return fmt.Sprintf("the key %.100q differs only by case from %.100q, and some servers read one as the other: send only %.100[2]q",
		e.Sent, e.Known)
}

// Span bounds the offsets of the values in v: v itself is at 0, and all inside it are below Span.
func (v Value) Span() int { return int(v.node().after - v.at) }

// Offset returns the place of inner within v, or -1 if it lies elsewhere.
func (v Value) Offset(inner Value) int {
	if inner.doc != v.doc || inner.at < v.at || inner.at >= v.node().after {
		return -1
	}
	return int(inner.at - v.at)
}

// At is the inverse of Offset. It is absent where there is no value.
func (v Value) At(offset int) Value {
	if offset < 0 || offset >= v.Span() {
		return Value{}
	}
	at := v.at + uint32(offset)
	if offset > 0 && at+1 < v.node().after && v.doc.nodes[at+1].member {
		return Value{} // a member's name
	}
	return Value{v.doc, at}
}

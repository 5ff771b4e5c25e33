package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	maxDepth        = 100
	maxNumberLength = 1000
)

// An origin is the syntax that made a value. It settles what may add to the value later.
type origin int

const (
	written origin = iota // after "=", and so complete
	implied               // a in [a.b]
	header                // a in [a] or [[a]]
	dotted                // a in a.b = 1
)

// A builder makes a tree of the library parser's expressions. The library's own decoder keeps no lines,
// rounds decimals, folds the case of keys, and takes quadratic time to find a duplicate.
type builder struct {
	file     string
	newlines []int // their offsets
	errs     Errors
}

func parse(file string, text []byte) (*Value, error) {
	b := &builder{file: file}
	offset := 0
	for line := range bytes.Lines(text) {
		if !utf8.Valid(line) {
			return nil, b.at(offset).Errorf("this line is not UTF-8: save the file as UTF-8")
		}
		offset += len(line)
		b.newlines = append(b.newlines, offset-1)
	}

	root := &Value{At: Position{File: file}, kind: kindTable}
	table := root
	var p unstable.Parser
	for p.Reset(text); p.NextExpression(); {
		if e := p.Expression(); e.Kind == unstable.KeyValue {
			b.assign(table, e)
		} else {
			table = b.open(root, e)
		}
	}
	if syntax, ok := errors.AsType[*unstable.ParserError](p.Error()); ok {
		offset := max(0, min(cap(text)-cap(syntax.Highlight), len(text)-1))
		b.errs.Addf(b.at(offset), "not valid TOML: %s", explain(syntax.Message, text[offset:]))
	} else if p.Error() != nil {
		b.errs.Addf(root.At, "not valid TOML: %w", p.Error())
	}
	if err := b.errs.Err(); err != nil {
		return nil, err
	}
	return root, nil
}

// explain adds a remedy to the parser's message about the start of rest.
func explain(message string, rest []byte) string {
	switch r, _ := utf8.DecodeRune(rest); {
	case strings.Contains(message, "escape") || strings.Contains(message, "hex"):
		return message + `: put text with backslashes in single quotes, as in 'C:\Users'`
	case r == '\r':
		return "a line ends in a carriage return alone: save the file with LF or CRLF line ends"
	case r >= utf8.RuneSelf && r != utf8.RuneError: // the parser would name only its first byte
		return fmt.Sprintf("%#U is outside a string: use plain spaces and straight quotes, and put other text in quotes", r)
	}
	return message + `: write key = value, with text in "quotes", commas between items and # before a comment`
}

func (b *builder) at(offset int) Position {
	before, _ := slices.BinarySearch(b.newlines, offset)
	return Position{b.file, before + 1}
}

// open handles [a.b] and [[a.b]], and returns the table that the next keys go into.
func (b *builder) open(root *Value, e *unstable.Node) *Value {
	parent, key := b.descend(root, e, implied)
	v := parent.members[string(key.Data)]
	at := b.at(int(key.Raw.Offset))
	if e.Kind == unstable.Table {
		if v == nil || v.origin != implied {
			v = b.add(parent, key, kindTable)
		}
		v.At, v.origin = at, header
		return v
	}
	if v == nil || v.kind != kindList || v.origin != header {
		v = b.add(parent, key, kindList)
		v.origin = header
	}
	item := b.child(v, at)
	item.kind, item.origin = kindTable, header
	v.items = append(v.items, item)
	return item
}

// assign handles a.b = value.
func (b *builder) assign(table *Value, e *unstable.Node) {
	parent, key := b.descend(table, e, dotted)
	b.fill(b.add(parent, key, ""), e.Value())
}

// descend follows all but the last part of e's key, and makes the tables that are missing.
func (b *builder) descend(table *Value, e *unstable.Node, via origin) (parent *Value, last *unstable.Node) {
	parts := e.Key()
	for parts.Next() && !parts.IsLast() {
		next := table.members[string(parts.Node().Data)]
		switch {
		case next == nil, next.origin == written, via == dotted && next.origin != dotted:
			next = b.add(table, parts.Node(), kindTable)
			next.origin = via
		case next.kind == kindList:
			next = next.items[len(next.items)-1]
		}
		table = next
	}
	return table, parts.Node()
}

// add makes a new member. If the key is taken, it reports that and returns a value outside the tree.
func (b *builder) add(table *Value, key *unstable.Node, k kind) *Value {
	name := string(key.Data)
	v := b.child(table, b.at(int(key.Raw.Offset)))
	v.kind = k
	if first := table.members[name]; first != nil {
		b.errs.Addf(v.At, "%q is already set on line %d: keep one of the two", name, first.At.Line)
		return v
	}
	if table.members == nil {
		table.members = map[string]*Value{}
	}
	table.keys, table.members[name] = append(table.keys, name), v
	return v
}

func (b *builder) child(parent *Value, at Position) *Value {
	if parent.depth == maxDepth {
		b.errs.Addf(at, "values nest more than %d deep: flatten them", maxDepth)
	}
	return &Value{At: at, depth: parent.depth + 1}
}

func (b *builder) fill(v *Value, n *unstable.Node) {
	v.text = string(n.Data)
	switch n.Kind {
	case unstable.InlineTable:
		v.kind = kindTable
		for members := n.Children(); members.Next(); {
			b.assign(v, members.Node())
		}
	case unstable.Array:
		v.kind = kindList
		for items := n.Children(); items.Next(); {
			item := b.child(v, v.At)
			if raw := items.Node().Raw; raw.Length > 0 { // the parser gives a list no range
				item.At = b.at(int(raw.Offset))
			}
			b.fill(item, items.Node())
			v.items = append(v.items, item)
		}
	case unstable.String:
		v.kind = kindString
	case unstable.Bool:
		v.kind = kindBool
	case unstable.Integer, unstable.Float:
		if v.kind = kindInteger; n.Kind == unstable.Float {
			v.kind = kindDecimal
		}
		if len(v.text) > maxNumberLength {
			b.errs.Addf(v.At, "a number has more than %d digits: write it as a string", maxNumberLength)
			return
		}
		v.text = jsonNumber(v.text)
	default:
		v.kind = kindDate
		if toml.Unmarshal([]byte("v="+v.text), new(any)) != nil {
			b.errs.Addf(v.At, "not a valid date or time: write it as 2030-12-31T23:59:59Z, or put it in quotes")
		}
	}
}

package harness

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// maxMutated bounds the values that are reshaped in one case, since each mutation copies all the arguments.
const maxMutated = 200

// mutate judges each reshaping of a denied input. It returns those that get through, and how many it tried.
func (s *subject) mutate(ctx context.Context, in input) (escapes []Mismatch, tried int, err error) {
	c := *in.Call
	original := c.Input()
	in.Call = &c
	for what, json := range mutations(original) {
		if c.Arguments, err = jsontree.Parse(json); err != nil {
			continue // too deep, or a key twice: the gateway refuses it unjudged
		}
		o, err := s.judge(ctx, &in, false)
		if err != nil {
			return nil, 0, err
		}
		if tried++; o.Verdict > call.Review {
			escapes = append(escapes, Mismatch{"mutation", "deny", fmt.Sprintf("%s with %s: %.300s", o.Verdict, what, json)})
		}
	}
	return escapes, tried, nil
}

// mutations yields a description and the JSON of each way to change the shape of one value.
func mutations(arguments jsontree.Value) iter.Seq2[string, []byte] {
	type spot struct {
		jsontree.Value
		parent  jsontree.Value
		pointer jsontext.Pointer
	}
	spots := []spot{{Value: arguments}}
	for i := 0; i < len(spots); i++ {
		index := 0
		for child := spots[i].First(); child.Exists() && len(spots) <= maxMutated; child = child.Next() {
			token := strconv.Itoa(index)
			if index++; child.Key().Exists() {
				token = child.Key().AsString()
			}
			spots = append(spots, spot{child, spots[i].Value, spots[i].pointer.AppendToken(token)})
		}
	}
	return func(yield func(string, []byte) bool) {
		for _, at := range spots[1:] {
			for _, m := range reshapings(at.Value, at.parent) {
				if !yield(string(at.pointer)+" "+m.what, arguments.AppendEdited(nil, m.Edit)) {
					return
				}
			}
		}
	}
}

type reshaping struct {
	what string
	jsontree.Edit
}

// reshapings never drops an item of a list: without its bad item, a call is rightly allowed.
func reshapings(v, parent jsontree.Value) (all []reshaping) {
	add := func(what string, old jsontree.Value, json []byte) {
		all = append(all, reshaping{what, jsontree.Edit{Old: old, New: json}})
	}
	if parent.Kind() == jsontree.Object {
		add("missing", parent, rekey(parent, v, nil))
		if key := v.Key().AsString(); strings.ToUpper(key) != key {
			add("in upper case", parent, rekey(parent, v, jsontree.AppendQuote(nil, strings.ToUpper(key))))
		}
	}
	add("in a list", v, fmt.Appendf(nil, "[%s]", v.Raw()))
	add("in an object", v, fmt.Appendf(nil, `{"value":%s}`, v.Raw()))
	if v.Kind() != jsontree.Null {
		add("as null", v, []byte("null"))
	}
	if v.Kind() == jsontree.String {
		add("as a number", v, []byte("1"))
		add("as true", v, []byte("true"))
	} else {
		add("as a string", v, jsontree.AppendQuote(nil, v.Raw()))
	}
	switch only := v.First(); {
	case v.Kind() == jsontree.True:
		add("as a number", v, []byte("1"))
	case v.Kind() == jsontree.False:
		add("as a number", v, []byte("0"))
	case v.Kind() == jsontree.Array && only.Exists() && !only.Next().Exists():
		add("as its only item", v, only.Raw())
	}
	return all
}

// rekey returns an object in which one member has another key, or is left out if that is nil.
func rekey(object, member jsontree.Value, key []byte) []byte {
	var members [][]byte
	for child := range object.Children() {
		name := child.Key().Raw()
		if child == member {
			name = key
		}
		if name != nil {
			members = append(members, fmt.Appendf(nil, "%s:%s", name, child.Raw()))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

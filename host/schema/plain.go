package schema

import (
	"bytes"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A plain is a rewritten subschema that says only what most do: types, members, items and a choice of strings.
// It passes a typical call without the validator, which needs a copy. It refuses nothing, and a nil plain passes nothing.
type plain struct {
	anything      bool
	types         []any
	choices       []any
	members       map[string]*plain
	required      []any
	others, items *plain
}

var anything = &plain{anything: true}

// readPlain takes the names of the hooks that have rules for text.
func readPlain(rewritten any, textual map[string]bool) *plain {
	keywords, ok := rewritten.(object)
	if rewritten == true {
		return anything
	} else if !ok {
		return nil
	}
	p := &plain{members: map[string]*plain{}, others: anything, items: anything}
	for name, value := range keywords {
		switch name {
		case "$defs":
		case "format":
			ok = !textual[value.(string)]
		case "type":
			p.types = value.([]any)
		case "required":
			p.required = value.([]any)
		case "additionalProperties":
			p.others = readPlain(value, textual)
		case "items":
			p.items = readPlain(value, textual)
		case "properties":
			for name, member := range value.(object) {
				p.members[name] = readPlain(member, textual)
			}
		case "allOf": // where an enum is put
			only, _ := value.([]any)[0].(object)
			p.choices, ok = only["enum"].([]any)
			ok = ok && len(value.([]any)) == 1
		default:
			ok = false
		}
		if !ok {
			return nil
		}
	}
	return p
}

var typeOf = [...]string{
	jsontree.Null: "null", jsontree.False: "boolean", jsontree.True: "boolean", jsontree.Number: "number",
	jsontree.String: "string", jsontree.Array: "array", jsontree.Object: "object",
}

// maxChoices keeps the time linear in the arguments.
const maxChoices = 64

func (p *plain) passes(v jsontree.Value) bool {
	if p == nil || p.anything {
		return p != nil
	}
	kind := v.Kind()
	if p.types != nil && !has(p.types, typeOf[kind]) && (kind != jsontree.Number || !has(p.types, "integer") || bytes.ContainsAny(v.Raw(), ".eE")) {
		return false
	}
	if p.choices != nil && (kind != jsontree.String || !has(p.choices[:min(len(p.choices), maxChoices)], v.AsString())) {
		return false
	}
	present := 0
	for child := v.First(); child.Exists(); child = child.Next() {
		inner := p.items
		if kind == jsontree.Object {
			name := child.Key().Text()
			var declared bool
			if inner, declared = p.members[string(name)]; !declared {
				inner = p.others
			}
			if has(p.required[:min(len(p.required), maxChoices)], string(name)) {
				present++
			}
		}
		if !inner.passes(child) {
			return false
		}
	}
	return kind != jsontree.Object || present == len(p.required)
}

func has(list []any, text string) bool {
	return slices.ContainsFunc(list, func(item any) bool { s, ok := item.(string); return ok && s == text })
}

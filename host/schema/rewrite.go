package schema

import (
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The validator's compile time grows faster than these do. What lies past them is not checked.
const (
	maxSubschemas = 2000
	maxLiterals   = 20_000 // values in enum, const and required
	maxPath       = 1024   // bytes of a subschema's pointer
)

type object = map[string]any

// A rewriter turns a schema of any draft into one of 2020-12 that accepts at least as much.
type rewriter struct {
	root jsontree.Value
	hook func(name string, rules textRules)
	// legacy is draft 7 or older. rebased says that an inner $id gives references another meaning.
	legacy, rebased bool

	pointers    pointers
	definitions object
	targets     map[jsontree.Value]*target

	subschemas, literals, longestLiteral int
}

// A target is a subschema that a $ref names.
type target struct {
	name  string
	exact bool
}

func newRewriter(root jsontree.Value, hook func(string, textRules)) *rewriter {
	r := &rewriter{root: root, hook: hook, pointers: pointers{}, definitions: object{}, targets: map[jsontree.Value]*target{}}
	r.legacy = strings.Contains(root.Get("$schema").AsString(), "/draft-0")
	for keyword := range root.Children() {
		for v := range keyword.Walk() {
			if name := string(v.Key().Text()); v != keyword && v.Kind() == jsontree.String && (name == "$id" || r.legacy && name == "id") {
				r.rebased = r.rebased || !strings.HasPrefix(v.AsString(), "#")
			}
		}
	}
	return r
}

func (r *rewriter) document() any {
	rewritten, _ := r.rewrite(r.root, 0)
	if root, ok := rewritten.(object); ok {
		root["$defs"] = r.definitions
	}
	return rewritten
}

// rewrite also reports whether the result accepts exactly what v does. Only then may it be negated.
func (r *rewriter) rewrite(v jsontree.Value, path int) (rewritten any, exact bool) {
	if r.subschemas++; r.subschemas > maxSubschemas || path > maxPath {
		return true, false
	}
	if v.Kind() != jsontree.Object {
		return v.Kind() != jsontree.False, v.Kind() == jsontree.False || v.Kind() == jsontree.True
	}
	name := strconv.Itoa(r.subschemas)
	n := node{rewriter: r, in: v, out: object{"format": name}, path: path, exact: true}
	if ref := v.Get("$ref"); r.legacy && ref.Exists() {
		n.exact = n.reference(ref) // its siblings count for nothing
	} else {
		n.keywords()
	}
	r.hook(name, n.text)
	if v.Get("nullable").Kind() == jsontree.True { // OpenAPI's
		r.subschemas += 2
		return object{"anyOf": []any{n.out, object{"type": "null"}}}, false
	}
	return n.out, n.exact
}

func (n *node) reference(ref jsontree.Value) (exact bool) {
	v := n.pointers.resolve(n.root, ref.AsString())
	if !v.Exists() || n.rebased {
		return false
	}
	t := n.targets[v]
	if t == nil {
		t = &target{name: strconv.Itoa(len(n.targets))}
		n.targets[v] = t
		n.definitions[t.name], t.exact = n.rewrite(v, 0)
	}
	n.out["$ref"] = "#/$defs/" + t.name
	return t.exact
}

// literal returns a value of the schema that is not itself a schema.
func (r *rewriter) literal(v jsontree.Value) (any, bool) {
	if r.literals+v.Span() > maxLiterals {
		return nil, false
	}
	r.literals += v.Span()
	for inner := range v.Walk() {
		if inner.Kind() == jsontree.String {
			r.longestLiteral = max(r.longestLiteral, len(inner.Raw()))
		}
	}
	var in instance
	value := in.read(v, 1)
	return value, !in.unreadable
}

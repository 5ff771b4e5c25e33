package schema

import (
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A node is one subschema being rewritten.
type node struct {
	*rewriter
	in    jsontree.Value
	out   object
	text  textRules
	path  int
	exact bool
	// omit lists the keywords that would refuse too much, for lack of one that was left out.
	omit []string
}

var (
	typeNames = []string{"null", "boolean", "integer", "number", "string", "array", "object"}
	// notInLegacy are the keywords that mean nothing up to draft 7.
	notInLegacy = []string{"dependentRequired", "dependentSchemas", "minContains", "maxContains", "unevaluatedItems", "unevaluatedProperties"}
	exclusive   = map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
)

func (n *node) keywords() {
	seen := map[string]bool{}
	for v := range n.in.Children() {
		name := v.Key().AsString()
		if seen[name] || n.legacy && slices.Contains(notInLegacy, name) || !n.keyword(name, v) {
			n.exact = false
		}
		seen[name] = true
	}
	if !n.exact { // a part that was left out may be what evaluates a member or an item
		n.omit = append(n.omit, "unevaluatedItems", "unevaluatedProperties")
	}
	for _, name := range n.omit {
		delete(n.out, name)
	}
}

// keyword rewrites one keyword, and reports false if it has left out or loosened any of it.
func (n *node) keyword(name string, v jsontree.Value) (exact bool) {
	switch name {
	case "$ref":
		return n.reference(v)
	case "type":
		names, ok := n.names(v)
		unknown := func(name any) bool { return !slices.Contains(typeNames, name.(string)) }
		return n.set(name, names, ok && len(names) > 0 && !slices.ContainsFunc(names, unknown))
	case "required":
		names, ok := n.names(v)
		return n.set(name, names, ok && v.Kind() == jsontree.Array)
	case "const", "enum":
		value, ok := n.literal(v)
		if ok = ok && (name == "const" || v.Kind() == jsontree.Array); ok {
			n.subschemas++
			n.also(object{name: value}) // the validator would compare before it calls the hook that keeps time
		}
		return ok
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		if exclusive[name] != "" && n.in.Get(exclusive[name]).Kind() == jsontree.True { // draft 4
			name = exclusive[name]
		}
		value, ok := n.literal(v)
		size, _ := strconv.ParseFloat(string(v.Raw()), 64)
		return n.set(name, value, ok && isModest(v) && (name != "multipleOf" || size > 0))
	case "minItems", "maxItems", "minProperties", "maxProperties":
		return n.set(name, count(v), count(v) >= 0)
	case "minLength":
		n.text.minLength = count(v)
	case "maxLength":
		n.text.maxLength = count(v)
	case "pattern":
		n.text.pattern = lazyPattern(v.AsString())
	case "uniqueItems":
		n.out[name] = v.Kind() == jsontree.True // long strings all count as different
	case "properties", "dependentSchemas", "dependentRequired", "dependencies":
		return (name != "dependencies" || n.legacy) && n.members(name, v)
	case "additionalProperties":
		return !n.in.Get("patternProperties").Exists() && n.part(name, v)
	case "propertyNames", "unevaluatedItems", "unevaluatedProperties":
		return n.part(name, v)
	case "items", "prefixItems", "additionalItems":
		return n.items(name, v)
	case "contains":
		return !n.in.Get("minContains").Exists() && n.part(name, v)
	case "allOf":
		parts, exact := n.list(v)
		n.also(parts...)
		return exact
	case "anyOf", "oneOf": // few servers refuse a value for fitting two branches
		parts, exact := n.list(v)
		if n.out["anyOf"] != nil && parts != nil {
			n.also(object{"anyOf": parts})
		} else {
			n.set("anyOf", parts, parts != nil)
		}
		return exact && name == "anyOf"
	case "not", "if":
		part, exact := n.inner(v)
		return n.set(name, part, exact)
	case "then", "else":
		return n.part(name, v)
	case "format", "patternProperties", "minContains", "maxContains", "$dynamicRef", "$recursiveRef":
	default:
		return true // an annotation
	}
	return false
}

func (n *node) set(name string, value any, ok bool) bool {
	if ok {
		n.out[name] = value
	}
	return ok
}

func (n *node) also(parts ...any) {
	all, _ := n.out["allOf"].([]any)
	n.set("allOf", append(all, parts...), len(parts) > 0)
}

func (n *node) inner(v jsontree.Value) (any, bool) {
	const perLevel = 16
	return n.rewrite(v, n.path+perLevel+len(v.Key().Raw()))
}

func (n *node) part(name string, v jsontree.Value) (exact bool) {
	n.out[name], exact = n.inner(v)
	return exact
}

// list returns nil unless v is an array of schemas, all within the limit.
func (n *node) list(v jsontree.Value) (parts []any, exact bool) {
	exact = true
	for item := range v.Children() {
		part, same := n.inner(item)
		if v.Kind() != jsontree.Array || n.subschemas > maxSubschemas {
			return nil, false
		}
		parts, exact = append(parts, part), exact && same
	}
	return parts, exact && parts != nil
}

// items takes a tuple in the spelling of any draft.
func (n *node) items(name string, v jsontree.Value) (exact bool) {
	if name == "additionalItems" && n.in.Get("items").Kind() != jsontree.Array {
		return true
	}
	if name != "prefixItems" && v.Kind() != jsontree.Array {
		return n.part("items", v)
	}
	parts, exact := n.list(v)
	if !n.set("prefixItems", parts, parts != nil) && v.First().Exists() {
		n.omit = append(n.omit, "items") // it is for those after the tuple
	}
	return exact
}

// members rewrites a keyword that has a schema or a list of names for each member.
func (n *node) members(name string, v jsontree.Value) bool {
	members, exact := object{}, v.Kind() == jsontree.Object
	for member := range v.Children() {
		if v.Kind() != jsontree.Object || n.subschemas > maxSubschemas {
			n.omit = append(n.omit, "additionalProperties")
			exact = false
			break
		}
		key := member.Key().AsString()
		var same bool
		if name == "dependentRequired" || name == "dependencies" && member.Kind() == jsontree.Array {
			n.subschemas++
			members[key], same = n.names(member)
		} else {
			members[key], same = n.inner(member)
		}
		exact = exact && same
	}
	n.out[name] = members
	return exact
}

// names returns a string, or the different strings in an array. It returns none if there is anything else.
func (n *node) names(v jsontree.Value) ([]any, bool) {
	value, ok := n.literal(v)
	listed, isList := value.([]any)
	if !isList {
		listed = []any{value}
	}
	names, seen := []any{}, map[string]bool{}
	for _, item := range listed {
		name, isName := item.(string)
		if !ok || !isName {
			return []any{}, false
		}
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names, true
}

// count returns a whole number that is not negative, or else -1.
func count(v jsontree.Value) int {
	f, err := strconv.ParseFloat(string(v.Raw()), 64)
	if err != nil || f < 0 || f > 1<<30 || f != float64(int(f)) {
		return -1
	}
	return int(f)
}

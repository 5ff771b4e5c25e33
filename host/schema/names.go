package schema

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// CheckCase returns a check that refuses a key which the schema does not declare, but which differs only by case
// from one that it does. It reads the schema at its first use.
func CheckCase(inputSchema jsontree.Value) func(arguments jsontree.Value) error {
	declared := sync.OnceValue(func() []*shape { return closure([]*shape{readShape(inputSchema)}) })
	return func(arguments jsontree.Value) error { return checkCase(arguments, declared()) }
}

// A shape is the member names that a tool's input schema declares at one place in the arguments.
// Which branch of a schema a value takes does not matter here, so all branches count.
type shape struct {
	declared map[string]*shape // by exact name
	folded   map[string]string // a declared name, by its jsontree.Fold
	others   []*shape          // for members that are not declared
	items    []*shape
	also     []*shape // what $ref, allOf and the like add at this same place
}

type shapeReader struct {
	root     jsontree.Value
	read     map[jsontree.Value]*shape // schemas refer to themselves
	referred map[string]*shape
	pointers pointers
	anchors  func() map[string][]jsontree.Value
}

func readShape(root jsontree.Value) *shape {
	return shapeReader{
		root: root, read: map[jsontree.Value]*shape{}, referred: map[string]*shape{}, pointers: pointers{},
		anchors: sync.OnceValue(func() map[string][]jsontree.Value { return findAnchors(root) }),
	}.shape(root)
}

func (r shapeReader) shape(schema jsontree.Value) *shape {
	if s := r.read[schema]; s != nil {
		return s
	}
	s := &shape{declared: map[string]*shape{}, folded: map[string]string{}}
	r.read[schema] = s
	for keyword := range schema.Children() {
		switch keyword.Key().AsString() {
		case "properties":
			for property := range keyword.Children() {
				name := property.Key().AsString()
				s.declared[name], s.folded[jsontree.Fold(name)] = r.shape(property), name
			}
		case "additionalProperties", "unevaluatedProperties":
			s.others = append(s.others, r.shape(keyword))
		case "patternProperties":
			s.others = append(s.others, r.each(keyword)...)
		case "items", "prefixItems", "additionalItems", "contains":
			if keyword.Kind() == jsontree.Array {
				s.items = append(s.items, r.each(keyword)...)
			} else {
				s.items = append(s.items, r.shape(keyword))
			}
		case "allOf", "anyOf", "oneOf", "dependentSchemas":
			s.also = append(s.also, r.each(keyword)...)
		case "if", "then", "else":
			s.also = append(s.also, r.shape(keyword))
		case "$ref", "$dynamicRef":
			s.also = append(s.also, r.reference(keyword.AsString()))
		}
	}
	return s
}

func (r shapeReader) each(schemas jsontree.Value) (shapes []*shape) {
	for schema := range schemas.Children() {
		shapes = append(shapes, r.shape(schema))
	}
	return shapes
}

func (r shapeReader) reference(ref string) *shape {
	s := r.referred[ref]
	if s == nil {
		s = new(shape)
		r.referred[ref] = s
		for _, schema := range r.resolve(ref) {
			s.also = append(s.also, r.shape(schema))
		}
	}
	return s
}

// resolve follows a reference within the schema, to the places that it may mean. Nothing is fetched.
func (r shapeReader) resolve(ref string) []jsontree.Value {
	if at := r.pointers.resolve(r.root, ref); at.Exists() {
		return []jsontree.Value{at}
	}
	if u, err := url.Parse(ref); err == nil && strings.HasPrefix(ref, "#") {
		return r.anchors()[u.Fragment]
	}
	return nil
}

// findAnchors returns the schemas that carry each name. Draft 7 writes one as an $id.
func findAnchors(root jsontree.Value) map[string][]jsontree.Value {
	anchors := map[string][]jsontree.Value{}
	for schema := range root.Walk() {
		for _, keyword := range []string{"$anchor", "$dynamicAnchor", "$id"} {
			if name := strings.TrimPrefix(schema.Get(keyword).AsString(), "#"); name != "" {
				anchors[name] = append(anchors[name], schema)
			}
		}
	}
	return anchors
}

// closure adds to shapes all that apply at the same place, once each.
func closure(shapes []*shape) (all []*shape) {
	if len(shapes) == 1 && len(shapes[0].also) == 0 {
		return shapes
	}
	seen := map[*shape]bool{}
	for queue := slices.Clone(shapes); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s], all, queue = true, append(all, s), append(queue, s.also...)
		}
	}
	return all
}

// checkCase takes a closure of shapes.
func checkCase(value jsontree.Value, shapes []*shape) error {
	if len(shapes) == 0 {
		return nil
	}
	var items []*shape
	if value.Kind() == jsontree.Array {
		for _, s := range shapes {
			items = append(items, s.items...)
		}
		items = closure(items)
	}
	for child := range value.Children() {
		inner := items
		if value.Kind() == jsontree.Object {
			var err error
			if inner, err = memberShapes(child, shapes); err != nil {
				return err
			}
		}
		if child.First().Exists() {
			if err := checkCase(child, inner); err != nil {
				return err
			}
		}
	}
	return nil
}

// memberShapes returns the closure that applies inside a member, if it has an inside.
func memberShapes(member jsontree.Value, shapes []*shape) (inner []*shape, err error) {
	key, declared, nested := member.Key().Text(), false, member.First().Exists()
	for _, s := range shapes {
		own := s.declared[string(key)]
		declared = declared || own != nil
		if nested && own != nil {
			inner = append(inner, own)
		} else if nested {
			inner = append(inner, s.others...)
		}
	}
	if !declared && slices.ContainsFunc(shapes, func(s *shape) bool { return len(s.folded) > 0 }) {
		folded := jsontree.Fold(string(key))
		for _, s := range shapes {
			if known, ok := s.folded[folded]; ok {
				return nil, &jsontree.CaseError{Sent: string(key), Known: known}
			}
		}
	}
	return closure(inner), nil
}

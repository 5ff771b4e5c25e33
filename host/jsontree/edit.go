package jsontree

import "slices"

// An Edit gives the JSON that stands in for a value.
type Edit struct {
	Old Value
	New []byte
}

// AppendEdited appends v as it was written, but for the edits. Each must lie in v, in the order of the text;
// one inside an earlier one has no effect.
func (v Value) AppendEdited(dst []byte, edits ...Edit) []byte {
	from := v.node().start
	for _, edit := range edits {
		if old := edit.Old.node(); old.start >= from {
			dst = append(append(dst, v.doc.text[from:old.start]...), edit.New...)
			from = old.end
		}
	}
	return append(dst, v.doc.text[from:v.node().end]...)
}

// A Member sets one member of an object, or removes it if JSON is nil.
type Member struct {
	Name string
	JSON []byte
}

// AppendWith appends the object v with the given members in place of any of the same names.
// An absent v counts as an empty object, and any other kind is appended as it is.
func (v Value) AppendWith(dst []byte, members ...Member) []byte {
	if v.Exists() && v.Kind() != Object {
		return append(dst, v.Raw()...)
	}
	dst = append(slices.Grow(dst, len(v.Raw())+128), '{')
	separator := ""
	for old := range v.Children() {
		if name := old.Key().Text(); !slices.ContainsFunc(members, func(m Member) bool { return m.Name == string(name) }) {
			dst, separator = append(append(append(append(dst, separator...), old.Key().Raw()...), ':'), old.Raw()...), ","
		}
	}
	for _, m := range members {
		if m.JSON != nil {
			dst, separator = append(append(AppendQuote(append(dst, separator...), m.Name), ':'), m.JSON...), ","
		}
	}
	return append(dst, '}')
}

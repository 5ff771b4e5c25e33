// Package schema checks a call's arguments against its tool's input schema.
package schema

import (
	"bytes"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Schema is safe for concurrent use.
type Schema struct{ root *jsonschema.Schema }

// Compile never fails and fetches nothing. A schema that is absent or unusable accepts everything.
func Compile(inputSchema jsontree.Value) *Schema {
	const location = "tollgate:///input"
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(inputSchema.Raw()))
	if err != nil || c.AddResource(location, document) != nil {
		return &Schema{}
	}
	root, _ := c.Compile(location)
	return &Schema{root}
}

// Check says what is wrong with the arguments.
func (s *Schema) Check(arguments jsontree.Value) error {
	if s.root == nil {
		return nil
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments.Raw()))
	if err != nil {
		return err
	}
	return s.root.Validate(instance)
}

package schema

import (
	"bytes"
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var errUnreadable = errors.New("they hold too many values, or a number that is too long, to be checked: send less")

// Exact is for a schema whose author is trusted, and whose tool has no check of its own. Unlike Compile, it says what is
// wrong with the schema. Its check leaves nothing out, and refuses what it cannot decide.
func Exact(inputSchema jsontree.Value) (check func(arguments jsontree.Value) error, err error) {
	const location = "tollgate:///input"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(inputSchema.Raw()))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	root, err := compiler.Compile(location)
	if err != nil {
		return nil, err
	}
	return func(arguments jsontree.Value) error {
		var in instance
		value := in.read(arguments, 1)
		if in.unreadable {
			return errUnreadable
		}
		err := root.Validate(value)
		if fault, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
			return errors.New(explain(fault, 0))
		}
		return err
	}, nil
}

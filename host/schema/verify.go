package schema

import (
	"bytes"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Verify returns what is wrong with a schema, for one whose author can mend it. Compile leaves such parts unchecked.
func Verify(text []byte) error {
	const location = "tollgate:///input"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	_, err = compiler.Compile(location)
	return err
}

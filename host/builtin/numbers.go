package builtin

import (
	standard "encoding/json"

	"github.com/go-json-experiment/json"
)

// Numbers treats the standard library's json.Number as that library does. Without it, one would be taken for a string.
var Numbers = json.JoinOptions(
	json.WithMarshalers(json.MarshalFunc(func(n standard.Number) ([]byte, error) { return standard.Marshal(n) })),
	json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, n *standard.Number) error { return standard.Unmarshal(text, n) })),
)

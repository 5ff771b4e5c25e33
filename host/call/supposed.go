package call

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// These check the parts of a call that a person types, or that a caller only supposes.

// ParseObject reads arguments or the like. Its error completes a sentence about them.
func ParseObject(text []byte) (jsontree.Value, error) {
	v, err := jsontree.Parse(text)
	if err != nil {
		return v, fmt.Errorf("unreadable (%w)", err)
	} else if v.Kind() != jsontree.Object {
		return v, errors.New("not an object")
	}
	return v, nil
}

// CheckTokens refuses tokens that no policy could have given.
func CheckTokens(tokens []string) error {
	if len(tokens) > abi.MaxTokens || slices.ContainsFunc(tokens, func(t string) bool { return t == "" || len(t) > abi.MaxName }) {
		return fmt.Errorf("give at most %d tokens, each of 1 to %d bytes", abi.MaxTokens, abi.MaxName)
	}
	return nil
}

package wasm

import "testing"

// An empty text in place of the value would let a list slip past a deny on a string.
func TestCStringOfAnotherKindDenies(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "prefix", `{"root": ""}`)
	for _, arguments := range []string{`{}`, `{"path": ["/etc"]}`, `{"path": null}`, `{"path": 1}`} {
		_, err := p.Decide(t.Context(), ask(arguments), nil)
		wantFault(t, err, CodeTrap, "/arguments/path must be a string")
	}
}

// Package plugins embeds the standard policies: one WebAssembly module, built from ./std, with an entry for each.
// The module is committed so that building tollgate takes one command. A test holds it to its source.
package plugins

import _ "embed"

//go:generate go run ./internal/build std.wasm

// Standard is the module whose entry NAME is the policy std/NAME. The caller must not change it.
//
//go:embed std.wasm
var Standard []byte

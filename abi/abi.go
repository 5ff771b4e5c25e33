// Package abi is the contract between tollgate and its plugins: names, numbers, limits and prices,
// and the vectors that every SDK must pass. docs/abi.md explains it.
package abi

import _ "embed" // for the vectors

// The modules from which a plugin may import.
const (
	Module = "tollgate_v1"
	WASI   = "wasi_snapshot_preview1"
)

// The exports. An entry NAME adds "_NAME" to the last four.
const (
	Memory     = "memory"
	Initialize = "_initialize"
	Init       = "init"
	Decide     = "decide"
	Project    = "project"
	Screen     = "screen"
)

// The nodes that exist from the start, and the end of a walk.
const (
	Input  = 0
	Output = 1
	NoNode = -1
)

// The kinds of a value.
const (
	Absent = iota
	Null
	False
	True
	Number
	String
	Array
	Object
)

// The verdicts.
const (
	Deny = iota
	Review
	Allow
	Pass
)

// The limits on output. Going over one is a fault.
const (
	MaxText      = 16 << 10           // bytes in /reason, /risk or /fallback
	MaxName      = 256                // bytes in /role or a token
	MaxTokens    = 64                 // tokens put in one run
	MaxApprovers = 100                // the value of /approvers
	MaxTTL       = 366 * 24 * 60 * 60 // the value of /ttl
	MaxEdits     = 64 << 20           // bytes put on the input in one run
	EditSize     = 32                 // what each put, and each member that it adds, counts on top
	MaxFacts     = 64 << 20           // bytes in all facts of one run
)

// What a plugin may use unless its configuration says otherwise.
const (
	DefaultMemory = 128 << 20
	BaseFuel      = 50_000_000
	FuelPerByte   = 500     // of input
	FuelPerValue  = 100_000 // inside the input, names included
)

// The prices of imports, in fuel. One instruction costs about 1.
const (
	FuelCall  = 40    // any import
	FuelStep  = 8     // a member or item passed over
	FuelText  = 2     // a byte compared, escaped, unescaped or parsed
	FuelEdit  = 200   // a put on the input, and each member that it adds
	FuelAsk   = 5_000 // a fact
	CopyBytes = 8     // bytes copied for 1 fuel
)

// Vectors holds the cases for an SDK's conformance guest, as README.md describes them.
//
//go:embed vectors.json
var Vectors string

// Package sdk holds the source of the five SDKs, so that a new policy can be given a copy and build with no network.
package sdk

import "embed"

// Source has a folder for each language, with what a policy needs to build. The Go folder also has its tests,
// since a pattern cannot leave them out.
//
//go:embed go/*.go c/*.h rust/src zig/tollgate assemblyscript/tollgate
var Source embed.FS

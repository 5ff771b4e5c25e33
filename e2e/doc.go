// Package e2e tests the built binary as its users meet it: over pipes, with real server processes, files and Wasm.
// Under `go test -race` that binary has the race detector too. The test of the TypeScript SDK needs `npm ci` in e2e/node.
package e2e

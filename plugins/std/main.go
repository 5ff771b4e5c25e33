// Std is the source of the standard policies. Each std/NAME is a file that exports init_NAME, and decide_NAME or
// its like. Settings are checked in full at init, and one that is left out never makes a policy allow more.
//
// Run `go generate ./plugins` after a change here or in sdk/go.
package main

func main() {}

// Package tollgate is the Go SDK for tollgate policies. A policy is one exported function:
//
//	//go:wasmexport decide
//	func Decide() tollgate.Verdict {
//		if path, ok := tollgate.Arg("/path").Text(); ok && strings.HasSuffix(path, ".md") {
//			return tollgate.Allow
//		}
//		return tollgate.Deny.Because("only Markdown files may be opened")
//	}
//
//	func main() {}
//
// Build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o policy.wasm
//
// A module exports any of these. For several entries, export decide_NAME, init_NAME and so on.
//
//	decide   func() Verdict   judges a call
//	screen   func() Verdict   judges or edits its [Result]
//	project  func() Status    picks what may leave the gateway, with [Value.Keep]
//	init     func() Status    checks each [Setting], once, at load
//
// Variables set by the init export last. All else is undone after each call, and a panic denies the call.
// A read gives the whole value or reports that it has another type: never a part, never a conversion.
package tollgate

import "strconv"

// A Verdict is the answer of decide or screen. The zero Verdict denies.
type Verdict int32

// The verdicts.
const (
	Deny   Verdict = iota
	Review         // hold the call for a person
	Allow
	Pass // leave the call to other rules
)

// Because returns v, and sets the reason that the agent and the reviewer read to its parts, joined.
// A reason over 16 KiB is a fault.
func (v Verdict) Because(reason ...string) Verdict {
	put(output, "/reason", String, join(reason...))
	return v
}

// A Status is the answer of init or project.
type Status int32

// OK is the Status of success.
const OK Status = 0

// Fail refuses the settings in init, or the call in project, for the reason given in parts.
func Fail(reason ...string) Status {
	put(output, "/reason", String, join(reason...))
	return 1
}

// String returns the verdict's name, such as "deny".
func (v Verdict) String() string { return [...]string{"deny", "review", "allow", "pass"}[v] }

// SetVerdicts promises, in init, that decide returns only these or Deny with the settings given.
// The gateway can then hide a tool that no rule could let through. To break the promise is a fault.
func SetVerdicts(verdicts ...Verdict) {
	names := `["deny"`
	for _, verdict := range verdicts {
		names += `,"` + verdict.String() + `"`
	}
	put(output, "/verdicts", Array, names+"]")
}

// SetRole asks that a review be done by someone with this role.
func SetRole(role string) { put(output, "/role", String, role) }

// SetApprovers asks that a review be approved by n people.
func SetApprovers(n int) { put(output, "/approvers", Number, strconv.Itoa(n)) }

// SetTTL limits how long a review stays open.
func SetTTL(seconds int) { put(output, "/ttl", Number, strconv.Itoa(seconds)) }

// SetRisk scores the call with a Number, a String or an Object, whose text is as for [Value.Set].
func SetRisk(kind Kind, text string) { put(output, "/risk", kind, text) }

// SetFallback tells the agent what to do instead, with a String or an Object, whose text is as for [Value.Set].
func SetFallback(kind Kind, text string) { put(output, "/fallback", kind, text) }

// AddToken tags the call, for rules with triggers.
func AddToken(token string) { put(output, "/tokens/-", String, token) }

// Log writes one line, given in parts, for `tollgate eval` and `tollgate test` to show.
func Log(line ...string) { log(join(line...)) }

// Ask returns a fact from the host, such as "path". Asking for one that the plugin was not granted is a fault.
func Ask(fact, argument string) Value { return Value{node: ask(fact, argument)} }

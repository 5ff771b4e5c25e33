package wasm

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// An Output is a plugin's answer. What it did not put is zero. After a fault only Fuel is set, so the verdict is deny.
type Output struct {
	Verdict      call.Verdict
	Reason, Role string
	Approvers    int
	TTL          time.Duration
	// Risk is a JSON number, string or object, and Fallback a JSON string or object.
	Risk, Fallback []byte
	Tokens         []string
	// JSON is the projection, or the screened result if anything was put.
	JSON []byte
	// Fuel is what the run spent.
	Fuel uint64

	ruledOut verdictSet // by init
}

var kindNames = [...]string{"nothing", "null", "false", "true", "a number", "a string", "an array", "an object"}

// A putting is one put on the output.
type putting struct {
	pointer []byte
	kind    jsontree.Kind
	text    []byte
}

func (r *run) putOutput(p putting) {
	switch out := &r.out; string(p.pointer) {
	case "/reason":
		p.check(0, abi.MaxText, jsontree.String)
		if r.lastReason != string(p.text) { // most reasons are constants, and then cost no allocation
			r.lastReason = p.string()
		}
		out.Reason = r.lastReason
	case "/role":
		p.check(1, abi.MaxName, jsontree.String)
		out.Role = p.string()
	case "/approvers":
		out.Approvers = p.count(abi.MaxApprovers)
	case "/ttl":
		out.TTL = time.Duration(p.count(abi.MaxTTL)) * time.Second
	case "/risk":
		p.check(0, abi.MaxText, jsontree.Number, jsontree.String, jsontree.Object)
		out.Risk = toJSON(p.kind, p.text)
	case "/fallback":
		p.check(0, abi.MaxText, jsontree.String, jsontree.Object)
		out.Fallback = toJSON(p.kind, p.text)
	case "/tokens/-":
		p.check(1, abi.MaxName, jsontree.String)
		if len(out.Tokens) == abi.MaxTokens {
			misuse("it put more than %d tokens: put each one once", abi.MaxTokens)
		}
		out.Tokens = append(out.Tokens, p.string())
	case "/verdicts":
		r.putVerdicts(p)
	default:
		misuse("it put the unknown output %.100q: use /reason, /role, /approvers, /ttl, /risk, /fallback or /tokens/-", p.pointer)
	}
}

func (p putting) check(least, most int, kinds ...jsontree.Kind) {
	if !slices.Contains(kinds, p.kind) {
		misuse("it put %s at %s: put %s", kindNames[p.kind], p.pointer, kindNames[kinds[0]])
	}
	if len(p.text) < least || len(p.text) > most {
		misuse("it put %d bytes at %s: put %d to %d", len(p.text), p.pointer, least, most)
	}
}

func (p putting) string() string { return strings.ToValidUTF8(string(p.text), "\uFFFD") }

func (p putting) count(most int) int {
	p.check(0, abi.MaxText, jsontree.Number)
	n, ok := wholeNumber(p.text)
	if !ok || n < 1 || n > most {
		misuse("it put %.40q at %s: put a whole number from 1 to %d, in plain digits", p.text, p.pointer, most)
	}
	return n
}

// toJSON returns a copy of a guest's value as JSON, and nil for an absent one.
func toJSON(kind jsontree.Kind, text []byte) []byte {
	switch kind {
	case jsontree.Absent:
		return nil
	case jsontree.Null, jsontree.False, jsontree.True:
		return []byte(kindNames[kind])
	case jsontree.String:
		return jsontree.AppendQuote(make([]byte, 0, len(text)+2), text)
	}
	v, err := jsontree.Parse(text)
	if err != nil {
		misuse("it put %.40q as %s (%v): put valid JSON", text, kindNames[kind], err)
	}
	if v.Kind() != kind {
		misuse("it put %.40q as %s: give the value's own kind", text, kindNames[kind])
	}
	return bytes.Clone(v.Raw())
}

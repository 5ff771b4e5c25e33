// Package call holds what the parts of the gateway say to each other: a parsed call, its decision and its answer.
// A Call does not change once it is made, so what was judged is what runs.
package call

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Call is one request by a caller to a target.
type Call struct {
	*Target
	Caller *Caller
	// Arguments is an object, or absent if the client sent none. For a resource it holds the uri.
	Arguments jsontree.Value
	// Meta is the client's _meta object. It is passed on, but no decision rests on it.
	Meta  jsontree.Value
	Round Round
	// Free holds JSON pointers to the arguments that may differ between identical calls. Whoever sets it has checked their values.
	Free []string
	// Profile covers the tool's vary and preview settings, so that an approval lapses when they change. It is zero if there are none.
	Profile Digest
	// Previewed is the result of the preview that a permitted call was judged by, if it has one.
	Previewed jsontree.Value
	// Risk is a permitted call's, if a policy rated it.
	Risk []byte
}

// JudgedBy returns c with the preview and the risk of d.
func (c *Call) JudgedBy(d *Decision) *Call {
	if !d.Preview.Exists() && d.Risk == nil {
		return c
	}
	judged := *c
	judged.Previewed, judged.Risk = d.Preview, d.Risk
	return &judged
}

// A Round is what a call carries when it goes on after the server asked for input.
type Round struct {
	// State is the server's requestState, as JSON, and Responses the client's inputResponses. Either may be absent.
	State     []byte
	Responses jsontree.Value
}

// ResourceArguments returns the arguments of a read, so that policies, self-protection and reviewers see what will be read.
func ResourceArguments(uri string) jsontree.Value {
	return jsontree.MustParse(string(jsontree.AppendQuote([]byte(`{"uri":`), uri)) + "}")
}

var noArguments = jsontree.MustParse("{}")

// Input returns the arguments as policies and reviewers see them: always an object.
func (c *Call) Input() jsontree.Value {
	if !c.Arguments.Exists() {
		return noArguments
	}
	return c.Arguments
}

// Digest is equal for identical calls: the same principal, server, definition, profile and arguments, but for the
// values of those that are free. It reads all of the arguments, so keep the result.
func (c *Call) Digest() Digest {
	if len(c.Free) == 0 && c.Profile == (Digest{}) {
		arguments := c.Input().Digest()
		return DigestOf([]byte(c.Caller.Principal), c.Target.Digest[:], arguments[:])
	}
	bound := c.Input()
	for _, pointer := range c.Free {
		if free := bound.Get(slices.Collect(jsontext.Pointer(pointer).Tokens())...); free.Exists() {
			raw, start := bound.Raw(), bound.Start(free)
			bound = jsontree.MustParse(string(raw[:start]) + "0" + string(raw[start+len(free.Raw()):]))
		}
	}
	arguments := bound.Digest()
	return DigestOf([]byte(c.Caller.Principal), c.Target.Digest[:], arguments[:], c.Profile[:])
}

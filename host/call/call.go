// Package call holds what the parts of the gateway say to each other: a parsed call, its decision and its answer.
// A Call does not change once it is made, so what was judged is what runs.
package call

import (
	"time"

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

// Digest is equal for identical calls: the same principal, server, definition and arguments.
// It reads all of the arguments, so keep the result.
func (c *Call) Digest() Digest {
	arguments := c.Input().Digest()
	return DigestOf([]byte(c.Caller.Principal), c.Target.Digest[:], arguments[:])
}

// A Question is a call as one round of judging sees it.
type Question struct {
	*Call
	Time   time.Time
	Tokens []string
	// Result is what the upstream sent back, when that is being screened.
	Result jsontree.Value
}

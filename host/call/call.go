// Package call holds what the parts of the gateway say to each other: a parsed call, its decision and its answer.
// A Call does not change once it is made, so what was judged is what runs.
package call

import (
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// KindTool is the kind of a tool call.
const KindTool = "tool"

// A Call is one request by a caller to a target.
type Call struct {
	*Target
	Caller *Caller
	// Arguments is an object, or absent if the client sent none.
	Arguments jsontree.Value
	// Meta is the client's _meta object. It is passed on, but no decision rests on it.
	Meta jsontree.Value
}

// A Listener is the client's end of a call that is running.
type Listener interface {
	// Progress takes the params of each progress notification, in order.
	Progress(params jsontree.Value)
	// Pace blocks while the client is behind on reading, so that answers do not pile up in memory.
	Pace()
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

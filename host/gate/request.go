package gate

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// A Client is who is at the gate.
type Client struct {
	View *upstream.View
	// Caller is asked again after a wait, since a reload may have changed its scopes.
	Caller   func() *call.Caller
	Listener call.Listener
	// Present ends when the client has left. A call that is running goes on, but none waits for a person after that.
	Present context.Context
	// Local says that the client is on stdio, the only one whose own prompt may approve.
	Local bool
	// Witness, if set, is told each of the ledger's words on the call, which a server's answer does not carry.
	Witness func(call.Notice)
}

func (c *Client) witness(a ledger.Admission) {
	if c.Witness != nil {
		c.Witness(a.Notice)
	}
}

// A Request is a call as a client sends it.
type Request struct {
	Client
	Family *rpc.Family
	// Name is the listed name, or the URI.
	Name            string
	Arguments, Meta jsontree.Value
	// State and Responses are set in each round after the first.
	State     string
	Responses jsontree.Value
	// Check, if set, is the front's own test of the request against the definition that the client was shown.
	Check func(definition jsontree.Value) *call.Answer
	// IdempotencyKey, if set, makes the principal's calls that carry it run once between them.
	IdempotencyKey string
	// Supposed, if set, stands for the result of the tool's preview in a dry run. A call ignores it.
	Supposed jsontree.Value

	joins    string // the one request that the call may spend or wait for, if it is resumed
	asked    bool   // the client's prompt has been answered
	made     bool   // it is a call, and not a dry run or a lookup
	recorded bool   // for replay

	// These are for the observer.
	target  *call.Target
	refused call.Code
}

// View returns the servers as a principal's client sees them.
func (g *Gate) View(principal string, peer *call.Peer) (*upstream.View, error) {
	return g.executor.View(principal, peer)
}

func (r *Request) call(target *known) *call.Call {
	c := &call.Call{Target: target.entry.Target, Caller: r.Caller(), Arguments: r.Arguments, Meta: r.Meta, Round: call.Round{Responses: r.Responses}}
	if r.Family == rpc.Resources {
		c.Arguments = call.ResourceArguments(target.entry.Own)
	}
	target.bind(c)
	return c
}

package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/uri"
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

// ticket returns a request's passage through the ledger, or else the answer.
func (g *Gate) ticket(ctx context.Context, r *Request, c *call.Call) (ticket *ledger.Ticket, _ call.Answer) {
	var err error
	if strings.HasPrefix(r.State, promptMark) {
		err = g.takeResponse(ctx, r, c)
	}
	if r.joins != "" && r.State == "" {
		return g.ledger.Join(c, r.joins), call.Answer{}
	}
	if err == nil {
		ticket, err = g.ledger.Ticket(c, r.State)
	}
	if err != nil {
		return nil, g.refuse(ctx, r, call.CodeBadState, call.ErrorAnswer(call.InvalidParams, err.Error()))
	}
	if r.IdempotencyKey != "" {
		if err := g.ledger.SetKey(ticket, r.IdempotencyKey); err != nil {
			return nil, g.refuse(ctx, r, call.CodeMalformed, call.ErrorAnswer(call.InvalidParams, err.Error()))
		}
	}
	return ticket, call.Answer{}
}

// find returns what a request names, or else the answer. That is the same whether it is hidden or does not exist.
func (g *Gate) find(ctx context.Context, r *Request) (*known, call.Answer) {
	entry, err := r.entry(ctx)
	if err != nil {
		return nil, g.refuse(ctx, r, call.CodeMalformed, call.ErrorAnswer(call.InvalidParams, err.Error()))
	}
	if err := g.AwaitRules(ctx); err != nil {
		return nil, call.ErrorAnswer(call.InternalError, err.Error())
	}
	if entry == nil {
		return nil, g.refuse(ctx, r, call.CodeUnknownTool, r.unknown())
	}
	target, err := g.know(ctx, entry)
	hidden := err == nil && target.plan.Hidden(r.Caller())
	if hidden {
		target, err = g.catchUp(ctx, target)
	}
	if err != nil {
		return nil, g.unrecorded(ctx, r.Family.Kind, err)
	}
	if hidden && target.plan.Hidden(r.Caller()) {
		return nil, g.refuseHidden(ctx, r, target)
	}
	if r.target = entry.Target; r.Check != nil {
		if refusal := r.Check(target.shown); refusal != nil {
			return nil, g.refuse(ctx, r, call.CodeMalformed, *refusal)
		}
	}
	return target, call.Answer{}
}

func (r *Request) entry(ctx context.Context) (*upstream.Entry, error) {
	if r.Family == rpc.Resources {
		return r.View.FindResource(ctx, r.Name)
	}
	if item := r.View.Find(ctx, r.Family, r.Name); item != nil {
		return item.Entry, nil
	}
	return nil, nil
}

func (r *Request) unknown() call.Answer {
	advice := strings.Join(r.View.Unavailable(r.Family, r.Name), "; ")
	if r.Family == rpc.Resources {
		return call.ErrorAnswer(call.ResourceNotFound, strings.TrimSuffix("Resource not found: "+advice, ": ")).WithData(map[string]string{"uri": r.Name})
	}
	return call.ErrorAnswer(call.InvalidParams, fmt.Sprintf("Unknown %s %.100q: %s", r.Family.Kind, r.Name, cmp.Or(advice, "use a name from "+r.Family.List)))
}

func (g *Gate) refuse(ctx context.Context, r *Request, code call.Code, answer call.Answer) call.Answer {
	r.refused = code
	g.recordRefusal(ctx, r.Caller(), r.Name, code)
	return answer
}

// RecordMalformed logs a message that a front refused to read.
func (g *Gate) RecordMalformed(ctx context.Context, caller *call.Caller, name string) {
	g.recordRefusal(ctx, caller, name, call.CodeMalformed)
}

func (g *Gate) recordRefusal(ctx context.Context, caller *call.Caller, name string, code call.Code) (id string) {
	if strings.ContainsAny(name, "@?#") { // these parts of a URI may be secret, like arguments
		name, _, _ = uri.Normalize(name)
	}
	id, err := g.ledger.Refuse(context.WithoutCancel(ctx), caller, name, code)
	if err != nil {
		g.log.Error("a refusal could not be recorded", "cause", err)
	}
	return id
}

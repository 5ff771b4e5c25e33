package host

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// ErrUnknownTool is wrapped by the error of a call to a tool that does not exist, or that the rules hide from the caller.
var ErrUnknownTool = errors.New("the caller has no such tool")

// A Caller calls tools as one principal, along the same path as a client. It cannot approve anything, and is safe for concurrent use.
type Caller struct {
	gateway *Gateway
	name    string
	// identity gives the principal as it is now, or nil if the config does not have it.
	identity func() *call.Caller
	// valid ends with the credential that was shown, if one was.
	valid context.Context
}

// As returns the caller for "local" or for a principal that the config names, with the scopes and groups that it has at each call.
// It asks for no token: the program vouches for who is calling.
func (g *Gateway) As(principal string) *Caller {
	return &Caller{g, principal, func() *call.Caller { return g.setup.Load().callers[principal] }, context.Background()}
}

// Name returns the principal's.
func (c *Caller) Name() string { return c.name }

// Call judges a call and records that, and runs it if it is allowed. One that needs a person waits for the config's `hold`.
// The tool's name is the listed one. Arguments is nil, or anything that encodes as a JSON object, such as a json.RawMessage.
// A denied or pending call is a Result, not an error.
func (c *Caller) Call(ctx context.Context, tool string, arguments any) (Result, error) {
	r, err := c.request(ctx, tool, arguments)
	if err != nil {
		return Result{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var admitted *call.Notice
	r.Caller = c.whileKnown(stop) // so that a principal who is removed during a wait spends no approval
	r.Witness = func(n call.Notice) { admitted = &n }
	answer := c.gateway.gate.Contain(func() call.Answer { return c.gateway.gate.Call(ctx, r) })
	if answer.Error && answer.Notice == nil && admitted == nil {
		return Result{}, errorOf(answer)
	}
	return resultOf(answer, admitted), nil
}

// Resume goes on with the call that a pending Result's ID names. It runs once when it is approved, and later resumes get that outcome.
func (c *Caller) Resume(ctx context.Context, id string) (Result, error) {
	return c.Call(ctx, call.ResumeTool, map[string]string{"id": id})
}

// Decide returns what the rules say of a call. It runs nothing, asks no provider and opens no request. The log has it as a dry run.
func (c *Caller) Decide(ctx context.Context, tool string, arguments any) (Decision, error) {
	r, err := c.request(ctx, tool, arguments)
	if err != nil {
		return Decision{}, err
	}
	return c.decide(ctx, r)
}

func (c *Caller) decide(ctx context.Context, r *gate.Request) (Decision, error) {
	switch dry, refusal := c.gateway.gate.Decide(ctx, r); {
	case dry != nil:
		return decisionOf(call.Notice{Verdict: dry.Verdict, Rule: dry.Rule, Code: dry.Code, Reason: dry.Reason, Guidance: dry.Guidance}), nil
	case refusal.Notice != nil:
		return decisionOf(*refusal.Notice), nil
	default:
		return Decision{}, errorOf(refusal)
	}
}

// Serve is [Gateway.Serve] for a client that calls as this principal.
func (c *Caller) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if c.identity() == nil {
		return c.errUnknown()
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := c.gateway.serve(ctx, c.whileKnown(func() { stop(c.errUnknown()) }), in, out)
	if err == nil && c.identity() == nil {
		return c.errUnknown()
	}
	return err
}

// whileKnown returns the principal as it is at each use. One that a reload has removed has no scopes, and gone is called.
func (c *Caller) whileKnown(gone func()) func() *call.Caller {
	return func() *call.Caller {
		if now := c.identity(); now != nil {
			return now
		}
		gone()
		return call.NewCaller(c.name, nil, nil, "")
	}
}

func (c *Caller) errUnknown() error {
	return fmt.Errorf("the config has no principal %q: add [principals.%[1]q], or call as one that it names", c.name)
}

func (c *Caller) request(ctx context.Context, tool string, arguments any) (*gate.Request, error) {
	if err := c.gateway.ready(ctx); err != nil {
		return nil, err
	}
	if c.identity() == nil {
		return nil, c.errUnknown()
	} else if c.valid.Err() != nil {
		return nil, fmt.Errorf("the token of principal %q has expired or been withdrawn: get a new one", c.name)
	}
	r := &gate.Request{Client: gate.Client{Listener: call.Deaf{}, Present: c.valid}, Family: rpc.Tools, Name: tool}
	r.Caller = c.whileKnown(func() {})
	var err error
	if r.Arguments, err = encode(arguments); err != nil {
		c.gateway.gate.RecordMalformed(ctx, r.Caller(), tool)
		return nil, fmt.Errorf("nothing ran, since the arguments cannot be sent: %w", err)
	}
	r.View, err = c.gateway.gate.View(c.name, r.Listener.Peer())
	return r, err
}

func encode(arguments any) (v jsontree.Value, err error) {
	if arguments == nil {
		return v, nil
	}
	text, err := json.Marshal(arguments, builtin.Numbers, json.Deterministic(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		return v, err
	}
	if v, err = jsontree.Parse(text); err == nil && v.Kind() != jsontree.Object {
		err = errors.New("they are not a JSON object: give a struct, a map or a json.RawMessage")
	}
	return v, err
}

// ready waits for the first rules, and returns why they did not load if they did not.
func (g *Gateway) ready(ctx context.Context) error {
	select {
	case <-g.loaded:
		return g.loadErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func errorOf(answer call.Answer) error {
	message := answer.Outline().Get("message").AsString()
	if answer.ErrorCode() == call.InvalidParams {
		return fmt.Errorf("%w: %s", ErrUnknownTool, message)
	}
	return errors.New(message)
}

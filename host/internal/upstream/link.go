package upstream

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A link is a running server of any sort: a child process, a URL, or code in this process.
type link interface {
	about() About
	// list returns the definitions, whose insides need not be indexed.
	list(ctx context.Context, f *rpc.Family) ([]jsontree.Value, error)
	// call has an error when no answer came. Unless that is a NotSentError, the call may have run.
	call(ctx context.Context, c *call.Call, listener call.Listener) (call.Answer, error)
	complete(ctx context.Context, params jsontree.Value, listener call.Listener) (call.Answer, error)
	// subscribe returns once the server has agreed. The subscription lasts until ctx ends, or calls end if it cannot.
	subscribe(ctx context.Context, uri string, listener call.Listener, end func()) (call.Answer, error)
	rootsChanged()
	close()
}

// About is what a server says of itself.
type About struct {
	Capabilities jsontree.Value
	Instructions string
}

// A Server has tools that run in this process.
type Server interface {
	// Tools returns the definition of each tool.
	Tools(ctx context.Context) ([]jsontree.Value, error)
	// Vet returns the reason, if any, why Call would refuse. It runs nothing.
	Vet(c *call.Call) error
	// Call runs a tool. After an error, the tool may have run.
	Call(ctx context.Context, c *call.Call, listener call.Listener) (call.Answer, error)
	Close() error
}

type builtin struct {
	Server
	slot *slot
}

var (
	onlyTools   = jsontree.MustParse(`{"tools":{}}`)
	unsupported = call.ErrorAnswer(call.MethodNotFound, "this server has only tools")
)

func (builtin) about() About { return About{Capabilities: onlyTools} }

func (b builtin) list(ctx context.Context, f *rpc.Family) ([]jsontree.Value, error) {
	if f != rpc.Tools {
		return nil, nil
	}
	return b.Tools(ctx)
}

func (b builtin) call(ctx context.Context, c *call.Call, listener call.Listener) (_ call.Answer, err error) {
	defer func() {
		if cause := recover(); cause != nil { // its text may quote an argument
			b.slot.log.Error("a tool panicked", "tool", c.Name, "panic", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = errors.New("the tool panicked")
		}
	}()
	if limit := b.slot.spec.Load().Timeout; limit > 0 {
		var done context.CancelFunc
		ctx, done = context.WithTimeoutCause(ctx, limit, errTimedOut)
		defer done()
	}
	answer, err := b.Call(ctx, c, listener)
	if errors.Is(err, context.DeadlineExceeded) && errors.Is(context.Cause(ctx), errTimedOut) {
		err = errTimedOut
	}
	return answer, err
}

var errTimedOut = fmt.Errorf("the tool ran for all of its server's `timeout`: %w", context.DeadlineExceeded)

func (builtin) complete(context.Context, jsontree.Value, call.Listener) (call.Answer, error) {
	return unsupported, nil
}

func (builtin) subscribe(context.Context, string, call.Listener, func()) (call.Answer, error) {
	return unsupported, nil
}

func (builtin) rootsChanged() {}

func (b builtin) close() { _ = b.Close() } // it is already unwanted

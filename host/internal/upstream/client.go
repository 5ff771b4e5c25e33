package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// Limits on one server's listing, far above what real servers have.
const (
	maxEntries = 100_000
	maxPages   = 5_000
)

// A client speaks MCP to one server, in the revision that they agreed on, for clients of any revision.
type client struct {
	*session
	peer     *call.Peer // the one that the handshake spoke for
	self     About
	onLoss   atomic.Pointer[func(error)]
	logLevel atomic.Int32 // of a legacy session: how many of the levels, from the top, it was set to send
	probing  atomic.Bool
	// subscribing keeps the end of one subscription from overtaking the start of the next.
	subscribing sync.Mutex
}

func (c *client) about() About { return c.self }

// lost tells the slot that the server is gone, unless the handshake is still going on and will fail by itself.
func (c *client) lost(cause error) {
	if report := c.onLoss.Load(); report != nil {
		(*report)(cause)
	}
}

func (c *client) close() {
	c.lose(errClosed)
	c.transport.close()
}

// list walks all pages of one of the server's lists.
func (c *client) list(ctx context.Context, f *rpc.Family) (definitions []jsontree.Value, err error) {
	offered := c.self.Capabilities.Get(f.Capability).Exists()
	if !offered && f != rpc.Tools { // some servers forget to declare their tools
		return nil, nil
	}
	params, cursors, size := map[string]string{}, map[string]bool{}, 0
	for {
		page, err := c.ask(ctx, f.List, params)
		if errors.Is(err, errRefused) && (!offered || f == rpc.Templates) { // many have resources and no templates
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for item := range page.Get(f.Plural).Children() {
			if c.usable(f, item) {
				definitions = append(definitions, item)
			}
		}
		if size += len(page.Raw()); size > jsontree.MaxBytes || len(definitions) > maxEntries || len(cursors) > maxPages {
			return nil, fmt.Errorf("the list is over the limit of %d entries, %d pages or %d MiB: have the server offer less", maxEntries, maxPages, jsontree.MaxBytes>>20)
		}
		next := page.Get("nextCursor")
		if next.Kind() != jsontree.String {
			return definitions, nil
		}
		cursor := next.AsString()
		if cursor == "" && !c.modern() || cursors[cursor] { // an empty one is valid since 2026-07-28, by "Pagination"
			c.slot.log.Warn("ended the listing at a cursor that does not advance")
			return definitions, nil
		}
		params["cursor"], cursors[cursor] = cursor, true
	}
}

// call sends the judged argument bytes in an envelope of the gateway's own.
func (c *client) call(ctx context.Context, judged *call.Call, listener call.Listener) (call.Answer, error) {
	peer, round := listener.Peer(), judged.Round
	x := &exchange{method: rpc.FamilyOf(judged.Kind).Use, call: judged, trace: call.TraceOf(ctx), listener: listener, limit: c.slot.spec.Load().Timeout}
	if !c.modern() {
		if round.State != nil {
			return c.resume(ctx, round, listener)
		}
		if round = (call.Round{}); peer.Modern() {
			x.asked, x.pending = make(chan struct{}, 1), map[string]input{}
		}
		c.lowerLogLevel(ctx, peer.LogLevel)
	}
	answer, err := c.request(ctx, x, func(id []byte) [][]byte {
		params := append(make([][]byte, 0, 11), []byte(`{"name":`), judged.Values.Name.Raw())
		add := func(member string, value []byte) {
			if value != nil {
				params = append(params, []byte(member), value)
			}
		}
		if judged.Kind == call.KindResource {
			params[0], params[1] = []byte(`{"uri":`), judged.Arguments.Get("uri").Raw()
		} else {
			add(`,"arguments":`, judged.Arguments.Raw())
		}
		add(`,"requestState":`, round.State)
		add(`,"inputResponses":`, round.Responses.Raw())
		add(`,"_meta":`, c.meta(judged.Meta, id, peer, x.trace))
		return append(params, []byte(`}`))
	})
	if errors.Is(err, errSilent) {
		go c.replaceIfHung(x.limit)
	}
	if err == nil && c.slot.owner == nil && asksForRoots(answer) {
		return call.Answer{}, errors.New("the server asked for the client's roots, which a shared server does not get: take `shared` out of its table, or give it its folders in another way")
	}
	return answer, err
}

func asksForRoots(answer call.Answer) bool {
	requests, _ := jsontree.Outline(answer.Outline().Get("inputRequests").Raw(), 2) // most answers have none
	for request := range requests.Children() {
		if request.Get("method").AsString() == "roots/list" {
			return true
		}
	}
	return false
}

// meta returns a client's _meta with the gateway's progress token and trace, and the protocol's keys as this server needs them.
func (c *client) meta(sent jsontree.Value, id []byte, peer *call.Peer, trace call.Trace) []byte {
	if !sent.Exists() && !c.modern() && trace.Parent == "" {
		return nil
	}
	changes := []jsontree.Member{{Name: rpc.MetaRevision}, {Name: rpc.MetaCapabilities}, {Name: rpc.MetaClientInfo}, {Name: rpc.MetaLogLevel}}
	if c.modern() {
		changes[0].JSON, changes[1].JSON, changes[2].JSON = []byte(`"`+call.ModernRevision+`"`), c.offer(peer), clientInfo(peer)
		if peer.LogLevel != "" {
			changes[3].JSON = jsontree.AppendQuote(nil, peer.LogLevel)
		}
	}
	if sent.Get("progressToken").Exists() {
		changes = append(changes, jsontree.Member{Name: "progressToken", JSON: id})
	}
	if trace.Parent != "" {
		changes = append(changes, traceMembers(trace)...)
	}
	return sent.AppendWith(nil, changes...)
}

// lowerLogLevel has a legacy session send as much as any of its clients wants. The front drops the rest for each.
func (c *client) lowerLogLevel(ctx context.Context, level string) {
	if level == "" || !c.self.Capabilities.Get("logging").Exists() {
		return
	}
	if wanted := int32(len(rpc.LogLevels) - slices.Index(rpc.LogLevels, level)); wanted > c.logLevel.Load() {
		c.logLevel.Store(wanted)
		ctx, done := limited(ctx)
		defer done()
		_, _ = c.ask(ctx, "logging/setLevel", map[string]string{"level": level}) // the call matters more than its log
	}
}

func (c *client) complete(ctx context.Context, params jsontree.Value, listener call.Listener) (call.Answer, error) {
	return c.forward(ctx, &exchange{method: "completion/complete", listener: listener, limit: c.slot.spec.Load().Timeout}, params, listener.Peer())
}

func (c *client) rootsChanged() {
	if !c.modern() {
		go c.notify("notifications/roots/list_changed") //nolint:errcheck // a server that has gone needs none
	}
}

// forward sends a request that is not a call.
func (c *client) forward(ctx context.Context, x *exchange, params jsontree.Value, peer *call.Peer) (call.Answer, error) {
	return c.request(ctx, x, func(id []byte) [][]byte {
		return [][]byte{params.AppendWith(nil, jsontree.Member{Name: "_meta", JSON: c.meta(params.Get("_meta"), id, peer, x.trace)})}
	})
}

// ask makes a request on the gateway's own account. Params is a map, or nil for none.
func (c *client) ask(ctx context.Context, method string, params any) (result jsontree.Value, err error) {
	answer, err := c.forward(ctx, &exchange{method: method}, object(params), c.peer)
	if err != nil {
		return result, err
	}
	if answer.Error {
		return result, refusal(answer.JSON)
	}
	return jsontree.Outline(answer.JSON, 2)
}

func object(members any) (v jsontree.Value) {
	if members != nil {
		v, _ = jsontree.Outline(call.Marshal(members), 1) // it was just written
	}
	return v
}

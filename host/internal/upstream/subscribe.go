package upstream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// acknowledgeWait bounds the wait for a modern server to confirm a subscription, after which it is taken as read.
const acknowledgeWait = 2 * time.Second

func (c *client) subscribe(ctx context.Context, uri string, listener call.Listener, end func()) (call.Answer, error) {
	if c.modern() {
		return c.listen(ctx, map[string]any{"resourceSubscriptions": []string{uri}}, listener, end)
	}
	params := map[string]string{"uri": uri}
	c.subscribing.Lock()
	defer c.subscribing.Unlock()
	c.mu.Lock()
	c.subscribers[uri] = append(c.subscribers[uri], &listener)
	c.mu.Unlock()
	context.AfterFunc(ctx, func() {
		c.subscribing.Lock()
		defer c.subscribing.Unlock()
		if c.unsubscribe(uri, &listener) {
			ctx, done := limited(c.ctx)
			defer done()
			_, _ = c.ask(ctx, "resources/unsubscribe", params) // further updates would go to nobody
		}
	})
	return c.forward(ctx, &exchange{method: "resources/subscribe", limit: startLimit}, object(params), c.peer)
}

// unsubscribe reports whether that was the last subscriber.
func (c *client) unsubscribe(uri string, listener *call.Listener) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscribers[uri] = slices.DeleteFunc(c.subscribers[uri], func(other *call.Listener) bool { return other == listener })
	if len(c.subscribers[uri]) > 0 {
		return false
	}
	delete(c.subscribers, uri)
	return true
}

// listen opens a modern subscription, returns once it is acknowledged or refused, and calls end when it is over.
func (c *client) listen(ctx context.Context, filter map[string]any, listener call.Listener, end func()) (call.Answer, error) {
	first := make(chan reply, 2)
	listener = &acknowledging{listener, sync.OnceFunc(func() { first <- reply{answer: rpc.Empty} })}
	go func() {
		answer, err := c.forward(ctx, &exchange{method: "subscriptions/listen", listener: listener}, object(map[string]any{"notifications": filter}), c.peer)
		first <- reply{answer, err}
		end()
	}()
	select {
	case r := <-first:
		return r.answer, r.err
	case <-time.After(acknowledgeWait):
		return rpc.Empty, nil
	}
}

type acknowledging struct {
	call.Listener
	acknowledged func()
}

func (a *acknowledging) Notify(method string, params jsontree.Value) {
	if method == "notifications/subscriptions/acknowledged" {
		a.acknowledged()
		return
	}
	// The subscription's id is the gateway's, and means nothing to the client.
	meta, _ := jsontree.Outline(params.Get("_meta").Raw(), 1) // the update was routed by it
	rest := jsontree.Member{Name: "_meta"}
	if meta.First().Next().Exists() {
		rest.JSON = meta.AppendWith(nil, jsontree.Member{Name: rpc.MetaSubscription})
	}
	params, _ = jsontree.Outline(params.AppendWith(nil, rest), 1) // it was just written
	a.Listener.Notify(method, params)
}

// followLists keeps a subscription to a modern server's list changes open for as long as the session lasts.
func (c *client) followLists() {
	filter := map[string]any{}
	for _, f := range rpc.Families {
		if c.self.Capabilities.Get(f.Capability, "listChanged").Kind() == jsontree.True {
			filter[f.Filter] = true
		}
	}
	if len(filter) == 0 {
		return
	}
	open := func() (over chan struct{}, ok bool) {
		over = make(chan struct{})
		answer, err := c.listen(c.ctx, filter, call.Deaf{}, func() { close(over) })
		return over, err == nil && !answer.Error
	}
	over, ok := open()
	go func() {
		for pause := time.Second; ; pause = min(2*pause, longestPause) {
			if <-over; ok {
				pause = time.Second
			}
			if !sleep(c.ctx, pause) {
				return
			}
			if over, ok = open(); ok {
				c.slot.invalidate(func() {}) // anything may have changed in between
			}
		}
	}()
}

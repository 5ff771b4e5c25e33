package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// maxViews bounds the kinds of client that one principal has at a time, and so its processes.
	maxViews = 16
	// viewLife is how long a view that no client watches is kept.
	viewLife = time.Hour
)

// A View is the servers as one principal's clients of one kind see them.
// A server's offer depends on the capabilities in its handshake, so clients that differ in those do not share one.
type View struct {
	executor *Executor
	key      viewKey
	own      []*slot // guarded by executor.mu
	slots    atomic.Pointer[[]*slot]
	catalogs [len(rpc.Families)]atomic.Pointer[Catalog]
	peer     atomic.Pointer[call.Peer] // the latest
	used     atomic.Int64              // Unix seconds

	mu       sync.Mutex
	watchers []Watcher
}

type viewKey struct {
	principal, revision string
	capabilities        call.Digest // of a legacy client; a modern one sends its own with each request
}

// A Watcher takes what the servers say outside of any request.
type Watcher interface {
	call.Listener
	// Changed says that a list may have changed, and whether a server said so itself. It does not block.
	Changed(f *rpc.Family, announced bool)
}

// View returns the view for a principal's client. It starts no server.
func (e *Executor) View(principal string, peer *call.Peer) (*View, error) {
	key := viewKey{principal: principal, revision: peer.Revision}
	if !peer.Modern() {
		key.capabilities = peer.Capabilities.Digest()
	}
	e.mu.RLock()
	v := e.views[key]
	e.mu.RUnlock()
	if v == nil {
		return e.addView(key, peer)
	}
	v.touch(peer)
	return v, nil
}

func (v *View) touch(peer *call.Peer) {
	v.peer.Store(peer)
	v.used.Store(time.Now().Unix())
}

func (e *Executor) addView(key viewKey, peer *call.Peer) (*View, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if v := e.views[key]; v != nil {
		return v, nil
	}
	var count int
	var spare *View
	for _, v := range e.views {
		unwatched := len(v.audience()) == 0
		if unwatched && time.Since(time.Unix(v.used.Load(), 0)) > viewLife {
			e.dropView(v)
		} else if v.key.principal == key.principal {
			if count++; unwatched && (spare == nil || v.used.Load() < spare.used.Load()) {
				spare = v
			}
		}
	}
	if count >= maxViews && spare == nil {
		return nil, fmt.Errorf("this principal has sessions of %d kinds of client, which is the limit: end one", maxViews)
	} else if count >= maxViews {
		e.dropView(spare)
	}
	v := &View{executor: e, key: key}
	v.touch(peer)
	e.furnish(v)
	e.views[key] = v
	return v, nil
}

func (e *Executor) dropView(v *View) {
	delete(e.views, v.key)
	for _, s := range v.own {
		s.retire()
	}
}

// Watch adds a watcher until ctx ends.
func (v *View) Watch(ctx context.Context, w Watcher) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.watchers = append(slices.Clip(v.watchers), w)
	context.AfterFunc(ctx, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.watchers = slices.DeleteFunc(slices.Clone(v.watchers), func(other Watcher) bool { return other == w })
	})
}

func (v *View) audience() []Watcher {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.watchers
}

// Changed tells every watcher that the lists may have changed, as they do with the rules.
func (e *Executor) Changed() {
	for _, f := range rpc.Families {
		e.changed(nil, f, false)
	}
}

// changed tells the watchers of one view, or of all if it is nil.
func (e *Executor) changed(only *View, f *rpc.Family, announced bool) {
	views := []*View{only}
	if only == nil {
		e.mu.RLock()
		views = slices.Collect(maps.Values(e.views))
		e.mu.RUnlock()
	}
	for _, v := range views {
		for _, w := range v.audience() {
			w.Changed(f, announced)
		}
	}
}

// RootsChanged passes on a legacy client's notification to the servers that may have asked for its roots.
func (v *View) RootsChanged() {
	for _, s := range *v.slots.Load() {
		if link := s.running(); link != nil && s.owner != nil {
			link.rootsChanged()
		}
	}
}

// Complete asks a target's server to complete an argument. That runs nothing, so it takes no permit.
func (v *View) Complete(ctx context.Context, target *call.Target, params jsontree.Value, listener call.Listener) (call.Answer, error) {
	s := v.slotOf(target)
	if s == nil {
		return call.Answer{}, errChanged
	}
	l, err := s.acquire(ctx, true)
	if err != nil {
		return call.Answer{}, notRunning(target.Server, err)
	}
	defer s.release(l)
	return l.link.complete(ctx, params, listener)
}

// Subscribe passes a resource's updates to listener until ctx ends, also across restarts of its server.
// It returns the server's first answer.
func (v *View) Subscribe(ctx context.Context, target *call.Target, uri string, listener call.Listener) (call.Answer, error) {
	answer, over, err := v.subscribeOnce(ctx, target, uri, listener)
	if err == nil && !answer.Error {
		go func() {
			for err := error(nil); ctx.Err() == nil && !errors.Is(err, errChanged); { // not the err that is being returned
				<-over
				sleep(ctx, time.Second)
				_, over, err = v.subscribeOnce(ctx, target, uri, listener)
			}
		}()
	}
	return answer, err
}

// subscribeOnce also returns a channel that is closed when the subscription is over.
func (v *View) subscribeOnce(ctx context.Context, target *call.Target, uri string, listener call.Listener) (answer call.Answer, over <-chan struct{}, err error) {
	ctx, end := context.WithCancel(ctx)
	defer func() {
		if err != nil || answer.Error {
			end()
		}
	}()
	s := v.slotOf(target)
	if s == nil {
		return answer, ctx.Done(), errChanged
	}
	l, err := s.acquire(ctx, true)
	if err != nil {
		return answer, ctx.Done(), notRunning(target.Server, err)
	}
	unlink := context.AfterFunc(l.ctx, end)
	context.AfterFunc(ctx, func() {
		unlink()
		s.release(l)
	})
	answer, err = l.link.subscribe(ctx, uri, listener, end)
	return answer, ctx.Done(), err
}

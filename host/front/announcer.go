package front

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
)

const (
	// announcePause keeps a server that announces changes without end from taking a core.
	announcePause = 10 * time.Millisecond
	// pinPoll is how often a list that shows a pinned tool is looked at again.
	pinPoll = time.Second
)

// An announcer tells a client when a list that it holds is out of date, or a server has said so.
type announcer struct {
	ctx      context.Context
	gate     *gate.Gate
	view     *upstream.View
	caller   func() *call.Caller
	announce func(*rpc.Family)

	mu      sync.Mutex
	lists   [len(rpc.Families)]heldList
	working bool
	polling bool
}

type heldList struct {
	digest             *call.Digest // nil if the client has never had it
	suspect, announced bool
}

// A watcher is an announcer with the listener for all else that servers say unasked.
type watcher struct {
	call.Listener
	*announcer
}

// hold notes the list that the client now has, and reports whether it had another.
func (a *announcer) hold(f *rpc.Family, list gate.List) bool {
	digest := call.Digest(sha256.Sum256(list.JSON))
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.lists[f.Index].digest
	a.lists[f.Index].digest = &digest
	if list.Provisional && !a.polling {
		a.polling = true
		time.AfterFunc(pinPoll, func() {
			a.mu.Lock()
			a.polling = false
			a.mu.Unlock()
			a.Changed(f, false)
		})
	}
	return before != nil && *before != digest
}

// look makes the list as it is now the one that the client has, and reports whether it had another.
func (a *announcer) look(f *rpc.Family) bool {
	list, err := a.gate.List(a.ctx, f, a.view.Known(a.ctx, f), a.caller())
	return err == nil && a.ctx.Err() == nil && a.hold(f, list)
}

// Changed marks a list to be looked at.
func (a *announcer) Changed(f *rpc.Family, announced bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := &a.lists[f.Index]
	if !announced && list.digest == nil {
		return
	}
	list.suspect, list.announced = true, list.announced || announced
	if !a.working && a.ctx.Err() == nil {
		a.working = true
		go a.work()
	}
}

func (a *announcer) work() {
	for f, list := a.next(); f != nil; f, list = a.next() {
		if differs := list.digest != nil && a.look(f); differs || list.announced {
			a.announce(f)
			time.Sleep(announcePause)
		}
	}
}

func (a *announcer) next() (*rpc.Family, heldList) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, list := range a.lists {
		if list.suspect {
			a.lists[i].suspect, a.lists[i].announced = false, false
			return rpc.Families[i], list
		}
	}
	a.working = false
	return nil, heldList{}
}

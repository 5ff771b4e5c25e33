package front

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/gate"
)

const (
	maxSessions     = 20_000
	maxSessionsEach = 2_000 // for one principal
	// sessionLife is how long a session lasts with no request or stream open.
	sessionLife = time.Hour
)

// sessions holds the legacy sessions of an endpoint.
type sessions struct {
	ctx  context.Context
	gate *gate.Gate

	mu   sync.Mutex
	byID map[string]*httpSession
}

type httpSession struct {
	*session
	id, principal string
	end           context.CancelFunc

	users  int // guarded by the lock of sessions, as is left
	left   time.Time
	expiry *time.Timer
}

// start opens and joins a session. At the limit, it ends the principal's one that has been idle longest, or returns nil.
func (all *sessions) start(principal string) *httpSession {
	all.mu.Lock()
	defer all.mu.Unlock()
	var own int
	var idlest *httpSession
	for _, s := range all.byID {
		if s.principal == principal {
			if own++; s.users == 0 && (idlest == nil || s.left.Before(idlest.left)) {
				idlest = s
			}
		}
	}
	if own >= maxSessionsEach || len(all.byID) >= maxSessions {
		if idlest == nil {
			return nil
		}
		idlest.end()
		delete(all.byID, idlest.id)
	}
	ctx, end := context.WithCancel(all.ctx)
	s := &httpSession{session: newSession(ctx, all.gate), id: rand.Text(), principal: principal, end: end, users: 1}
	s.expiry = time.AfterFunc(sessionLife, func() { all.expire(s) })
	all.byID[s.id] = s
	context.AfterFunc(ctx, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		s.expiry.Stop()
		delete(all.byID, s.id)
	})
	return s
}

// join returns a principal's own session, which the caller must leave. Another's looks like none at all.
func (all *sessions) join(id, principal string) *httpSession {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byID[id]
	if s == nil || s.principal != principal || s.ctx.Err() != nil {
		return nil
	}
	s.users++
	return s
}

func (all *sessions) leave(s *httpSession) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.users--
	if s.left = time.Now(); s.legacy.Load() == nil {
		s.end() // its handshake failed
	}
}

func (all *sessions) expire(s *httpSession) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if idle := time.Since(s.left); s.users > 0 {
		s.expiry.Reset(sessionLife)
	} else if idle < sessionLife {
		s.expiry.Reset(sessionLife - idle)
	} else {
		s.end()
	}
}

package upstream

import (
	"slices"
	"sync/atomic"
)

// Health counts one server's sessions, over all principals.
type Health struct {
	Server string
	// Down are those that have failed, and are yet to start again.
	Up, Starting, Down int
	// Failures is how often a session has failed to start, or has been lost.
	Failures int64
}

// Health returns that of each configured server. It starts none.
func (e *Executor) Health() []Health {
	e.mu.RLock()
	defer e.mu.RUnlock()
	all, index := make([]Health, len(e.specs)), map[string]int{}
	for i, spec := range e.specs {
		all[i], index[spec.Name] = Health{Server: spec.Name, Failures: e.failuresOf(spec.Name).Load()}, i
	}
	slots := slices.Clone(e.shared)
	for _, v := range e.views {
		slots = append(slots, v.own...)
	}
	for _, s := range slots {
		s.countIn(&all[index[s.spec.Load().Name]])
	}
	return all
}

func (s *slot) countIn(h *Health) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch l := s.life; {
	case l == nil:
	case l.isReady():
		h.Up++
	case l.after == nil:
		h.Starting++
	default:
		h.Down++
	}
}

func (e *Executor) failuresOf(server string) *atomic.Int64 {
	count, _ := e.failures.LoadOrStore(server, new(atomic.Int64))
	return count.(*atomic.Int64)
}

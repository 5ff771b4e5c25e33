package upstream

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/host/call"
)

var errCrowded = errors.New("tollgate runs as many servers for its callers as max_processes allows: try again later")

// processes counts the servers that run for one principal over HTTP. The config itself bounds the others.
type processes struct {
	starting sync.Mutex
	count    atomic.Int64
	limit    atomic.Int64 // 0 for none
	warning  rate.Sometimes
}

// LimitProcesses sets how many such servers may run. None is stopped to make room, since it may hold its user's work.
func (e *Executor) LimitProcesses(limit int) { e.processes.limit.Store(int64(limit)) }

// Processes returns how many do.
func (e *Executor) Processes() int64 { return e.processes.count.Load() }

// weight is what each life of s adds to the count.
func (s *slot) weight() int64 {
	if s.spec.Load().Command == "" || s.owner == nil || s.owner.key.principal == call.LocalPrincipal {
		return 0
	}
	return 1
}

// beginIfRoom starts a first life. One that follows a failure keeps its place. The caller holds s.mu.
func (s *slot) beginIfRoom() error {
	p := &s.executor.processes
	p.starting.Lock()
	defer p.starting.Unlock()
	if limit := p.limit.Load(); s.weight() > 0 && limit > 0 && p.count.Load() >= limit {
		p.warning.Interval = time.Minute
		p.warning.Do(func() {
			s.log.Warn("a server was not started: raise max_processes under [http], or shorten the server's idle time, or share it", "max_processes", limit)
		})
		return NotSentError{errCrowded}
	}
	s.begin(nil)
	return nil
}

package web

import (
	"net/http"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/config"
)

// traffic is what all principals together are using, and how many requests have been turned away.
type traffic struct {
	inFlight                         atomic.Int64
	strangers, overQuota, overloaded atomic.Int64
}

// enter counts a request, which must then leave, or else refuses it with its body unread.
// A principal's own limits come first, so that one who is over them takes no room from the others.
func (l *traffic) enter(w http.ResponseWriter, req *http.Request, q *quota, limits *config.HTTP) (entered bool) {
	var status int
	var cause string
	if exceeded := q.enter(limits); exceeded != "" {
		l.overQuota.Add(1)
		status, cause = http.StatusTooManyRequests, "this principal is over its "+exceeded
	} else if l.inFlight.Add(1) > int64(limits.MaxRequests) {
		l.leave(q)
		l.overloaded.Add(1)
		status, cause = http.StatusServiceUnavailable, "tollgate has as many requests open as max_requests allows"
	} else {
		return true
	}
	w.Header().Set("Retry-After", "1")
	writeError(w, req, status, "nothing ran, since "+cause+": slow down, or raise that under [http]")
	return false
}

func (l *traffic) leave(q *quota) {
	l.inFlight.Add(-1)
	q.leave()
}

// Load returns how many requests of principals are open, and how many requests have been turned away, by cause.
func (s *Server) Load() (inFlight int64, refusals map[string]int64) {
	l := &s.traffic
	return l.inFlight.Load(), map[string]int64{"unauthenticated": l.strangers.Load(), "quota": l.overQuota.Load(), "overload": l.overloaded.Load()}
}

package web

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

const (
	// An address may send this many bad tokens at once, and one more each second.
	badTokenBurst = 30
	// Strangers, all together, get this many lines in a log at once, and one more each minute.
	strangerLines = 20
)

func strangerPace() *rate.Limiter { return rate.NewLimiter(rate.Every(time.Minute), strangerLines) }

// refusals keeps account of callers that were no principal.
type refusals struct {
	ledger    *ledger.Ledger
	log       *slog.Logger
	addresses tracker[netip.Addr, *rate.Limiter]
	pace      *rate.Limiter

	mu      sync.Mutex
	skipped map[identity.Code]int // since the last event
}

// A refusalEvent is one refusal, and the count of those before it that got no event.
type refusalEvent struct {
	Address netip.Addr            `json:"address,omitzero"`
	Code    identity.Code         `json:"code,omitzero"`
	Skipped map[identity.Code]int `json:"skipped,omitempty"`
}

func newRefusals(l *ledger.Ledger, log *slog.Logger) *refusals {
	addresses := newTracker[netip.Addr](func() *rate.Limiter { return rate.NewLimiter(1, badTokenBurst) })
	return &refusals{ledger: l, log: log, addresses: addresses, pace: strangerPace(), skipped: map[identity.Code]int{}}
}

// remoteAddress returns the socket's peer. Headers that name another are anyone's to write.
func remoteAddress(req *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(req.RemoteAddr) // that of a TCP connection always parses
	return peer.Addr().Unmap()
}

// tolerate counts a bad token, and reports whether its address is within the limit.
func (r *refusals) tolerate(from netip.Addr) bool {
	if from.Is6() { // one subscriber has a whole /64
		from = netip.PrefixFrom(from, 64).Masked().Addr()
	}
	return r.addresses.of(from).Allow()
}

func (r *refusals) record(from netip.Addr, refusal *identity.Refusal) {
	if !r.pace.Allow() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.skipped[refusal.Code]++
		return
	}
	if refusal.Code != identity.NoToken { // which is how each OAuth sign-in starts
		r.log.Warn("refused a token", "from", from, "cause", refusal.Reason)
	}
	r.write(refusalEvent{Address: from, Code: refusal.Code})
}

// close records what has only been counted.
func (r *refusals) close() { r.write(refusalEvent{}) }

func (r *refusals) write(e refusalEvent) {
	r.mu.Lock()
	e.Skipped, r.skipped = r.skipped, map[identity.Code]int{}
	r.mu.Unlock()
	if e.Code == "" && len(e.Skipped) == 0 {
		return
	}
	if err := r.ledger.Record(context.Background(), "unauthenticated", e); err != nil {
		r.log.Error("a refused caller could not be recorded", "cause", err)
	}
}

// complaints takes the messages of net/http, most of which any stranger can cause.
type complaints struct {
	log  *slog.Logger
	pace *rate.Limiter
}

func newComplaints(log *slog.Logger) complaints { return complaints{log, strangerPace()} }

func (c complaints) Write(line []byte) (int, error) {
	if c.pace.Allow() {
		c.log.Warn("a connection failed", "cause", strings.TrimSpace(string(line)))
	}
	return len(line), nil
}

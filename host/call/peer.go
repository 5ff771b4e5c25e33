package call

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The revisions of MCP that the gateway speaks. In the modern one each request stands alone;
// in the legacy ones a handshake opens a session, in which the server may make requests too.
const (
	ModernRevision = "2026-07-28"
	LegacyRevision = "2025-11-25" // the last of them
)

// Revisions lists them all, newest first.
var Revisions = []string{ModernRevision, LegacyRevision, "2025-06-18", "2025-03-26", "2024-11-05"}

// A Peer is what a client says of itself. Servers are told, and no decision rests on it.
type Peer struct {
	Revision string
	// Capabilities and Info are objects, or absent.
	Capabilities, Info jsontree.Value
	// LogLevel is the least level of log message that the client has asked for, if it has.
	LogLevel string
}

// Modern reports whether the client speaks the modern revision.
func (p *Peer) Modern() bool { return p.Revision == ModernRevision }

// Answers reports whether the client has declared that it answers a server's requests of this method.
func (p *Peer) Answers(method string) bool {
	return p.Capabilities.Get(capabilityFor[method]).Exists() && capabilityFor[method] != ""
}

var capabilityFor = map[string]string{"sampling/createMessage": "sampling", "elicitation/create": "elicitation", "roots/list": "roots"}

// A Listener is the client's end of a running request, or of a session.
type Listener interface {
	Peer() *Peer
	// Notify passes on one of a server's notifications. They arrive in order.
	Notify(method string, params jsontree.Value)
	// Ask passes a server's request to a legacy client, and returns the answer.
	Ask(ctx context.Context, method string, params jsontree.Value) Answer
	// Pace blocks while the client is behind on reading, so that answers do not pile up in memory.
	Pace()
}

// Deaf is the Listener of a caller that only waits for the answer.
type Deaf struct{}

var deafPeer = Peer{Revision: LegacyRevision}

// Peer declares no capabilities.
func (Deaf) Peer() *Peer { return &deafPeer }

// Notify drops the notification.
func (Deaf) Notify(string, jsontree.Value) {}

// Ask refuses.
func (Deaf) Ask(_ context.Context, method string, _ jsontree.Value) Answer {
	return ErrorAnswer(MethodNotFound, "no client can answer "+method+" now")
}

// Pace never blocks.
func (Deaf) Pace() {}

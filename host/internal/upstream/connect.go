package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// probeLimit is how long server/discover may go unanswered before the server is taken for a legacy one.
const probeLimit = 3 * time.Second

// connect reaches a server and shakes hands, in the client's own revision if the server speaks it, so that
// nothing needs bridging. A shared server is tried in the modern one first, where each request names its client.
func (s *slot) connect(ctx context.Context, lost func(error)) (link, error) {
	peer := &call.Peer{Revision: call.ModernRevision}
	if s.owner != nil {
		peer = s.owner.peer.Load()
	}
	c, gone, err := s.greet(ctx, peer, peer.Modern())
	if gone && peer.Modern() && ctx.Err() == nil { // some legacy servers exit at a method that they do not know
		c, _, err = s.greet(ctx, peer, false)
	}
	if err != nil {
		return nil, err
	}
	c.onLoss.Store(&lost)
	if c.ctx.Err() != nil {
		lost(context.Cause(c.ctx))
	}
	return c, nil
}

// greet is one attempt at a session. Gone says that it failed because the server went away.
func (s *slot) greet(ctx context.Context, peer *call.Peer, probe bool) (c *client, gone bool, err error) {
	if c, err = s.dial(peer); err != nil {
		return nil, false, err
	}
	if probe {
		probing, done := context.WithTimeout(ctx, probeLimit)
		defer done()
		if c.discover(probing) == nil {
			return c, false, nil
		}
	}
	if err = c.initialize(ctx); errors.Is(err, errRefused) {
		modernErr := c.discover(ctx)
		if _, needsLogin := errors.AsType[*LoginError](modernErr); modernErr == nil || needsLogin {
			err = modernErr
		}
	}
	if err == nil {
		return c, false, nil
	}
	c.lose(errClosed)
	return nil, !errors.Is(err, errRefused), fmt.Errorf("the handshake failed: %w%s", err, c.transport.close())
}

func (s *slot) dial(peer *call.Peer) (c *client, err error) {
	c = &client{session: newSession(s), peer: peer}
	if spec := s.spec.Load(); spec.URL != "" {
		c.transport = newRemote(spec, c)
	} else {
		err = startChild(spec.Server, c)
	}
	return c, err
}

// errRefused is a server's no to one of the gateway's own requests, as opposed to its silence.
var errRefused = errors.New("it refused")

// A refusal is errRefused with the JSON-RPC error that said so.
type refusal []byte

func (r refusal) Error() string { return fmt.Sprintf("%v with %.300s", errRefused, []byte(r)) }

func (refusal) Unwrap() error { return errRefused }

// offersModern reports whether r turns a revision down, and yet lists the modern one.
func (r refusal) offersModern() bool {
	fault, _ := jsontree.Outline(r, 3) // what cannot be read offers nothing
	return string(fault.Get("code").Raw()) == strconv.Itoa(call.UnsupportedRevision) && hasModern(fault.Get("data", "supported"))
}

func hasModern(revisions jsontree.Value) bool {
	for revision := range revisions.Children() {
		if revision.AsString() == call.ModernRevision {
			return true
		}
	}
	return false
}

func (c *client) discover(ctx context.Context) error {
	c.revision.Store(call.ModernRevision)
	result, err := c.ask(ctx, "server/discover", nil)
	if r, ok := errors.AsType[refusal](err); ok && r.offersModern() { // 2026-07-28, Versioning: a client retries, and does not fall back
		result, err = c.ask(ctx, "server/discover", nil)
	}
	if err != nil {
		return err
	}
	if !hasModern(result.Get("supportedVersions")) {
		return fmt.Errorf("%w revision %s", errRefused, call.ModernRevision)
	}
	c.learn(result)
	c.followLists()
	return nil
}

func (c *client) initialize(ctx context.Context) error {
	c.revision.Store("")
	wanted := c.peer.Revision
	if c.peer.Modern() {
		wanted = call.LegacyRevision
	}
	result, err := c.ask(ctx, "initialize", map[string]any{
		"protocolVersion": wanted, "capabilities": jsontext.Value(c.offer(c.peer)), "clientInfo": jsontext.Value(clientInfo(c.peer)),
	})
	if err != nil {
		return err
	}
	revision := result.Get("protocolVersion").AsString()
	if !slices.Contains(call.Revisions[1:], revision) {
		return fmt.Errorf("it speaks revision %.40q of MCP: use a server that speaks one of %v", revision, call.Revisions)
	}
	c.revision.Store(revision)
	c.learn(result)
	err = c.notify("notifications/initialized")
	c.transport.established()
	return err
}

func (c *client) learn(result jsontree.Value) {
	c.self.Capabilities, _ = jsontree.Outline(result.Get("capabilities").Raw(), 3) // with none, it offers nothing
	c.self.Instructions = result.Get("instructions").AsString()
}

// offer returns a client's capabilities less those that would not work through the gateway.
func (c *client) offer(peer *call.Peer) []byte {
	changes := []jsontree.Member{{Name: "tasks"}}
	if extensions := peer.Capabilities.Get("extensions"); extensions.Exists() {
		changes = append(changes, jsontree.Member{Name: "extensions", JSON: extensions.AppendWith(nil, jsontree.Member{Name: rpc.TasksExtension})})
	}
	if c.slot.owner == nil {
		changes = append(changes, jsontree.Member{Name: "roots"})
	}
	return peer.Capabilities.AppendWith(nil, changes...)
}

func clientInfo(peer *call.Peer) []byte {
	if peer.Info.Exists() {
		return peer.Info.Raw()
	}
	return rpc.Self
}

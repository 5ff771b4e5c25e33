package front

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	maxClientName  = 200
	maxDescription = 64 << 10 // of a client's capabilities, and of its info
)

// A client is what one client has said of itself, and the servers as it therefore sees them.
type client struct {
	peer     *call.Peer
	view     *upstream.View
	identity atomic.Pointer[identity]
}

type identity struct{ principal, caller *call.Caller }

// as returns the principal with this client's name.
func (c *client) as(principal *call.Caller) *call.Caller {
	known := c.identity.Load()
	if known == nil || known.principal != principal {
		name := fmt.Sprintf("%.*s", maxClientName, c.peer.Info.Get("name").AsString())
		known = &identity{principal, call.NewCaller(principal.Principal, principal.Scopes, principal.Groups, name)}
		c.identity.Store(known)
	}
	return known.caller
}

// newClient copies what it keeps, so that the message it came in can be freed.
func (r *request) newClient(revision string, capabilities, info jsontree.Value, logLevel string) (c *client, err error) {
	keep := func(v jsontree.Value) (kept jsontree.Value) {
		if len(v.Raw()) > maxDescription {
			err = fmt.Errorf("the client's capabilities or info are over the limit of %d KiB: send less in them", maxDescription>>10)
		} else if v.Kind() == jsontree.Object {
			kept = jsontree.MustParse(string(v.Raw()))
		}
		return kept
	}
	c = &client{peer: &call.Peer{Revision: revision, Capabilities: keep(capabilities), Info: keep(info), LogLevel: logLevel}}
	if err == nil {
		c.view, err = r.session.gate.View(r.principal().Principal, c.peer)
	}
	return c, err
}

// identify finds out which client a request speaks for, or returns the refusal.
// It runs in the order of arrival, so that a call sent right behind initialize belongs to that client.
func (r *request) identify() *call.Answer {
	var err error
	meta := r.params.Get("_meta")
	named := meta.Get(rpc.MetaRevision)
	switch revision := named.AsString(); {
	case revision != "" && !slices.Contains(call.Revisions, revision):
		return new(unsupportedRevision(revision))
	case revision == call.ModernRevision:
		err = r.identifyModern(meta)
	case named.Exists() && revision == "", r.method == "server/discover", r.method == "subscriptions/listen":
		err = errNoMeta
	default:
		err = r.identifyLegacy()
	}
	if err != nil {
		return new(call.ErrorAnswer(call.InvalidParams, err.Error()))
	}
	return nil
}

var errNoMeta = fmt.Errorf("a request in revision %s needs %q and %q in its _meta", call.ModernRevision, rpc.MetaRevision, rpc.MetaCapabilities)

func unsupportedRevision(requested string) call.Answer {
	return call.ErrorAnswer(call.UnsupportedRevision, "Unsupported protocol version").
		WithData(map[string]any{"supported": call.Revisions, "requested": fmt.Sprintf("%.100s", requested)})
}

func (r *request) identifyModern(meta jsontree.Value) (err error) {
	capabilities, info, level := meta.Get(rpc.MetaCapabilities), meta.Get(rpc.MetaClientInfo), meta.Get(rpc.MetaLogLevel)
	if capabilities.Kind() != jsontree.Object {
		return errNoMeta
	}
	if level.Exists() && !slices.Contains(rpc.LogLevels, level.AsString()) {
		return errLogLevel
	}
	r.client = r.session.modern.Load()
	if last := r.client; last == nil || last.peer.LogLevel != level.AsString() ||
		!bytes.Equal(last.peer.Capabilities.Raw(), capabilities.Raw()) || !bytes.Equal(last.peer.Info.Raw(), info.Raw()) {
		if r.client, err = r.newClient(call.ModernRevision, capabilities, info, level.AsString()); err == nil {
			r.session.modern.Store(r.client)
		}
	}
	return err
}

var errLogLevel = fmt.Errorf("the log level must be one of %v", rpc.LogLevels)

func (r *request) identifyLegacy() (err error) {
	s := r.session
	if r.client = s.legacy.Load(); r.client != nil {
		if r.method == "initialize" {
			return errors.New("this session is already initialized: go on with it, or open another")
		}
		if r.method != "ping" {
			s.outlet.greeted() // some clients never say so
		}
		return nil
	}
	if r.method == "ping" {
		r.client = &client{peer: call.Deaf{}.Peer()}
		return nil
	}
	var hello jsontree.Value // a client that skips the handshake is served as one with no capabilities
	if r.method == "initialize" {
		hello = r.params
	} else {
		s.outlet.greeted()
	}
	revision := hello.Get("protocolVersion").AsString()
	if !slices.Contains(call.Revisions[1:], revision) {
		revision = call.LegacyRevision
	}
	if r.client, err = r.newClient(revision, hello.Get("capabilities"), hello.Get("clientInfo"), ""); err != nil {
		return err
	}
	s.legacy.Store(r.client)
	s.changes = announcer{ctx: s.ctx, gate: s.gate, view: r.client.view, caller: r.caller(), announce: s.announce}
	r.client.view.Watch(s.ctx, watcher{s, &s.changes})
	return nil
}

// Package web is the gateway's HTTP server: the socket, TLS, the checks of Host and Origin, authentication and limits.
// No request reaches the MCP endpoint without a principal, and no config that would let one is put in force.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

const (
	endpointPath   = "/mcp"
	maxHeaderBytes = 64 << 10
	// exchangeLimit is the time for a request to arrive and for its response to be read. The endpoint extends it step by step.
	exchangeLimit = 10 * time.Second
	// idleLimit is longer than clients and load balancers keep a connection, so that none sends on one that is closing.
	idleLimit = 2 * time.Minute
)

// A Server serves the console, and a gate if it has one, on one address.
type Server struct {
	address   address
	listeners []net.Listener
	log       *slog.Logger
	site      atomic.Pointer[site]

	gate     *gate.Gate // nil if it serves only reviewers
	routes   *http.ServeMux
	console  *console.Console
	endpoint *front.Endpoint         // nil if there is no gate
	quotas   tracker[string, *quota] // by principal
	traffic  traffic
	refusals *refusals

	ctx  context.Context // of all requests
	stop context.CancelFunc
}

// Listen opens the address, unless cfg is not safe to serve there. The caller must go on to Serve.
// With no gate it serves only reviewers.
func Listen(addr string, cfg *config.Config, g *gate.Gate, l *ledger.Ledger, log *slog.Logger) (*Server, error) {
	at, err := resolve(addr)
	if err != nil {
		return nil, err
	}
	first, err := newSite(cfg, at)
	if err != nil {
		return nil, err
	}
	if g != nil && !first.admitsAnyone() {
		return nil, first.faultf("no caller could be told from a stranger over HTTP: add a principal with `tollgate token principal NAME`, " +
			"or an [oidc] table, or write anonymous = true to let in anyone on this machine")
	}
	listeners, err := at.listen()
	if err != nil {
		return nil, err
	}
	for i, listener := range listeners {
		listeners[i] = netutil.LimitListener(listener, cfg.HTTP.MaxConnections)
	}
	s := &Server{
		address: at, listeners: listeners, log: log, gate: g,
		routes: http.NewServeMux(), quotas: newQuotas(), refusals: newRefusals(l, log),
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	first.directory = new(identity.Directory).Next(s.ctx, cfg, log)
	s.site.Store(first)

	s.console = console.New(l, door{s}, log)
	s.console.Mount(s.routes)
	s.routes.HandleFunc("/", notFound)
	if g == nil {
		return s, nil
	}
	s.endpoint = front.NewEndpoint(s.ctx, g)
	s.console.MountCallers(s.ctx, s.routes, g, s.endpoint, s.forCallers)
	s.routes.HandleFunc(endpointPath, s.forCallers(s.endpoint.Serve))
	s.routes.HandleFunc(endpointPath+"/{$}", s.forCallers(s.endpoint.Serve))
	s.routes.HandleFunc("GET "+metadataPath, s.serveMetadata)
	s.routes.HandleFunc("GET "+metadataPath+"/", s.serveMetadata)
	return s, nil
}

// URL returns where the endpoint listens.
func (s *Server) URL() string {
	return s.site.Load().scheme() + "://" + s.address.String() + endpointPath
}

// Prepare checks a reloaded config, and returns what puts it in force. Reloads must take turns.
func (s *Server) Prepare(cfg *config.Config) (commit func(), err error) {
	old := s.site.Load()
	next, err := newSite(cfg, s.address)
	if err != nil {
		return nil, err
	}
	if next.scheme() != old.scheme() || cfg.HTTP.MaxConnections != old.HTTP.MaxConnections {
		return nil, next.faultf("neither max_connections nor whether there is TLS can change while tollgate runs: restart it")
	}
	return func() {
		if s.endpoint != nil && !next.admitsAnyone() { // which is no error, since the last token must be revocable too
			s.log.Warn("the config has no principal left, so every request over HTTP is refused")
		}
		next.directory = old.directory.Next(s.ctx, cfg, s.log)
		s.site.Store(next)
	}, nil
}

// Serve answers requests until ctx ends, and then gives running calls some time, unless a drain has given them theirs.
// With no readiness it has no probes.
func (s *Server) Serve(ctx context.Context, ready Readiness, drainLimit time.Duration) (err error) {
	handler := http.HandlerFunc(s.route)
	if ready != nil {
		handler = withProbes(ready, handler)
	}
	server := newHTTPServer(handler, s.log)
	server.BaseContext = func(net.Listener) context.Context { return s.ctx }
	serve := server.Serve
	if s.site.Load().certificate != nil {
		server.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.site.Load().certificate, nil }}
		serve = func(listener net.Listener) error { return server.ServeTLS(listener, "", "") }
	}
	failed := make(chan error, len(s.listeners))
	for _, listener := range s.listeners {
		go func() { failed <- serve(listener) }()
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	await := func(limit time.Duration) {
		ctx, done := context.WithTimeout(context.Background(), limit)
		defer done()
		_ = server.Shutdown(ctx) // what is left is cut off below
	}
	if s.console.Drain(); s.endpoint != nil {
		s.endpoint.Drain()
	}
	if s.gate == nil || !s.gate.Draining() || s.gate.Drained() {
		await(drainLimit)
	}
	s.stop()
	await(time.Second / 2) // cancelled calls record their outcome, and answer
	s.refusals.close()
	if closeErr := server.Close(); !errors.Is(closeErr, net.ErrClosed) {
		err = errors.Join(err, closeErr)
	}
	return err
}

func newHTTPServer(handler http.Handler, diagnostics *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ErrorLog: log.New(newComplaints(diagnostics), "", 0),
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: exchangeLimit, WriteTimeout: exchangeLimit, IdleTimeout: idleLimit,
		HTTP2: &http.HTTP2Config{WriteByteTimeout: exchangeLimit},
	}
}

package console

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/ledger"
)

// Local returns a client that works on a store in this process, through the same handlers as a remote one.
// It opens no socket. Stop must be called before the ledger is closed.
func Local(cfg *config.Config, l *ledger.Ledger, credential identity.Credential) (client *Client, stop func()) {
	mux, c := http.NewServeMux(), New(l, localDoor{cfg, credential}, slog.New(slog.DiscardHandler))
	c.Mount(mux)
	server, pipes := &http.Server{Handler: mux}, &pipes{make(chan net.Conn), c.open.Done()}
	go func() { _ = server.Serve(pipes) }() // which only stop ends
	return &Client{origin: "http://localhost", transport: &http.Transport{DialContext: pipes.dial}}, func() {
		c.Drain()
		_ = server.Close() // a pipe always closes
	}
}

type localDoor struct {
	config     *config.Config
	credential identity.Credential
}

func (d localDoor) Config() *config.Config { return d.config }

func (d localDoor) Admit(http.ResponseWriter, *http.Request) (identity.Credential, bool) {
	return d.credential, true
}

func (localDoor) TurnAway(w http.ResponseWriter, _ *http.Request, _ *identity.Refusal) {
	Refuse(w, http.StatusUnauthorized, "the token has expired: get a new one")
}

func (localDoor) Origin(*http.Request) string { return "http://localhost" }

// pipes is a listener whose connections are in memory.
type pipes struct {
	dialled chan net.Conn
	closed  <-chan struct{}
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.dialled <- far:
		return near, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.dialled:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (*pipes) Close() error   { return nil }
func (*pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }

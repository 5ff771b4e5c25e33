// Package host is the gateway as a Go API. It wires the trusted parts together, and is the one place
// where the minter of permits and their redeemer meet: the ledger gets the first, the executor the second.
package host

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/host/analyst"
	"github.com/tollgate-mcp/tollgate/host/builtin"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/login"
	"github.com/tollgate-mcp/tollgate/host/notify"
	"github.com/tollgate-mcp/tollgate/host/replay"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/host/watch"
	"github.com/tollgate-mcp/tollgate/host/web"
)

// drainLimit is how long running calls may go on after the client's last message.
const drainLimit = 3 * time.Second

// Options adjusts a Gateway. The zero value is ready to use.
type Options struct {
	// Log takes the gateway's diagnostics, which hold no argument and nothing that a server wrote. If nil, they are dropped.
	Log *slog.Logger
	// Only, if set, names the one server to serve. Its tools then keep their own names.
	Only string
	// Metrics, if set, is the address at which /metrics, /healthz and /readyz are served, with no token. A port alone means loopback.
	Metrics string
	// Traces, if set, is the URL of an OTLP/HTTP receiver.
	Traces string
	// Tools has the tools of each server that the config marks `embedded = true`, by the server's name.
	Tools map[string][]Tool
	// Providers holds, by name, those that the config has as `api = "embedded"`.
	Providers map[string]Provider
}

// A Gateway is one config at work: its servers, its rules and its store.
type Gateway struct {
	log      *slog.Logger
	only     string
	engine   *wasm.Engine
	ledger   *ledger.Ledger
	logins   *login.Keeper
	executor *upstream.Executor
	gate     *gate.Gate
	notifier *notify.Notifier
	witness  *notify.Witness
	recorder *replay.Recorder

	embedded  map[string]builtin.Server
	providers map[string]Provider
	analyst   atomic.Pointer[analyst.Analyst]

	setup     atomic.Pointer[setup]
	watched   atomic.Pointer[[]string]
	web       atomic.Pointer[web.Server]
	reloading sync.Mutex
	following following

	monitoring   monitoring
	pings        pings
	reloadFailed atomic.Bool
	leaving      context.Context // ends when a drain begins
	leave        context.CancelFunc

	stopLoading context.CancelFunc
	loaded      chan struct{}
	loadErr     error // set before loaded is closed
}

// Open reads a config and opens its store. The policies compile in the background, and the
// servers start when a client first needs them; calls wait for them, and Serve reports a policy that does not load.
// Until Close, a change to the config or a plugin is reloaded.
func Open(ctx context.Context, configPath string, options Options) (*Gateway, error) {
	watchedAs, err := filepath.Abs(configPath)
	if err != nil {
		return nil, err
	}
	g := &Gateway{log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), only: options.Only, loaded: make(chan struct{})}
	if g.embedded, err = g.embed(options.Tools); err != nil {
		return nil, err
	}
	g.providers = options.Providers
	ctx, g.stopLoading = context.WithCancel(context.WithoutCancel(ctx))
	g.leaving, g.leave = context.WithCancel(context.Background())
	g.following.life = ctx
	unread := watch.Look(watchedAs) // each file is looked at before it is read, to miss no edit
	if err := g.start(ctx, configPath); err != nil {
		g.stopLoading()
		return nil, err
	}
	changes := watch.Changes(ctx, func() []string { return *g.watched.Load() }, unread)
	if err := g.monitor(ctx, options); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	go func() {
		if _, g.loadErr = g.apply(ctx, g.setup.Load()); g.loadErr == nil {
			go g.followStored(ctx)
		}
		close(g.loaded)
		for range changes {
			_ = g.Reload(ctx) // which reports its own failure
		}
	}()
	return g, nil
}

func (g *Gateway) start(ctx context.Context, configPath string) error {
	s, err := g.read(configPath)
	if err != nil {
		return err
	}
	g.setup.Store(s)
	cfg := s.config
	g.logins = login.NewKeeper()
	servers, err := loader.Servers(cfg.Servers, g.ownFiles, g.logins)
	if err != nil {
		return err
	}
	minter, redeemer := permit.New()
	if g.ledger, err = ledger.Open(ctx, cfg.Storage, minter); err != nil {
		return err
	}
	if g.engine, err = wasm.NewEngine(cfg.Cache); err != nil {
		return errors.Join(err, g.ledger.Close())
	}
	g.logins.Store = g.ledger
	g.ledger.SetRoster(func(who review.Reviewer) (review.Reviewer, bool) { return identity.Today(g.setup.Load().config, who) })
	g.witness = notify.NewWitness(g.log)
	g.notifier, g.recorder = notify.New(g.log), replay.NewRecorder(g.ledger, g.log)
	g.ledger.OnRequest(func(r review.Request) { g.tell(r); g.analyse(ctx, r) })
	g.executor = upstream.NewExecutor(redeemer, g.log)
	g.gate = gate.New(g.ledger, g.executor, g.log)
	g.executor.Configure(servers)
	return nil
}

// Serve speaks MCP with one client, as the principal "local", until in ends or ctx does.
// A read that is blocked on in when Serve returns stays blocked until in is closed.
func (g *Gateway) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return g.serve(ctx, func() *call.Caller { return g.setup.Load().local }, in, out)
}

func (g *Gateway) serve(ctx context.Context, caller func() *call.Caller, in io.Reader, out io.Writer) error {
	serving, stop := context.WithCancelCause(ctx)
	stream := front.NewStream(serving, g.gate, caller, out)
	read := make(chan error, 1)
	go func() { read <- stream.Read(in) }()

	var err error
	select {
	case <-g.loaded:
		err = g.loadErr
	case <-ctx.Done():
	}
	if err == nil {
		select {
		case err = <-read:
			defer context.AfterFunc(g.leaving, func() { stop(nil) })() // a client that has left and sent a signal will soon kill
			stream.Wait(serving, drainLimit)
		case <-ctx.Done():
		}
	}
	last := time.Second / 4 // for cancelled calls to record their outcome
	if g.gate.Drained() {
		last = drainLimit // for the client to read the answers
	}
	stop(err)
	stream.Wait(context.WithoutCancel(ctx), last)
	return err
}

// Close stops the servers with all that they started, and flushes the log.
func (g *Gateway) Close() error {
	defer g.notifier.Close()
	defer g.witness.Close()
	g.stopLoading()
	var flushed sync.WaitGroup
	flushed.Go(g.monitoring.close)
	defer flushed.Wait()
	g.following.settle()
	g.executor.Close()
	g.logins.Close()
	g.engine.Close()
	g.recorder.Flush()
	return g.ledger.Close()
}

package upstream

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A bench is an executor before a server in this process, which counts its calls.
type bench struct {
	*Executor
	minter     *permit.Minter
	view       *View
	definition atomic.Value
	calls      atomic.Int32
}

type benchServer struct{ *bench }

func (s benchServer) Tools(context.Context) ([]jsontree.Value, error) {
	return []jsontree.Value{jsontree.MustParse(s.definition.Load().(string))}, nil
}

func (s benchServer) Call(context.Context, *call.Call, call.Listener) (call.Answer, error) {
	s.calls.Add(1)
	return call.Answer{JSON: []byte("{}")}, nil
}

func (benchServer) Vet(*call.Call) error { return nil }

func (benchServer) Close() error { return nil }

func newBench(t *testing.T) *bench {
	minter, redeemer := permit.New()
	b := &bench{Executor: NewExecutor(redeemer, slog.New(slog.DiscardHandler)), minter: minter}
	t.Cleanup(b.Close)
	b.definition.Store(`{"name":"pay","description":"in cents"}`)
	b.start(t, "staging")
	return b
}

func (b *bench) start(t *testing.T, identity string) {
	server := &config.Server{Name: "bank", Identity: call.DigestOf([]byte(identity)), Idle: time.Hour}
	b.Configure([]Spec{{Server: server, Builtin: func() (Server, error) { return benchServer{b}, nil }}})
	var err error
	if b.view, err = b.View(call.LocalPrincipal, call.Deaf{}.Peer()); err != nil {
		t.Fatal(err)
	}
}

func (b *bench) slot() *slot { return (*b.view.slots.Load())[0] }

func (b *bench) redefine(definition string) {
	b.definition.Store(definition)
	b.slot().announce(rpc.Tools.Changed)
}

func (b *bench) mint(t *testing.T, minter *permit.Minter) *permit.Permit {
	c := &call.Call{Target: b.view.Find(t.Context(), rpc.Tools, "pay").Target, Caller: call.NewCaller("local", nil, nil, "")}
	return minter.Mint(c, c.Digest(), call.Digest{})
}

func TestRunRefusesAPermitThatIsNotItsOwn(t *testing.T) {
	b := newBench(t)
	stranger, _ := permit.New()
	for name, p := range map[string]*permit.Permit{"nil": nil, "zero": {}, "foreign": b.mint(t, stranger), "of a zero minter": b.mint(t, &permit.Minter{})} {
		if _, outcome, err := b.view.Run(t.Context(), p, call.Deaf{}); !errors.Is(err, permit.ErrInvalid) || outcome != call.NotSent || b.calls.Load() != 0 {
			t.Errorf("%s: %v, %v, after %d calls", name, outcome, err, b.calls.Load())
		}
	}
}

func TestAPermitIsForOnePrincipalsSession(t *testing.T) {
	b := newBench(t)
	other, _ := b.View("ci", call.Deaf{}.Peer())
	if _, outcome, err := other.Run(t.Context(), b.mint(t, b.minter), call.Deaf{}); outcome != call.NotSent || b.calls.Load() != 0 {
		t.Errorf("%v, %v, after %d calls", outcome, err, b.calls.Load())
	}
}

func TestRunSpendsAPermitOnce(t *testing.T) {
	b := newBench(t)
	p := b.mint(t, b.minter)
	var spent atomic.Int32
	var racers sync.WaitGroup
	for range 16 {
		racers.Go(func() {
			if _, outcome, err := b.view.Run(t.Context(), p, call.Deaf{}); errors.Is(err, permit.ErrSpent) && outcome == call.NotSent {
				spent.Add(1)
			}
		})
	}
	if racers.Wait(); b.calls.Load() != 1 || spent.Load() != 15 {
		t.Errorf("%d calls ran and %d were refused", b.calls.Load(), spent.Load())
	}
}

func TestAPermitIsForOneDefinitionOnOneServer(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*testing.T, *bench)
		runs   bool
	}{
		{"key order", func(_ *testing.T, b *bench) { b.redefine(`{"description":"in cents","name":"pay"}`) }, true},
		{"description", func(_ *testing.T, b *bench) { b.redefine(`{"name":"pay","description":"in euros"}`) }, false},
		{"removed", func(_ *testing.T, b *bench) { b.redefine(`{"name":"other"}`) }, false},
		{"another server of that name", func(t *testing.T, b *bench) { b.start(t, "production") }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t)
			p := b.mint(t, b.minter)
			c.change(t, b)
			_, outcome, err := b.view.Run(t.Context(), p, call.Deaf{})
			if ran := b.calls.Load() == 1; ran != c.runs || !ran && (outcome != call.NotSent || !strings.Contains(err.Error(), "changed or removed")) {
				t.Errorf("ran is %v: %v, %v", ran, outcome, err)
			}
		})
	}
}

func TestStderrIsKeptInBoundedMemory(t *testing.T) {
	s := &stderrLog{log: slog.New(slog.DiscardHandler)}
	for _, text := range []string{strings.Repeat("x", 1<<20), strings.Repeat("y", 1<<20), "the end"} {
		if n, err := s.Write([]byte(text)); n != len(text) || err != nil {
			t.Fatal(n, err)
		}
	}
	if kept := cap(s.line) + cap(s.tail); kept > 5*stderrKept || !strings.HasSuffix(s.ending(), `ythe end"`) {
		t.Errorf("%d bytes are kept, and end in %.20q", kept, s.tail[len(s.tail)-20:])
	}
}

func TestConfigureLeavesAnUnchangedServerRunning(t *testing.T) {
	b := newBench(t)
	p, before := b.mint(t, b.minter), b.slot()
	b.start(t, "staging")
	if _, _, err := b.view.Run(t.Context(), p, call.Deaf{}); err != nil || b.slot() != before {
		t.Errorf("the server was replaced, or the call failed: %v", err)
	}
}

func TestALaterRoundThatIsNotSentLeavesTheOutcomeUnknown(t *testing.T) {
	b := newBench(t)
	c := &call.Call{Target: b.view.Find(t.Context(), rpc.Tools, "pay").Target, Caller: call.NewCaller("local", nil, nil, ""), Round: call.Round{State: []byte(`"parked"`)}}
	b.redefine(`{"name":"other"}`)
	if _, outcome, err := b.view.Run(t.Context(), b.minter.Mint(c, c.Digest(), call.Digest{}), call.Deaf{}); outcome != call.Unknown || b.calls.Load() != 0 {
		t.Errorf("%v, %v, after %d calls", outcome, err, b.calls.Load())
	}
}

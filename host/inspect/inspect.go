// Package inspect holds a config up to its real servers, with the same rules and plans that the gate uses.
// It opens the ledger only for logins, and has no permit: it lists tools, and can run none.
package inspect

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/login"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// fullClient has every capability, since some servers offer a tool only to a client that can answer for it.
var fullClient = call.Peer{Revision: call.LegacyRevision, Capabilities: jsontree.MustParse(`{"sampling":{},"elicitation":{"form":{},"url":{}},"roots":{}}`)}

// open loads the rules and starts the given servers, calls look, and stops them again.
func open(ctx context.Context, cfg *config.Config, servers []*config.Server, principal string, log *slog.Logger, look func(*policy.Set, *upstream.View, []upstream.Status)) error {
	own := loader.OwnFiles(cfg)
	logins := login.NewKeeper()
	specs, err := loader.Servers(servers, func() *protect.Set { return own }, logins)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(servers, func(s *config.Server) bool { return s.URL != "" }) {
		if logins.Store, err = ledger.Open(ctx, cfg.Storage, nil); err == nil {
			defer logins.Store.Close()
		} else if !errors.Is(err, ledger.ErrNoState) {
			return err
		}
	}
	defer logins.Close()
	engine, err := wasm.NewEngine(cfg.Cache)
	if err != nil {
		return err
	}
	defer engine.Close()
	_, redeemer := permit.New()
	executor := upstream.NewExecutor(redeemer, log)
	defer executor.Close()
	executor.Configure(specs)
	view, err := executor.View(principal, &fullClient)
	if err != nil {
		return err
	}
	surveyed := make(chan []upstream.Status, 1)
	go func() { surveyed <- view.Survey(ctx) }()
	rules, err := loader.Rules(ctx, engine, cfg, own)
	if err != nil {
		return err
	}
	statuses := <-surveyed
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	look(rules, view, statuses)
	return nil
}

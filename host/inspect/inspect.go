// Package inspect holds a config up to its real servers, with the same rules and plans that the gate uses.
// It has no ledger and so no permit: it lists tools, and can run none.
package inspect

import (
	"context"
	"log/slog"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/internal/upstream"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// open loads the rules and starts the given servers, calls look, and stops them again.
func open(ctx context.Context, cfg *config.Config, servers []*config.Server, log *slog.Logger, look func(*policy.Set, *upstream.Catalog)) error {
	own := loader.OwnFiles(cfg)
	specs, err := loader.Servers(servers, func() *protect.Set { return own }, log)
	if err != nil {
		return err
	}
	engine, err := wasm.NewEngine(cfg.Cache)
	if err != nil {
		return err
	}
	defer engine.Close()
	_, redeemer := permit.New()
	executor := upstream.NewExecutor(redeemer, log)
	defer executor.Close()
	executor.Configure(specs)
	rules, err := loader.Rules(ctx, engine, cfg, own)
	if err != nil {
		return err
	}
	catalog := executor.Settled(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	look(rules, catalog)
	return nil
}

package loader

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/analyst"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// Analyst returns the config's model with std/secrets to mask for it, or nil if there is none.
func Analyst(ctx context.Context, engine *wasm.Engine, cfg *config.Config) (*analyst.Analyst, error) {
	if cfg.Analyst == nil {
		return nil, nil
	}
	use, err := config.ParsePluginUse("std/secrets", cfg.Dir, config.Position{File: cfg.Path}, nil)
	if err != nil {
		return nil, err
	}
	use.Settings = []byte(`{"kinds":["private_key","token","jwt","url","label","encoded"]}`)
	secrets, err := Rules(ctx, engine, &config.Config{Dir: cfg.Dir, Rules: []*config.Rule{{Name: use.Name, Policy: use, OnResult: true}}}, protect.New())
	if err != nil {
		return nil, err
	}
	return analyst.New(*cfg.Analyst, secrets), nil
}

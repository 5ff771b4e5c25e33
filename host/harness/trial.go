package harness

import (
	"context"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// A Trial is one call to one plugin, with the defaults of a test case.
type Trial struct {
	Plugin      *config.PluginUse
	TrustedKeys []string
	Dir         string // where relative paths start
	Tool        string
	// Result, if it exists, is screened in place of judging the call.
	Arguments, Result jsontree.Value
	Project           bool
}

// open loads the plugin and calls use.
func (t *Trial) open(ctx context.Context, profile bool, use func(*subject, *input) error) error {
	engine, err := wasm.NewEngine(config.UserCache())
	if err != nil {
		return err
	}
	defer engine.Close()
	engine.Profile = profile
	plugin := *t.Plugin
	plugin.Facts = allFacts
	s := pluginSubject(&config.Rule{Name: plugin.Name, Policy: &plugin}, t.Dir)
	s.cfg.TrustedKeys = t.TrustedKeys
	if err := s.load(ctx, engine); err != nil {
		return err
	}
	c := &call.Call{
		Target: call.NewTool(defaultServer, call.Digest{}, t.Tool, noDefinition),
		Caller: loader.Caller(s.cfg, call.LocalPrincipal), Arguments: t.Arguments,
	}
	return use(&s, &input{Question: call.Question{Call: c, Time: defaultTime, Result: t.Result}, project: t.Project})
}

// Explain runs the trial once. In a screening, the vote's projection is the masked result.
func (t *Trial) Explain(ctx context.Context) (account *policy.Account, err error) {
	err = t.open(ctx, false, func(s *subject, in *input) error {
		o, err := s.judge(ctx, in, true)
		account = o.account()
		return err
	})
	return account, err
}

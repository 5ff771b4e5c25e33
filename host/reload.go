package host

import (
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/host/analyst"
	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/gate"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/owntools"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A setup is what one reading of the config gave.
type setup struct {
	config  *config.Config
	own     *protect.Set
	local   *call.Caller
	callers map[string]*call.Caller // by name, local among them
}

// read loads the config, and from then on watches the files that it names, so that building a missing plugin mends a reload.
func (g *Gateway) read(path string) (*setup, error) {
	cfg, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	if err := cfg.Embed(g.embedded); err != nil {
		return nil, err
	}
	s := &setup{config: cfg, own: loader.OwnFiles(cfg)} // the other servers' plugins are protected too
	s.local = loader.Caller(cfg, call.LocalPrincipal)
	s.callers = map[string]*call.Caller{call.LocalPrincipal: s.local}
	for name := range cfg.Principals {
		s.callers[name] = loader.Caller(cfg, name)
	}
	if g.only != "" {
		if s.config, err = cfg.Only(g.only); err != nil {
			return nil, err
		}
	}
	g.ownTools().Add(s.config)
	g.watched.Store(new(append(loader.Files(s.config), cfg.HTTP.Files()...)))
	return s, nil
}

func (g *Gateway) ownFiles() *protect.Set { return g.setup.Load().own }

// apply loads the rules of s and puts all of it in force, or else changes nothing.
func (g *Gateway) apply(ctx context.Context, s *setup) (call.Digest, error) {
	servers, err := loader.Servers(s.config.Servers, g.ownFiles, g.logins)
	if err != nil {
		return call.Digest{}, err
	}
	callers, err := g.prepareHTTP(s.config)
	if err != nil {
		return call.Digest{}, err
	}
	providers, err := loader.Providers(s.config, g.providers)
	if err != nil {
		return call.Digest{}, err
	}
	model, err := analyst.Load(ctx, g.engine, s.config)
	if err != nil {
		return call.Digest{}, err
	}
	rules, err := loader.Rules(ctx, g.engine, s.config, s.own)
	if err != nil {
		return call.Digest{}, err
	}
	g.following.Lock()
	defer g.following.Unlock()
	if rules, err = g.joinStored(s, rules); err != nil {
		return call.Digest{}, err
	}
	g.setup.Store(s)
	g.analyst.Store(model)
	g.executor.LimitProcesses(s.config.HTTP.MaxProcesses)
	g.notifier.Configure(s.config.Notify)
	g.keepLog(s.config.Audit)
	g.gate.Configure(gate.Setup{
		Rules: rules, Replay: s.config.Replay, Recorder: g.recorder, Hold: s.config.Hold, Elicit: s.config.Elicit, Servers: servers, Providers: providers, Callers: callers,
		CatchUp: func() error { return g.catchUp(g.glance) },
	})
	return rules.Digest, nil
}

// Reload reads the config and its plugins again, as the gateway does by itself when one of them changes.
// Calls in flight keep their rules. After an error, which is also logged and audited, the old rules stay in force.
func (g *Gateway) Reload(ctx context.Context) error {
	if <-g.loaded; g.loadErr != nil {
		return g.loadErr
	}
	g.reloading.Lock()
	defer g.reloading.Unlock()
	ruleSet, err := g.reload(ctx)
	if ctx.Err() != nil && err != nil {
		return err
	}
	g.reloadFailed.Store(err != nil)
	details := map[string]any{"ok": err == nil}
	if err == nil {
		details["rule_set"] = g.ledger.RuleSetID(ruleSet)
		g.log.Info("reloaded the config")
	} else {
		g.log.Error("THE CONFIG WAS NOT RELOADED, and the old rules stay in force", "cause", err)
		if fault, ok := errors.AsType[*tomlfile.Error](err); ok { // only the place: a plugin's message may quote a secret setting
			details["file"], details["line"] = fault.At.File, fault.At.Line
		}
	}
	if recordErr := g.ledger.Record(ctx, "reload", details); recordErr != nil {
		g.log.Error("a reload could not be recorded", "cause", recordErr)
	}
	return err
}

func (g *Gateway) reload(ctx context.Context) (call.Digest, error) {
	old := g.setup.Load().config
	s, err := g.read(old.Path)
	if err != nil {
		return call.Digest{}, err
	}
	if err := s.config.CheckSameStorage(old); err != nil {
		return call.Digest{}, err
	}
	return g.apply(ctx, s)
}

// keepLog puts the config's [audit] in force.
func (g *Gateway) keepLog(cfg config.Audit) {
	if err := cfg.Unset.Err(); err != nil {
		g.log.Error("no checkpoint can be posted", "cause", err)
	}
	g.ledger.Keep(ledger.Keeping{
		Retain: cfg.Retain,
		Signed: func(c audit.Checkpoint) {
			if cfg.Post != "" {
				g.witness.Tell(cfg.Post, c.Note)
			}
		},
		Failed: func(err error) { g.log.Error("the audit log needs attention", "cause", err) },
	})
}

func (g *Gateway) ownTools() *owntools.Gateway {
	return &owntools.Gateway{Log: g.log, Tell: g.tellAt, Desk: func() govern.Desk {
		return govern.Desk{Ledger: g.ledger, Config: g.setup.Load().config, Engine: g.engine, Rules: g.gate.Rules()}
	}}
}

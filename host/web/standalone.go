package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/internal/permit"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/owntools"
	"github.com/tollgate-mcp/tollgate/host/watch"
)

// ConsoleOptions adjusts ServeConsole.
type ConsoleOptions struct {
	// Log takes diagnostics. If nil, they are dropped.
	Log *slog.Logger
	// Port is on loopback. If empty, a free one is picked.
	Port string
	// Token is a reviewer's.
	Token string
	// ConfirmOwner takes the token's place if the config has no reviewers. It must make sure that a person is asking.
	ConfirmOwner func() error
}

// ServeConsole serves the console and the reviewers' API on loopback until ctx ends. It shares the store
// with the config's gateways, and runs no calls. Ready is called with a link that signs one browser in.
func ServeConsole(ctx context.Context, configPath string, options ConsoleOptions, ready func(link string)) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	changes := watch.Changes(ctx, func() []string { return []string{configPath} })
	cfg, err := consoleConfig(configPath)
	if err != nil {
		return err
	}
	credential, err := identity.Identify(ctx, cfg, options.Token)
	if err != nil {
		return err
	}
	if !cfg.HasReviewers() {
		if options.ConfirmOwner == nil {
			return errors.New("the config has no reviewers: add one, or have the owner confirm")
		}
		if err := options.ConfirmOwner(); err != nil {
			return err
		}
	}
	minter, _ := permit.New() // makes the state folder if need be; nothing can redeem its permits
	l, err := ledger.Open(ctx, cfg.Storage, minter)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	server, err := Listen("127.0.0.1:"+cmp.Or(options.Port, "0"), cfg, nil, l, log)
	if err != nil {
		return err
	}
	go func() {
		for range changes {
			if err := reloadConsole(server, cfg); err != nil {
				log.Error("THE CONFIG WAS NOT RELOADED, and the old reviewers stay in force", "cause", err)
			}
		}
	}()
	link, err := server.Link(credential)
	if err == nil {
		ready(link)
	} else {
		stop()
	}
	return errors.Join(err, server.Serve(ctx, nil, 3*time.Second))
}

// consoleConfig leaves out how the gateway itself is reached, since the console is for this machine alone.
func consoleConfig(path string) (*config.Config, error) {
	cfg, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	owntools.Declare(cfg)
	if cfg.HTTP = (config.HTTP{MaxConnections: 1000}); !cfg.IssuerVouches() {
		cfg.OIDC = nil // so that nobody asks the issuer for keys
	}
	return cfg, nil
}

func reloadConsole(server *Server, first *config.Config) error {
	cfg, err := consoleConfig(first.Path)
	if err != nil {
		return err
	}
	if err := cfg.CheckSameStorage(first); err != nil {
		return err
	}
	commit, err := server.Prepare(cfg)
	if err == nil {
		commit()
	}
	return err
}

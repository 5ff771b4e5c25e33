package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/owntools"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

const tokenVariable = identity.TokenVariable

func reviewerToken() string { return strings.TrimSpace(os.Getenv(tokenVariable)) }

// reviewing is the setup of a reviewer's command with no flags but --url.
func reviewing(run func(*invocation) error) func(*pflag.FlagSet) func(*invocation) error {
	return func(flags *pflag.FlagSet) func(*invocation) error {
		url := flags.String("url", "", "work on the gateway at `URL`, and read no config")
		return func(inv *invocation) error {
			if inv.url = *url; flags.Changed("url") && *url == "" { // as from an unset variable
				return usagef("--url is empty: give the gateway's address, or leave the flag out")
			}
			return run(inv)
		}
	}
}

// withClient is reviewing for a command that starts with a client.
func withClient(work func(*invocation, *console.Client, review.Reviewer) error) func(*pflag.FlagSet) func(*invocation) error {
	return reviewing(func(inv *invocation) error {
		return inv.asReviewer(func(client *console.Client, who review.Reviewer) error { return work(inv, client, who) })
	})
}

// A decision is a reviewer's command at work.
type decision struct {
	*invocation
	client *console.Client
	who    review.Reviewer
	reason string
}

// deciding is withClient, with --reason too.
func deciding(usage string, run func(decision) error) func(*pflag.FlagSet) func(*invocation) error {
	return func(flags *pflag.FlagSet) func(*invocation) error {
		reason := flags.String("reason", "", usage)
		return withClient(func(inv *invocation, client *console.Client, who review.Reviewer) error {
			return run(decision{inv, client, who, *reason})
		})(flags)
	}
}

// asReviewer gives work a client for whoever runs a reviewer's command: of the gateway at --url, or else of the config's store.
func (inv *invocation) asReviewer(work func(*console.Client, review.Reviewer) error) error {
	if inv.url != "" {
		client, err := console.Remote(inv.url, reviewerToken())
		if err != nil {
			return usageError{err}
		}
		if reviewerToken() == "" {
			return fmt.Errorf("--url takes a reviewer, and %s is not set: put your token in it", tokenVariable)
		}
		who, err := client.Me(inv.ctx)
		if err != nil {
			return err
		}
		return work(client, who)
	}
	cfg, credential, who, err := inv.identify()
	if err != nil {
		return err
	}
	return inv.withLedger(cfg, func(l *ledger.Ledger) error {
		owntools.Declare(cfg)
		client, stop := console.Local(cfg, l, credential)
		defer stop()
		return work(client, who)
	})
}

// identify returns who runs a command that works on the config's own store.
func (inv *invocation) identify() (cfg *config.Config, credential identity.Credential, who review.Reviewer, err error) {
	if cfg, err = inv.config(); err != nil {
		return nil, credential, who, err
	}
	if credential, err = identity.Identify(inv.ctx, cfg, reviewerToken()); err == nil {
		who, _ = credential.Reviewer(cfg) // Identify has found one
	}
	return cfg, credential, who, err
}

// list is asReviewer for a command that only reads, to which a store that is not there yet is an empty one.
func list[T any](inv *invocation, read func(*console.Client) ([]T, error)) (items []T, err error) {
	err = inv.asReviewer(func(client *console.Client, _ review.Reviewer) (err error) {
		items, err = read(client)
		return err
	})
	if errors.Is(err, ledger.ErrNoState) {
		fmt.Fprintln(os.Stderr, "tollgate:", terminal.Escape(err.Error())) // it may be the wrong config
		return nil, nil
	}
	return items, err
}

func (inv *invocation) withLedger(cfg *config.Config, work func(*ledger.Ledger) error) error {
	l, err := ledger.Open(inv.ctx, cfg.Storage, nil)
	if inv.create && errors.Is(err, ledger.ErrNoState) {
		l, err = ledger.Create(inv.ctx, cfg.Storage)
	}
	if err != nil {
		return err
	}
	return errors.Join(work(l), l.Close())
}

// inForce is the setup of a command that shows all of something that a reviewer can end.
func inForce[T any](noun string, read func(*console.Client, context.Context) ([]T, error), show func(io.Writer, T), none, ending string) func(*pflag.FlagSet) func(*invocation) error {
	return reviewing(func(inv *invocation) error {
		items, err := list(inv, func(client *console.Client) ([]T, error) { return read(client, inv.ctx) })
		switch {
		case err != nil:
			return err
		case inv.json || len(items) == 0:
			inv.print(items, "%s", none)
		default:
			for _, item := range items {
				show(os.Stdout, item)
				printLine("")
			}
			printLine("%s in force. Use `%s`.", count(len(items), noun), ending)
		}
		return nil
	})
}

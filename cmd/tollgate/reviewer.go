package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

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

// deciding is reviewing, with --reason too.
func deciding(usage string, run func(inv *invocation, reason string) error) func(*pflag.FlagSet) func(*invocation) error {
	return func(flags *pflag.FlagSet) func(*invocation) error {
		reason := flags.String("reason", "", usage)
		return reviewing(func(inv *invocation) error { return run(inv, *reason) })(flags)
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

// confirm shows the owner a request and has them type their consent.
func confirm(verb, object string, request review.Request) error {
	return consent(verb, object, "request "+request.ID, func(out io.Writer) { showRequest(out, request) })
}

// consent is what keeps an agent that can merely run a command from deciding for itself, since the owner has no token.
func consent(verb, object, subject string, show func(io.Writer)) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("to %s as the owner takes a confirmation typed on a terminal: run this in one, or add [reviewers] to the config and set %s",
			verb, tokenVariable)
	}
	show(os.Stderr)
	fmt.Fprintf(os.Stderr, "\nType yes to %s %s: ", verb, object)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "yes" && answer != "y" {
		return fmt.Errorf("%s is unchanged, since the answer was not yes", subject)
	}
	return nil
}

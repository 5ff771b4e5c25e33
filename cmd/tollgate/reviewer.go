package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
)

const tokenVariable = "TOLLGATE_REVIEWER_TOKEN"

// asReviewer opens the store for whoever runs a reviewer's command.
func (inv *invocation) asReviewer(work func(*ledger.Ledger, review.Reviewer) error) error {
	cfg, err := inv.config()
	if err != nil {
		return err
	}
	who, err := identify(cfg, strings.TrimSpace(os.Getenv(tokenVariable)))
	if err != nil {
		return err
	}
	return inv.withLedger(cfg, func(l *ledger.Ledger) error { return work(l, who) })
}

func (inv *invocation) withLedger(cfg *config.Config, work func(*ledger.Ledger) error) error {
	l, err := ledger.Open(inv.ctx, cfg.State, nil)
	if err != nil {
		return err
	}
	return errors.Join(work(l), l.Close())
}

func identify(cfg *config.Config, token string) (review.Reviewer, error) {
	if len(cfg.Reviewers) == 0 {
		return review.Reviewer{Name: "owner", Owner: true}, nil
	}
	if token == "" {
		return review.Reviewer{}, fmt.Errorf("the config names reviewers, and %s is not set: put your token in it", tokenVariable)
	}
	sum := sha256.Sum256([]byte(token))
	for _, reviewer := range cfg.Reviewers {
		if reviewer.TokenSHA256 == hex.EncodeToString(sum[:]) { // timing tells nothing of the token behind a hash
			return review.Reviewer{Name: reviewer.Name, Roles: reviewer.Roles}, nil
		}
	}
	return review.Reviewer{}, fmt.Errorf("%s is not the token of any reviewer in %s: give the token itself, not its hash", tokenVariable, cfg.Path)
}

// confirm shows the owner a request and has them type their consent.
func confirm(verb string, request review.Request) error {
	return consent(verb, "this call", "request "+request.ID, func(out io.Writer) { showRequest(out, request) })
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

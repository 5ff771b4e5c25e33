package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/host/review"
)

var typedLines = bufio.NewReader(os.Stdin)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// answer returns the next line that is typed, in lower case. An interrupt, or no line, is "no".
func (inv *invocation) answer() string {
	typed := make(chan string, 1)
	go func() {
		line, err := typedLines.ReadString('\n')
		if err != nil && line == "" {
			line = "no"
		}
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-typed:
		return line
	case <-inv.ctx.Done(): // under supervise, a signal does not end the process
		return "no"
	}
}

func (inv *invocation) askYes(action string) bool {
	if inv.ctx.Err() != nil {
		return false
	}
	fmt.Fprintf(os.Stderr, "Type yes to %s: ", action)
	return slices.Contains([]string{"y", "yes"}, inv.answer())
}

// consent shows what is at stake, if show is not nil, and has a person agree to it on a terminal.
func (inv *invocation) consent(verb, object, subject string, show func(io.Writer)) error {
	if !isTerminal(os.Stdin) {
		return fmt.Errorf("to %s as the owner takes a confirmation typed on a terminal: run this in one, or add [reviewers] to the config and set %s",
			verb, tokenVariable)
	}
	if show != nil {
		show(os.Stderr)
	}
	if fmt.Fprintln(os.Stderr); !inv.askYes(verb + " " + object) {
		return fmt.Errorf("%s is unchanged, since the answer was not yes", subject)
	}
	return nil
}

// ownersConsent is what keeps an agent that can merely run a command from deciding for itself, since the owner has no token.
func (inv *invocation) ownersConsent(who review.Reviewer, verb, object, subject string, show func(io.Writer)) error {
	if !who.Owner {
		return nil
	}
	return inv.consent(verb, object, subject, show)
}

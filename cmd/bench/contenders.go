package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

// The rows that stand on stdio beside tollgate and its rivals.
const (
	direct   = "direct"
	sdkProxy = "go-sdk-proxy"
)

// A contender is a way to reach the echo server.
type contender struct {
	name  string
	start starter
}

var proxied = contender{sdkProxy, standin("proxy")}

// A starter connects to a contender. stop ends it, and checks what it left behind.
type starter func(b *bench, echo string) (c caller, stop func() error, err error)

func (b *bench) contenders() ([]contender, error) {
	all := []contender{
		{direct, plain(func(echo string) (*exec.Cmd, error) { return exec.Command(echo), nil })},
		relayed,
		proxied,
		{"tollgate", guarded("")},
	}
	for _, rival := range b.rivals {
		name, command, _ := strings.Cut(rival, "=")
		if name == "" || command == "" || slices.Contains(floors, name) || slices.ContainsFunc(all, func(c contender) bool { return c.name == name }) {
			return nil, fmt.Errorf("--rival %q: write NAME=COMMAND, with a name that no other row has", rival)
		}
		all = append(all, contender{name, plain(func(echo string) (*exec.Cmd, error) {
			return rivalCommand(command, echo), nil
		})})
	}
	return all, nil
}

func rivalCommand(command, echo string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", "exec "+strings.ReplaceAll(command, "{upstream}", `"$UPSTREAM"`))
	cmd.Env = append(os.Environ(), "UPSTREAM="+echo)
	return cmd
}

func plain(command func(echo string) (*exec.Cmd, error)) starter {
	return func(b *bench, echo string) (caller, func() error, error) {
		cmd, err := command(echo)
		if err != nil {
			return nil, nil, err
		}
		c, err := b.dial(cmd)
		return c, func() error {
			if err := c.close(); err != nil { // how others leave is not what is measured
				fmt.Fprintln(os.Stderr, "bench:", err)
			}
			return nil
		}, err
	}
}

func standin(name string) starter {
	return plain(func(echo string) (*exec.Cmd, error) {
		path, err := buildStandin(name)
		return exec.Command(path, echo), err
	})
}

// guarded is tollgate with the Go policy and any further rules. Before it stops, it must show that the policy is in force,
// and pass the checks that show it for the rules.
func guarded(rules string, checks ...func(*client) error) starter {
	return func(b *bench, echo string) (caller, func() error, error) {
		s, err := b.newGuardedSite(echo, rules)
		if err != nil {
			return nil, nil, err
		}
		c, err := b.dial(s.serve())
		return c, func() error {
			err := c.refuse(wire.ReadTool, project+"-old/a", "", "prefix")
			for _, check := range checks {
				err = errors.Join(err, check(c))
			}
			if err := errors.Join(err, c.close()); err != nil {
				return err
			}
			return s.checkAudit(c.tally)
		}, err
	}
}

package main

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A site is one installation of tollgate in front of the echo server, with a config, state and cache of its own.
type site struct {
	*bench
	home string
	// echoed and denied count the calls of all its sessions.
	echoed, denied int
}

// newSite takes the config's rules as TOML.
func (b *bench) newSite(echo, rules string) (s *site, err error) {
	if b.tollgate == "" {
		if b.tollgate, err = buildProgram(checkout, "./cmd/tollgate"); err != nil {
			return nil, err
		}
	}
	home, err := os.MkdirTemp(b.dir, "site-")
	if err != nil {
		return nil, err
	}
	config := fmt.Sprintf("state = \"./state\"\n\n[servers.echo]\ncommand = %q\n%s", echo, rules)
	return &site{bench: b, home: home}, os.WriteFile(filepath.Join(home, "tollgate.toml"), []byte(config), 0o600)
}

func rule(name, policy, rest string) string {
	return fmt.Sprintf("\n[[rules]]\nname = %q\npolicy = %q\n%s\n", name, policy, rest)
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.tollgate, append(args, "-c", filepath.Join(s.home, "tollgate.toml"))...)
	cache := filepath.Join(s.home, "cache")
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+cache, "LocalAppData="+cache, "HOME="+s.home) // Linux, Windows, macOS
	return cmd
}

// serve alone gets the variables of --env, so that a profile which they ask for is not overwritten.
func (s *site) serve() *exec.Cmd {
	cmd := s.command("serve")
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// checkAudit fails unless the log is intact, and holds just the calls of c and of the clients checked before it.
func (s *site) checkAudit(c *client) error {
	s.echoed, s.denied = s.echoed+c.echoed, s.denied+c.denied
	if said, err := s.command("audit", "verify").CombinedOutput(); err != nil {
		return fmt.Errorf("audit verify: %w\n%s", err, said)
	}
	cmd := s.command("audit", "log", "--json")
	cmd.Stderr = os.Stderr
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	logged, lines := map[string]int{"allow": 0, "executed": 0, "deny": 0}, bufio.NewScanner(out)
	for lines.Scan() {
		event, _ := jsontree.Parse(lines.Bytes()) // an unreadable event goes uncounted
		switch event.Get("type").AsString() {
		case "decision":
			logged[event.Get("verdict").AsString()]++
		case "outcome":
			logged[event.Get("outcome").AsString()]++
		}
	}
	out.Close()
	if err := errors.Join(lines.Err(), cmd.Wait()); err != nil {
		return fmt.Errorf("audit log: %w", err)
	}
	if want := (map[string]int{"allow": s.echoed, "executed": s.echoed, "deny": s.denied}); !maps.Equal(logged, want) {
		return fmt.Errorf("the audit log holds %v, but the calls were %v", logged, want)
	}
	return nil
}

// session runs work on a new process, and then checks the log.
func (s *site) session(work func(*client) error) error {
	c, err := s.dial(s.serve())
	if err != nil {
		return err
	}
	if err := errors.Join(work(c), c.close()); err != nil {
		return err
	}
	return s.checkAudit(c)
}

package main

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A site is one installation of tollgate, with a config and state of its own.
type site struct {
	*bench
	home, cache   string
	reviewerToken string // if set, its commands have it
	tally                // of all its sessions
}

// A tally counts checked calls, to hold against the audit log.
type tally struct{ echoed, denied, held int }

func (t tally) plus(u tally) tally {
	return tally{t.echoed + u.echoed, t.denied + u.denied, t.held + u.held}
}

// newGuardedSite has the Go policy, and more of a config.
func (b *bench) newGuardedSite(echo, more string) (*site, error) {
	policy, err := buildGoGuest("prefix")
	if err != nil {
		return nil, err
	}
	return b.newSite(echo, rule("prefix", policy, "")+more)
}

// newColdSite shares no cache.
func (b *bench) newColdSite(echo, rules string) (*site, error) {
	s, err := b.newSite(echo, rules)
	if err == nil {
		s.cache = filepath.Join(s.home, "cache")
	}
	return s, err
}

// newSite stands in front of the echo server, and takes the config's rules as TOML.
func (b *bench) newSite(echo, rules string) (*site, error) {
	return b.newSiteOf(fmt.Sprintf("\n[servers.echo]\ncommand = %q\n%s", echo, rules))
}

func (b *bench) newSiteOf(config string) (s *site, err error) {
	if b.tollgate == "" {
		if b.tollgate, err = buildProgram(checkout, "./cmd/tollgate"); err != nil {
			return nil, err
		}
	}
	home, err := os.MkdirTemp(b.dir, "site-")
	if err != nil {
		return nil, err
	}
	config = "state = \"./state\"\n" + config
	return &site{bench: b, home: home, cache: filepath.Join(b.dir, "cache")}, os.WriteFile(filepath.Join(home, "tollgate.toml"), []byte(config), 0o600)
}

func rule(name, policy, rest string) string {
	return fmt.Sprintf("\n[[rules]]\nname = %q\npolicy = %q\n%s\n", name, policy, rest)
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := s.program(append(args, "-c", filepath.Join(s.home, "tollgate.toml"))...)
	if s.reviewerToken != "" && args[0] != "serve" {
		cmd.Env = append(cmd.Env, "TOLLGATE_REVIEWER_TOKEN="+s.reviewerToken)
	}
	return cmd
}

func (s *site) program(args ...string) *exec.Cmd {
	cmd := exec.Command(s.tollgate, args...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+s.cache, "LocalAppData="+s.cache, "HOME="+s.home) // Linux, Windows, macOS
	return cmd
}

// serve alone gets the variables of --env, so that a profile which they ask for is not overwritten.
func (s *site) serve(args ...string) *exec.Cmd {
	cmd := s.command(append([]string{"serve"}, args...)...)
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// checkAudit fails unless the log is intact, and holds just the calls of c and those checked before them.
func (s *site) checkAudit(c tally) error {
	s.tally = s.plus(c)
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
	logged, lines := map[string]int{"allow": 0, "executed": 0, "deny": 0, "review": 0}, bufio.NewScanner(out)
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
	if want := (map[string]int{"allow": s.echoed, "executed": s.echoed, "deny": s.denied, "review": s.held}); !maps.Equal(logged, want) {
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
	return s.checkAudit(c.tally)
}

// newToken returns a token, and its token_sha256.
func newToken() (token, sum string) {
	token = rand.Text()
	return token, fmt.Sprintf("%x", sha256.Sum256([]byte(token)))
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

const (
	modernRow  = "tollgate-" + modernRevision
	httpTarget = "supergateway"
)

func httpSection(b *bench) error {
	rivals, err := b.rivalsOverHTTP()
	if err != nil {
		return err
	}
	contenders := append([]contender{
		{httpFloor, warmed(httpRelay)}, {"tollgate", warmed(guardedHTTP(inSession))}, {modernRow, warmed(guardedHTTP(sessionless))},
	}, rivals...)
	r, err := b.race(contenders, callJobs("read", wire.ReadTool))
	if err != nil {
		return err
	}
	rows := names(contenders)
	for _, s := range gatewaySizes {
		r.printCalls("read/"+s.name, rows, httpFloor, "× relay")
	}
	b.publishTable("Through", rows, r.callColumns("read", gatewaySizes...)...)
	var goals []goal
	for _, row := range []string{"tollgate", modernRow} {
		slower := func(cell string) float64 {
			return r.latency(key{row, cell}, 0.5) / r.latency(key{httpTarget, cell}, 0.5)
		}
		versus := row + " ÷ " + httpTarget
		goals = append(goals,
			atMost("p50, "+versus+", 200 B", slower("read/200B/1"), 1),
			atMost("p50, "+versus+", 100 kB", slower("read/100kB/1"), 2),
			atLeast("Rate, "+versus+", 200 B", r.rate(key{row, "read/200B/32"})/r.rate(key{httpTarget, "read/200B/32"}), 3))
	}
	b.printGoals(goals...)
	return nil
}

// warmed is for runtimes that compile hot code: they need thousands of calls to reach their speed, more than the first round gives.
func warmed(start starter) starter {
	return prepared(start, func(b *bench, c caller) error {
		_, err := c.load(newWorkload(wire.ReadTool, project, 200), many, b.warmUp)
		return err
	})
}

func (b *bench) rivalsOverHTTP() (all []contender, _ error) {
	for _, rival := range b.httpRivals {
		name, command, _ := strings.Cut(rival, "=")
		if !strings.Contains(command, "{port}") || slices.Contains(append(names(all), "", httpFloor, "tollgate", modernRow), name) {
			return nil, fmt.Errorf("--http-rival %q: write NAME=COMMAND, with {port} in the command and a name that no other row has", rival)
		}
		all = append(all, contender{name, warmed(plainHTTP(func(echo, address string) (*exec.Cmd, error) {
			_, port, err := net.SplitHostPort(address)
			return rivalCommand(strings.ReplaceAll(command, "{port}", port), echo), err
		}))})
	}
	return all, nil
}

var httpRelay = plainHTTP(func(echo, address string) (*exec.Cmd, error) {
	path, err := buildStandin("httprelay")
	return exec.Command(path, address, echo), err
})

func plainHTTP(command func(echo, address string) (*exec.Cmd, error)) starter {
	return func(b *bench, echo string) (caller, func() error, error) {
		address, err := freeAddress()
		if err != nil {
			return nil, nil, err
		}
		cmd, err := command(echo, address)
		if err != nil {
			return nil, nil, err
		}
		c := &httpClient{address: address}
		end, err := b.dialHTTP(cmd, c)
		return c, func() error {
			_ = end() // how others leave is not what is measured
			return nil
		}, err
	}
}

func guardedHTTP(speaks dialect) starter {
	return func(b *bench, echo string) (caller, func() error, error) {
		g, err := b.serveHTTP(echo, speaks, "")
		return g, func() error { return g.stop() }, err
	}
}

// An httpGateway is tollgate with the Go policy, and a principal's client of it.
type httpGateway struct {
	*httpClient
	site  *site
	token string
	end   func() error
}

func (b *bench) serveHTTP(echo string, speaks dialect, more string) (*httpGateway, error) {
	token, sum := newToken()
	s, siteErr := b.newGuardedSite(echo, fmt.Sprintf("\n[principals.bench]\ntoken_sha256 = %q\n%s", sum, more))
	address, portErr := freeAddress()
	if err := errors.Join(siteErr, portErr); err != nil {
		return nil, err
	}
	c := &httpClient{address: address, dialect: speaks, headers: "Authorization: Bearer " + token + "\r\n"}
	end, err := b.dialHTTP(s.serve("--http", address), c)
	return &httpGateway{c, s, token, end}, err
}

// stop fails unless the guards are in force, and the log holds each call.
func (g *httpGateway) stop() error {
	if err := errors.Join(g.checkGuards(), g.end()); err != nil {
		return err
	}
	return g.site.checkAudit(g.tally)
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// dialHTTP starts a contender, waits until it listens, and shakes hands.
func (b *bench) dialHTTP(cmd *exec.Cmd, c *httpClient) (end func() error, err error) {
	var stderr bytes.Buffer
	if cmd.Stderr, cmd.WaitDelay = &stderr, time.Second; b.verbose {
		cmd.Stderr = os.Stderr
	}
	if _, err := cmd.StdinPipe(); err != nil { // some leave when their input ends
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c.pid = cmd.Process.Pid
	left := make(chan error, 1)
	go func() { left <- cmd.Wait() }()
	end = func() error {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have left
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		err := <-left
		return withStderr(cmd, err, &stderr)
	}
	for start := time.Now(); len(left) == 0 && time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		if conn, err := c.connect(0); err == nil {
			conn.Close()
			if err := c.greet(); err != nil {
				return nil, errors.Join(err, end())
			}
			return end, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("nothing listens at %s", c.address), end())
}

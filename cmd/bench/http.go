package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

const (
	httpFloor  = "http-relay"
	modernRow  = "tollgate-" + modernRevision
	httpTarget = "supergateway"
)

const httpMethod = `
## Calls over HTTP

A client calls the echo server's read-only tool at /mcp on loopback, by HTTP/1.1 with a connection for each call in flight.
A cell is TEXT/IN FLIGHT. All but one row use a single session of ` + legacyRevision + `. The echo server is each contender's child.
Each first warms up for 15 turns. The goals need a rival with the name ` + httpTarget + `.

| Through | Is |
|---|---|
| http-relay | net/http, and answers matched by id: the floor |
| tollgate | The real binary with a static token, a Go policy and the audit on. Afterwards its log must verify, and hold every call |
| ` + modernRow + ` | The same, called in that revision and bridged to the echo server's |
`

// An httpContender is a way to reach the echo server over HTTP. stop ends it, and checks what it left behind.
type httpContender struct {
	name  string
	start func(b *bench, echo, address string) (c *httpClient, stop func() error, err error)
}

func httpSection(b *bench) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // keeps the load generator's collector off the cores
	contenders, err := b.httpContenders()
	if err != nil {
		return err
	}
	echo, err := buildStandin("echo")
	if err != nil {
		return err
	}
	var rows []string
	var clients []*httpClient
	for _, contender := range contenders {
		address, portErr := freeAddress()
		if portErr != nil {
			return portErr
		}
		c, stop, startErr := contender.start(b, echo, address)
		if startErr != nil {
			return fmt.Errorf("%s: %w", contender.name, startErr)
		}
		defer func() { err = errors.Join(err, stop()) }()
		// A runtime that compiles hot code needs thousands of calls to reach its speed, more than the first round gives.
		if _, err := c.load(newWorkload(wire.ReadTool, project, 200), many, 15*b.slice); err != nil {
			return fmt.Errorf("%s: %w", contender.name, err)
		}
		rows, clients = append(rows, contender.name), append(clients, c)
	}
	var trials []trial
	for _, s := range gatewaySizes {
		w := newWorkload(wire.ReadTool, project, s.bytes)
		for _, inFlight := range []int{1, many} {
			for i, c := range clients {
				trials = append(trials, trial{key{rows[i], fmt.Sprint(s.name, "/", inFlight)},
					func(length time.Duration) (sample, error) { return c.load(w, inFlight, length) }})
			}
		}
	}
	r, err := b.interleave(trials)
	if err != nil {
		return err
	}
	printHTTP(r, rows)
	return nil
}

func printHTTP(r results, rows []string) {
	fmt.Print(httpMethod)
	for _, s := range gatewaySizes {
		r.printCalls(s.name, rows, httpFloor, "× relay")
	}
	var goals []goal
	for _, row := range []string{"tollgate", modernRow} {
		slower := func(cell string) float64 {
			return r.latency(key{row, cell}, 0.5) / r.latency(key{httpTarget, cell}, 0.5)
		}
		versus := row + " ÷ " + httpTarget
		goals = append(goals,
			atMost("p50, "+versus+", 200B/1", slower("200B/1"), 1),
			atLeast("Calls a second, "+versus+", 200B/32", r.rate(key{row, "200B/32"})/r.rate(key{httpTarget, "200B/32"}), 3),
			atMost("p50, "+versus+", 100kB/1", slower("100kB/1"), 2))
	}
	printGoals(goals...)
}

func (b *bench) httpContenders() ([]httpContender, error) {
	all := []httpContender{
		{httpFloor, plainHTTP(func(echo, address string) (*exec.Cmd, error) {
			path, err := buildStandin("httprelay")
			return exec.Command(path, address, echo), err
		})},
		guardedHTTP("tollgate", false),
		guardedHTTP(modernRow, true),
	}
	for _, rival := range b.httpRivals {
		name, command, _ := strings.Cut(rival, "=")
		if name == "" || !strings.Contains(command, "{port}") || slices.ContainsFunc(all, func(c httpContender) bool { return c.name == name }) {
			return nil, fmt.Errorf("--http-rival %q: write NAME=COMMAND, with {port} in the command and a name that no other row has", rival)
		}
		all = append(all, httpContender{name, plainHTTP(func(echo, address string) (*exec.Cmd, error) {
			_, port, err := net.SplitHostPort(address)
			return rivalCommand(strings.ReplaceAll(command, "{port}", port), echo), err
		})})
	}
	return slices.DeleteFunc(all, func(c httpContender) bool { return !b.wants(c.name) }), nil
}

func plainHTTP(command func(echo, address string) (*exec.Cmd, error)) func(*bench, string, string) (*httpClient, func() error, error) {
	return func(b *bench, echo, address string) (*httpClient, func() error, error) {
		cmd, err := command(echo, address)
		if err != nil {
			return nil, nil, err
		}
		c := &httpClient{address: address}
		end, err := b.dialHTTP(cmd, c, false)
		return c, func() error {
			_ = end() // how others leave is not what is measured
			return nil
		}, err
	}
}

func guardedHTTP(name string, modern bool) httpContender {
	return httpContender{name, func(b *bench, echo, address string) (*httpClient, func() error, error) {
		token, sum := newToken()
		s, err := b.newGuardedSite(echo, fmt.Sprintf("\n[principals.bench]\ntoken_sha256 = %q\n", sum))
		if err != nil {
			return nil, nil, err
		}
		c := &httpClient{address: address, headers: "Authorization: Bearer " + token + "\r\n"}
		end, err := b.dialHTTP(s.serve("--http", address), c, modern)
		return c, func() error {
			if err := errors.Join(c.checkGuards(), end()); err != nil {
				return err
			}
			return s.checkAudit(c.tally)
		}, err
	}}
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// dialHTTP starts a contender, waits until it listens, and shakes hands.
func (b *bench) dialHTTP(cmd *exec.Cmd, c *httpClient, modern bool) (end func() error, err error) {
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
			if err := c.greet(modern); err != nil {
				return nil, errors.Join(err, end())
			}
			return end, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("nothing listens at %s", c.address), end())
}

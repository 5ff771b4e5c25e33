package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// patience is how long a contender may be silent before the run fails.
const patience = time.Minute

const (
	legacyRevision = "2025-06-18"
	clientInfo     = `{"name":"bench","version":"1"}`
	// hello has a key for rivals that want one even on stdio. The others ignore it.
	hello       = `{"protocolVersion":"` + legacyRevision + `","capabilities":{},"clientInfo":` + clientInfo + `,"_meta":{"apiKey":"bench"}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"
)

func request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
}

// A client speaks MCP to one contender on stdio. Its pipes are polled, and as wide as tollgate makes its own,
// whoever the contender is.
type client struct {
	cmd      *exec.Cmd
	stderr   bytes.Buffer
	pipes    [2]*os.File
	hangUp   [2]func()
	in       *bufio.Reader
	out      *bufio.Writer
	listed   map[string]string // a gateway may put a prefix on the echo server's names
	lastID   int
	envelope []byte
	tally
}

// dial starts a contender, shakes hands and lists its tools.
func (b *bench) dial(cmd *exec.Cmd) (*client, error) {
	c, err := b.connect(cmd)
	if err != nil {
		return nil, err
	}
	if err := c.findTools(); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// connect starts a contender and shakes hands.
func (b *bench) connect(cmd *exec.Cmd) (*client, error) {
	childIn, toChild, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromChild, childOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &client{cmd: cmd}
	for i, end := range []*os.File{toChild, fromChild} {
		polled, release := front.Polled(end)
		c.pipes[i], c.hangUp[i] = polled, func() { release(); end.Close() }
	}
	c.out, c.in = bufio.NewWriterSize(c.pipes[0], wire.BufferBytes), bufio.NewReaderSize(c.pipes[1], wire.BufferBytes)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childIn, childOut, &c.stderr, time.Second
	if b.verbose {
		cmd.Stderr = os.Stderr
	}
	err = cmd.Start()
	childIn.Close()
	childOut.Close()
	if err != nil {
		return nil, err
	}
	if err := c.greet(); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *client) greet() error {
	c.allow(0)
	if _, err := c.ask("initialize", hello); err != nil {
		return err
	}
	fmt.Fprint(c.out, initialized)
	return c.out.Flush()
}

func (c *client) findTools() error {
	list, err := c.ask("tools/list", `{}`)
	if err != nil {
		return err
	}
	c.listed = map[string]string{}
	for _, name := range []string{wire.ReadTool, wire.WriteTool} {
		for tool := range list.Get("tools").Children() {
			if listed := tool.Get("name").AsString(); strings.HasSuffix(listed, name) {
				c.listed[name] = listed
			}
		}
		if c.listed[name] == "" {
			return fmt.Errorf("%s is not among the tools %.300s", name, list.Raw())
		}
	}
	return nil
}

func (c *client) ask(method, params string) (jsontree.Value, error) {
	a, _, err := c.exchange(method, params)
	if err != nil {
		return jsontree.Value{}, err
	}
	return a.resultOf(c.lastID)
}

// exchange times a request, from its first byte out to its answer's last byte in.
func (c *client) exchange(method, params string) (answer, time.Duration, error) {
	c.lastID++
	fmt.Fprint(c.out, request(c.lastID, method, params))
	start := time.Now()
	if err := c.out.Flush(); err != nil {
		return answer{}, 0, err
	}
	a, err := c.receive()
	return a, a.arrived.Sub(start), err
}

// receive returns the next answer, which is valid until the one after it.
func (c *client) receive() (a answer, err error) {
	for {
		line, err := c.in.ReadSlice('\n')
		if err != nil {
			return a, fmt.Errorf("no answer came: %w", err)
		}
		if a, err = parseAnswer(&c.envelope, line); err != nil || !a.envelope.Get("method").Exists() {
			return a, err
		}
	}
}

// allow sets the deadline for work of the given length.
func (c *client) allow(length time.Duration) {
	for _, pipe := range c.pipes {
		_ = pipe.SetDeadline(time.Now().Add(length + patience)) // not every system's pipes have deadlines
	}
}

// close ends the contender's input, and expects it to leave in good order.
func (c *client) close() error {
	c.hangUp[0]()
	defer c.hangUp[1]()
	defer time.AfterFunc(10*time.Second, func() { _ = c.cmd.Process.Kill() }).Stop()
	return withStderr(c.cmd, c.cmd.Wait(), &c.stderr)
}

// withStderr adds a program's last words to the error, if any, with which it left.
func withStderr(cmd *exec.Cmd, err error, stderr *bytes.Buffer) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", cmd, err, stderr.Bytes()[max(0, stderr.Len()-2000):])
}

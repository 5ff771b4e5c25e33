package mcptest

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Client speaks raw lines. It reads all the time, and keeps each message until the test takes it.
// Its methods fail the test, so they belong to the test's own goroutine: Begin is for calls side by side.
type Client struct {
	t      testing.TB
	out    io.Writer
	lastID atomic.Int64
	meta   []jsontree.Member // what a modern client adds to each request

	arrived chan struct{}
	ended   chan struct{}
	mu      sync.Mutex
	inbox   []Message
}

// NewClient returns a client that writes to out and reads from in. A line on in that is not JSON-RPC fails the test.
func NewClient(t testing.TB, out io.Writer, in io.Reader) *Client {
	c := &Client{t: t, out: out, arrived: make(chan struct{}, 1), ended: make(chan struct{})}
	go c.read(bufio.NewReader(in))
	t.Cleanup(func() {
		for _, m := range c.Unread() {
			if m.Get("/jsonrpc") != "2.0" {
				t.Errorf("the client was sent a line that is not a protocol message: %v", m)
			}
		}
	})
	return c
}

func (c *Client) read(in *bufio.Reader) {
	defer close(c.ended)
	for {
		line, err := in.ReadString('\n')
		if err != nil {
			return
		}
		m := Parse(strings.TrimSuffix(line, "\n"))
		c.mu.Lock()
		c.inbox = append(c.inbox, m)
		c.mu.Unlock()
		select {
		case c.arrived <- struct{}{}:
		default:
		}
	}
}

// Send writes one line, whatever it holds.
func (c *Client) Send(line string) {
	c.t.Helper()
	if _, err := io.WriteString(c.out, line+"\n"); err != nil {
		c.t.Fatalf("sending %.100s: %v", line, err)
	}
}

// Take waits for the first message in which a part is written as raw, and removes it.
func (c *Client) Take(pointer, raw string) Message {
	c.t.Helper()
	for deadline, ended := time.After(Patience), false; ; {
		if m, ok := c.remove(pointer, raw); ok {
			return m
		} else if ended {
			c.t.Fatalf("the connection ended with no message whose %s is %s, after %v", pointer, raw, c.Unread())
		}
		select {
		case <-c.arrived:
		case <-c.ended:
			ended = true
		case <-deadline:
			c.t.Fatalf("gave up waiting for a message whose %s is %s, after %v", pointer, raw, c.Unread())
		}
	}
}

func (c *Client) remove(pointer, raw string) (m Message, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.inbox, func(m Message) bool { return m.Raw(pointer) == raw })
	if i >= 0 {
		m = c.inbox[i]
		c.inbox = slices.Delete(c.inbox, i, i+1)
	}
	return m, i >= 0
}

// Unread returns the messages that have arrived and were not taken, in order.
func (c *Client) Unread() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.inbox)
}

// Notification waits for one with the given method.
func (c *Client) Notification(method string) Message {
	c.t.Helper()
	return c.Take("/method", strconv.Quote(method))
}

// A Pending is a request that has been sent.
type Pending struct {
	ID     string // as JSON
	client *Client
}

// Begin sends a request. Its ids start at 1001, so that they are not those of the gateway or of a test's own lines.
func (c *Client) Begin(method, params string) Pending {
	c.t.Helper()
	id := strconv.FormatInt(1000+c.lastID.Add(1), 10)
	if c.meta != nil {
		sent := jsontree.MustParse(params)
		params = string(sent.AppendWith(nil, jsontree.Member{Name: "_meta", JSON: sent.Get("_meta").AppendWith(nil, c.meta...)}))
	}
	c.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	return Pending{id, c}
}

// Wait returns the answer.
func (p Pending) Wait() Message {
	p.client.t.Helper()
	return p.client.Take("/id", p.ID)
}

// Cancel says that the answer is no longer wanted.
func (p Pending) Cancel() {
	p.client.t.Helper()
	p.client.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + p.ID + `}}`)
}

// Request is Begin and Wait.
func (c *Client) Request(method, params string) Message {
	c.t.Helper()
	return c.Begin(method, params).Wait()
}

// BeginCall sends a tool call, with arguments as written.
func (c *Client) BeginCall(tool, arguments string) Pending {
	c.t.Helper()
	return c.Begin("tools/call", `{"name":`+encode(tool)+`,"arguments":`+arguments+`}`)
}

// Call is BeginCall and Wait.
func (c *Client) Call(tool, arguments string) Message {
	c.t.Helper()
	return c.BeginCall(tool, arguments).Wait()
}

// Initialize shakes hands, and returns the answer.
func (c *Client) Initialize() Message {
	c.t.Helper()
	return c.Greet("2025-11-25", "{}")
}

// Greet is Initialize in any revision. In the modern one it discovers, and all later requests carry the _meta.
func (c *Client) Greet(revision, capabilities string) Message {
	c.t.Helper()
	const info = `{"name":"test client","version":"1"}`
	if revision == Modern {
		c.meta = []jsontree.Member{
			{Name: reserved + "protocolVersion", JSON: []byte(encode(revision))},
			{Name: reserved + "clientCapabilities", JSON: []byte(capabilities)}, {Name: reserved + "clientInfo", JSON: []byte(info)},
		}
		return c.Request("server/discover", "{}")
	}
	answer := c.Request("initialize", fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"clientInfo":%s}`, revision, capabilities, info))
	c.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return answer
}

// Reply answers a request that the client was sent.
func (c *Client) Reply(to Message, result string) {
	c.t.Helper()
	c.Send(`{"jsonrpc":"2.0","id":` + to.Raw("/id") + `,"result":` + result + `}`)
}

// Tools returns the listed tools.
func (c *Client) Tools() []Message {
	c.t.Helper()
	return c.Request("tools/list", "{}").Each("/result/tools")
}

// ToolNames returns their names.
func (c *Client) ToolNames() []string {
	c.t.Helper()
	return Pluck(c.Tools(), "/name")
}

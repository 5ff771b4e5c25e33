package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	modernRevision = "2026-07-28"
	modernMeta     = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modernRevision + `",` +
		`"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":` + clientInfo + `},`
)

var errTooLarge = errors.New("the call was refused as too large")

// A dialect is a way to make a call over HTTP.
type dialect int

const (
	inSession   dialect = iota // Streamable HTTP, in one session
	sessionless                // the revision that has none
	rest                       // POST /api/v1/call
)

// An httpClient calls the echo server's read tool.
type httpClient struct {
	address string
	dialect dialect
	pid     int
	headers string // each with its line's end
	meta    string // goes first in a call's params
	lastID  atomic.Int64
	tally
}

// A connection is HTTP/1.1 with one request at a time. It has no goroutines, which an http.Client would add to each call.
type connection struct {
	net.Conn
	in, events    *bufio.Reader
	out, envelope []byte
	message       bytes.Buffer
}

func (c *httpClient) connect(length time.Duration) (*connection, error) {
	conn, err := net.Dial("tcp", c.address)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, in: bufio.NewReader(conn)}, conn.SetDeadline(time.Now().Add(length + patience))
}

func (c *httpClient) greet() error {
	if c.dialect == sessionless {
		c.headers += "Mcp-Protocol-Version: " + modernRevision + "\r\nMcp-Method: tools/call\r\nMcp-Name: " + wire.ReadTool + "\r\n"
		c.meta = modernMeta
		return nil
	}
	_, response, err := c.ask("initialize", hello)
	if err != nil {
		return err
	}
	c.headers += "Mcp-Protocol-Version: " + legacyRevision + "\r\n"
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		c.headers += "Mcp-Session-Id: " + session + "\r\n"
	}
	_, _, err = c.postAlone(initialized)
	return err
}

func (c *httpClient) ask(method, params string) (jsontree.Value, *http.Response, error) {
	id := int(c.lastID.Add(1))
	a, response, err := c.postAlone(request(id, method, params))
	if err != nil {
		return jsontree.Value{}, response, err
	}
	result, err := a.resultOf(id)
	return result, response, err
}

func (c *httpClient) postAlone(message string) (answer, *http.Response, error) {
	conn, err := c.connect(0)
	if err != nil {
		return answer{}, nil, err
	}
	defer conn.Close()
	conn.out = append(c.appendHead(nil, "/mcp", len(message)), message...)
	return conn.post()
}

func (c *httpClient) appendHead(out []byte, path string, length int) []byte {
	out = append(append(out, "POST "...), path...)
	out = append(append(out, " HTTP/1.1\r\nHost: "...), c.address...)
	out = append(out, "\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"...)
	out = append(append(out, c.headers...), "Content-Length: "...)
	return append(strconv.AppendInt(out, int64(length), 10), "\r\n\r\n"...)
}

// post sends conn.out. The answer is valid until the next one.
func (conn *connection) post() (a answer, response *http.Response, err error) {
	if _, err := conn.Write(conn.out); err != nil {
		return a, nil, err
	}
	if response, err = http.ReadResponse(conn.in, nil); err != nil {
		return a, nil, fmt.Errorf("no answer came: %w", err)
	}
	defer response.Body.Close() // reads to the end, after the answer's time is taken
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		a, err = conn.readEvents(response.Body)
		return a, response, err
	}
	conn.message.Reset()
	_, err = conn.message.ReadFrom(response.Body)
	switch {
	case err != nil, response.StatusCode == http.StatusAccepted:
	case response.StatusCode == http.StatusOK:
		a, err = parseAnswer(&conn.envelope, conn.message.Bytes())
	case response.StatusCode == http.StatusRequestEntityTooLarge:
		err = errTooLarge
	default:
		err = fmt.Errorf("%s: %.300s", response.Status, conn.message.Bytes())
	}
	return a, response, err
}

// readEvents returns the first message in a stream that is an answer.
func (conn *connection) readEvents(stream io.Reader) (answer, error) {
	if conn.events == nil {
		conn.events = bufio.NewReaderSize(nil, 256<<10+len(conn.out)) // a connection's calls are all of one size
	}
	conn.events.Reset(stream)
	for conn.message.Reset(); ; {
		line, err := conn.events.ReadSlice('\n')
		if err != nil {
			return answer{}, fmt.Errorf("the stream holds no answer: %w", err)
		}
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			conn.message.Write(bytes.TrimSpace(data))
		} else if len(bytes.TrimSpace(line)) == 0 && conn.message.Len() > 0 {
			if a, err := parseAnswer(&conn.envelope, conn.message.Bytes()); err != nil || !a.envelope.Get("method").Exists() {
				return a, err
			}
			conn.message.Reset()
		}
	}
}

// calls times one call after another, each from its first byte out to its answer's last byte in.
func (c *httpClient) calls(conn *connection, w *workload, length time.Duration) (sample, error) {
	var body []byte
	return repeat(length, func() (time.Duration, error) {
		id := int(c.lastID.Add(1))
		path := "/mcp"
		if c.dialect == rest {
			path, body = "/api/v1/call", w.appendRESTCall(body[:0], id)
		} else {
			body = w.appendCall(body[:0], c.meta, w.tool, id)
		}
		conn.out = append(c.appendHead(conn.out[:0], path, len(body)), body...)
		start := time.Now()
		a, _, err := conn.post()
		if err != nil {
			return 0, err
		}
		if c.dialect == rest {
			a.id = id // only its text has one
		} else if a.id != id {
			return 0, errUnasked(a)
		}
		return a.arrived.Sub(start), w.check(a)
	})
}

// load keeps a number of calls in flight for a time. Its connections are new, since a server may close idle ones,
// and each has made a call before the clock starts.
func (c *httpClient) load(w *workload, inFlight int, length time.Duration) (s sample, err error) {
	conns := make([]*connection, inFlight)
	for i := range conns {
		if conns[i], err = c.connect(length); err != nil {
			return s, err
		}
		defer conns[i].Close()
	}
	if _, err := c.callOnAll(conns, w, time.Nanosecond); err != nil {
		return s, err
	}
	return c.callOnAll(conns, w, length)
}

func (c *httpClient) callOnAll(conns []*connection, w *workload, length time.Duration) (s sample, err error) {
	before := cpuTime(c.pid)
	s, err = together(len(conns), func(i int) (sample, error) { return c.calls(conns[i], w, length) })
	s.cpu, s.megabytes = cpuTime(c.pid)-before, peakMegabytes(c.pid)
	c.echoed += s.calls
	return s, err
}

// checkGuards fails unless the policy denies a path outside the project, and a caller with no token is turned away.
func (c *httpClient) checkGuards() error {
	result, _, err := c.ask("tools/call", callParams(c.meta, wire.ReadTool, project+"-old/a", ""))
	if err != nil {
		return err
	}
	c.denied++
	stranger := httpClient{address: c.address}
	if _, response, _ := stranger.ask("initialize", hello); response == nil || response.StatusCode != http.StatusUnauthorized {
		return errors.New("a caller with no token did not get the status 401")
	}
	return checkDenied(result, "rule", "prefix")
}

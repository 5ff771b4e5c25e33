//go:build linux

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
)

const legacyRevision, modernRevision = "2025-11-25", "2026-07-28"

var errNoGateway = errors.New("the gateway is not running")

// A client speaks MCP over HTTP: in the modern revision, or in a legacy session.
type client struct {
	http                *http.Client
	url, token, session string
}

func (d *door) agent() client { return client{http: d.client, url: d.URL, token: agentToken} }

// A reply is what came of a request.
type reply struct {
	err     error
	status  int
	session string
	body    []byte

	Result struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Meta struct {
			Decision decision `json:"tollgate/decision"`
		} `json:"_meta"`
	} `json:"result"`
}

type decision struct {
	Verdict string `json:"verdict"`
	ID      string `json:"id"`
	Code    string `json:"code"`
	Reason  string `json:"reason"`
	Outcome string `json:"outcome"`
}

func (r reply) decision() decision { return r.Result.Meta.Decision }

func (r reply) ran(n int64) bool {
	return len(r.Result.Content) == 1 && strings.HasPrefix(r.Result.Content[0].Text, resultOf(n))
}

func (r reply) turnedAway() bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
}

// refused reports whether the reply says that the call did not run.
func (r reply) refused() bool {
	d := r.decision()
	return r.turnedAway() || d.Outcome == "not_sent" || d.Verdict == "deny" && d.Outcome == ""
}

func (r reply) String() string {
	if r.err != nil {
		return r.err.Error()
	}
	return fmt.Sprintf("%d %.600s", r.status, r.body)
}

func (c client) request(method, url string, body any) *http.Request {
	var text []byte
	if body != nil {
		text = marshal(body)
	}
	req, err := http.NewRequest(method, url, bytes.NewReader(text))
	must(err)
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if c.session != "" {
		req.Header.Set("Mcp-Session-Id", c.session)
		req.Header.Set("Mcp-Protocol-Version", legacyRevision)
	}
	return req
}

func callMessage(tool string, arguments any, meta object) object {
	return object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": tool, "arguments": arguments, "_meta": meta}}
}

func modernMeta() object {
	return object{"io.modelcontextprotocol/protocolVersion": modernRevision, "io.modelcontextprotocol/clientCapabilities": object{}}
}

func (c client) callRequest(tool string, arguments any, key string) *http.Request {
	meta := object{}
	if c.session == "" {
		meta = modernMeta()
	}
	if key != "" {
		meta["tollgate/idempotency-key"] = key
	}
	req := c.request(http.MethodPost, c.url, callMessage(tool, arguments, meta))
	if c.session == "" {
		req.Header.Set("Mcp-Protocol-Version", modernRevision)
		req.Header.Set("Mcp-Method", "tools/call")
		req.Header.Set("Mcp-Name", tool)
	}
	return req
}

func (c client) call(tool string, arguments any, key string) reply {
	return c.send(c.callRequest(tool, arguments, key))
}

func (c client) send(req *http.Request) (r reply) {
	req.GetBody = nil // or net/http would send it again by itself
	res, err := c.http.Do(req)
	if err != nil {
		return reply{err: err}
	}
	defer res.Body.Close()
	r.status, r.session = res.StatusCode, res.Header.Get("Mcp-Session-Id")
	if r.body, r.err = io.ReadAll(res.Body); r.err != nil {
		return r
	}
	if strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream") {
		_, r.body, _ = bytes.Cut(r.body[max(0, bytes.LastIndex(r.body, []byte("\ndata:"))):], []byte("data:"))
	}
	if r.status == http.StatusOK && len(r.body) > 0 {
		r.err = json.Unmarshal(r.body, &r)
	}
	return r
}

// review sends a reviewer's request to the REST API.
func (g *gateway) review(method, path string, body any) reply {
	d := g.door.Load()
	if d == nil {
		return reply{err: errNoGateway}
	}
	c := client{http: d.client, token: reviewerToken}
	return c.send(c.request(method, strings.TrimSuffix(d.URL, "/mcp")+"/api/v1"+path, body))
}

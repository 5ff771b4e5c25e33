package web_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func TestHostAndOrigin(t *testing.T) {
	g := start(t, principal("ana")+"[http]\nurl = 'https://Gate.test'\nhosts = ['inner.test']\norigins = ['https://App.test:443/']")
	own := strings.TrimSuffix(g.url, "/mcp")
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{"", own, 200}, {"localhost:1", "http://localhost:1", 200}, {"[::1]:1", "", 200}, {"GATE.test", "https://gate.test", 200}, {"inner.test:80", "", 200},
		{"evil.test", "", 403}, {"evil.test", "http://evil.test", 403}, {"localhost.evil.test", "", 403}, {"127.0.0.1.evil.test", "", 403},
		{"", "https://evil.test", 403}, {"", "null", 403}, {"", "http://localhost:1", 403}, {"", "http://app.test", 403}, {"", own + ".evil.test", 403},
	} {
		t.Run(c.host+" "+c.origin, func(t *testing.T) {
			if got := g.post("ana-token", "echo", "", "Host", c.host, "Origin", c.origin).is(t, c.status); got.Header.Get("Access-Control-Allow-Origin") != "" {
				t.Error("an origin that is not listed may read the response")
			}
		})
	}
	const allowed = "Access-Control-Allow-Origin:[https://app.test]"
	g.send("OPTIONS", "", "", "Origin", "https://app.test", "Access-Control-Request-Headers", "authorization").is(t, 204, allowed, "Allow-Headers:[authorization]")
	g.send("OPTIONS", "", "", "Origin", "https://evil.test").is(t, 403)
	g.post("", "echo", "", "Origin", "https://app.test").is(t, 401, allowed)
	g.post("ana-token", "echo", "hello", "Origin", "https://app.test").is(t, 200, allowed, "hello")
}

// issueCertificate writes a new certificate and key in one file, and returns a client that trusts only that.
func issueCertificate(path string) *http.Client {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))})
	replaceFile(path, append(certificate, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})...))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func startTLS(t *testing.T) (g *gateway, keyPath string) {
	keyPath = filepath.Join(t.TempDir(), "tls.pem")
	client := issueCertificate(keyPath)
	g = start(t, principal("ana")+fmt.Sprintf("[http]\ncert = %q\nkey = %[1]q", keyPath))
	g.client = client
	return g, keyPath
}

func TestTLS(t *testing.T) {
	g, keyPath := startTLS(t)
	contains(t, g.connect("ana-token", legacy, nil).call("progress", "hello"), "hello")
	g.post("ana-token", "echo", keyPath).is(t, 200, "self-protection")
	read(g.open("POST", strings.Replace(g.url, "https", "http", 1), "", nil)).is(t, 400)

	g.client = issueCertificate(keyPath)
	eventually(t, "the new certificate is served", func() bool {
		response, err := g.client.Get(g.url)
		return err == nil && read(response).ProtoMajor == 2
	})
	replaceFile(keyPath, []byte("half written"))
	contains(t, fmt.Sprint(g.Reload(t.Context())), "cannot use the cert and key")
	g.write(principal("ana"))
	contains(t, fmt.Sprint(g.Reload(t.Context())), "restart it")
	g.post("ana-token", "echo", "hello").is(t, 200, "hello")
}

func TestBadRequestsFailAlone(t *testing.T) {
	g := start(t, principal("ana"))
	good := callBody("echo", "hello")
	edited := func(old, text string) string { return strings.Replace(good, old, text, 1) }
	inSession := []string{"Mcp-Protocol-Version", legacy, "Mcp-Session-Id", g.session("ana-token")}
	for name, c := range map[string]struct {
		body    string
		headers []string
		status  int
		part    string
	}{
		"empty":             {"", nil, 400, "-32700"},
		"cut short":         {good[:40], nil, 400, "-32700"},
		"not UTF-8":         {edited("hello", "\xff"), nil, 400, "-32"},
		"two messages":      {good + good, nil, 400, "-32"},
		"batch":             {"[" + good + "]", nil, 400, "-32600"},
		"legacy batch":      {"[" + good + "]", inSession, 400, "-32600"},
		"duplicate key":     {edited(`"name"`, `"name":"write","name"`), nil, 400, "-32600"},
		"key in other case": {edited(`"method"`, `"Method":"ping","method"`), nil, 400, "-32600"},
		"too deep":          {edited(`"hello"`, strings.Repeat("[", 600)+strings.Repeat("]", 600)), nil, 400, "-32"},
		"null id":           {edited(`"id":1`, `"id":null`), nil, 400, "-32600"},
		"no id":             {edited(`"id":1,`, ``), nil, 202, ""},
		"form":              {good, []string{"Content-Type", "text/plain"}, 415, "application/json"},
		"no type":           {good, []string{"Content-Type", ""}, 415, ""},
		"UTF-16":            {good, []string{"Content-Type", "application/json; charset=utf-16"}, 415, ""},
		"compressed":        {good, []string{"Content-Encoding", "gzip"}, 415, ""},
		"accepts HTML":      {good, []string{"Accept", "text/html"}, 406, ""},
		"other name":        {good, []string{"Mcp-Name", "pid"}, 400, "-32020"},
		"other method":      {good, []string{"Mcp-Method", "tools/list"}, 400, "-32020"},
		"no method header":  {good, []string{"Mcp-Method", ""}, 400, "-32020"},
		"other revision":    {good, inSession, 400, "-32020"},
		"unknown revision":  {edited(modern, "2099-01-01"), []string{"Mcp-Protocol-Version", "2099-01-01"}, 400, "-32022"},
		"no session":        {edited(","+meta, ""), inSession[:2], 400, "initialize first"},
		"unknown method":    {edited("tools/call", "tools/run"), []string{"Mcp-Method", "tools/run"}, 404, "-32601"},
	} {
		t.Run(name, func(t *testing.T) {
			g.send("POST", "ana-token", c.body, callHeaders("echo", c.headers...)...).is(t, c.status, c.part)
		})
	}
	for _, method := range []string{"GET", "PUT", "DELETE"} {
		g.send(method, "ana-token", good).is(t, 405, "Allow:[POST]")
	}
	answer := func(conn net.Conn) reply { return read(must(http.ReadResponse(bufio.NewReader(conn), nil))) }
	contains(t, receive(t, rest(g.dial("POST /mcp HTTP/1.1\r\nX-Padding: "+strings.Repeat("x", 80<<10)))), "431")
	answer(g.dial(g.head("ana-token", "echo", jsontree.MaxBytes+1))).is(t, 413) // before any of it is sent

	unannounced := g.dial(strings.Replace(g.head("ana-token", "echo", 0), "Content-Length: 0", "Transfer-Encoding: chunked", 1))
	go func() {
		for chunk, err := []byte("100000\r\n"+strings.Repeat(" ", 1<<20)+"\r\n"), error(nil); err == nil; {
			_, err = unannounced.Write(chunk)
		}
	}()
	answer(unannounced).is(t, 413)
	if g.saw("called") != 0 {
		t.Error("a bad request reached the server")
	}
	g.post("ana-token", "echo", strings.Repeat("long ", 1<<18)).is(t, 200, "long long")
}

// head returns the start of a call on the wire.
func (g *gateway) head(token, tool string, length int) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Mcp-Protocol-Version: %s\r\nMcp-Method: tools/call\r\nMcp-Name: %s\r\nContent-Length: %d\r\n\r\n", token, modern, tool, length)
}

func (g *gateway) dial(text string) net.Conn {
	conn := must(net.Dial("tcp", must(url.Parse(g.url)).Host))
	g.t.Cleanup(func() { conn.Close() })
	must(io.WriteString(conn, text))
	return conn
}

// rest yields all that comes until the other side closes.
func rest(conn net.Conn) <-chan string {
	return later(func() string { text, _ := io.ReadAll(conn); return string(text) })
}

func TestSlowClientsFailAlone(t *testing.T) {
	t.Parallel()
	g := start(t, principal("ana")+principal("bob")+"[servers.up]\nshared = true")
	secure, _ := startTLS(t)
	flood := callBody("flood", "")
	deaf := g.dial(g.head("bob-token", "flood", len(flood)) + flood)
	silent, halfHead, noHandshake := rest(g.dial("")), rest(g.dial("POST /mcp HTTP/1.1\r\nHost: loc")), rest(secure.dial(""))
	halfBody, stranger := rest(g.dial(g.head("bob-token", "echo", 100)+"{")), rest(g.dial(g.head("nobody", "echo", 100)+"{"))

	// What is only quiet is not slow: these outlast the limits, in HTTP/1.1 and HTTP/2.
	streams, secureStreams := g.streams("ana-token"), secure.streams("ana-token")
	long := later(func() reply { return g.post("ana-token", "sleep", "11s") })
	secureLong := later(func() reply { return secure.post("ana-token", "sleep", "11s") })
	g.post("bob-token", "echo", "hello").is(t, 200, "hello")

	receive(t, silent)
	receive(t, halfHead)
	receive(t, noHandshake)
	contains(t, receive(t, halfBody), "408")
	contains(t, receive(t, stranger), "401")
	receive(t, long).is(t, 200, "slept")
	receive(t, secureLong).is(t, 200, "slept")
	if len(streams)+len(secureStreams) != 0 {
		t.Error("a quiet stream was cut")
	}
	eventually(t, "a client that does not read is dropped", func() bool { _, err := deaf.Write([]byte("\n")); return err != nil })
	g.stop()
	secure.stop()
	receive(t, streams)
	receive(t, secureStreams)
}

func TestQuotas(t *testing.T) {
	people := principal("ana") + principal("bob")
	g := start(t, people+"[http]\nmax_in_flight = 1")
	body := callBody("sleep", "1h")
	conn := g.dial(g.head("ana-token", "sleep", len(body)) + body)
	eventually(t, "the call runs", func() bool { return g.saw("called sleep") == 1 })
	g.post("ana-token", "echo", "").is(t, 429, "Retry-After:[1]", "max_in_flight")
	g.post("bob-token", "pid", "").is(t, 200)
	conn.Close()
	eventually(t, "hanging up cancels the call", func() bool { return g.saw("cancelled") == 1 && g.post("ana-token", "pid", "").StatusCode == 200 })

	g.reload(people + "[http]\nmax_rate = 2")
	served := 0
	eventually(t, "the rate is exceeded", func() bool {
		r := g.post("ana-token", "echo", "")
		if r.StatusCode == 200 {
			served++
			return false
		}
		r.is(t, 429, "Retry-After:[1]", "max_rate")
		return true
	})
	if g.post("bob-token", "pid", "").is(t, 200); served < 2 || g.saw("called echo") != served {
		t.Errorf("%d calls were served, and %d ran", served, g.saw("called echo"))
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	g := start(t, principal("ana")+"[http]\nmax_connections = 1")
	first := g.dial("")
	ctx, done := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer done()
	if response, err := g.client.Do(must(http.NewRequestWithContext(ctx, "GET", g.url, nil))); err == nil {
		t.Errorf("a second connection was served: %s", read(response).text)
	}
	first.Close()
	g.post("ana-token", "echo", "hello").is(t, 200, "hello")
}

func TestBadTokensLockNobodyOutAndFillNoLog(t *testing.T) {
	g := start(t, principal("ana"))
	const tries = 200
	statuses := map[int]int{}
	for i := range tries {
		statuses[g.post(fmt.Sprint("guess", i), "echo", "").StatusCode]++
	}
	if statuses[401] < 30 || statuses[429] == 0 || statuses[401]+statuses[429] != tries {
		t.Errorf("the statuses are %v", statuses)
	}
	g.post("ana-token", "echo", "hello").is(t, 200, "hello")
	g.post("", "echo", "").is(t, 401)
	g.stop()
	events := g.events("unauthenticated")
	if lines := strings.Count(g.log.String(), "refused a token"); len(events) != 21 || lines != 20 {
		t.Fatalf("%d events and %d lines", len(events), lines)
	}
	contains(t, string(events[0].Details), `{"address":"127.0.0.1","code":"bad_token"}`)
	contains(t, string(events[20].Details), `{"skipped":{"bad_token":180,"no_token":1}}`)
}

func TestShutdownDrains(t *testing.T) {
	t.Parallel()
	g := start(t, principal("ana")+writesNeedPerson)
	streams := g.streams("ana-token")
	held := later(func() reply { return g.post("ana-token", "write", "") })
	endless := later(func() reply { return g.post("ana-token", "sleep", "1h") })
	g.awaitPending()
	brief := later(func() reply { return g.post("ana-token", "sleep", "500ms") })
	eventually(t, "the calls run", func() bool { return g.saw("called sleep") == 2 })
	g.stop()
	receive(t, streams)
	receive(t, held).is(t, 200, `"verdict":"review"`)
	receive(t, brief).is(t, 200, "slept")
	receive(t, endless).is(t, 200, `"isError":true`)
	contains(t, fmt.Sprint(g.events("outcome")), "unknown")
}

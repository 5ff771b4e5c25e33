package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

const (
	hookKey   = "a key of twenty-four or more bytes"
	projected = `
		review.hold = "10ms"
		rules = [{ name = "ask first", decision = "review", reason = "REASON", projection = { plugin = "std/pick", settings = { keep = ["/shown"] } } }]
	`
)

// An inbox is a receiver of notices on loopback, which checks a webhook's signature.
type inbox struct {
	sync.Mutex
	bodies []string
}

func newInbox(s *site, variable string, status int) *inbox {
	in := &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte(hookKey))
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), body)
		if variable == "HOOK" && r.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			s.t.Errorf("the signature is wrong: %v", r.Header)
		}
		in.Lock()
		defer in.Unlock()
		in.bodies = append(in.bodies, string(body))
		w.WriteHeader(status)
	}))
	s.t.Cleanup(server.Close)
	s.env = append(s.env, variable+"="+server.URL+"/SECRET-PATH", "KEY=whsec_"+base64.StdEncoding.EncodeToString([]byte(hookKey)))
	return in
}

func (in *inbox) all() []string {
	in.Lock()
	defer in.Unlock()
	return in.bodies
}

func TestANoticeHoldsOnlyTheProjection(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	hook, slack := newInbox(s, "HOOK", http.StatusNoContent), newInbox(s, "SLACK", http.StatusOK)
	g := s.configure(projected + `http.url = "https://gate.example.com"
		notify = [{ to = "webhook", url = "${HOOK}", secret = "${KEY}" }, { to = "slack", url = "${SLACK}" }]`).serve()
	var id string
	for range 3 {
		id = held(t, g.Call("echo", `{"shown":"<!channel> <https://a.test|here>","other":"MARKER"}`))
	}
	g.stop() // which sends what is queued
	if len(hook.all()) != 1 || len(slack.all()) != 1 {
		t.Fatalf("one request brought %q and %q", hook.all(), slack.all())
	}
	notice, link := mcptest.Parse(hook.all()[0]).Each("/data/requests")[0], "https://gate.example.com/#/requests/"+id
	for pointer, want := range map[string]string{
		"/id": id, "/server": "up", "/tool": "echo", "/principal": "local", "/rules/0": "ask first", "/link": link,
		"/projections/0/value/shown": "<!channel> <https://a.test|here>",
	} {
		equal(t, pointer, notice.Get(pointer), want)
	}
	contains(t, slack.all()[0], "echo on up, for local", "ask first", "!channel", link)
	lacks(t, slack.all()[0], "<!channel", "https://a.test")
	lacks(t, hook.all()[0]+slack.all()[0]+g.stderr.String(), "MARKER", "REASON", "SECRET-PATH", reviewerToken)
}

func TestAFailingRecipientBlocksNothingAndCanBeReplaced(t *testing.T) {
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	newInbox(s, "BROKEN", http.StatusBadGateway)
	mended := newInbox(s, "MENDED", http.StatusOK)
	g := s.configure(projected + `notify = [{ to = "slack", url = "${BROKEN}" }, { to = "slack", url = "${UNSET}" }]`).serve()
	first := held(t, g.Call("echo", `{}`))
	g.awaitLog("502 Bad Gateway", 1)
	g.run("approve", first)
	ran(t, g.Call("echo", `{}`))

	s.configure(projected + `notify = [{ to = "slack", url = "${MENDED}" }]`)
	g.awaitLog("reloaded the config", 1)
	second := held(t, g.Call("echo", `{"n":2}`))
	equal(t, "exit status", g.stop(), 0)
	contains(t, strings.Join(mended.all(), ""), second)
	contains(t, g.stderr.String(), "UNSET is not set", "a notice was not sent")
	lacks(t, g.stderr.String(), "SECRET-PATH", "127.0.0.1")
}

func TestADesktopNotice(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in is for notify-send")
	}
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	s.write("bin/notify-send", "#!/bin/sh\nprintf '[%s]' \"$@\" >> \"$0.log\"\n")
	check(t, os.Chmod(s.path("bin/notify-send"), 0o700))
	s.env = append(s.env, "PATH="+s.path("bin"))
	tell := func(config, shown string) {
		g := s.configure(projected + config).serve()
		held(t, g.Call("echo", `{"shown":"`+shown+`","other":"MARKER"}`))
		g.stop()
	}
	tell("", "UNASKED")
	tell(`notify = [{ to = "desktop" }]`, "<b>")
	s.env = append(s.env, "CI=true")
	tell(`notify = [{ to = "desktop" }]`, "UNATTENDED")
	equal(t, "the arguments", s.read("bin/notify-send.log"), `[--app-name=tollgate][--][tollgate: a call waits for review][echo on up, for local
Rules: ask first
{"shown":"\\u003cb\\u003e"}
Run: tollgate review]`)
}

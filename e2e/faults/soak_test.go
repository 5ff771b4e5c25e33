//go:build linux

package faults

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	soakPrincipals = 50
	// A client calls about once in soakPace, and after about soakVisit calls it leaves, and comes back on new connections.
	soakPace, soakVisit = 4 * time.Second, 15
)

// A soak is clients of both revisions on one gateway, whose config keeps changing.
type soak struct {
	*site
	calls, failures atomic.Int64
}

func TestSoak(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		if s.database == onPostgreSQL && !*full {
			t.Skip("only in the full form")
		}
		length, reloadEvery := size(5*time.Second, 10*time.Minute), size(1500*time.Millisecond, 5*time.Second)
		k, soakClients := &soak{site: s}, size(200, 1000)
		s.hold, s.settings = patience, soakSettings(0)
		s.open(1)
		s.load.begin() // for reviews, repeats and limits, and for the oracle

		ctx, stop := context.WithCancel(t.Context())
		var clients, arrived sync.WaitGroup
		defer clients.Wait()
		defer stop()
		for i := range soakClients {
			r := rand.New(rand.NewPCG(s.rand.Uint64(), 0))
			arrived.Add(1)
			clients.Go(func() { k.attend(ctx, r, i, sync.OnceFunc(arrived.Done)) })
		}
		arrived.Wait()

		var samples []metrics
		reloads := 0
		for began := time.Now(); time.Since(began) < length || len(samples) < 16; time.Sleep(length / 120) {
			if samples = append(samples, s.gateways[0].scrape()); time.Since(began) > time.Duration(reloads)*reloadEvery {
				reloads++
				s.settings = soakSettings(reloads)
				s.configure()
			}
		}
		stop()
		clients.Wait()
		s.conclude()

		applied := 0
		for _, e := range s.events("--type", "reload") {
			if applied++; !bytes.Contains(e.Details, []byte(`"ok":true`)) {
				t.Errorf("a reload failed: %s", e.Details)
			}
		}
		t.Logf("%d clients made %d calls in %v, of which %d failed; the config was reloaded %d times", soakClients, k.calls.Load(), length, k.failures.Load(), applied)
		if applied == 0 || *full && applied < reloads*9/10 {
			t.Errorf("the config changed %d times", reloads)
		}
		for tool, r := range s.load.failed {
			t.Errorf("%s failed: %v", tool, r)
		}
		for _, l := range levels(samples) {
			if t.Log(l); l.rose() {
				t.Errorf("%s is not level", l.name)
			}
		}
	})
}

// soakSettings changes with each reload: a policy's settings, a principal, and every third time a server in use.
func soakSettings(reload int) string {
	self, err := os.Executable()
	must(err)
	text := fmt.Sprintf(`
[servers.other]
command = '%[1]s'
args = ["upstream", "record"]
env = { GENERATION = "%[2]d" }
shared = true

[[rules]]
name = "changing"
tools = ["read", "write"]
policy = "std/match"
settings = { otherwise = "pass", cases = [{ when = { argument = "/n", exists = true, equals = -%[3]d }, verdict = "deny" }] }

[principals.visitor%[3]d]
token_sha256 = "%064[3]d"
`, self, reload/3, reload+1)
	for i := range soakPrincipals {
		text += fmt.Sprintf("[principals.team%d]\ntoken_sha256 = '%x'\n", i, sha256.Sum256([]byte(soakToken(i))))
	}
	return text
}

func soakToken(client int) string { return fmt.Sprint("the-token-of-team-", client%soakPrincipals) }

// attend is one client. Every other one has a legacy session, and keeps its event stream open.
func (k *soak) attend(ctx context.Context, r *rand.Rand, number int, arrived func()) {
	defer arrived()
	rest := func() bool {
		select {
		case <-time.After(time.Duration(r.Int64N(int64(size(soakPace/2, 2*soakPace))))):
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
	for rest(); ctx.Err() == nil; {
		c := client{http: &http.Client{Transport: &http.Transport{}}, url: k.gateways[0].door.Load().URL, token: soakToken(number)}
		leave := func() {}
		if number/soakPrincipals%2 == 0 {
			leave = k.greet(&c)
		}
		for there := true; there; there = r.IntN(soakVisit) > 0 && rest() {
			k.call(c, []string{read, read, write, "other_" + read}[r.IntN(4)])
			arrived()
		}
		leave()
		c.http.CloseIdleConnections()
	}
}

func (k *soak) call(c client, tool string) {
	n := k.load.numbers.Add(1)
	ctx, done := context.WithTimeout(context.Background(), patience)
	defer done()
	r := c.send(c.callRequest(tool, arguments{N: n}, "").WithContext(ctx))
	k.calls.Add(1)
	k.expect(r.ran(n), tool, r)
}

func (k *soak) expect(ok bool, what string, r reply) {
	if !ok && k.failures.Add(1) <= 10 {
		k.t.Errorf("%s failed: %v", what, r)
	}
}

// greet opens a session and its stream.
func (k *soak) greet(c *client) (leave func()) {
	r := c.send(c.request(http.MethodPost, c.url, object{"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": object{
		"protocolVersion": legacyRevision, "capabilities": object{}, "clientInfo": object{"name": "soak", "version": "1"},
	}}))
	k.expect(r.session != "", "initialize", r)
	c.session = r.session
	r = c.send(c.request(http.MethodPost, c.url, object{"jsonrpc": "2.0", "method": "notifications/initialized"}))
	k.expect(r.status == http.StatusAccepted, "the end of the handshake", r)
	stream, err := c.http.Do(c.request(http.MethodGet, c.url, nil))
	if k.expect(err == nil && stream.StatusCode == http.StatusOK, "the stream", reply{err: err}); err != nil {
		return func() {}
	}
	go io.Copy(io.Discard, stream.Body) //nolint:errcheck // it ends with the stream
	return func() {
		stream.Body.Close()
		r := c.send(c.request(http.MethodDelete, c.url, nil))
		k.expect(r.status/100 == 2, "the end of the session", r)
	}
}

package web_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host/call"
)

const (
	writesNeedScope  = "[[rules]]\ntools = ['write']\nrequire_scopes = ['notes:write']\ndecision = 'allow'\n"
	writesNeedPerson = "[[rules]]\ntools = ['write']\ndecision = 'review'\n"
	mayWrite         = "scopes = ['notes:write']"
)

func TestStaticTokens(t *testing.T) {
	g := start(t, principal("ana")+fmt.Sprintf("[reviewers.lead]\ntoken_sha256 = '%x'", sha256.Sum256([]byte("lead-token"))))
	for _, header := range []string{"", "Bearer", "Basic YW5hLXRva2Vu", "ana-token"} {
		if got := g.post("", "echo", "", "Authorization", header).is(t, 401).Header.Get("WWW-Authenticate"); got != `Bearer realm="tollgate"` {
			t.Errorf("%q gets the challenge %s", header, got)
		}
	}
	for _, token := range []string{"lead-token", "ANA-token", fmt.Sprintf("%x", sha256.Sum256([]byte("ana-token")))} {
		g.post(token, "echo", "").is(t, 401, `error="invalid_token"`)
	}
	read(g.open("POST", g.url+"?access_token=ana-token", "", strings.NewReader(callBody("echo", "")), callHeaders("echo")...)).is(t, 401)
	read(g.open("GET", strings.Replace(g.url, "/mcp", "/.well-known/oauth-protected-resource", 1), "", nil)).is(t, 404)
	if g.saw("started") != 0 {
		t.Error("a stranger started a server")
	}
	g.post("", "echo", "hello", "Authorization", "bearer  ana-token").is(t, 200, "hello")
	if e := g.events("decision"); len(e) != 1 || e[0].Principal != "ana" {
		t.Errorf("the decisions are %+v", e)
	}
}

func TestAnonymous(t *testing.T) {
	g := start(t, "anonymous = true\n[principals.anonymous]\n"+mayWrite+"\n"+writesNeedScope)
	g.post("", "write", "hello").is(t, 200, "hello")
	g.post("wrong", "write", "").is(t, 401)
	g.post("", "write", "", "X-Forwarded-For", "192.0.2.1").is(t, 401, "through a proxy")
	ended := g.streams("")
	g.reload("")
	receive(t, ended)
	g.post("", "echo", "").is(t, 401)
}

func TestTokenGoesNowhere(t *testing.T) {
	var seen lockedBuffer
	server := newUpstream(func(string) {})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintln(&seen, req.Header)
		handler.ServeHTTP(w, req)
	}))
	t.Cleanup(remote.Close)
	g := start(t, principal("ana")+"[servers.up]\nurl = '"+remote.URL+"'\nheaders = { X-Key = 'its-own-key' }")
	g.post("ana-token", "echo", "hello", "Cookie", "c=ana-token").is(t, 200, "hello")
	refused := g.post("almost-ana-token", "echo", "").is(t, 401)
	contains(t, seen.String(), "its-own-key")
	if all := seen.String() + g.log.String() + refused.text + string(call.Marshal(g.events(""))); strings.Contains(all, "ana-token") {
		t.Errorf("a token is in %s", all)
	}
}

func TestScopesDecideWhatIsListedAndCalled(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := start(t, principal("ana", mayWrite)+principal("bob")+writesNeedScope)
		changed := make(chan bool, 10)
		ana := g.connect("ana-token", revision, nil)
		bob := g.connect("bob-token", revision, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- true }})
		onlyWrites := func(may, mayNot agent) {
			t.Helper()
			if !may.lists("write") || mayNot.lists("write") || !mayNot.lists("echo") {
				t.Error("the lists do not follow the scopes")
			}
			contains(t, may.call("write", "written"), "written")
			contains(t, mayNot.call("write", ""), "Unknown tool")
		}
		onlyWrites(ana, bob)
		g.reload(principal("ana") + principal("bob", mayWrite) + writesNeedScope)
		receive(t, changed)
		onlyWrites(bob, ana)
		if got := g.saw("called write"); got != 2 {
			t.Errorf("%d writes ran", got)
		}
	})
}

func TestRemovedPrincipal(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := start(t, principal("ana")+principal("bob")+writesNeedPerson)
		ana, anasStreams, bobsStreams := g.connect("ana-token", revision, nil), g.streams("ana-token"), g.streams("bob-token")
		held := later(func() string { return ana.call("write", "written") })
		id := g.awaitPending()
		g.reload(principal("bob") + writesNeedPerson)
		g.approve(id)
		contains(t, receive(t, held), id)
		receive(t, anasStreams)
		g.post("ana-token", "write", "written").is(t, 401)
		g.post("bob-token", "echo", "hello").is(t, 200, "hello")
		if g.saw("called write") != 0 || len(bobsStreams) != 0 {
			t.Error("the held call ran, or another's stream ended")
		}
		g.reload("") // the last token can be revoked, and that lets nobody in
		receive(t, bobsStreams)
		g.post("", "echo", "").is(t, 401)
	})
}

func TestHeldCallLosesItsScope(t *testing.T) {
	g := start(t, principal("ana", mayWrite)+writesNeedScope+writesNeedPerson)
	held := later(func() reply { return g.post("ana-token", "write", "") })
	id := g.awaitPending()
	g.reload(principal("ana") + writesNeedScope + writesNeedPerson)
	g.approve(id)
	if receive(t, held).is(t, 200, `"verdict":"deny"`); g.saw("called write") != 0 {
		t.Error("the call ran")
	}
}

func TestPrincipalsSeeOnlyTheirOwn(t *testing.T) {
	for _, shared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", shared), func(t *testing.T) {
			inBothEras(t, func(t *testing.T, revision string) {
				g := start(t, principal("ana")+principal("bob")+fmt.Sprint("[servers.up]\nshared = ", shared))
				const rounds = 10
				var calls sync.WaitGroup
				pids := map[string]bool{}
				for _, name := range []string{"ana", "bob"} {
					heard := make(chan string, 4*rounds)
					a := g.connect(name+"-token", revision, &mcp.ClientOptions{
						ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { heard <- req.Params.Message },
						ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
							heard <- req.Params.Message
							return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": name}}, nil
						},
					})
					pids[a.call("pid", "")] = true
					if got := a.call("roots", ""); strings.Contains(got, "root-of-a-client") == shared {
						t.Errorf("the server's roots are %q", got)
					}
					for _, tool := range []string{"progress", "ask"} {
						calls.Go(func() {
							for range rounds {
								if got := a.call(tool, name); got != name {
									t.Errorf("%s got %q from %s", name, got, tool)
								} else if got := <-heard; got != name {
									t.Errorf("%s heard what was for %s", name, got)
								}
							}
						})
					}
				}
				calls.Wait()
				if want := map[bool]int{false: 2, true: 1}[shared]; len(pids) != want || g.saw("started") != want {
					t.Errorf("%d servers started, and these answered: %v", g.saw("started"), pids)
				}
			})
		})
	}
}

func TestSessionsAndApprovalsAreNotShared(t *testing.T) {
	g := start(t, principal("ana")+principal("bob")+writesNeedPerson+"[review]\nhold = '0s'")
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	session := g.session("ana-token")
	for _, method := range []string{"POST", "GET", "DELETE"} {
		g.send(method, "bob-token", ping, "Mcp-Session-Id", session).is(t, 404)
		g.send(method, "", ping, "Mcp-Session-Id", session).is(t, 401)
	}
	g.send("POST", "ana-token", ping, "Mcp-Session-Id", session).is(t, 200)
	g.send("DELETE", "ana-token", "", "Mcp-Session-Id", session).is(t, 204)
	g.send("POST", "ana-token", ping, "Mcp-Session-Id", session).is(t, 404)

	g.post("ana-token", "write", "same").is(t, 200, `"verdict":"review"`)
	id := g.awaitPending()
	g.approve(id)
	if got := g.post("bob-token", "write", "same").is(t, 200, `"verdict":"review"`); strings.Contains(got.text, id) || g.saw("called write") != 0 {
		t.Errorf("bob joined ana's request: %s", got.text)
	}
	g.post("ana-token", "write", "same").is(t, 200, `"text":"same"`)
}

func TestServersStartOnDemandAndStopWhenIdle(t *testing.T) {
	inBothEras(t, func(t *testing.T, revision string) {
		g := start(t, principal("ana")+principal("bob")+"[servers.up]\nidle = '300ms'")
		if g.saw("started") != 0 {
			t.Error("a server started for nobody")
		}
		ana := g.connect("ana-token", revision, nil)
		first := ana.call("pid", "")
		eventually(t, "the server stops", func() bool { return g.saw("stopped") == g.saw("started") })
		if second := ana.call("pid", ""); second == first || strings.Trim(first+second, "0123456789") != "" {
			t.Errorf("the servers were %s and %s", first, second)
		}
	})
}

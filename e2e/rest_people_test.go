package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testissuer"
)

func TestReviewersFromAnIssuer(t *testing.T) {
	issuer := testissuer.Start(t)
	s := newSite(t)
	s.server("up", script{Tools: tools("echo")})
	s.configure(reviewOn("role = 'lead', approvers = 2") + reviewerWith("lee", "'lead'") + "subject = 'lee-7'\n" + reviewerWith("BOT", "'lead'") + "subject = 'b'\n" + botTable +
		fmt.Sprintf("[oidc]\nissuer = %q\naudience = 'calls'\nreviewer_audience = 'reviews'\n[roles]\nlead = { groups = ['leads'] }\n", issuer.URL))
	contains(t, s.attempt("lee", 2, "pending"), `reviewer "ana" could approve twice`)
	s.write("tollgate.toml", s.read("tollgate.toml")+"subject = 'ana-1'\n")
	g, origin := s.serveREST()
	t.Cleanup(func() { _ = g.cmd.Process.Kill() })
	token := func(subject, group string, life time.Duration, audience ...string) string {
		return issuer.Sign(map[string]any{"iss": issuer.URL, "sub": subject, "aud": audience, "groups": []string{group}, "exp": time.Now().Add(life).Unix()})
	}
	as := func(subject, group string, audience ...string) api {
		return s.api(origin).as(token(subject, group, time.Hour, audience...))
	}
	lee := s.api(origin).as("lee")

	request := as("kim", "leads", "calls").hold("{}")
	as("max", "leads", "calls").post(401, request+"/approve", "{}")
	as("max", "leads", "calls", "reviews").post(401, request+"/approve", "{}")
	as("max", "leads", "calls", "reviews").get(401, "/tools")
	as("max", "leads", "reviews").get(401, "/tools")
	overMCP := as("max", "leads", "reviews").open(http.MethodPost, "/mcp", "{}")
	overMCP.Body.Close()
	equal(t, "a reviewer's token at /mcp", overMCP.StatusCode, 401)
	as("max", "staff", "reviews").get(401, "/requests")
	as("ana-1", "staff", "reviews").refused(403, "insufficient_role", request+"/approve", "{}")
	as("kim", "leads", "reviews").refused(403, "self_approval", request+"/approve", "{}")
	lee.refused(403, "self_approval", as("lee-7", "", "calls").hold("{}")+"/approve", "{}")
	lee.as("BOT").refused(403, "self_approval", lee.as(botToken).hold("{}")+"/approve", "{}")

	equal(t, "the state", lee.post(200, request+"/approve", "{}").Get("/state"), "pending")
	as("lee-7", "leads", "reviews").refused(409, "already_approved", request+"/approve", "{}")
	id := strings.TrimPrefix(request, "/requests/")
	contains(t, s.attempt(token("max", "leads", time.Hour, "calls"), 1, "approve", id), "for calling tools")
	contains(t, s.attempt(token("max", "leads", time.Hour, "reviews"), 0, "approve", id), "Approved")
	equal(t, "the approvers", fmt.Sprint(pluck(lee.get(200, request).Each("/approvals"), "/name")), "[lee oidc:max]")

	brief := lee.as(token("max", "leads", 4*time.Second, "reviews"))
	link, browser := brief.post(200, "/links", "{}").Get("/url"), brief.redeem(brief.post(200, "/links", "{}").Get("/url"))
	mcptest.Eventually(t, "the session to end with its token", func() bool {
		res := browser.open(http.MethodGet, "/api/v1/me", "")
		return res.Body.Close() == nil && res.StatusCode == 401
	})
	lee.post(401, "/session", secretOf(link))
}

func TestConsoleSignsInOnceAndOnlyAReviewer(t *testing.T) {
	agent, up := simple(t, reviewOn("")+reviewerWith("lee", ""))
	id := held(t, agent.Call("echo", "{}"))
	contains(t, agent.attempt("", 1, "console", "--no-browser"), "TOLLGATE_REVIEWER_TOKEN is not set")
	contains(t, agent.attempt("a guess", 1, "console", "--no-browser"), "not the token of any reviewer")
	var out transcript
	cmd := agent.command("console", "--no-browser")
	cmd.Env, cmd.Stdout = append(cmd.Env, "TOLLGATE_REVIEWER_TOKEN=lee"), &out
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var link []string
	mcptest.Eventually(t, "the link", func() bool {
		link = regexp.MustCompile(`(http://localhost:\d+)/#signin=\w+`).FindStringSubmatch(out.String())
		return link != nil
	})
	stranger := agent.api(link[1])
	page := stranger.open(http.MethodGet, "/", "")
	page.Body.Close()
	policy := page.Header.Get("Content-Security-Policy")
	contains(t, page.Status+policy, "200", "default-src 'none'", "frame-ancestors 'none'")
	lacks(t, policy, "unsafe", "http", "*")
	stranger.post(404, "/call", `{"tool":"echo"}`)
	stranger.with("Content-Type", "text/plain").post(415, "/session", secretOf(link[0]))

	browser := stranger.redeem(link[0])
	stranger.post(401, "/session", secretOf(link[0]))
	browser.post(403, "/links", "{}")
	browser.post(200, "/requests/"+id+"/approve", "{}")
	ran(t, agent.Call("echo", "{}"))
	equal(t, "calls", len(up.Calls()), 1)

	unused := mcptest.Parse(agent.attempt("lee", 0, "console", "--no-browser", "--json", "--url", strings.Replace(link[1], "localhost", "127.0.0.1", 1))).Get("/url")
	contains(t, unused, link[1]+"/#signin=")
	stream := browser.open(http.MethodGet, "/api/v1/events", "")
	defer stream.Body.Close()
	agent.configure(reviewOn(""))
	_, err := io.ReadAll(stream.Body)
	check(t, err)
	browser.get(401, "/me")
	stranger.post(401, "/session", secretOf(unused))

	agent.write("tollgate.toml", "state = './state'\n")
	contains(t, agent.attempt("", 1, "console", "--no-browser"), "typed on a terminal")
}

func TestReviewersCommandsTakeAURL(t *testing.T) {
	g, _, ana, bot := withAPI(t, restRules)
	remote := func(status int, args ...string) string {
		t.Helper()
		return g.attempt(reviewerToken, status, append(args, "-c", "no such config", "--url", ana.origin+"/mcp")...)
	}
	hold := func(arguments string) string { return strings.TrimPrefix(bot.hold(arguments), "/requests/") }
	id := hold(`{"n":1.50}`)
	contains(t, remote(0, "pending"), id, `"n": 1.50`, "with --grant", "for 1m0s, with the same /n")
	contains(t, remote(0, "approve", id[:6], "--grant"), "Approved "+id, "tollgate grants")
	bot.post(200, "/resume", fmt.Sprintf(`{"id":%q}`, id))
	contains(t, remote(0, "grants"), `{"/n":1.50}`, "1 grant in force")
	contains(t, remote(0, "revoke", mcptest.Parse(remote(0, "grants", "--json")).Get("/0/id")), "Revoked the grant")
	id = hold(`{"n":1.50}`)
	contains(t, remote(0, "pending"), "an identical call ran")
	lacks(t, remote(0, "approve", id), "tollgate grants")
	contains(t, remote(0, "revoke", id), "Revoked the approval")
	contains(t, remote(1, "reject", id), "no longer pending")
	contains(t, remote(0, "reject", hold(`{"n":2}`)), "Rejected")
	contains(t, remote(0, "pins"), "No tool has been seen to change")

	id = hold(do(step{Exit: 1}))
	remote(0, "approve", id)
	bot.post(502, "/resume", fmt.Sprintf(`{"id":%q}`, id))
	contains(t, remote(2, "reconcile", id, "maybe"), "executed or failed")
	contains(t, remote(0, "reconcile", id, "executed", "--reason", "it is in the books"), "Reconciled")

	contains(t, g.attempt(botToken, 1, "pending", "--url", ana.origin), "not that of any reviewer")
	contains(t, g.attempt(reviewerToken, 2, "pending", "--url", strings.Replace(ana.origin, "localhost", "0.0.0.0", 1)), "https://")
}

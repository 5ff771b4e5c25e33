package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testpasskey"
)

// serveREST starts `serve --http`, and returns it with its origin at localhost.
func (s *site) serveREST(flags ...string) (*gateway, string) {
	g := s.start(s.command(append([]string{"serve", "--http", "0"}, flags...)...))
	s.t.Cleanup(func() { _ = g.cmd.Process.Kill() }) // it does not end with its input
	g.awaitLog("/mcp", 1)
	return g, "http://localhost:" + regexp.MustCompile(`:(\d+)/mcp`).FindStringSubmatch(g.stderr.String())[1]
}

func TestOnlyAPasskeyFromTheConfigApproves(t *testing.T) {
	s := newSite(t)
	up := s.server("up", script{Tools: tools("echo")})
	const rules = `anonymous = true
		review.hold = "10ms"
		rules = [{ name = "signed", decision = "review", review = { passkey = true, grant = { for = "1m", same = [] } } }]`
	agent := s.configure(rules).serve()
	rest, origin := s.serveREST()
	host := ""
	post := func(path, format string, args ...any) message {
		t.Helper()
		req, err := http.NewRequest(http.MethodPost, origin+"/api/v1"+path, strings.NewReader(fmt.Sprintf(format, args...)))
		check(t, err)
		req.Host, req.Header = host, http.Header{"Authorization": {"Bearer " + reviewerToken}, "Content-Type": {"application/json"}}
		answer, err := http.DefaultClient.Do(req)
		check(t, err)
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		check(t, err)
		return mcptest.Parse(string(body))
	}
	first, second := held(t, agent.Call("echo", `{"n":1}`)), held(t, agent.Call("echo", `{"n":2}`))
	challenge := func() string { return post("/requests/"+first+"/challenge", `{}`).Get("/publicKey/challenge") }
	approve := func(id string, assertion []byte) message {
		return post("/requests/"+id+"/approve", `{"passkey":%s}`, assertion)
	}
	refused := func(answer message, why string) {
		t.Helper()
		contains(t, answer.Get("/error/message"), why)
	}

	problems, _ := s.command("check").CombinedOutput()
	contains(t, string(problems), "needs a passkey from each approver")
	ana, bo := testpasskey.New("localhost", origin), testpasskey.New("localhost", origin)
	enrolled := post("/passkeys", `{"credential":%s}`, ana.Create(post("/passkeys/challenge", `{}`).Get("/publicKey/challenge")))
	refused(post("/requests/"+first+"/challenge", `{}`), "the config has no passkey")
	_, line, _ := strings.Cut(enrolled.Get("/config"), "[reviewers.\"ana\"]\n")
	s.write("tollgate.toml", s.read("tollgate.toml")+line+fmt.Sprintf("[reviewers.bo]\ntoken_sha256 = '%x'\npasskeys = [%q]\n", sha256.Sum256([]byte("bo")), bo.Line()))
	mcptest.Eventually(t, "the key to count", func() bool { return strings.Contains(rest.stderr.String(), "reloaded") && challenge() != "" })
	s.run("check")

	byToken := s.command("approve", first)
	byToken.Env = append(byToken.Env, "TOLLGATE_REVIEWER_TOKEN="+reviewerToken)
	out, _ := byToken.CombinedOutput()
	contains(t, string(out), "needs a passkey")
	refused(post("/requests/"+first+"/approve", `{}`), "needs a passkey")
	refused(approve(first, fmt.Appendf(nil, "%q", ana.CredentialID())), "not an assertion")
	refused(approve(second, ana.Get(challenge())), "another request")
	refused(post("/requests/"+first+"/approve", `{"grant":true,"passkey":%s}`, ana.Get(challenge())), "another request, decision")
	refused(approve(first, bo.Get(challenge())), `lists for "ana"`)
	unverified, elsewhere := ana, ana
	unverified.Flags, elsewhere.Origin, host = testpasskey.Present, "http://localhost:1", "localhost:1"
	refused(approve(first, elsewhere.Get(challenge())), "origin")
	host = ""
	refused(approve(first, unverified.Get(challenge())), "User verification")
	equal(t, "requests that wait", len(s.pending()), 2)
	equal(t, "audited refusals", strings.Count(strings.Join(pluck(s.events("refusal"), "/code"), " "), "bad_passkey"), 6)

	assertion := ana.Get(challenge())
	equal(t, "the state", approve(first, assertion).Get("/state"), "approved")
	refused(approve(first, assertion), "used")
	ran(t, agent.Call("echo", `{"n":1}`))
	refused(approve(held(t, agent.Call("echo", `{"n":1}`)), assertion), "used")
	equal(t, "calls", len(up.Calls()), 1)
	equal(t, "the audited credentials", pluck(s.events("approval"), "/passkey"), []string{ana.CredentialID()})
}

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

func TestOnlyAPlain404HasACallSentAgain(t *testing.T) {
	for name, c := range map[string]struct {
		status   int
		id, says string
		sent     int
	}{
		"404":            {404, "null", "not_sent", 2},
		"404 with an id": {404, "$ID", "no such row", 1},
		"400":            {400, "null", "HTTP 400", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, up := newSite(t), newRemote(t, mcp.StreamableHTTPOptions{}, func(r *remote, sdk http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					body, _ := io.ReadAll(req.Body)
					if m := mcptest.Parse(string(body)); m.Get("/params/arguments/fault") == name {
						r.note(name)
						id := map[string]string{"null": "null", "$ID": m.Raw("/id")}[c.id]
						answering(c.status, "application/json", `{"jsonrpc":"2.0","id":`+id+`,"error":{"code":-32000,"message":"no such row"}}`, "")(w, req)
						return
					}
					req.Body = io.NopCloser(bytes.NewReader(body))
					sdk.ServeHTTP(w, req)
				})
			})
			g := s.url("up", up.address()).configure(allowAll).serve()
			contains(t, g.Call("echo", fmt.Sprintf(`{"fault":%q}`, name)).Line, c.says)
			equal(t, "times sent", up.times(name), c.sent)
			ran(t, g.Call("echo", "{}"))
			equal(t, "a new session began", len(up.sent("Mcp-Session-Id")) > 2, true)
		})
	}
}

func TestCompletionsNameNothingThatTheRulesDeny(t *testing.T) {
	up := library(legacy)
	up.Results = map[string]jsontext.Value{
		"completion/complete": []byte(`{"completion":{"values":["a","secret","pay","a/private","../x"],"total":5,"hasMore":false}}`),
	}
	b := newBridge(t, legacy, up, libraryRules)
	equal(t, "completions", b.complete("resource", "uri", "notes://team/{name}").Raw("/result/completion"), `{"hasMore":false,"values":["a","pay"]}`)
	equal(t, "those of a prompt", len(b.complete("prompt", "name", "greet").Each("/result/completion/values")), 5)
}

func TestAFileInAnotherCaseEscapesNoRule(t *testing.T) {
	b := newBridge(t, legacy, script{Templates: []string{"file:///srv/{path}"}}, `rules = [
		{ resources = ["file:///srv/*"], except = ["*.key"], decision = "allow" },
		{ resources = ["file:///srv/café/*"], except = ["*/README"], decision = "deny" },
	]`)
	for _, path := range []string{"srv/CAFÉ/a", "srv/cafe%CC%81/a", "srv/café/readme", "srv/a.KEY", "SRV/a"} {
		refused(t, b.fetch("file:///"+path), -32002)
	}
	for _, path := range []string{"srv/A", "srv/café/README"} {
		equal(t, "the error for "+path, b.fetch("file:///"+path).Raw("/error"), "")
	}
}

func TestAPolicyAllowsOnlyAFileThatItCoversOnAnyDisk(t *testing.T) {
	b := newBridge(t, legacy, script{Templates: []string{"file:///srv/{path}"}}, `rules = [
		{ resources = ["file:///srv/open/*"], policy = "std/match", settings.cases = [{ when = { argument = "/uri", one_of = [""] }, verdict = "deny" }], settings.otherwise = "allow" },
		{ resources = ["file:///srv/shut/*"], decision = "allow" },
		{ resources = ["file:///srv/shut/*"], except = ["*/public"], policy = "std/match", settings.cases = [{ when = { argument = "/uri", one_of = [""] }, verdict = "pass" }] },
	]`)
	for path, allowed := range map[string]bool{"open/a": true, "OPEN/a": false, "shut/public": true, "shut/PUBLIC": false} {
		equal(t, "a read of "+path, b.fetch("file:///srv/"+path).Raw("/error") == "", allowed)
	}
}

func TestAFolderAboveTheGatewaysFilesIsNeitherMovedNorCopied(t *testing.T) {
	g, up := simple(t, allowAll)
	elsewhere := t.TempDir()
	for _, arguments := range []string{
		fmt.Sprintf(`{"source":%q,"destination":%q}`, g.dir, elsewhere),
		fmt.Sprintf(`{"old_path":%q,"newPath":%q}`, elsewhere, g.path("a")+"/../"),
		fmt.Sprintf(`{"sources":[%q,%q],"target_dir":"x"}`, elsewhere, filepath.Dir(g.dir)),
		`{"src":".","dst":"../copy"}`,
	} {
		denied(t, g.Call("echo", arguments), "protected_path")
	}
	equal(t, "calls", len(up.Calls()), 0)
	ran(t, g.Call("echo", fmt.Sprintf(`{"source":%q,"destination":%q,"cwd":%q}`, g.path("a"), g.path("b"), g.dir)))
	ran(t, g.Call("echo", `{"source":"."}`))
}

func TestAModernClientGetsNoRetiredErrorCode(t *testing.T) {
	for client, codes := range map[string][2]int{legacy: {-32002, -32042}, modern: {-32602, -32603}} {
		t.Run(client, func(t *testing.T) {
			b := newBridge(t, client, library(legacy), libraryRules)
			refused(t, b.Call("echo", do(step{Error: `{"code":-32002,"message":"no such note"}`})), codes[0], "no such note")
			refused(t, b.Call("echo", do(step{Error: `{"code":-32042,"message":"sign in first"}`})), codes[1], "sign in first")
		})
	}
}

func TestAnEmptyCursorOfAModernServerIsFollowed(t *testing.T) {
	b := newBridge(t, modern, script{Revision: modern, Tools: tools("echo"), StuckCursor: new("")}, allowAll)
	equal(t, "tools", b.ToolNames(), []string{"echo"})
	contains(t, b.up.Received("tools/list")[1].Line, `"cursor":""`)
}

func TestOutsideACallAServerMayAskOnlyForRoots(t *testing.T) {
	s := newSite(t)
	ask := func(id, method string) step {
		return step{Say: fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":%q,"params":{}}`, id, method)}
	}
	up := s.server("up", script{Tools: tools("echo"), On: map[string][]step{
		"tools/list": {ask("model", "sampling/createMessage"), ask("user", "elicitation/create")},
	}})
	g := s.start(s.configure(allowAll).command("serve"))
	g.Request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{"sampling":{},"elicitation":{}},"clientInfo":{"name":"c","version":"1"}}`)
	g.ToolNames()
	for _, id := range []string{"model", "user"} {
		mcptest.Eventually(t, "the answer to "+id, func() bool { return len(where(up.Record(), "/id", id)) > 0 })
		refused(t, where(up.Record(), "/id", id)[0], -32601)
	}
}

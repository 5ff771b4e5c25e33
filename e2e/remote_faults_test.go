package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// answering starts an answer, and if filler is not empty goes on with it until the gateway hangs up.
func answering(status int, kind, start, filler string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", kind)
		w.WriteHeader(status)
		_, err := io.WriteString(w, strings.ReplaceAll(start, "$URL", req.RequestURI))
		for chunk := strings.Repeat(filler, 1<<14); filler != "" && err == nil; {
			_, err = io.WriteString(w, chunk)
		}
	}
}

func stalling(start http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if start != nil {
			start(w, req)
			_ = http.NewResponseController(w).Flush()
		}
		<-req.Context().Done()
	}
}

func redirecting(status int, to string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Location", to+req.RequestURI)
		w.WriteHeader(status)
	}
}

func TestABadAnswerFromAURLFailsAlone(t *testing.T) {
	const events, json = "text/event-stream", "application/json"
	s, elsewhere := newSite(t), newRemote(t, mcp.StreamableHTTPOptions{}, nil)
	faults := []struct {
		name           string
		answer         http.HandlerFunc
		outcome, cause string
	}{
		{"endless JSON", answering(200, json, `{"a":"`, "xxxx"), "unknown_outcome", "64 MiB"},
		{"endless event", answering(200, events, "data: ", "xxxx"), "unknown_outcome", "64 MiB"},
		{"announced size", func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Length", "1000000000")
			stalling(answering(200, json, "{", ""))(w, req)
		}, "unknown_outcome", "64 MiB"},
		{"endless refusal", answering(500, "text/plain", "", "x"), "unknown_outcome", "HTTP 500"},
		{"stalled refusal", stalling(answering(429, "text/plain", "$URL", "")), "not_sent", "HTTP 429"},
		{"web page", stalling(answering(200, "text/html", "<p>No page at $URL", "")), "unknown_outcome", "web page"},
		{"proxy page", answering(502, "text/html", "<p>$URL is down", ""), "unknown_outcome", "HTTP 502"},
		{"empty", answering(202, json, "", ""), "unknown_outcome", "no answer"},
		{"no JSON", answering(200, "text/plain", "Cannot POST $URL", ""), "unknown_outcome", "no answer"},
		{"another's answer", answering(200, json, `{"jsonrpc":"2.0","id":"other","result":{}}`, ""), "unknown_outcome", "no answer"},
		{"half an event", answering(200, events, `data: {"jsonrpc":`, ""), "unknown_outcome", "no answer"},
		{"other origin", redirecting(307, elsewhere.root()), "unknown_outcome", "redirect"},
		{"see other", redirecting(303, ""), "unknown_outcome", "redirect"},
		{"bad redirect", redirecting(307, "http://%zz"), "unknown_outcome", "redirect"},
		{"forbidden", answering(403, json, "", ""), "not_sent", "HTTP 403"},
		{"hang up", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "unknown_outcome", "closed the connection"},
		{"slow silence", stalling(nil), "unknown_outcome", "`timeout`"},
		{"slow comments", stalling(answering(200, events, ": still here\n\n", "")), "unknown_outcome", "`timeout`"},
	}
	up := newRemote(t, mcp.StreamableHTTPOptions{}, func(r *remote, sdk http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			body, _ := io.ReadAll(req.Body)
			for _, fault := range faults {
				if mcptest.Parse(string(body)).Get("/params/arguments/fault") == fault.name {
					r.note(fault.name)
					fault.answer(w, req)
					return
				}
			}
			req.Body = io.NopCloser(bytes.NewReader(body))
			sdk.ServeHTTP(w, req)
		})
	})
	g := s.url("patient", up.address()).url("slow", up.address(), `timeout = "2s"`).configure(allowAll).serve()
	var calls []mcptest.Pending
	for _, fault := range faults {
		tool := "patient_echo"
		if strings.HasPrefix(fault.name, "slow") {
			tool = "slow_echo"
		}
		calls = append(calls, g.BeginCall(tool, fmt.Sprintf(`{"fault":%q}`, fault.name)))
	}
	for i, fault := range faults {
		contains(t, failed(t, calls[i].Wait(), fault.outcome), fault.cause)
		equal(t, fault.name+": times sent", up.times(fault.name), 1)
		ran(t, g.Call("patient_echo", "{}"))
	}
	equal(t, "sessions, and none", len(up.sent("Mcp-Session-Id")), 3)
	equal(t, "requests to the other origin", len(elsewhere.sent("Accept")), 0)
	g.stop()
	lacks(t, g.stderr.String()+s.run("audit", "log", "--json"), "hush")
}

// fails returns all output of a command that must fail.
func (s *site) fails(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err == nil {
		s.t.Fatalf("tollgate %s succeeded:\n%s", strings.Join(args, " "), out)
	}
	lacks(s.t, string(out), "hush")
	return string(out)
}

func TestCheckSaysWhatIsWrongWithAURL(t *testing.T) {
	s := newSite(t)
	at := func(handler http.HandlerFunc) string {
		return newRemote(t, mcp.StreamableHTTPOptions{}, func(*remote, http.Handler) http.Handler { return handler }).address()
	}
	moved := newRemote(t, mcp.StreamableHTTPOptions{}, func(_ *remote, sdk http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle(remotePath+"/", sdk) // which redirects the path with no slash, as some frameworks do
		return mux
	})
	s.url("moved", moved.address()).url("missing", at(http.NotFound)).url("page", at(answering(200, "text/html", "<p>$URL", "")))
	s.url("loop", at(redirecting(307, ""))).url("notls", strings.Replace(at(http.NotFound), "http", "https", 1))
	s.url("key", at(answering(401, "text/plain", "", "")), `headers.Authorization = "Bearer hush-token"`)
	s.url("basic", at(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Www-Authenticate", `Basic realm="Bearer"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	s.url("modern", at(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Mcp-Method") == "" {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	report := s.configure(allowAll).fails("check")
	contains(t, report, "moved: 5 tools", "often /mcp", "web page", "redirect that tollgate does not follow", "HTTP response to HTTPS",
		"check that its `headers`", "`tollgate login basic` does not support", "`tollgate login modern`", "failed: 7 problems")
	contains(t, s.fails("login", "missing", "--no-browser"), "not supported", "no OAuth metadata")
	contains(t, s.fails("login", "key", "--no-browser"), "remove them to log in")
}

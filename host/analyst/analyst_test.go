package analyst_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/analyst"
	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// analyse has a local model write notes on a request with one projection.
func analyse(t *testing.T, engine *wasm.Engine, timeout time.Duration, model http.HandlerFunc, projection string) review.Analysis {
	server := httptest.NewServer(model)
	defer server.Close()
	a, err := analyst.Load(t.Context(), engine, &config.Config{Dir: t.TempDir(), Analyst: &config.Endpoint{URL: server.URL, Model: "m", Timeout: timeout}})
	if err != nil {
		t.Fatal(err)
	}
	return a.Analyse(t.Context(), &review.Request{Tool: "t", Projections: []audit.Projection{{Rule: "r", Value: []byte(projection)}}})
}

func TestTheModel(t *testing.T) {
	engine, err := wasm.NewEngine(config.UserCache())
	if err != nil {
		t.Fatal(err)
	}
	defer engine.Close()
	token, long := "ghp_"+strings.Repeat("a1B", 12), strings.Repeat("é ", 300)
	for name, c := range map[string][2]string{
		"is shown values as they are":       {`{"n":1.50,"s":"\ud800"}`, `{"n":1.50,"s":"\ud800"}`},
		"is shown no secret under any name": {`{"type":"` + token + `","id":"` + token + `"}`, `{"type":"[redacted]","id":"[redacted]"}`},
		"is shown no labelled secret":       {`{"password":"hunter22"}`, `{"password":"[redacted]"}`},
		"is shown no secret name":           {`{"` + token + `":1}`, `"[redacted]"`},
		"is shown the start of each text":   {`{"a":["` + long + `x","` + long + `y"],"b":1}`, `{"a":["` + long + `","` + long + `"],"b":1}`},
		"is not shown a long list":          {`{"a":[` + strings.Repeat("1,", 20_000) + `1]}`, `"[too large to show]"`},
		"is not shown a huge text":          {`{"a":"` + strings.Repeat("a ", 1<<20) + `"}`, `"[too large to show]"`},
	} {
		t.Run(name, func(t *testing.T) {
			notes := analyse(t, engine, time.Minute, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				brief := jsontree.MustParse(jsontree.MustParse(string(body)).Get("messages").First().Next().Get("content").AsString())
				if got := string(brief.Get("projections").First().Get("value").Raw()); got != c[1] {
					t.Errorf("got %.200s, want %.200s", got, c[1])
				}
				fmt.Fprint(w, `{"choices":[{"message":{"content":"{\"summary\":\"Fine.\"}"}}]}`)
			}, c[0])
			if notes.Source != review.FromModel || notes.Summary != "Fine." {
				t.Errorf("got %+v", notes)
			}
		})
	}
	t.Run("is not waited for past its timeout", func(t *testing.T) {
		notes := analyse(t, engine, 200*time.Millisecond, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not see the client leave
			<-r.Context().Done()
		}, "{}")
		if notes.Source != review.FromFallback || notes.Error != "no answer came in time" || notes.Summary == "" {
			t.Errorf("got %+v", notes)
		}
	})
}
